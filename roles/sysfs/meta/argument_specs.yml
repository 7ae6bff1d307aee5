---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Set your own files under /sys
    description:
      - Set your own files under /sys.
      - Tag C(sysfs). Needs C(become), and no gathered facts.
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
      hosttune_rollback_seconds:
        description:
          - A changed port, sysctl or sysfs value is rolled back after this long, unless the controller
            has connected afresh.
          - A whole number.
        type: raw
        default: 90
      hosttune_retry_values:
        description:
          - Try a sysctl or sysfs value again that has cut the host off, or crashed it.
          - True or false.
        type: raw
        default: false
      hosttune_sysfs:
        description:
          - Your own files under /sys, as a mapping of paths to values, live and at every boot.
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
