---
# Shared by every scenario. `make molecule` sets the variables.
prerun: false
dependency:
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${LIFEBOAT_INVENTORY}
  playbooks:
    create: ../common/create.yml
    prepare: ../common/prepare.yml
    destroy: ../common/destroy.yml
verifier:
  name: testinfra
  directory: .
  options:
    v: true
    s: false
    exitfirst: true
scenario:
  test_sequence: [create, prepare, converge, verify, destroy]
