---
- name: Create
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Start the scenario's guests
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -m
          - lab
          - up
          - --scenario={{ molecule_scenario_directory }}
          - --inventory={{ molecule_ephemeral_directory }}/inventory/lab.json
      changed_when: true
