---
platforms:
  - name: spark-1
ansible:
  playbooks:
    converge: ../../playbooks/site.yml
    side_effect: reboot.yml
scenario:
  test_sequence:
    - destroy
    - create
    - check
    - verify after_check
    - converge
    - verify after_converge
    - idempotence
    - side_effect
    - verify after_reboot
    - destroy
