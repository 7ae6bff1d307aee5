---
- name: Test the links between the declared ports
  tags: [link_test]
  block:
    - name: Read the ports, and start perftest's servers where it is installed
      hosttune.gpu.link_test:
        stage: listen

    - name: Send full-size packets to each peer
      hosttune.gpu.link_test:
        stage: test
  always:
    - name: End the servers that are left
      hosttune.gpu.link_test:
        stage: stop
