---
# Settings of the lab's guests. The lab adds each running guest to this group, with its SSH port and its lab_number.
spark-hosts:
  vars:
    # A guest has 4 GiB, where a Spark has 128.
    hosttune_hugepages: 1
    hosttune_ports:
      - name: tx
        interface: enp1s0f0np0
        address: 192.168.100.{{ lab_number }}/24
      - name: rx
        interface: enP2p1s0f0np0
        address: 192.168.101.{{ lab_number }}/24
