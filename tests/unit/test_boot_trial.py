"""The ways in which a plain trial boot would strand a host or lose its tuning."""

import errno
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import boot_state, fallback, grub
from ansible_collections.hosttune.gpu.plugins.module_utils.boot.trial import locked
from ansible_collections.hosttune.gpu.plugins.module_utils.cli import boot as command
from ansible_collections.hosttune.gpu.plugins.module_utils.cli.context import Installation
from ansible_collections.hosttune.gpu.plugins.module_utils.cli.main import main
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns.boot_guard.plan import revert_blockers
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import BY_NAME
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, zipapp
from boot_hosts import ALL_OK, NEW, OLD, GrubHost, tuned

BAD = {"kernel_args": "bad=1"}
LIFT = "systemctl stop --no-block hosttune-boot-deadline.service"


@pytest.fixture
def host(tmp_path):
    return tuned(tmp_path)


def copies(host):
    return sorted(path.read_text().strip() for path in host.machine.path("/boot/hosttune").glob("*-nvidia"))


def test_the_fallback_is_private_and_keeps_its_modules(host):
    host.machine.write(f"/boot/initrd.img-{OLD}", "rebuilt")
    host.arm()
    assert copies(host) == [f"initrd.img {OLD}", f"vmlinuz {OLD}"] and host.env()["hosttune_tries"] == "2"
    pattern = re.search(r'"(.*)"', host.text(boot_state.APT_KEEP))[1]
    assert re.match(pattern, f"linux-modules-nvidia-580-open-{OLD}") and not re.match(pattern, f"linux-image-{NEW}")


def test_a_confirmed_kernel_becomes_the_fallback(host):
    host.install(NEW)
    assert host.statuses()[2] == ("kernel", "pending")
    assert host.boot().confirm().statuses() == ALL_OK
    assert copies(host) == [f"initrd.img {NEW}", f"vmlinuz {NEW}"] and "hosttune_tries" not in host.env()
    assert "panic" not in host.text(boot_state.COMMANDS) and "trial" not in host.text(boot_state.COMMANDS)


def test_an_initrd_that_was_rebuilt_during_the_trial_is_not_confirmed(host):
    host.install(NEW)
    host.boot().machine.write(f"/boot/initrd.img-{NEW}", "rebuilt")
    host.arm()
    host.confirm()
    assert copies(host) == [f"initrd.img {OLD}", f"vmlinuz {OLD}"] and host.env()["hosttune_tries"] == "2"


def test_without_room_for_the_fallback_nothing_is_written(tmp_path, monkeypatch):
    host = GrubHost(tmp_path)
    before = host.tree()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    with pytest.raises(HosttuneError, match="/boot has 1 MiB free"):
        host.tune()
    assert host.tree() == before


def test_a_full_disk_does_not_turn_a_good_boot_into_a_bad_one(host, monkeypatch):
    def full(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    host.install(NEW)
    monkeypatch.setattr(fallback.shutil, "copyfileobj", full)
    host.boot().confirm().arm()
    assert "hosttune_tries" not in host.env() and copies(host) == [f"initrd.img {OLD}", f"vmlinuz {OLD}"]


def test_the_fallback_comes_before_the_drop_in(tmp_path):
    host = GrubHost(tmp_path)
    with pytest.raises(HosttuneError, match="run the role boot_guard"):
        host.apply("cmdline")
    assert not host.machine.path("/etc/default/grub.d/zz-hosttune.cfg").exists()


def test_a_confirmed_boot_is_not_on_trial_when_the_switch_is_down(host):
    host.machine.write("/etc/grub.d/20_more", "#!/bin/sh\necho '# more'").path("/etc/grub.d/20_more").chmod(0o755)
    host.update_grub()
    host.system.port_up, host.system.ran = False, []
    assert "hosttune.trial=1" in host.boot().text("/proc/cmdline")
    host.confirm()
    assert LIFT in host.system.ran and "hosttune_tries" not in host.env()


def test_one_power_cut_is_forgiven(host):
    host.tune(**BAD)
    host.boot().arm()
    assert host.env()["hosttune_tries"] == "1"
    assert host.boot().confirm().statuses(**BAD) == ALL_OK


def test_a_rejection_is_remembered_reported_and_can_be_undone(host, capsys):
    host.tune(**BAD)
    host.fail_twice()
    assert "bad=1" not in host.text("/proc/cmdline") and "panic" not in host.text("/proc/cmdline")
    output = host.machine.audit("boot", **BAD)[0]
    assert output["status"] == "blocked" and re.search("runs on its last good boot.*bad=1.*rejected", output["reason"])
    assert main(Installation(catalog.profiles(), lambda: None), [command.NAME, "--root", str(host.machine.root)]) == 1
    assert "rejected, so the last good boot is used" in capsys.readouterr().out

    host.tune()
    assert "hosttune_tries" not in host.env() and host.statuses()[1] == ("boot", "pending")
    host.tune(**BAD)
    assert host.env()["hosttune_tries"] == "0"
    with locked(host.system) as trial:
        trial.retry()
    assert host.boot().confirm().statuses(**BAD) == ALL_OK


def test_a_change_by_hand_is_tried_and_rejected_too(host):
    host.machine.write("/etc/default/grub.d/new.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX bad=1"')
    host.update_grub()
    assert "bad=1" in host.fail_twice().machine.audit("boot")[0]["reason"]


def test_choosing_the_fallback_by_hand_rejects_nothing(host):
    host.boot(fallback=True).confirm()
    assert host.statuses()[1] == ("boot", "pending") and host.boot().confirm().statuses() == ALL_OK


@pytest.mark.parametrize(
    ("lost", "why"),
    [
        ("port_up", "the management port enP7s7 was not up with an address"),
        ("ssh", "sshd did not listen"),
        ("driver", "mlx5_core was not bound to 0000:01:00.0"),
    ],
)
def test_a_boot_is_confirmed_only_with_what_worked_before(host, lost, why):
    host.tune(**BAD)
    if lost == "driver":
        host.machine.path("/sys/bus/pci/devices/0000:01:00.0/driver").unlink()
    else:
        setattr(host.system, lost, False)
    host.system.ran = []
    for _attempt in range(2):
        with pytest.raises(HosttuneError, match=why):
            host.boot().confirm()
    assert LIFT not in host.system.ran
    assert host.boot().confirm().machine.audit("boot", **BAD)[0]["reason"].endswith(why)


def test_a_nic_without_a_cable_does_not_fail_a_boot(host):
    host.tune(**BAD)
    host.machine.path("/sys/bus/pci/devices/0000:01:00.0").unlink()
    host.system.host._resolved = {"": "", "/": ""}
    assert host.boot().confirm().statuses(**BAD) == ALL_OK


def test_the_deadline_survives_emergency_mode(host):
    unit = host.text("/etc/systemd/system/hosttune-boot-deadline.service").splitlines()
    assert {"DefaultDependencies=no", "IgnoreOnIsolate=yes", "ConditionKernelCommandLine=hosttune.trial"} <= set(unit)
    assert host.machine.path("/etc/systemd/system/emergency.target.wants/hosttune-boot-deadline.service").is_symlink()


@pytest.mark.parametrize(
    ("default", "env"), [("saved", {"saved_entry": f"advanced>id-{OLD}"}), ("'1>1'", {}), ("0", {"next_entry": "1>1"})]
)
def test_the_entry_that_really_boots_is_planned_for(host, default, env):
    host.machine.write("/etc/default/grub.d/default.cfg", f"GRUB_DEFAULT={default}")
    host.set_env(**env)
    host.install(NEW)
    assert host.machine.plan()["kernel"] == OLD and host.statuses() == ALL_OK


def test_our_entry_comes_last_and_grub_can_fall_back_on_it(host):
    firmware = "#!/bin/sh\necho 'if fwsetup --is-supported; then\n  menuentry UEFI {\n  }\nfi'"
    host.machine.write("/etc/grub.d/30_uefi", firmware).path("/etc/grub.d/30_uefi").chmod(0o755)
    host.update_grub()
    text = host.text(grub.MENU)
    titles = [item["title"] for item in grub.parse(text).items]
    assert titles == ["Ubuntu", "Advanced", "UEFI", "Last good boot (hosttune)", "Last good boot (spare)"]
    assert "set fallback=3\n" in text and re.search(r'"\$\{timeout\}" = "-1".*\n +set timeout=30', text)


@pytest.mark.parametrize(
    ("kind", "directory", "uuid", "where"),
    [
        ("ext4", "dm-0", "LVM-x", "LVM"),
        ("ext4", "dm-0", "CRYPT-LUKS2-x", "an encrypted volume"),
        ("ext4", "md0/md0p1", "", "an MD array"),
        ("btrfs", "sda", "", "btrfs"),
        ("zfs", "sda", "", "ZFS"),
    ],
)
def test_where_grub_cannot_count(tmp_path, kind, directory, uuid, where):
    host = GrubHost(tmp_path)
    root = f"20 1 253:0 / / rw shared:1 - {kind} /dev/x rw"
    host.machine.write("/proc/self/mountinfo", root).write(f"/sys/devices/virtual/block/{directory}/dm/uuid", uuid)
    host.machine.link("/sys/dev/block/253:0", f"/sys/devices/virtual/block/{directory}")
    host.tune()
    output = host.machine.audit("boot")[0]
    assert (output["status"], output["reason"]) == ("advice", f"GRUB cannot write /boot/grub/grubenv on {where}")
    assert "panic=" not in host.text(grub.MENU) and "hosttune-good" in host.text(grub.MENU)
    host.machine.write("/proc/self/mountinfo", f"{root}\n21 20 8:2 / /boot rw - ext4 /dev/sda2 rw")
    assert host.statuses()[1] == ("boot", "drift")
    host.tune()
    assert "panic=" in host.text(grub.MENU)


@pytest.mark.parametrize("pattern", ["*vmlinuz*", "good.cfg", "ledger.json", "../grub/hosttune.env"])
def test_a_damaged_fallback_is_drift_and_is_fixed(host, pattern):
    [path] = host.machine.path("/boot/hosttune").glob(pattern)
    path.write_text("x" * len(path.read_bytes()))
    assert host.statuses()[1] == ("boot", "drift")
    assert host.tune() and host.statuses() == ALL_OK and copies(host) == [f"initrd.img {OLD}", f"vmlinuz {OLD}"]


def test_the_guards_program_holds_all_that_it_imports(tmp_path):
    (tmp_path / "guard").write_bytes(zipapp.build(BY_NAME["boot_guard"].entry_point))
    done = subprocess.run([sys.executable, "-IS", tmp_path / "guard", "--help"], capture_output=True, text=True)
    assert done.stderr == "hosttune: usage: boot-guard arm | updated | retry | confirm SECONDS\n"


@pytest.mark.parametrize("cause", ["kernel", "initrd", "drop-in"])
def test_the_guard_stays_while_the_default_entry_is_known_to_fail(host, cause):
    if cause == "kernel":
        host.install(NEW)
    elif cause == "initrd":
        host.machine.write(f"/boot/initrd.img-{OLD}", "broken")
    else:
        host.machine.write("/etc/default/grub.d/new.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX bad=1"')
        host.update_grub()
    host.hook()
    before = host.fail_twice().tree()
    assert "still needed" in revert_blockers(host.machine.facts(), ["cmdline", "boot_guard"])[0]
    with pytest.raises(HosttuneError, match="still needed"):
        host.apply("boot_guard", boot_guard="none")
    assert host.tree() == before
    with pytest.raises(HosttuneError, match="still needed"):
        host.revert()


def test_a_revert_is_a_way_out_of_our_own_bad_arguments(host):
    host.tune(**BAD)
    facts = host.fail_twice().machine.facts()
    assert revert_blockers(facts, ["boot_guard"]) and not revert_blockers(facts, ["cmdline", "boot_guard"])
    host.revert()
    assert "bad=1" not in host.text(grub.MENU) and not host.machine.path("/boot/hosttune").exists()


def test_a_host_that_has_moved_to_another_port_keeps_a_good_kernel(host):
    host.system.port, host.system.ports_down = "wlP9s9", ["enP7s7"]
    host.machine.management("0009:00:00.0 0009:01:00.0", "wlP9s9")
    host.install(NEW)
    host.system.port_up = False
    with pytest.raises(HosttuneError, match="was not up"):
        host.boot().confirm()
    host.hook()
    host.system.port_up, host.system.ports_down = True, []
    with pytest.raises(HosttuneError, match="enP7s7 was not up"):  # it has no driver, and the other port is no excuse
        host.confirm()
    host.system.ports_down = ["enP7s7"]
    assert host.boot().confirm().statuses() == ALL_OK
