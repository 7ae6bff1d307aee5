"""The user's own sysctls and sysfs values cannot lose the host, live or at a later boot."""

import json
import re
from pathlib import Path

import pytest

from lab import REPO, playbook
from lab.asking import files, results
from lab.boots import add_argument, falls_back

ALONE = Path(__file__).with_name("alone.yml")
OWN = ["--tags", "sysctl,sysfs"]
THP = "/sys/kernel/mm/transparent_hugepage/enabled"
FORWARDING = "net.ipv4.conf.enP7s7.forwarding"
GOOD = {"hosttune_sysctl": {"vm.swappiness": 11}, "hosttune_sysfs": {THP: "never"}}
LATE = {"hosttune_sysctl": {"vm.swappiness": 13, FORWARDING: 1}, "hosttune_sysfs": {THP: "madvise"}}
# Stands for a value that does harm only at boot, such as one that a driver trips over as it loads.
DIES_OF_13 = """\
[Service]
Type=oneshot
ExecStart=/bin/sh -c '! grep -qx 13 /proc/sys/vm/swappiness || echo c >/proc/sysrq-trigger'
[Install]
WantedBy=multi-user.target
"""
# Stands for a value that panics the kernel, and that no list of fatal ones has.
PANICS_AT_19 = "until grep -qx 19 /proc/sys/vm/swappiness; do sleep 0.3; done; echo c >/proc/sysrq-trigger"
# Stands for a value that shuts everyone out while all looks well from the inside, as a firewall's would.
SHUT_BY_17 = 'ForceCommand ! grep -qx 17 /proc/sys/vm/swappiness && exec sh -c "$SSH_ORIGINAL_COMMAND"\n'


def reported(play):
    return " ".join(play.output.split())


def live(guest):
    return guest.out(f"sysctl -n vm.swappiness {FORWARDING}; grep -oP '(?<=\\[)\\w+' {THP}").split()


def saved(guest):
    return guest.out(
        "find /etc /run/sysctl.d -name '*hosttune*sysctl*' -o -path '*hosttune/values*' -o -name '99-zz-*'; :"
    )


def statuses(guest):
    return {(entry["check"], entry["status"]) for entry in results(guest, "sysctl sysfs boot")}


def test_what_is_known_to_be_fatal_is_refused_before_any_write(fresh):
    before, nic = files(fresh, "/etc"), fresh.out("basename $(readlink -f /sys/class/net/enP7s7/device/..)")
    on_any_host = {"hosttune_sysctl": {"vm.nr_hugepages_mempolicy": 2}, "hosttune_kernel_args": ["init=/bin/bash"]}
    on_this_host = {
        "hosttune_sysctl": {"net.ipv4.conf.enP7s7.arp_ignore": 8, "vm.min_free_kbytes": 1073741824},
        "hosttune_sysfs": {f"/sys/bus/pci/devices/{nic}/enable": 0, "/sys/devices/system/cpu/cpu3/online": 0},
        "hosttune_kernel_args": ["maxcpus=2", "mem=1G"],
    }
    for variables in (on_any_host, on_this_host):
        play = playbook("site.yml", fresh, variables, check=False)
        problems = reported(play).partition("Refused before any change")[2]
        assert play.rc and [name for names in variables.values() for name in names if name not in problems] == []
    assert files(fresh, "/etc") == before


def test_a_value_that_panics_the_kernel_is_not_saved_and_is_named_by_the_next_run(fresh):
    fresh.run(f"systemd-run sh -c '{PANICS_AT_19}'")
    bad, boot = {"hosttune_sysctl": {"vm.swappiness": 19}}, fresh.boot_id()
    first = playbook("site.yml", fresh, bad, OWN, check=False)
    assert "Kernel panic" in fresh.console() and fresh.boot_id() != boot
    assert first.rc and "went down while vm.swappiness was on trial" in reported(first)
    assert saved(fresh) == "" and fresh.out("sysctl -n kernel.panic") == "0"

    boot = fresh.boot_id()
    second = playbook("site.yml", fresh, bad, OWN, check=False)
    assert second.rc and "vm.swappiness" in reported(second) and "hosttune_retry_values=true" in reported(second)
    assert fresh.boot_id() == boot
    playbook("site.yml", fresh, {"hosttune_sysctl": {"vm.min_free_kbytes": 70000}}, OWN)
    assert fresh.out("sysctl -n vm.min_free_kbytes kernel.panic").split() == ["70000", "0"]


def test_a_value_that_shuts_the_controller_out_is_rolled_back_by_the_host_alone(fresh):
    fresh.put("/etc/ssh/sshd_config.d/shut.conf", SHUT_BY_17)
    fresh.run("systemctl restart ssh.service")
    before, boot = live(fresh), fresh.boot_id()
    play = playbook(
        ALONE, fresh, {"hosttune_sysctl": {"vm.swappiness": 17}, "hosttune_rollback_seconds": 20}, check=False
    )
    assert play.rc and "could not be reached while vm.swappiness was on trial" in reported(play)
    assert (live(fresh), fresh.boot_id(), saved(fresh), fresh.out("sysctl -n kernel.panic")) == (before, boot, "", "0")


@pytest.mark.full
def test_a_value_under_which_no_process_can_start_is_rolled_back(fresh):
    bad, boot = {"vm.overcommit_ratio": 0, "vm.overcommit_memory": 2}, fresh.boot_id()
    variables = {"hosttune_sysctl": bad, "hosttune_rollback_seconds": 20}
    assert "the trial of the new values of hosttune_sysctl waits" in reported(playbook(ALONE, fresh, variables))
    play = playbook(ALONE, fresh, {**variables, "hosttune_disrupt": True}, check=False)
    assert play.rc and "vm.overcommit_memory" in reported(play) and "no new value was saved" in reported(play)
    assert (fresh.out("sysctl -n vm.overcommit_memory"), fresh.boot_id(), saved(fresh)) == ("0", boot, "")


@pytest.mark.full
def test_the_last_good_boot_keeps_the_values_that_it_was_confirmed_with(fresh):
    fresh.put("/etc/systemd/system/dies-of-13.service", DIES_OF_13)
    fresh.run("systemctl enable dies-of-13.service")
    playbook("site.yml", fresh, GOOD, OWN)
    fresh.reboot()
    fresh.until("hosttune boot | grep 'state *confirmed'")
    assert "hosttune.trial=1" in fresh.out("cat /proc/cmdline") and live(fresh) == ["11", "0", "never"]

    playbook("site.yml", fresh, LATE, OWN)
    assert live(fresh) == ["13", "1", "madvise"]
    falls_back(fresh)
    fresh.until("hosttune boot | grep rejected")
    fresh.run("udevadm trigger --action=add --subsystem-match=net --settle; /lib/systemd/systemd-sysctl")
    assert live(fresh) == ["11", "0", "never"]
    assert statuses(fresh) == {("sysctl", "pending"), ("sysfs", "pending"), ("boot", "blocked")}
    assert "new values of hosttune_sysctl and hosttune_sysfs" in json.dumps(results(fresh, "boot"))
    playbook(ALONE, fresh, LATE)
    assert live(fresh) == ["11", "0", "never"]

    playbook("playbooks/revert.yml", fresh)
    assert fresh.out("find /etc /run/sysctl.d -name '*hosttune*'; :") == ""


@pytest.mark.full
def test_the_manuals_argument_boots_without_the_values(fresh):
    (argument,) = set(re.findall(r"`(hosttune\.values\S*)`", (REPO / "docs/recovery.md").read_text()))
    stock = live(fresh)
    playbook("site.yml", fresh, {**LATE, "hosttune_boot_guard": "none"}, OWN)
    assert live(fresh) != stock
    add_argument(fresh, argument)
    fresh.reboot()
    assert live(fresh) == stock
    assert {("sysctl", "pending"), ("sysfs", "pending")} <= statuses(fresh)
