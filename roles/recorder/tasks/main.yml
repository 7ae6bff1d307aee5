---
- name: Keep the flight recorder
  hosttune.gpu.apply:
    concern: recorder
    files:
      - {path: /usr/local/libexec/hosttune/recorder, program: true, mode: "0755"}
      - {path: /etc/systemd/system/hosttune-recorder.service, template: hosttune-recorder.service.j2}
    units: [hosttune-recorder.service]
  tags: [recorder]
