"""The decisions of an update. The scenarios update and update_faults run apt and dpkg."""

import itertools
import sqlite3
import time
from pathlib import Path

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.core.lease import Leased, leased
from ansible_collections.hosttune.gpu.plugins.module_utils.model.update import OPEN, headline, in_set, is_driver
from ansible_collections.hosttune.gpu.plugins.module_utils.store import history, state, updates
from ansible_collections.hosttune.gpu.plugins.module_utils.system import apt
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.update import old_packages, proposal, steps
from ansible_collections.hosttune.gpu.plugins.plugin_utils.fleet import reboot_rules, retune, update
from boot_hosts import NEW, tuned
from fleet_hosts import hosttune

DRIVER = [{"name": "nvidia-driver-580-open", "old": "580.95", "new": "580.126"}]
KERNEL = [{"name": f"linux-image-{NEW}", "old": None, "new": "1021.21"}]


@pytest.fixture
def host(tmp_path):
    return tuned(tmp_path)


def decide(host, **wishes):
    facts, plan = host.machine.facts(), host.machine.plan()
    return reboot_rules.decide(facts, plan, host.machine.audit(), reboot_rules.Wishes(**wishes))


def found(changes, **more):
    return {
        "proposal": {"changes": changes},
        "errors": [],
        "rejected": False,
        "held": "",
        "last": None,
        "firmware": [],
        **more,
    }


@pytest.mark.parametrize(
    ("name", "belongs", "driver"),
    [
        ("linux-nvidia-hwe-24.04", True, False),
        ("linux-image-6.17.0-1021-nvidia", True, False),
        ("linux-modules-nvidia-580-open-6.17.0-1021-nvidia", True, True),
        ("libnvidia-compute-580:i386", True, True),
        ("nvidia-firmware-580-580.95.05", True, True),
        ("nvidia-container-toolkit", False, False),
        ("libnvidia-container1", False, False),
        ("linux-firmware", False, False),
        ("linux-libc-dev", False, False),
    ],
)
def test_what_belongs_to_the_set(name, belongs, driver):
    assert (in_set(name), is_driver(name)) == (belongs, driver)


def test_a_driver_waits_for_permission_to_reboot_and_a_kernel_does_not(host):
    facts, plan, no = host.machine.facts(), host.machine.plan(), reboot_rules.Wishes(reboot=False)
    verdicts = [
        reboot_rules.may_install(facts, plan, update.must_reboot_for(found(c), False), no) for c in (DRIVER, KERNEL)
    ]
    assert [verdict.action for verdict in verdicts] == [reboot_rules.WAIT, reboot_rules.GO]


def test_a_host_without_a_last_good_boot_is_not_updated(tmp_path):
    machine = machines.spark(tmp_path)
    verdict = reboot_rules.may_install(machine.facts(), machine.plan(), None, reboot_rules.Wishes())
    assert verdict.action == reboot_rules.REFUSE and "hosttune_reboot_unguarded" in verdict.why


def test_the_host_that_rejected_a_version_is_the_canary_and_a_full_disk_stops_no_other(host):
    facts, plan, go = host.machine.facts(), host.machine.plan(), reboot_rules.Verdict(reboot_rules.GO, "")
    surveys = {
        "a": found(DRIVER),
        "b": found(DRIVER, errors=["no room"]),
        "c": found(DRIVER, errors=["no"], rejected=True),
    }
    assert retune.order({name: update.survey(facts, plan, one, go) for name, one in surveys.items()}) == (["c"], ["a"])


def test_only_the_same_versions_stay_rejected():
    tried = [{"proposal": {"changes": DRIVER}, "rejected": True, "phase": "restored"}]
    assert proposal.rejection(tried, DRIVER + KERNEL) is tried[0]
    assert proposal.rejection(tried, [{**DRIVER[0], "new": "580.130"}]) is None


def test_a_version_that_has_left_the_archive_stops_the_rest(host, monkeypatch):
    monkeypatch.setattr(apt, "installed", lambda system: {DRIVER[0]["name"]: apt.Package("580.95", True, False, 1)})
    with pytest.raises(HosttuneError, match=r"580\.126, which the canary proved, is no longer to be had"):
        proposal.propose(host.system, [], False, {DRIVER[0]["name"]: "580.126"})


def test_a_package_that_asks_for_a_reboot_gets_one(host):
    assert decide(host).action == reboot_rules.NO_NEED
    host.machine.write("/run/reboot-required", "").write("/run/reboot-required.pkgs", "nvidia-driver-580-open")
    assert decide(host) == reboot_rules.Verdict(reboot_rules.GO, "nvidia-driver-580-open asks for a reboot")


def test_a_staged_capsule_is_announced_and_a_spent_one_is_not(host):
    host.machine.write("/run/reboot-required", "").write("/boot/efi/EFI/UpdateCapsule/ec.cap", "x")
    assert "leave the power on" in decide(host).why and "leave the power on" in decide(host, is_controller=True).why
    host.machine.path("/var/lib/fwupd").mkdir()
    with sqlite3.connect(host.machine.path("/var/lib/fwupd/pending.db")) as database:
        database.executescript("CREATE TABLE history (update_state); INSERT INTO history VALUES (2)")
    assert "power" not in decide(host).why


def test_no_reboot_cuts_a_nics_flashing_short(host):
    host.machine.write("/run/reboot-required", "").write("/proc/77/comm", "mlxfwmanager")
    assert decide(host) == reboot_rules.Verdict(reboot_rules.WAIT, "mlxfwmanager may be flashing a NIC")


def test_a_next_kernel_without_its_initrd_is_not_booted(host):
    host.install(NEW)
    host.machine.path(f"/boot/initrd.img-{NEW}").unlink()
    assert ("kernel", "blocked") in host.statuses() and decide(host).action == reboot_rules.REFUSE


def test_a_quirk_adds_to_a_list_that_the_vendor_has_begun(host):
    host.machine.write(
        "/etc/default/grub.d/cbb.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX initcall_blacklist=theirs"'
    )
    host.install("7.0.0-1024-nvidia")
    host.tune()
    last = [word for word in host.boot().entry["args"] if word.startswith("initcall_blacklist=")]
    assert set(",".join(word.partition("=")[2] for word in last).split(",")) == {
        "theirs",
        "tegra234_cbb_init",
        "power_wrap_init",
    }


def test_the_history_has_short_lines_with_old_and_new(host, capsys):
    host.install(NEW)
    host.boot().confirm()
    history.add_event(host.system, "update", f"{headline(DRIVER + KERNEL)}: confirmed")
    lines = hosttune(capsys, "history", "--root", host.machine.root)[1].splitlines()
    assert max(map(len, lines)) < 160 and any(f"-> {NEW}" in line for line in lines)
    assert any(f"kernel {NEW}, driver 580.95 -> 580.126, 2 packages" in line for line in lines)


def test_a_damaged_journal_is_named_and_left(host):
    host.machine.write(updates.PATH, '{"format": 2}')
    assert host.machine.audit("update")[0]["status"] == "unknown"
    with pytest.raises(HosttuneError, match="newer hosttune"):
        updates.load(host.system.host)


def test_a_package_that_needs_no_boot_lifts_no_rejection_and_takes_no_old_packages(host):
    tools = [{"name": "linux-tools-common", "old": "1", "new": "2"}]
    failed = {"proposal": {"changes": DRIVER + tools}, "rejected": True, "phase": "restored"}
    assert proposal.rejection([failed], [*DRIVER, {**tools[0], "new": "3"}]) is failed
    done = [{"id": name, "phase": "confirmed", "proposal": {"changes": c}} for name, c in (("a", DRIVER), ("b", tools))]
    host.machine.write(f"{updates.DIRECTORY}/a/driver.deb", "").write(f"{updates.DIRECTORY}/b/tools.deb", "")
    assert updates.undoable(host.system.host, done)["id"] == "a" and not update.needs_reboot(found(tools))


def test_a_host_that_was_never_tuned_is_told_that_its_next_kernel_would_loop(host, capsys):
    host.machine.path(state.PATH).unlink()
    host.install("7.0.0-1024-nvidia")
    assert "reboots in a loop" in hosttune(capsys, "check", "--root", host.machine.root)[1]


@pytest.fixture
def ask(host, monkeypatch):
    """An update's steps, on a host whose apt fetches nothing and whose unit does nothing."""
    name, seconds = DRIVER[0]["name"], itertools.count()
    monkeypatch.setattr(host.system, "run", lambda argv, *_: Output(int("is-active" in argv), "", ""))
    monkeypatch.setattr(apt, "installed", lambda system: {name: apt.Package("580.95", True, False, 1)})
    monkeypatch.setattr(old_packages, "repack", lambda system, name, to: Path(to, f"{name}_1_all.deb").touch())
    monkeypatch.setattr(old_packages, "_RESERVE_KB", 1)
    monkeypatch.setattr(time, "gmtime", lambda real=time.gmtime: real(next(seconds)))
    host.machine.path("/run").mkdir(exist_ok=True)

    def ask(operation, **more):
        wanted = {"proposal": {"arguments": [], "changes": DRIVER, "versions": {}}, "whole": False}
        asked = {"operation": operation, "run": {"id": "update"}, "command": None, "seconds": 1, **wanted, **more}
        return steps.serve(host.system, asked, False)

    return ask


@pytest.mark.parametrize("operation", ["keep", "install", "firmware"])
def test_an_update_is_turned_away_while_another_run_has_the_host(host, ask, operation):
    kept = ask("keep")["update"]
    with leased(host.system, {"id": "site", "who": "someone else", "hold": True}):
        pass
    with pytest.raises(Leased, match="someone else"):
        ask(operation, update=kept)


def test_nothing_is_installed_once_another_run_has_removed_the_old_packages(host, ask):
    first, second = ask("keep")["update"], ask("keep")["update"]
    with pytest.raises(HosttuneError, match="another run"):
        ask("install", update=first)
    assert updates.load(host.system.host) == []
    assert ask("install", update=second)["last"]["phase"] == "starting"


@pytest.mark.parametrize("phase", OPEN)
def test_an_open_update_keeps_its_old_packages_and_admits_no_second(host, ask, phase):
    kept = ask("keep")["update"]
    updates.save(host.system, {**kept, "phase": phase})
    for operation in ("keep", "install"):
        with pytest.raises(HosttuneError, match="another run"):
            ask(operation, update=kept)
    updates.tidy(host.system)
    assert old_packages.missing(host.system, kept) == []
