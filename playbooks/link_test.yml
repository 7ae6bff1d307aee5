---
- name: Test the links between the declared ports
  hosts: all
  become: true
  gather_facts: false
  roles:
    - hosttune.gpu.link_test
