---
# Made by scripts/generate-docs.
argument_specs:
  main:
    short_description: Do all that site.yml does, among your own roles
    description:
      - Do all that site.yml does, among your own roles.
      - Each role that it runs has its name as a tag. Needs C(become), and no gathered facts.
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
      hosttune_hosts:
        description:
          - The hosts that the playbooks run on. Set it with -e, or in the vars of import_playbook.
          - A list.
        type: raw
        default: all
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
      hosttune_fail_on_drift:
        description:
          - Make the audit playbook fail for a host with a drift, pending or blocked result.
          - True or false.
        type: raw
        default: false
      hosttune_report:
        description:
          - Where on the controller the audit playbook writes the HTML report; the JSON goes beside it.
        type: str
      hosttune_nic_hotplug:
        description:
          - false keeps a Spark's NIC on the PCI bus without a cable, from the next boot. That costs about
            18 W.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_mrrs:
        description:
          - PCIe Max Read Request Size of each chosen NIC function, in bytes.
          - A whole number.
          - Also takes C(keep) and C(none).
        type: raw
        default: 4096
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
      hosttune_hugepage_mount:
        description:
          - Where the hugepages are mounted. A disk or files that are there already stop the run.
        type: raw
        default: /mnt/huge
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
      hosttune_reboot:
        description:
          - Reboot a host that waits for it.
          - True or false.
        type: raw
        default: false
      hosttune_reboot_timeout:
        description:
          - The seconds to wait for a host, which may need two failed attempts and then its fallback.
          - A whole number.
        type: raw
        default: 1800
      hosttune_reboot_unguarded:
        description:
          - Reboot into an untried kernel or command line even where the host could not return by itself.
          - True or false.
        type: raw
        default: false
      hosttune_retry_boot:
        description:
          - Reboot into a boot that was rejected before.
          - True or false.
        type: raw
        default: false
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
          - A whole number.
        type: raw
        default: 16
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
      hosttune_link_test:
        description:
          - End site.yml with full-size, unfragmented pings between the declared ports, and ib_write_bw
            where it exists.
          - True or false.
        type: raw
        default: false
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
      hosttune_collective_image:
        description:
          - The container image in which collective_test.yml runs. It has to be on each host, and to have
            python3.
        type: str
      hosttune_collective_library:
        description:
          - 'The libnccl that collective_test.yml loads. Default: that of python3''s PyTorch, else the
            system''s.'
        type: str
      hosttune_collective_floor:
        description:
          - 'The least bus bandwidth that passes collective_test.yml, in GB/s. Default: the profile''s,
            for the cabling.'
          - A whole number.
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
      hosttune_fabric_folder:
        description:
          - A directory on the controller where the discover playbook writes each host's hosttune_fabric_ports
            and hosttune_cabling, as HOST/fabric.yml.
        type: str
      hosttune_cabling:
        description:
          - 'The host''s cluster: its shape, ranks and cables. hosttune_fabric=auto fills it in, and the
            discover playbook writes it out.'
          - A mapping.
        type: raw
      hosttune_firewall:
        description:
          - Add a rule to ufw for each cabled port's subnet. On a ring the other hosts may also connect
            over the LAN.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: false
      hosttune_rings:
        description:
          - 'Entries in the rings of each chosen NIC, such as 8192 or {rx: 8192, tx: 1024}. A change interrupts
            the port.'
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_pause:
        description:
          - 'Pause frames on each chosen NIC: true, false, or {rx: true, tx: false}. A change interrupts
            the port.'
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_roce:
        description:
          - 'Lossless RoCE on the chosen NICs: true, or {priority: 3, dscp: 26}. The switch must match.
            A change interrupts the port, and turns global pause frames off.'
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_governor:
        description:
          - The cpufreq governor of every CPU, live and at every boot.
          - Also takes C(keep) and C(none).
        type: raw
        default: performance
      hosttune_irq_affinity:
        description:
          - Keep interrupts on the housekeeping CPUs, those of NICs that appear later too, and tell irqbalance.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_workqueue_affinity:
        description:
          - Keep unbound kernel workqueues there.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_systemd_affinity:
        description:
          - Keep systemd and the services that it starts there.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_idle_latency:
        description:
          - Allow the isolated CPUs only idle states that wake within this many microseconds; 0 allows
            none. Costs power.
          - A whole number.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_rt_throttling:
        description:
          - false lets real-time threads use all of a CPU. One that spins on a housekeeping CPU can then
            hang the host.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_gpu_persistence:
        description:
          - Keep the driver loaded between jobs.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: true
      hosttune_gpu_clocks:
        description:
          - 'Lock the SM clock at this many MHz or at max, which costs heat and power, or keep it in a
            range: "0,2200".'
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_peermem:
        description:
          - Load nvidia_peermem. auto does so only for a discrete GPU without dma-buf, and only where
            it can load.
          - Also takes C(keep) and C(none).
        type: raw
        default: auto
      hosttune_sysctl:
        description:
          - Your own sysctls, as a mapping, live and at every boot.
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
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
      hosttune_programs:
        description:
          - What runs on the host, by name, each with any of gpu_share (percent), cpus (how many isolated
            ones), gpu (nvidia-smi's number), user, unit (its systemd service, which gets a drop-in) and
            priority (SCHED_FIFO).
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_users:
        description:
          - Users who get the hugepage mount and unlimited locked memory, from their next login. They
            join the group hosttune, as does the user of each program with cores of its own.
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_ssh_user:
        description:
          - A user who may log in from each host of the cluster to the others, with a key that is made
            on each.
          - Also takes C(keep) and C(none).
        type: str
      hosttune_memory_guard:
        description:
          - 'Where the GPU shares the host''s memory, end the process whose growth is about to use it
            up: true for a limit of 1 % of all memory, or a percentage from 1 to 50. A steady level is
            left alone.'
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_ptp:
        description:
          - 'PTP on a declared port: {port, preset (sensor_bridge or aerial) or role (serve or follow),
            domain, timestamping, utc, max_offset_ns}. A host that follows has its NTP service turned
            off.'
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_update_hold:
        description:
          - Hold the kernel's and the driver's packages, so that only update.yml changes them.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: false
      hosttune_update_check:
        description:
          - A shell command that has to pass, as root, in the boot after an update.
          - Also takes C(keep) and C(none).
        type: str
      hosttune_update_timeout:
        description:
          - The seconds that the boot after an update has for its drivers, CUDA and hosttune_update_check.
          - A whole number.
        type: raw
        default: 600
      hosttune_update_all:
        description:
          - Have update.yml do a whole dist-upgrade. Only the kernel and the driver can be restored.
          - True or false.
        type: raw
        default: false
      hosttune_update_firmware:
        description:
          - Have update.yml end with fwupd's updates, which cannot be undone.
          - True or false.
        type: raw
        default: false
      hosttune_update_undo:
        description:
          - Have update.yml go back to the kernel and the driver from before the last update.
          - True or false.
        type: raw
        default: false
      hosttune_recorder:
        description:
          - 'Keep the last 12 hours of memory, heat, clocks and power, for `hosttune why`. Default: on
            for inference.'
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_ucx_rules:
        description:
          - An ordered list of {cluster, gpu, env}. The first rule whose patterns match gives the UCX
            variables in /etc/hosttune/ucx.env, `hosttune env` and `hosttune run`.
          - A list.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_cluster:
        description:
          - 'The cluster''s name for hosttune_ucx_rules. Default: SLURM_CLUSTER_NAME, else what scontrol
            says.'
        type: str
      hosttune_env:
        description:
          - Your own variables for `hosttune env` and `hosttune run`, as a mapping. They win over hosttune's.
            A value that may be secret is kept where only root and hosttune_users can read it.
          - A mapping.
          - Also takes C(keep) and C(none).
        type: raw
      hosttune_node_labels:
        description:
          - Keep a node-feature-discovery file with the platform, the tuning state and the GPU mode.
          - True or false.
          - Also takes C(keep) and C(none).
        type: raw
        default: false
      hosttune_measure_label:
        description:
          - Store the measurement as before or after. auto is after once the planned cores are isolated.
          - One of C(auto), C(before), C(after).
        type: raw
        default: auto
      hosttune_measure_seconds:
        description:
          - How long to count, and how long the tool runs.
          - A whole number.
        type: raw
        default: 10
      hosttune_measure_load:
        description:
          - Keep the host busy with ordinary processes while measuring.
          - True or false.
        type: raw
        default: true
      hosttune_measure_busy:
        description:
          - Spin on each isolated core while counting, as a poll loop does.
          - True or false.
        type: raw
        default: false
      hosttune_measure_tool:
        description:
          - 'The latency tool from rt-tests: cyclictest, oslat or none. auto is cyclictest where it is
            installed.'
          - One of C(auto), C(cyclictest), C(oslat), C(none).
        type: raw
        default: auto
      hosttune_metrics_file:
        description:
          - Have a timer write the audit to this file, in node_exporter's textfile directory. It never
            replaces a file of yours.
          - Also takes C(keep) and C(none).
        type: str
      hosttune_metrics_interval:
        description:
          - Seconds between two such audits.
          - A whole number.
        type: raw
        default: 300
