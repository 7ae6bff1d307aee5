---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Give the declared ports an address and an MTU
    description:
      - Give the declared ports an address and an MTU.
      - Tag C(network). Needs C(become), and no gathered facts.
    author: The hosttune maintainers
    options:
      hosttune_enabled:
        description:
          - false skips the host in every playbook and role, revert.yml too. It is not connected to, and
            stays as it is.
          - True or false.
        type: raw
        default: true
      hosttune_profile:
        description:
          - 'The platform''s profile: auto, dgx_spark, igx_orin, rtx_pro_6000, generic or one of your
            own. A host that no profile recognises is changed only when this names one.'
        type: raw
        default: auto
      hosttune_profile_paths:
        description:
          - Your own profiles on the controller, as a list of YAML files or of directories with such files.
            A relative path is looked for in the working directory, beside the inventory, and beside the
            playbook.
          - A list.
        type: raw
      hosttune_workload:
        description:
          - packet is the whole recipe. inference isolates no cores and reserves no pages, and keeps the
            rest.
          - One of C(packet), C(inference).
        type: raw
        default: packet
      hosttune_take_over:
        description:
          - Move a conflicting GRUB drop-in, netplan file or profile to a backup instead of refusing.
            A revert restores it.
          - True or false.
        type: raw
        default: false
      hosttune_disrupt:
        description:
          - Change and reboot even where that takes memory, a core, a link or a GPU from running work.
          - True or false.
        type: raw
        default: false
      hosttune_install_packages:
        description:
          - Install with apt what a setting needs, such as linuxptp, instead of refusing. A revert leaves
            it installed.
          - True or false.
        type: raw
        default: false
      hosttune_root:
        description:
          - Read this snapshot (a directory or an archive on the host) instead of the host. Nothing can
            be applied to it.
        type: str
      hosttune_ports:
        description:
          - 'The ports to configure: a list of {name, interface or pci, address or subnet, mtu (9000),
            routes: [{to, via, metric}], neighbours: [{address, mac}], state}. Only state: absent removes
            one.'
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_host_number:
        description:
          - 'This host''s number in the subnet of each port that has one: 7 in 192.168.100.0/24 is 192.168.100.7/24.'
          - A whole number.
        type: raw
      hosttune_fabric_ports:
        description:
          - The cabled ports, as the discover playbook writes them out. They are added to hosttune_ports.
          - A list.
        type: raw
      hosttune_rollback_seconds:
        description:
          - A changed port, sysctl or sysfs value is rolled back after this long, unless the controller
            has connected afresh.
          - A whole number.
        type: raw
        default: 90
      hosttune_peers:
        description:
          - Like hosttune_cabling, for a cluster that hosttune_ports addresses. A run fills it in from
            the inventory's subnets.
          - A mapping.
        type: raw
      hosttune_fabric:
        description:
          - auto finds the cables between the hosts of the run, and gives every cabled ConnectX function
            an address. manual leaves the addresses to hosttune_ports.
          - One of C(auto), C(manual).
        type: raw
        default: manual
      hosttune_fabric_pool:
        description:
          - 'Where a new cable''s /24 subnets come from: the first that overlap no network of the hosts.'
          - A list.
        type: raw
        default: 10.213.0.0/16,172.29.0.0/16,192.168.128.0/17
      hosttune_cabling:
        description:
          - 'The host''s cluster: its shape, ranks and cables. hosttune_fabric=auto fills it in, and the
            discover playbook writes it out.'
          - A mapping.
        type: raw
