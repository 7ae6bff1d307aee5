---
- name: Set persistence mode, the clock lock and nvidia_peermem, now and at every boot
  hosttune.gpu.apply:
    concern: gpu
    files:
      - {path: /usr/local/libexec/hosttune/gpu, template: gpu.sh.j2, mode: "0755"}
      - {path: /etc/systemd/system/hosttune-gpu.service, template: hosttune-gpu.service.j2}
    units: [hosttune-gpu.service]
  tags: [gpu]
