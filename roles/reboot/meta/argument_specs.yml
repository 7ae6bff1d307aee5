---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Reboot a host that waits for it, where that is asked for and safe
    description:
      - Reboot a host that waits for it, where that is asked for and safe.
      - Tag C(reboot). Needs C(become), and no gathered facts.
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
      hosttune_reboot:
        description:
          - Reboot a host that waits for it.
          - The default is C(false).
        type: bool
      hosttune_reboot_timeout:
        description:
          - The seconds to wait for a host, which may need two failed attempts and then its fallback.
          - The default is C(1800).
        type: int
      hosttune_reboot_unguarded:
        description:
          - Reboot into an untried kernel or command line even where the host could not return by itself.
          - The default is C(false).
        type: bool
      hosttune_retry_boot:
        description:
          - Reboot into a boot that was rejected before.
          - The default is C(false).
        type: bool
      hosttune_before_reboot:
        description:
          - A task file to run before each reboot, such as one that drains the node.
        type: str
      hosttune_after_reboot:
        description:
          - A task file to run once the host is back and confirmed.
        type: str
      hosttune_batch_limit:
        description:
          - The most hosts that retune.yml takes at once. After the canaries, batches double from 2 up
            to this.
          - The default is C(16).
        type: int
