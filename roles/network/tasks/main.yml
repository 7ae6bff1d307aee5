---
- name: Configure the declared ports, and keep the change only if the host can still be reached
  hosttune.gpu.ports:
  tags: [network]
