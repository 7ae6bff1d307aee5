---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Put hugepages, CPU isolation and your arguments on the kernel command line
    description:
      - Put hugepages, CPU isolation and your arguments on the kernel command line.
      - Tag C(cmdline). Needs C(become), and no gathered facts.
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
      hosttune_nics:
        description:
          - 'The NICs to tune, by PCI address or interface name. Default: every ConnectX or BlueField
            physical function. keep and none apply to each of the MRRS, rings and pause that is not set
            itself.'
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_isolated_cpus:
        description:
          - The CPUs to isolate, such as "16-19" or [16, 17].
          - Also takes C(keep) and C(none).
        type: str
      hosttune_isolated_count:
        description:
          - How many CPUs to isolate on each NUMA node that has a chosen NIC, rounded up to whole cores.
            Used where hosttune_isolated_cpus is unset.
          - A whole number.
          - Also takes C(keep) and C(none).
        type: raw
        default: 4
      hosttune_kernel_quirks:
        description:
          - 'Quirks beside the profile''s, as a list of {kernels, from, before, args, page_sizes, why}:
            the kernel arguments that some kernels need, or the only page sizes that they have. none turns
            the profile''s off too.'
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_hugepage_size:
        description:
          - The size of a hugepage, such as 1G or 2M.
          - A whole number.
          - Also takes C(keep) and C(none).
        type: raw
        default: 1G
      hosttune_hugepages:
        description:
          - 'How many hugepages the host has in all; they are shared evenly between the NUMA nodes that
            have a chosen NIC. Default: 4 GiB on each such node, and at most half of the memory.'
          - A whole number.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_hugepages_per_node:
        description:
          - The count for each NUMA node, as a list of {node, count}, instead of hosttune_hugepages.
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_kernel_args:
        description:
          - 'More kernel arguments, as a list or as text: "iommu=pt tsc=reliable". They come last, and
            so win.'
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_boot_guard:
        description:
          - Keep the last good boot in GRUB's menu, and return to it when a new kernel, initrd or command
            line fails twice.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_boot_deadline:
        description:
          - The seconds that a boot on trial gets to be reachable as before and to have its drivers.
          - A whole number.
        type: raw
        default: 300
