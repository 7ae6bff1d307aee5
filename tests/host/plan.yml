---
- name: Write down what the inventory wants of each host
  hosts: all
  become: true
  gather_facts: false
  tasks:
    - name: Plan
      hosttune.gpu.plan:
      register: planned

    - name: Keep the plan on the controller
      ansible.builtin.copy:
        content: "{{ planned.plan | to_json }}"
        dest: "{{ plan_file }}"
        mode: "0600"
      delegate_to: localhost
      become: false
