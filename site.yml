---
- name: Tune the hosts
  ansible.builtin.import_playbook: playbooks/site.yml
