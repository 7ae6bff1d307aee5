---
- name: Tune with a reboot
  ansible.builtin.import_playbook: ../../playbooks/site.yml
  vars:
    hosttune_reboot: true
