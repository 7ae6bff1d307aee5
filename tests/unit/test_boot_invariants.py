"""The guard's invariants, as the package `boot` numbers them, over seeded sequences of what befalls a host.

The guard's program, its handler and the section of grub.cfg are the real ones. The kernel and the deadline are
modelled.
"""

import errno
import os
import random
import shutil
from contextlib import suppress
from types import SimpleNamespace

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import (
    boot_state,
    count,
    deadline,
    grub,
    guard,
    guard_facts,
)
from ansible_collections.hosttune.gpu.plugins.module_utils.boot.entry import DIRECTORY
from ansible_collections.hosttune.gpu.plugins.module_utils.boot.trial import locked
from boot_hosts import tuned

SEEDS, STEPS = int(os.environ.get("HOSTTUNE_SEEDS", "10")), 60
GPU = "/sys/bus/pci/devices/000f:01:00.0/driver"
LIFT = f"systemctl stop --no-block {deadline.UNIT}"
# What a kernel does is written in its initrd, so that a copy does the same.
AILMENTS = ("dies-early", "dies-late", "no-port", "no-gpu")
MODULES = ("mlx5_core", "r8127", "nvidia")


class PowerCut(BaseException):
    pass


class World:
    def __init__(self, root, seed, monkeypatch):
        self.random, self.story = random.Random(seed), []
        self.host = tuned(root)
        self.machine, self.system = self.host.machine, self.host.system
        self.switch_up, self.full, self.serial, self.fuse = True, False, 2000, None
        self.unseen_damage = False  # a copy was overwritten, and the guard has not run since
        self.running, self.running_ailment = self.signature(self.host.entry), None
        self.good_boots = {self.running}
        self.grubenv = self.host.text(grub.ENV)
        self.bind_gpu(True)
        self.host.hook()
        self.needs = boot_state.read(self.system.host)["needs"]
        assert self.needs["port"] and self.needs["ssh"] and "000f:01:00.0" in self.needs["drivers"]
        write, usage = self.system.write, shutil.disk_usage

        def troubled_write(path, *rest):
            if self.fuse is not None:
                self.fuse -= 1
                if self.fuse < 0:
                    raise PowerCut
            if self.full and not path.startswith("/run"):
                raise OSError(errno.ENOSPC, "No space left on device", path)
            write(path, *rest)

        monkeypatch.setattr(self.system, "write", troubled_write)
        monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0) if self.full else usage(path))
        monkeypatch.setattr(os, "fsync", lambda fd: None)

    def signature(self, entry):
        args = [word for word in entry["args"] if not word.startswith("hosttune.")]
        return self.host.text(entry["kernel"]), self.host.text(entry["initrds"][0]), *args

    def ailment(self, entry):
        text = " ".join(self.signature(entry))
        return next((name for name in (*AILMENTS, "garbage") if name in text), None)

    def bind_gpu(self, bound):
        self.machine.path(GPU).unlink(missing_ok=True)
        if bound:
            self.machine.link(f"{self.machine.directory_of('000f:01:00.0')}/driver", "/sys/bus/pci/drivers/nvidia")
        self.system.host._resolved = {"": "", "/": ""}

    @property
    def has_python(self):
        return self.machine.path(guard_facts.PYTHON).exists()

    def guard(self, step):
        """A hook or a unit, whose failure stops nothing else."""
        if self.has_python:
            with suppress(OSError):
                step()
                self.unseen_damage = False

    def some_ailment(self):
        self.serial += 1
        return self.random.choice([f"fine-{self.serial}"] * 3 + [f"{name}-{self.serial}" for name in AILMENTS])

    def default(self):
        return grub.default_entry(self.system.host, grub.read_menu(self.system.host), {})

    def fallback(self):
        """What good.cfg names, if all of it is there."""
        text = (self.system.host.text(boot_state.COMMANDS) or "").replace("${hosttune_folder}", DIRECTORY)
        entry = grub.parse("menuentry x {\n" + text + "\n}").items[0]
        there = entry["kernel"] and all(self.machine.path(p).exists() for p in (entry["kernel"], *entry["initrds"]))
        return entry if there else None

    # Events. Each returns a word for the story.

    def kernel_update(self):
        if not self.full:
            what = self.some_ailment()
            release = f"6.17.0-{self.serial}-nvidia"
            self.machine.write(f"/boot/vmlinuz-{release}", release).write(f"/boot/initrd.img-{release}", what)
            for module in MODULES:
                self.machine.write(f"/lib/modules/{release}/kernel/{module}.ko", "")
            self.machine.write(f"/lib/modules/{release}/modules.dep", "\n".join(f"kernel/{m}.ko:" for m in MODULES))
            self.host.update_grub()
            self.guard(self.host.hook)
            return what

    def driver_update(self):
        """The driver is unloaded, and the initrd is rebuilt."""
        if not self.full:
            what = self.some_ailment()
            self.bind_gpu(False)
            self.machine.write(self.default()["initrds"][0], what)
            self.guard(self.host.hook)
            return what

    def edit_cmdline(self):
        if not self.full:
            what = self.some_ailment()
            self.machine.write("/etc/default/grub.d/own.cfg", f'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX own={what}"')
            self.host.update_grub()
            return what

    def toggle_switch(self):
        self.switch_up = self.system.port_up = self.random.random() < 0.6
        return self.switch_up

    def toggle_disk(self):
        self.full = self.random.random() < 0.4
        return self.full

    def lose_a_file(self):
        copies = [f"{DIRECTORY}/{name}" for name in self.system.host.list(DIRECTORY) if name.endswith("-nvidia")]
        path = self.random.choice(
            [boot_state.PATH, boot_state.COMMANDS, count.PATH, DIRECTORY, guard_facts.PYTHON, *copies[:1]]
        )
        real = self.machine.path(path)
        if path == DIRECTORY:
            shutil.rmtree(real, ignore_errors=True)
        elif path == guard_facts.PYTHON or not real.exists() or self.random.random() < 0.5:
            real.unlink(missing_ok=True)
        elif path not in copies or boot_state.read(self.system.host)["good"]:
            real.write_text(self.random.choice(["", "garbage"]))
            self.unseen_damage |= path in copies
            path += " damaged"
        if not boot_state.read(self.system.host)["good"]:
            self.needs = None
            for copy in copies:  # damage to a copy and to the only record of it cannot be told from a whole copy
                if self.system.host.text(copy) == "garbage":
                    self.machine.path(copy).unlink()
        return path

    def run_site(self):
        if self.switch_up and not self.full:
            self.machine.write(guard_facts.PYTHON, "")
            if not boot_state.read(self.system.host)["good"] and not self.fallback():
                self.repair()  # a first run takes what it finds for good
            self.host.apply("boot_guard")
            self.needs = boot_state.read(self.system.host)["needs"]
            self.unseen_damage = False
            return True

    def retry(self):
        if self.has_python and not self.full:
            with locked(self.system) as trial:
                trial.retry()
            self.needs = boot_state.read(self.system.host)["needs"]
            if self.running_ailment == "no-gpu" and self.switch_up:
                self.good_boots.add(self.running)  # the user has said that it needs none
            return True

    def reboot(self):
        self.guard(self.host.arm)
        return self.power_on(seen=self.has_python)

    def power_cut(self):
        return self.power_on(seen=False)

    # Boots

    def repair(self):
        """Someone walks to the host."""
        self.switch_up, self.full = True, False
        self.machine.write(self.default()["initrds"][0], f"repaired-{self.serial}")
        self.machine.path("/etc/default/grub.d/own.cfg").unlink(missing_ok=True)
        self.machine.path(count.PATH).unlink(missing_ok=True)
        self.host.update_grub()
        assert self.one_boot(cut=False) == "up"

    def one_boot(self, cut):
        """Returns how it ended: up, lost, rebooted or cut."""
        self.host.boot()
        entry, line = self.host.entry, self.host.text("/proc/cmdline").split()
        counted, on_fallback = "hosttune.trial=1" in line, "hosttune.fallback=1" in line
        if on_fallback:
            assert self.fallback(), "1: the fallback is there"
            assert self.unseen_damage or self.signature(entry) in self.good_boots, "1, 6: and is a boot that was good"
            assert not counted
        ailment = self.running_ailment = self.ailment(entry)
        self.running = self.signature(entry)
        self.system.port_up, self.system.ran = self.switch_up and ailment != "no-port", []
        self.bind_gpu(ailment != "no-gpu")
        if ailment in ("dies-early", "garbage"):
            return "rebooted" if counted else "lost"
        healthy = ailment is None and self.switch_up
        knows_gpu = self.has_python and "000f:01:00.0" in boot_state.read(self.system.host)["needs"].get("drivers", ())
        if ailment is None or (ailment == "no-gpu" and not knows_gpu):
            self.good_boots |= {self.signature(entry)} if self.switch_up else set()
        if not self.has_python:
            if counted and self.system.port_up and ailment != "dies-late":
                self.machine.path(count.PATH).unlink()
            return self.outcome(ailment, rebooted=counted and (ailment == "dies-late" or not self.system.port_up))
        self.fuse = self.random.randrange(5) if cut else None
        self.dying = ailment == "dies-late"
        try:
            guard.confirm(self.system, 0)
        except PowerCut:
            return "cut" if not self.dying else "rebooted" if counted else "lost"
        except guard.BadBoot:
            pass
        except OSError:  # the count is gone and cannot be written, so GRUB has counted nothing
            assert self.full and not counted
        finally:
            self.fuse, self.dying = None, False
        rebooted = counted and (LIFT not in self.system.ran or ailment == "dies-late")
        if healthy:
            assert not rebooted, "4: a healthy boot is not rebooted"
            assert on_fallback or "hosttune_tries" not in self.host.env(), "4: nor left on trial"
        return self.outcome(ailment, rebooted)

    def outcome(self, ailment, rebooted):
        return "rebooted" if rebooted else "lost" if ailment in ("dies-late", "no-port") else "up"

    def power_on(self, seen):
        """`seen` says that the guard has run since the last change."""
        status = self.machine.audit("boot")[0]["status"]
        promised = status == "ok" or (seen and not self.machine.facts()["boot"]["guard"]["faults"])
        ends = []
        while not ends or ends[-1] in ("rebooted", "cut"):
            ends.append(self.one_boot(cut=self.random.random() < 0.2))
            assert ends.count("rebooted") <= 2 or "cut" in ends, f"5: two attempts at most, not {ends}"
        if promised:
            assert ends[-1] == "up", f"5, 8: the audit said {status}, and the boots went {ends}"
            assert not self.running_ailment or self.running in self.good_boots, "5"
        if ends[-1] == "lost":
            self.repair()
        return ends

    def check(self):
        stored, fallback = boot_state.read(self.system.host), self.fallback()
        if self.needs and self.needs["port"]:
            assert stored["needs"]["port"]["name"] == self.needs["port"]["name"] and stored["needs"]["ssh"], "2"
            assert stored["needs"].get("drivers", {}).keys() >= self.needs.get("drivers", {}).keys(), "2"
        if fallback and not {"", "garbage"} & set(self.signature(fallback)):
            assert self.signature(fallback) in self.good_boots, "3: only a good boot becomes the last good one"
        assert self.host.text(grub.ENV) == self.grubenv, "7"
        assert len([name for name in self.system.host.list(DIRECTORY) if "vmlinuz" in name]) <= 1, "7"


EVENTS = {
    World.kernel_update: 5,
    World.driver_update: 3,
    World.edit_cmdline: 3,
    World.toggle_switch: 3,
    World.toggle_disk: 3,
    World.lose_a_file: 3,
    World.run_site: 4,
    World.retry: 1,
    World.reboot: 7,
    World.power_cut: 4,
}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_invariants_hold_whatever_befalls_a_host(tmp_path, monkeypatch, seed):
    world = World(tmp_path, seed, monkeypatch)
    outlast = guard._outlast_start

    def late_services(*args):
        if world.dying:
            raise PowerCut
        outlast(*args)

    monkeypatch.setattr(guard, "_outlast_start", late_services)
    for event in world.random.choices(list(EVENTS), list(EVENTS.values()), k=STEPS):
        print(event.__name__, end=" ")
        print(event(world))
        world.check()
