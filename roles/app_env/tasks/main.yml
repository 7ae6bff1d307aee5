---
- name: Give applications their UCX environment and Kubernetes its node labels
  hosttune.gpu.apply:
    concern: app_env
    files:
      - {setting: ucx, path: /etc/hosttune/ucx.env, template: ucx.env.j2}
      # The role has its own copy of the command, so that it works alone.
      - {setting: node_labels, path: /usr/local/libexec/hosttune/labels, program: true, mode: "0755"}
      - {setting: node_labels, path: /etc/systemd/system/hosttune-labels.service, template: hosttune-labels.service.j2}
      - {setting: node_labels, path: /etc/systemd/system/hosttune-labels.timer, template: hosttune-labels.timer.j2}
    units: [hosttune-labels.timer]
  tags: [app_env]
