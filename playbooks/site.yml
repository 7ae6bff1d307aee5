---
- name: Tune GPU networking hosts
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Tune, and sum up whatever comes of it
      block:
        - name: Read, plan and audit
          hosttune.gpu.audit:
            stage: before
          register: hosttune
          tags: [always]

        - name: Go on where there is work
          ansible.builtin.include_tasks: tasks/converge.yml
          when: hosttune.todo | length > 0
          tags: [always]
      always:
        - name: Summary # noqa: run-once[task]
          hosttune.gpu.summary:
          run_once: true
          tags: [always]
