---
- name: Set the CPU governor, now and at every boot
  hosttune.gpu.apply:
    concern: governor
    files:
      - {path: /usr/local/libexec/hosttune/governor, template: governor.sh.j2, mode: "0755"}
      - {path: /etc/systemd/system/hosttune-governor.service, template: hosttune-governor.service.j2}
    units: [hosttune-governor.service]
  tags: [governor]
