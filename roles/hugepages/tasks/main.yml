---
- name: Reserve hugepages and mount them
  hosttune.gpu.apply:
    concern: hugepages
    files:
      - {path: /etc/systemd/system/mnt-huge.mount, template: mnt-huge.mount.j2}
      - {path: /usr/local/libexec/hosttune/hugepages, template: hugepages.sh.j2, mode: "0755"}
      - {path: /etc/systemd/system/hosttune-hugepages.service, template: hosttune-hugepages.service.j2}
    units: [mnt-huge.mount, hosttune-hugepages.service]
  tags: [hugepages]
