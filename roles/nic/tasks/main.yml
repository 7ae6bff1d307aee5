---
- name: Set ring sizes and pause frames, now and whenever a NIC appears
  hosttune.gpu.apply:
    concern: nic
    files:
      - {path: /usr/local/libexec/hosttune/nic, template: nic.sh.j2, mode: "0755"}
      - {path: /etc/udev/rules.d/99-hosttune-nic.rules, template: hosttune-nic.rules.j2}
  tags: [nic]
