---
- name: Run a workload
  hosts: cp1
  gather_facts: false
  environment: &admin
    KUBECONFIG: /etc/kubernetes/admin.conf
  vars: &image
    image: lab.invalid/pause:3.10.1
  tasks:
    - name: Create what the snapshot will hold
      ansible.builtin.command: kubectl {{ item }}
      loop:
        - create deployment before --image={{ image }}
        - rollout status deployment/before --timeout=120s
      changed_when: true

    - name: Create a Secret, and keep it out of the host's log
      ansible.builtin.command: kubectl create secret generic password --from-literal=value=correct-horse-battery
      changed_when: true
      no_log: true

- name: Take a snapshot
  ansible.builtin.import_playbook: lifeboat.kube.snapshot

- name: Make a bad change
  hosts: cp1
  gather_facts: false
  environment: *admin
  vars: *image
  tasks:
    - name: Replace the workload
      ansible.builtin.command: kubectl {{ item }}
      loop:
        - delete deployment/before secret/password --cascade=foreground
        - create deployment after --image={{ image }}
        - rollout status deployment/after --timeout=120s
      changed_when: true
