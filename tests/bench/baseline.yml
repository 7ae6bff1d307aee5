---
# The settings that site.yml makes on a lab guest, written as a careful admin would with builtin modules.
# Its values are typed in: it detects nothing, gathers no facts, keeps no originals and guards no boot or port.
- name: Tune conventionally
  hosts: all
  become: true
  gather_facts: false
  vars:
    isolated: 2-3
    housekeeping: 0-1
    housekeeping_mask: "3"
  tasks:
    - name: Set the boot line
      ansible.builtin.copy:
        dest: /etc/default/grub.d/zz-tuning.cfg
        mode: "0644"
        content: >
          GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX default_hugepagesz=1G hugepagesz=1G hugepages={{ hosttune_hugepages }}
          isolcpus={{ isolated }} nohz_full={{ isolated }} rcu_nocbs={{ isolated }} rcu_nocb_poll
          irqaffinity={{ housekeeping }}"
      notify: Update GRUB

    - name: Make the folders
      ansible.builtin.file:
        path: "{{ item }}"
        state: directory
        mode: "0755"
      loop: [/mnt/huge, /etc/systemd/system.conf.d]

    - name: Mount hugepages at boot
      ansible.builtin.lineinfile:
        path: /etc/fstab
        regexp: " /mnt/huge "
        line: hugetlbfs /mnt/huge hugetlbfs pagesize=1G,nofail 0 0
      notify: Reserve and mount hugepages

    - name: Install the units
      ansible.builtin.copy:
        dest: /etc/systemd/system/{{ item.name }}.service
        mode: "0644"
        content: |
          [Unit]
          After=nv-cpu-governor.service
          StartLimitIntervalSec=0
          [Service]
          Type=oneshot
          RemainAfterExit=yes
          ExecStart=/bin/sh -c '{{ item.command }}'
          [Install]
          WantedBy=multi-user.target
      loop:
        - name: tuning-mrrs
          command: setpci -d 15b3:1021 CAP_EXP+8.w=5000:7000
        - name: tuning-governor
          command: echo performance | tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor
        - name: tuning-affinity
          command: >-
            echo {{ housekeeping_mask }} | tee /proc/irq/default_smp_affinity /sys/devices/virtual/workqueue/cpumask
      loop_control:
        label: "{{ item.name }}"
      register: units

    - name: Enable and start the units
      ansible.builtin.systemd_service:
        name: "{{ item.item.name }}"
        enabled: true
        state: "{{ 'restarted' if item is changed else 'started' }}"
        daemon_reload: "{{ item is changed }}"
      loop: "{{ units.results }}"
      loop_control:
        label: "{{ item.item.name }}"

    - name: Set MRRS when the NIC comes back
      ansible.builtin.copy:
        dest: /etc/udev/rules.d/90-tuning.rules
        mode: "0644"
        content: >
          ACTION=="add", SUBSYSTEM=="pci", ATTR{vendor}=="0x15b3",
          RUN+="/bin/systemctl --no-block restart tuning-mrrs.service"
      notify: Reload udev

    - name: Keep irqbalance off the isolated CPUs
      ansible.builtin.lineinfile:
        path: /etc/default/irqbalance
        regexp: ^#?IRQBALANCE_BANNED_CPULIST=
        line: IRQBALANCE_BANNED_CPULIST={{ isolated }}
      notify: Restart irqbalance

    - name: Keep services off the isolated CPUs
      ansible.builtin.copy:
        dest: /etc/systemd/system.conf.d/tuning.conf
        mode: "0644"
        content: |
          [Manager]
          CPUAffinity={{ housekeeping }}

    - name: Read the ports' profiles
      ansible.builtin.command: nmcli -g ipv4.addresses,802-3-ethernet.mtu connection show {{ item.name }}
      loop: "{{ hosttune_ports }}"
      register: profiles
      changed_when: false
      failed_when: profiles.rc not in [0, 10]

    - name: Add or change the profiles that differ
      ansible.builtin.command: >-
        nmcli connection {{ 'add type ethernet con-name' if item.rc else 'modify' }} {{ item.item.name }}
        ifname {{ item.item.interface }} mtu 9000 ipv4.method manual ipv4.addresses {{ item.item.address }}
      loop: "{{ profiles.results }}"
      loop_control:
        label: "{{ item.item.name }}"
      when: item.stdout_lines != [item.item.address, "9000"]
      changed_when: true
      notify: Activate the profiles

  handlers:
    - name: Update GRUB
      ansible.builtin.command: update-grub
      changed_when: true

    - name: Reserve and mount hugepages # noqa: command-instead-of-module
      ansible.builtin.shell: >-
        mount /mnt/huge && echo {{ hosttune_hugepages }} >/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages
      changed_when: true

    - name: Reload udev
      ansible.builtin.command: udevadm control --reload
      changed_when: true

    - name: Restart irqbalance
      ansible.builtin.systemd_service:
        name: irqbalance
        state: restarted

    - name: Activate the profiles
      ansible.builtin.command: nmcli connection up {{ item.name }}
      loop: "{{ hosttune_ports }}"
      changed_when: true
