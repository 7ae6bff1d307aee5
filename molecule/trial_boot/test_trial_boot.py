"""A host with a bad kernel command line returns by itself, and a healthy one keeps its tuning."""

import re
import time

import pytest

from lab import playbook
from lab.boots import FALLBACK, add_argument, booted, die_after_grub_units, falls_back


def cmdline(guest):
    return guest.out("cat /proc/cmdline").split()


def test_a_cmdline_that_panics_is_rejected_and_not_tried_again(fresh):
    bad = {"hosttune_kernel_args": "rdinit=/missing init=/missing", "hosttune_reboot": True}
    first = playbook("site.yml", fresh, bad, check=False)
    assert first.recap["spark-1"]["failed"] == 1
    assert re.search(r"came back on its last good boot.*init=/missing.*rejected", " ".join(first.output.split()))
    assert fresh.console().count("Kernel panic - not syncing") >= 2
    assert booted(fresh) == ["Debian GNU/Linux"] * 2 + [FALLBACK]
    assert {"hosttune.fallback=1", "nohz_full=2-3"} <= set(cmdline(fresh))
    assert not [token for token in cmdline(fresh) if token.startswith(("panic=", "init=", "hosttune.trial"))]
    output = fresh.run("hosttune check boot", check=False)
    assert output.returncode == 1 and "runs on its last good boot" in " ".join(output.stdout.split())

    boot = fresh.boot_id()
    second = playbook("site.yml", fresh, bad, check=False)
    assert second.rc and "hosttune_retry_boot=true" in second.output
    assert fresh.boot_id() == boot


@pytest.mark.full
def test_a_kernel_that_dies_right_after_ubuntus_grub_units_falls_back_by_the_third_boot(fresh):
    add_argument(fresh, die_after_grub_units(fresh))
    falls_back(fresh)
    assert fresh.console().count("sysrq triggered crash") == 2
    assert "lab.die" in fresh.run("hosttune check boot", check=False).stdout


@pytest.mark.full
def test_a_boot_without_its_network_returns_by_itself(fresh):
    no_network = {"hosttune_kernel_args": "module_blacklist=virtio_net", "hosttune_boot_deadline": 30}
    play = playbook("site.yml", fresh, {**no_network, "hosttune_reboot": True}, check=False)
    assert play.rc and "management port enP7s7 was not up" in " ".join(play.output.split())
    assert booted(fresh)[2:] == [FALLBACK]
    assert "hosttune.fallback=1" in cmdline(fresh)


@pytest.mark.full
def test_power_cuts_cost_a_healthy_host_nothing(fresh):
    """The new line comes from update-grub alone, and the first of its two attempts is cut short."""
    fresh.run("""echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX lab.new=1"' >/etc/default/grub.d/new.cfg""")
    fresh.run("update-grub && sync")
    fresh.reset(wait=False)
    end = time.monotonic() + 120
    while "Loading initial ramdisk" not in fresh.console() and time.monotonic() < end:
        time.sleep(0.2)
    fresh.reset()
    assert {"lab.new=1", "hosttune.trial=1", "nohz_full=2-3"} <= set(cmdline(fresh))
    assert "hosttune_tries" not in fresh.out("grub-editenv /boot/grub/hosttune.env list")
    assert "lab.new=1" in fresh.out("cat /boot/hosttune/good.cfg")
    fresh.reset()
    assert "lab.new=1" in cmdline(fresh) and "hosttune.trial=1" not in cmdline(fresh)
    assert booted(fresh) == ["Debian GNU/Linux"] * 3


def test_a_failing_update_grub_leaves_the_menu_whole_and_the_next_run_finishes(fresh):
    menu = fresh.out("sha256sum /boot/grub/grub.cfg")
    fresh.put("/etc/grub.d/50_broken", "#!/bin/sh\necho no such disk >&2\nexit 1\n", 0o755)
    change = {"hosttune_isolated_cpus": "3"}
    play = playbook("site.yml", fresh, change, ["--tags", "cmdline"], check=False)
    assert play.rc and "no such disk" in " ".join(play.output.split())
    assert fresh.out("sha256sum /boot/grub/grub.cfg") == menu
    assert "nohz_full=3" in fresh.out("cat /etc/default/grub.d/zz-hosttune.cfg")
    fresh.run("rm /etc/grub.d/50_broken")
    playbook("site.yml", fresh, change, ["--tags", "cmdline"])
    assert fresh.out("grep -o 'nohz_full=[^ ]*' /boot/grub/grub.cfg | sort -u") == "nohz_full=3"
    assert fresh.out("ls /boot/grub | grep grub.cfg") == "grub.cfg"
