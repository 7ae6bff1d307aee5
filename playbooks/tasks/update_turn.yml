---
- name: Fetch the new packages, and keep the old ones
  hosttune.gpu.update:
    stage: prepare
  register: __hosttune_update

- name: Update
  when: __hosttune_update.go
  block:
    - name: Test its links before the update
      ansible.builtin.include_tasks: neighbours.yml

    - name: Your tasks before a reboot
      ansible.builtin.include_tasks: "{{ __hosttune_update.before_reboot }}"
      when: "'before_reboot' in __hosttune_update"

    - name: Install, reboot, and wait for the host's verdict
      hosttune.gpu.update:
        stage: install
      register: __hosttune_installed

    - name: Your tasks after a reboot
      ansible.builtin.include_tasks: "{{ __hosttune_update.after_reboot }}"
      when: "'after_reboot' in __hosttune_update"

# The whole batch is back by now, and so are both ends of each link.
- name: Check the host
  when: __hosttune_update.go and __hosttune_installed.is_back
  block:
    - name: Test its links again
      ansible.builtin.include_tasks: neighbours.yml
      when: __hosttune_links.ends | length > 0

    - name: Stop for a link that has become worse
      hosttune.gpu.link_test:
        stage: compare
      when: __hosttune_links.ends | length > 0

    - name: Compare with the host as it was
      hosttune.gpu.retune:
        stage: check
