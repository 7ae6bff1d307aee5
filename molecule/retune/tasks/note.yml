---
- name: Note the running kernel
  ansible.builtin.raw: uname -r >>/var/tmp/kernels
  changed_when: true
