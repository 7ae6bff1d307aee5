---
- name: Set the NICs' MRRS, now, at boot and whenever a NIC comes back
  hosttune.gpu.apply:
    concern: pcie
    files:
      - {path: /usr/local/libexec/hosttune/mrrs, template: mrrs.sh.j2, mode: "0755"}
      - {path: /etc/systemd/system/hosttune-pcie.service, template: hosttune-pcie.service.j2}
      - {path: /etc/udev/rules.d/90-hosttune-pcie.rules, template: pcie.rules.j2}
    units: [hosttune-pcie.service]
  tags: [pcie]
