"""Put an unconfirmed boot on trial, and confirm or reject it. GRUB does the counting in between."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..apply.system import System
from ..common import HosttuneError, Json
from . import fallback, grub, health, ledger, line
from .entry import FOLDER, files, files_mark, identity, stamp

LOCK = "/run/hosttune-boot.lock"
ATTEMPTS = "2"
REMEMBERED = 20
NO_TRACE = "it panicked, hung or stopped before its services started"


def set_env(system: System, changes: dict[str, str | None]) -> None:
    """Change grubenv in place: that needs no free space, and leaves no moment at which the file is short."""
    old = system.host.read(grub.ENV)
    now = grub.parse_env(old)
    if all(now.get(name) == value for name, value in changes.items()):
        return
    new = grub.edit_env(old, changes)
    if len(old or b"") != len(new):
        system.write(system.host.resolve(grub.ENV), new)
        return
    with open(system.path(grub.ENV), "r+b") as stream:
        stream.write(new)
        stream.flush()
        os.fsync(stream.fileno())


class Trial:
    """The ledger, the menu and the running boot at one moment. `candidate` is the menu's default entry."""

    def __init__(self, system: System) -> None:
        self.system = system
        host = self.host = system.host
        self.ledger = ledger.read(host)
        self.env = grub.parse_env(host.read(grub.ENV))
        self.menu = grub.read_menu(host) or grub.Menu([], "0", None)
        self.candidate = grub.default_entry(host, self.menu, self.env)
        self.id = identity(host, self.candidate) if self.candidate and self.candidate["kernel"] else None
        self.cmdline = host.text("/proc/cmdline") or ""
        self.release = host.text("/proc/sys/kernel/osrelease")
        self.boot_id = host.text("/proc/sys/kernel/random/boot_id")

    def save(self) -> None:
        """Write the ledger if it changed."""
        data = json.dumps(self.ledger, indent=1, sort_keys=True).encode() + b"\n"
        if self.host.read(ledger.PATH) != data:
            os.makedirs(self.system.path(FOLDER), exist_ok=True)
            self.system.write(ledger.PATH, data)

    def running(self) -> Json | None:
        """The running boot as an entry; None where its files are gone."""
        for entry in (self.candidate, *grub.entries(self.menu.items)):
            found = grub.located(self.host, entry)
            if found and found["release"] == self.release and all(stamp(self.host, path) for path in files(found)):
                return dict(found, args=line.lasting(self.cmdline))
        return None

    def runs_candidate(self) -> bool:
        """Whether this boot came from the candidate as it is now. The firmware or the kernel may add arguments."""
        trial = self.ledger["trial"]
        if not self.candidate or self.candidate["release"] != self.release or line.has(self.cmdline, line.FALLBACK):
            return False
        tokens = iter(line.split(self.cmdline))
        changed_since = trial.get("id") == self.id and trial["since"] == self.boot_id
        return not changed_since and all(token in tokens for token in self.candidate["args"])

    def keep_running(self) -> None:
        """Make the running boot the fallback."""
        running = self.running()
        if running is None:
            raise HosttuneError(f"the files of the running kernel, {self.release}, are no longer in /boot")
        self.ledger["good"] = fallback.keep(self.system, running)
        self.ledger["confirmed"] = identity(self.host, running)
        self.save()
        fallback.sweep(self.system, self.ledger["good"])

    def observe(self, port: str | None) -> None:
        """Note what has to come back. A port that is down at this moment stays what it was."""
        before = self.ledger["needs"].get("port")
        needs = health.observe(self.system, [port or (before or {}).get("name")])
        self.ledger["needs"] = dict(needs, port=needs["port"] or before)

    def follow_update(self) -> None:
        """For a package's hook. The host may have moved to another port, or lost a card, since it was last seen."""
        unproven = line.has(self.cmdline, line.TRIAL) and self.env.get(ledger.TRIES) in ("0", "1")
        if self.ledger["good"] and not unproven:
            recorded = (self.ledger["needs"].get("port") or {}).get("name")
            self.ledger["needs"] = health.observe(self.system, [recorded, *health.routed_ports(self.system)])
        self.arm()

    def _open(self, since: str | None) -> None:
        entry = self.candidate or {}
        self.ledger["trial"] = {"id": self.id, "since": since, "release": entry["release"], "args": entry["args"]}
        self.ledger["trial"]["files"] = files_mark(self.host, entry)

    def arm(self, afresh: bool = False) -> None:
        """Tell GRUB what the candidate is: confirmed, on trial or rejected. A trial under way keeps its count."""
        if not self.ledger["good"] or self.menu.stamp is None:
            return
        tries = self.env.get(ledger.TRIES)
        if self.id in (None, self.ledger["confirmed"]):
            self.ledger["trial"], tries = {}, None
        elif ledger.rejection(self.ledger, self.id or ""):
            self.ledger["trial"], tries = {}, "0"
        elif self.ledger["trial"].get("id") != self.id:
            self._open(self.boot_id)
            tries = ATTEMPTS
        elif afresh or not tries:
            tries = ATTEMPTS
        try:
            self.save()
        finally:
            set_env(self.system, {ledger.SEEN_MENU: self.menu.stamp, ledger.TRIES: tries})

    def retry(self) -> None:
        """Give a rejected candidate its attempts again."""
        self.ledger["rejected"] = [entry for entry in self.ledger["rejected"] if entry["id"] != self.id]
        self.arm(afresh=True)

    def begin(self) -> bool:
        """Settle what is known as a boot starts. Returns whether this boot has to prove itself."""
        if not self.ledger["good"] or self.id in (None, self.ledger["confirmed"]):
            self.arm()
            return False
        if self.ledger["trial"].get("id") != self.id:
            self._open(None)  # grub.cfg changed behind our back, and GRUB began the trial by itself
        trial = self.ledger["trial"]
        if self.runs_candidate():
            self.save()
            return True
        spent = self.env.get(ledger.TRIES) in ("0", "1") and trial["since"] != self.boot_id
        if line.has(self.cmdline, line.FALLBACK) and spent and not ledger.rejection(self.ledger, self.id or ""):
            loaded = self.env[ledger.TRIES] == "0"
            why = trial.get("why") or (NO_TRACE if loaded else "GRUB could not load it, or someone chose the fallback")
            failed = {**{name: trial.get(name) for name in ("id", "release", "args", "files")}, "why": why}
            self.ledger["rejected"] = [*self.ledger["rejected"], failed][-REMEMBERED:]
        self.arm(afresh=True)
        return False

    def doubt(self, faults: list[str]) -> None:
        """Leave word of what this boot lacks, for the boot that has to report it."""
        self.ledger["trial"]["why"] = "; ".join(faults)
        self.save()

    def confirm(self) -> None:
        """The running boot is good. GRUB learns that first, and even where /boot has no room for new copies."""
        if not self.runs_candidate():
            self.arm(afresh=True)
            return
        set_env(self.system, {ledger.TRIES: None})
        self.ledger["rejected"] = [entry for entry in self.ledger["rejected"] if entry["id"] != self.id]
        self.observe(None)
        try:
            self.keep_running()
        finally:
            self.ledger["confirmed"] = self.id
            self.arm()


@contextmanager
def locked(system: System) -> Iterator[Trial]:
    """A run, a package's hook and the units of a boot may all come at once."""
    with open(system.path(LOCK), "w", encoding="ascii", opener=lambda path, flags: os.open(path, flags, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Trial(system)
