---
recovery_credential_type:
  name: Lifeboat recovery secrets
  inputs:
    fields:
      - id: token
        label: RKE2 or K3s server token
        help_text: The token that was in force when the snapshot was taken. Empty, the hosts' own is used.
        type: string
        secret: true
      - id: identity
        label: age identity
        help_text: The private key that opens recovery bundles, AGE-SECRET-KEY-1...
        type: string
        secret: true
        multiline: true
  injectors:
    # AWX fills these in, so Ansible must leave the braces alone.
    extra_vars:
      lifeboat_token: !unsafe "{{ token }}"
      lifeboat_bundle_identity: !unsafe "{{ identity }}"

# No template prompts for variables, so only a workflow can hand an apply job a plan id. None is sliced.
job_templates:
  - name: Lifeboat snapshot
    playbook: snapshot.yml
    survey: fleet
  - name: Lifeboat audit
    playbook: audit.yml
    survey: fleet
  - name: Lifeboat drill
    playbook: drill.yml
    survey: drill
  - name: Lifeboat restore, plan
    playbook: restore_plan.yml
    recovers: true
  - name: Lifeboat restore, apply
    playbook: restore_apply.yml
    recovers: true
  - name: Lifeboat undo, plan
    playbook: undo_plan.yml
  - name: Lifeboat undo, apply
    playbook: undo_apply.yml

# Not one workflow: AWX counts a failed job that has an `always` successor as handled, and the night would be green.
schedules:
  - name: Nightly snapshot
    job_template: Lifeboat snapshot
    rrule: DTSTART;TZID=UTC:20260101T010000 RRULE:FREQ=DAILY;INTERVAL=1
  - name: Weekly drill
    job_template: Lifeboat drill
    rrule: DTSTART;TZID=UTC:20260104T030000 RRULE:FREQ=WEEKLY;INTERVAL=1;BYDAY=SU
  - name: Nightly audit
    job_template: Lifeboat audit
    rrule: DTSTART;TZID=UTC:20260101T050000 RRULE:FREQ=DAILY;INTERVAL=1

# Each is plan, approval, apply. A node runs only if the one before it has succeeded.
workflows:
  - name: Lifeboat restore
    survey: restore
    plan: Lifeboat restore, plan
    apply: Lifeboat restore, apply
  - name: Lifeboat undo
    survey: undo
    plan: Lifeboat undo, plan
    apply: Lifeboat undo, apply

approval:
  description: Read lifeboat_summary in the plan job's artifacts. It says what stops and what is lost.
  # A week, so that a plan can wait for its change window.
  timeout: 604800
