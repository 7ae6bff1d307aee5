---
- name: Use the network roles in a playbook of one's own
  hosts: all
  become: true
  gather_facts: false
  roles:
    - role: hosttune.gpu.network
    - role: hosttune.gpu.nic
      when: hosttune_rings is defined or hosttune_pause is defined
