---
- name: Use the role cmdline in someone else's playbook
  hosts: all
  become: true
  gather_facts: false
  roles:
    - hosttune.gpu.cmdline
