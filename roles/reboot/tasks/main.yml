---
- name: See whether your own tasks are due
  hosttune.gpu.reboot:
    stage: prepare
  register: __hosttune_reboot
  tags: [reboot]

- name: Your tasks before a reboot
  ansible.builtin.include_tasks:
    file: "{{ __hosttune_reboot.before_reboot }}"
    apply: {tags: [always]}
  when: "'before_reboot' in __hosttune_reboot"
  tags: [reboot]

- name: Reboot where something waits for it
  hosttune.gpu.reboot:
    stage: reboot
  when: __hosttune_reboot.go
  tags: [reboot]

- name: Your tasks after a reboot
  ansible.builtin.include_tasks:
    file: "{{ __hosttune_reboot.after_reboot }}"
    apply: {tags: [always]}
  when: "'after_reboot' in __hosttune_reboot"
  tags: [reboot]
