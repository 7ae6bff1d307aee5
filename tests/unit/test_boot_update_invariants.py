"""An update among the boot guard's seeded events. It ends on the whole old set or the whole new one, and reachable.

The worker and the guard are the real ones. dpkg is modelled, and the scenario update_faults runs the real one.
"""

import os
import random
from contextlib import nullcontext, suppress

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import guard
from ansible_collections.hosttune.gpu.plugins.module_utils.store import updates
from ansible_collections.hosttune.gpu.plugins.module_utils.system import apt
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.update import old_packages, worker
from boot_hosts import NEW, OLD, tuned

SEEDS = int(os.environ.get("HOSTTUNE_SEEDS", "10"))
MISHAPS = ("none", "panics", "no CUDA", "postinst fails", "disk is full")
CHANGES = [
    {"name": f"linux-image-{NEW}", "old": None, "new": "2"},
    {"name": "nvidia-driver-580", "old": "1", "new": "2"},
]


class PowerCut(BaseException):
    pass


class World:
    """`packages` is old, new or half. `cuts` is how often the power may still be cut, in dpkg or between two writes."""

    def __init__(self, root, mishap, seed, monkeypatch):
        self.random, self.mishap, self.host = random.Random(seed), mishap, tuned(root)
        self.system, self.packages, self.cuts = self.host.system, "old", seed % 3
        write = self.system.write
        monkeypatch.setattr(os, "fsync", lambda fd: None)
        monkeypatch.setattr(self.system, "write", lambda *args: (self.maybe_cut(0.05), write(*args)))
        monkeypatch.setattr(guard, "_outlast_start", lambda *args: None)
        monkeypatch.setattr(apt, "locked", lambda system: nullcontext())
        monkeypatch.setattr(apt, "simulate", lambda *args: CHANGES)
        monkeypatch.setattr(
            apt, "get", lambda system, *args: Output(0, "", "") if args == ("check",) else self.install()
        )
        monkeypatch.setattr(old_packages, "restore", self.restore)
        monkeypatch.setattr(worker, "cuda_status", lambda system: 0 if self.cuda_starts() else 804)
        run = self.system.run
        monkeypatch.setattr(
            self.system, "run", lambda argv, *rest: Output(0, "", "") if argv[0] == "dpkg" else run(argv, *rest)
        )

    def maybe_cut(self, chance):
        if self.cuts and self.random.random() < chance:
            self.cuts -= 1
            raise PowerCut

    def cuda_starts(self):
        running = self.host.text("/proc/sys/kernel/osrelease").strip()
        return (self.packages, running) == ("old", OLD) or (
            (self.packages, running) == ("new", NEW) and self.mishap != "no CUDA"
        )

    def install(self, *args):
        self.packages = "half"
        self.maybe_cut(0.3)
        self.host.install(NEW)
        self.maybe_cut(0.3)
        if self.mishap in ("postinst fails", "disk is full"):
            return Output(100, "", "No space left on device" if self.mishap == "disk is full" else "postinst failed")
        self.packages = "new"
        return Output(0, "", "")

    def restore(self, *args):
        self.packages = "half"
        self.maybe_cut(0.4)
        for name in ("vmlinuz", "initrd.img"):
            self.host.machine.path(f"/boot/{name}-{NEW}").unlink(missing_ok=True)
        self.host.update_grub()
        self.maybe_cut(0.4)
        self.host.hook()
        self.packages = "old"
        return []

    def work(self):
        """Whether the host goes down again."""
        try:
            wants_reboot = worker.Worker(self.system, updates.load(self.system.host)[-1], list).work()
            if wants_reboot or updates.load(self.system.host)[-1]["phase"] == "installed":
                self.host.arm()
                return True
            return False
        except PowerCut:
            return True

    def boot(self):
        self.host.boot()
        if self.host.entry["release"] == NEW and self.mishap == "panics":
            return True
        was_open = self.system.host.exists(updates.OPEN_MARK)
        try:
            with suppress(guard.BadBoot):
                guard.confirm(self.system, 0)
            assert not was_open or OLD in self.host.text("/boot/hosttune/good.cfg"), (
                "no boot is confirmed before its update"
            )
            if was_open and self.work():
                return True
            guard.confirm(self.system, 0)
        except PowerCut:
            return True
        return False


@pytest.mark.parametrize("mishap", MISHAPS)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_an_update_ends_whole_whatever_befalls_it(tmp_path, monkeypatch, mishap, seed):
    world = World(tmp_path, mishap, seed, monkeypatch)
    update = {
        "id": "1",
        "proposal": {"arguments": [], "changes": CHANGES},
        "kept": {},
        "added": [],
        "automatic": [],
        "held": [],
    }
    update.update(kernel=OLD, demands={"cuda": True, "command": None, "seconds": 0}, why="", rejected=False, attempts=0)
    cuts, world.cuts = world.cuts, 0
    world.system.make_directory(updates.DIRECTORY)
    worker.enter(world.system, update, "starting")
    world.cuts = cuts
    boots, goes_down = 0, world.work()
    while goes_down:
        boots += 1
        assert boots < 9
        goes_down = world.boot()
    last = updates.load(world.system.host)[-1]
    assert world.cuda_starts() and not world.system.host.exists(updates.OPEN_MARK)
    assert world.packages == ("new" if last["phase"] == "confirmed" else "old")
    assert mishap == "none" or last["phase"] in ("restored", "cancelled")
    if not cuts:
        assert (last["phase"] == "confirmed", last["rejected"]) == (
            mishap == "none",
            mishap not in ("none", "disk is full"),
        )
