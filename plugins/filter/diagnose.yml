---
DOCUMENTATION:
  name: diagnose
  short_description: Find out from a log why a snapshot or a restore has failed
  description:
    - Applies the signatures of the playbook C(lifeboat.kube.diagnose) to any text, and needs no host.
    - It reads the output of C(journalctl), C(rke) and C(kubectl logs), and JSON, klog and logfmt lines, with or without
      colours. The oldest line must come first.
    - Quoted lines are redacted, hold no control characters, and are never valid templates.
  author: The lifeboat.kube maintainers
  options:
    _input:
      description: The log, as text or as a list of lines. More than 64 MiB or a million lines is an error.
      type: raw
      required: true

EXAMPLES: |
  - name: Show the most likely cause in a saved journal
    ansible.builtin.debug:
      msg: "{{ (lookup('ansible.builtin.file', 'agent.log') | lifeboat.kube.diagnose).causes[:1] }}"

RETURN:
  _value:
    description: The same as a report's C(diagnosis). C(docs/diagnose.md) describes each field.
    type: dict
    contains:
      causes:
        description:
          - Most likely first. Each has C(id), C(kind), C(title), C(evidence), C(count), C(first), C(last), C(address),
            C(fix) and C(command). Its C(source) is V(pasted), and its C(host) and C(cluster) are null.
        type: list
        elements: dict
      overcome:
        description: Causes that a later healthy start has put an end to.
        type: list
        elements: dict
      harmless:
        description: Lines that look alarming, and are not.
        type: list
        elements: dict
      last_errors:
        description: Up to ten errors that no signature knows, the fatal ones first.
        type: list
        elements: dict
      logs:
        description: How many lines were read.
        type: list
        elements: dict
