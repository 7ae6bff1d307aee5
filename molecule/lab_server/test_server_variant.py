"""The server variant is laid out like an Ubuntu Server."""

import yaml

from lab import PORTS


def test_networkd_alone_runs_the_ports_from_cloud_inits_file(guest):
    assert guest.out("systemctl is-system-running") == "running"
    assert guest.out("find /usr/bin /usr/sbin -name 'nmcli*' -o -name NetworkManager") == ""
    assert guest.out("ls /etc/netplan") == "50-cloud-init.yaml"
    ports = yaml.safe_load(guest.out("cat /etc/netplan/50-cloud-init.yaml"))["network"]["ethernets"]
    assert set(ports) == {"enP7s7", *PORTS}
    guest.until("! networkctl --no-legend list | grep -q configuring")  # no boot waits for an optional port
    states = guest.out("networkctl --no-legend list 'en*' | awk '{ print $5 }'")
    assert states.split() == ["configured"] * len(ports)


def test_the_management_port_has_a_lease(guest):
    assert {"10.0.2.15/24", "dynamic"} <= set(guest.out("ip -4 address show enP7s7").split())


def test_grub_boots_from_a_small_partition(guest):
    assert int(guest.out("findmnt -nbo SIZE /boot")) < 512 << 20
    assert guest.out("cat /proc/cmdline").startswith("BOOT_IMAGE=/vmlinuz-")
