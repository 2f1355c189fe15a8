---
# An unanswered question is empty text, which Lifeboat takes as unset. Only lifeboat_hosts must not be empty.
surveys:
  fleet:
    - &clusters
      variable: lifeboat_hosts
      question_name: Clusters
      question_description: A host pattern that holds whole clusters.
      type: text
      required: false
      default: all
      min: 1

  drill:
    - *clusters
    - variable: lifeboat_snapshot
      question_name: Snapshot
      question_description: latest, a name, a path on a host, or s3://BUCKET/KEY.
      type: text
      required: false
      default: latest

  restore:
    - &cluster
      variable: lifeboat_hosts
      question_name: Cluster
      question_description: The inventory group of one cluster, with its workers.
      type: text
      required: true
      min: 1
    - variable: snapshot_to_restore
      question_name: Snapshot
      question_description: latest, a name, a path on a host, or s3://BUCKET/KEY.
      type: text
      required: false
      default: latest
    - &powered_off
      variable: lifeboat_powered_off
      question_name: Members that are off
      question_description: Those that cannot be reached and that you vouch are off, with commas between them.
      type: text
      required: false
      default: ""
    - variable: lifeboat_removed
      question_name: Hosts that leave the cluster
      type: text
      required: false
      default: ""
    - variable: lifeboat_new
      question_name: New hosts to restore onto
      type: text
      required: false
      default: ""
    - variable: lifeboat_replaces
      question_name: Members that the new hosts replace
      question_description: Only where the plan asks for it.
      type: text
      required: false
      default: ""
    - &accept
      variable: lifeboat_accept
      question_name: Findings that you accept
      question_description: Codes from an earlier plan, as code or code:host.
      type: text
      required: false
      default: ""

  undo:
    - *cluster
    - *powered_off
    - *accept
