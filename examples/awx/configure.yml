---
# Loads controller/*.yml into AWX. Run it from your own machine, with the awx.awx collection,
# CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN. For Automation Platform, replace awx.awx with ansible.controller.
- name: Configure AWX
  hosts: localhost
  gather_facts: false
  vars_files:
    - controller/site.yml
    - controller/jobs.yml
    - controller/surveys.yml
  tasks:
    - name: Add the execution environment
      awx.awx.execution_environment:
        name: Lifeboat
        organization: "{{ organization }}"
        image: "{{ image }}"

    - name: Add the project
      awx.awx.project:
        name: Lifeboat
        organization: "{{ organization }}"
        scm_type: git
        scm_url: "{{ project_url }}"
        wait: true

    - name: Add the type of the recovery credential
      awx.awx.credential_type:
        name: "{{ recovery_credential_type.name }}"
        kind: cloud
        inputs: "{{ recovery_credential_type.inputs }}"
        injectors: "{{ recovery_credential_type.injectors }}"

    - name: Add the recovery credential, unless it exists
      awx.awx.credential:
        name: "{{ recovery_credential }}"
        organization: "{{ organization }}"
        credential_type: "{{ recovery_credential_type.name }}"
        state: exists

    - name: Add the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        project: Lifeboat
        playbook: "{{ item.playbook }}"
        inventory: "{{ inventory }}"
        execution_environment: Lifeboat
        credentials: "{{ credentials + ([recovery_credential] if item.recovers | default(false) else []) }}"
        become_enabled: true
        ask_variables_on_launch: false
        job_slice_count: 1
        survey_enabled: "{{ 'survey' in item }}"
        survey_spec: "{{ {'name': item.name, 'description': '', 'spec': surveys[item.survey]} if 'survey' in item else omit }}"
      loop: "{{ job_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Add the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        unified_job_template: "{{ item.job_template }}"
        rrule: "{{ item.rrule }}"
      loop: "{{ schedules }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Add the workflows
      awx.awx.workflow_job_template:
        name: "{{ item.name }}"
        organization: "{{ organization }}"
        ask_variables_on_launch: false
        survey_enabled: true
        survey_spec:
          name: "{{ item.name }}"
          description: ""
          spec: "{{ surveys[item.survey] }}"
        workflow_nodes:
          - identifier: plan
            unified_job_template:
              name: "{{ item.plan }}"
              type: job_template
              organization: { name: "{{ organization }}" }
            related:
              success_nodes: [{ identifier: approve }]
          - identifier: approve
            unified_job_template:
              name: "{{ item.name }}, approval"
              type: workflow_approval
              description: "{{ approval.description }}"
              timeout: "{{ approval.timeout }}"
            related:
              success_nodes: [{ identifier: apply }]
          - identifier: apply
            unified_job_template:
              name: "{{ item.apply }}"
              type: job_template
              organization: { name: "{{ organization }}" }
      loop: "{{ workflows }}"
      loop_control:
        label: "{{ item.name }}"
