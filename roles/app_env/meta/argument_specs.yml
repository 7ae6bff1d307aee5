---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Write the UCX environment, your own variables and the Kubernetes node labels
    description:
      - Write the UCX environment, your own variables and the Kubernetes node labels.
      - Tag C(app_env). Needs C(become), and no gathered facts.
    author: The hosttune maintainers
    options:
      hosttune_enabled:
        description:
          - false skips the host in every playbook and role, revert.yml too. It is not connected to, and
            stays as it is.
          - The default is C(true).
        type: bool
      hosttune_profile:
        description:
          - 'The platform''s profile: auto, dgx_spark, igx_orin, rtx_pro_6000, generic or one of your
            own. A host that no profile recognises is changed only when this names one.'
          - The default is C(auto).
        type: str
      hosttune_profile_paths:
        description:
          - Your own profiles on the controller, as a list of YAML files or of directories with such files.
            A relative path is looked for in the working directory, beside the inventory, and beside the
            playbook.
        type: list
        elements: raw
      hosttune_workload:
        description:
          - packet is the whole recipe. inference isolates no cores and reserves no pages, and keeps the
            rest.
          - The default is C(packet).
        type: str
        choices:
          - packet
          - inference
          - null
      hosttune_take_over:
        description:
          - Move a conflicting GRUB drop-in, netplan file or profile to a backup instead of refusing.
            A revert restores it.
          - The default is C(false).
        type: bool
      hosttune_disrupt:
        description:
          - Change and reboot even where that takes memory, a core, a link or a GPU from running work.
          - The default is C(false).
        type: bool
      hosttune_install_packages:
        description:
          - Install with apt what a setting needs, such as linuxptp, instead of refusing. A revert leaves
            it installed.
          - The default is C(false).
        type: bool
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
          - Also takes C(keep) and C(none).
        type: list
        elements: raw
      hosttune_fabric_ports:
        description:
          - The cabled ports, as the discover playbook writes them out. They are added to hosttune_ports.
        type: list
        elements: raw
      hosttune_peers:
        description:
          - Like hosttune_cabling, for a cluster that hosttune_ports addresses. A run fills it in from
            the inventory's subnets.
        type: dict
      hosttune_fabric:
        description:
          - auto finds the cables between the hosts of the run, and gives every cabled ConnectX function
            an address. manual leaves the addresses to hosttune_ports.
          - The default is C(manual).
        type: str
      hosttune_fabric_pool:
        description:
          - 'Where a new cable''s /24 subnets come from: the first that overlap no network of the hosts.'
          - The default is C(10.213.0.0/16,172.29.0.0/16,192.168.128.0/17).
        type: list
        elements: raw
      hosttune_cabling:
        description:
          - 'The host''s cluster: its shape, ranks and cables. hosttune_fabric=auto fills it in, and the
            discover playbook writes it out.'
        type: dict
      hosttune_ucx_rules:
        description:
          - An ordered list of {cluster, gpu, env}. The first rule whose patterns match gives the UCX
            variables in /etc/hosttune/ucx.env, `hosttune env` and `hosttune run`.
          - Also takes C(keep) and C(none).
        type: list
        elements: raw
      hosttune_cluster:
        description:
          - 'The cluster''s name for hosttune_ucx_rules. Default: SLURM_CLUSTER_NAME, else what scontrol
            says.'
        type: str
      hosttune_env:
        description:
          - Your own variables for `hosttune env` and `hosttune run`, as a mapping. They win over hosttune's.
            A value that may be secret is kept where only root and hosttune_users can read it.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_node_labels:
        description:
          - Keep a node-feature-discovery file with the platform, the tuning state and the GPU mode.
          - Also takes C(keep) and C(none).
        type: raw
        default: false
