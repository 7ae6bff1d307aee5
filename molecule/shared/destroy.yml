---
- name: Destroy
  hosts: localhost
  connection: local
  gather_facts: false
  tasks:
    - name: Stop the scenario's guests
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down]
      changed_when: true
