"""What hosttune-update.service does: take the open update to its next resting phase, without the controller."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from ...base.common import HosttuneError
from ...boot import boot_state, health
from ...model import kernel_cmdline
from ...model.update import OPEN, Phase, Update, headline, is_proved_by_a_boot
from ...store import history, secrets, updates
from ...system import apt, mps
from ...system.nvml import NO_MPS_PIPES
from ...system.system import System
from . import old_packages

POLL_SECONDS = 5
BOOT_ID = "/proc/sys/kernel/random/boot_id"
MOST_ATTEMPTS = 3  # at restoring, over as many boots
NO_CUDA = 100  # CUDA's error for a host without a device, which here also stands for one without the library
_START_CUDA = f"""
import ctypes, sys
try:
    sys.exit(ctypes.CDLL("libcuda.so.1").cuInit(0))
except OSError:
    sys.exit({NO_CUDA})
"""


def cuda_status(system: System) -> int:
    """0 where it starts. cuInit creates no context, and with these pipes it joins no CUDA MPS daemon."""
    return system.run(["env", f"{mps.PIPES}={NO_MPS_PIPES}", sys.executable, "-c", _START_CUDA], 60).rc


def enter(system: System, update: Update, phase: Phase, why: str = "") -> None:
    """Store a new phase, and tell the history of one that ends the update."""
    update.update({"phase": phase, "boot_id": system.host.text(BOOT_ID), "why": why or update["why"]})
    updates.save(system, update)
    if phase not in OPEN:
        updates.tidy(system)
        outcome = "rejected" if phase == "confirmed" and update["rejected"] else phase
        what = f"{headline(update['proposal']['changes'])}: {outcome}"
        history.add_event(system, "update", what + (f", as {update['why']}" if update["why"] else ""))


class Worker:
    """`next_boot_errors` says what the next boot would have to do without."""

    def __init__(self, system: System, update: Update, next_boot_errors: Callable[[], list[str]]) -> None:
        self.system, self.update, self.next_boot_errors = system, update, next_boot_errors
        self.rebooted = update["boot_id"] != system.host.text(BOOT_ID)

    def _on_fallback(self) -> bool:
        return kernel_cmdline.has(self.system.host.text("/proc/cmdline"), kernel_cmdline.FALLBACK)

    def _install(self) -> None:
        system, update = self.system, self.update
        arguments = update["proposal"]["arguments"]
        same = False
        with apt.locked(system), suppress(HosttuneError):
            same = apt.simulate(system, *arguments) == update["proposal"]["changes"]
        if not same:
            enter(system, update, "cancelled", "another package manager changed the host meanwhile")
            return
        enter(system, update, "installing")
        done = apt.get(system, *arguments)
        if done.rc:
            full = shutil.disk_usage(system.path("/usr")).free < 16 << 20 or "No space left" in done.out + done.err
            self._restore(f"apt failed: {apt.error_text(done)}", rejected=not full)
            return
        new = {change["name"] for change in update["proposal"]["changes"] if change["new"]}
        added = {change["name"] for change in update["proposal"]["changes"] if not change["old"]}
        apt.mark(system, "auto", new & {*update["automatic"], *added})
        apt.mark(system, "hold", new & set(update["held"]))
        system.run(["sync"], apt.WORK_SECONDS)
        audit = " ".join(system.run(["dpkg", "--audit"]).out.split())
        if errors := [*filter(None, [audit]), *self.next_boot_errors()]:
            self._restore("; ".join(errors), rejected=True)
            return
        enter(system, update, "installed" if is_proved_by_a_boot(update["proposal"]["changes"]) else "confirmed")

    def _boot_errors(self) -> list[str]:
        system, demands = self.system, self.update["demands"]
        errors = health.missing(system, boot_state.read(system.host)["needs"])
        if not errors and demands["cuda"] and cuda_status(system):
            errors.append("CUDA did not start")
        if not errors and demands["command"]:
            command = secrets.load(system.host).reveal(demands["command"])
            if status := system.run(["sh", "-c", command], demands["seconds"]).rc:
                errors.append(f"hosttune_update_check exited with {status}")
        return errors

    def _check_boot(self) -> None:
        """The host's services may need a while, so the checks are repeated until they pass or the time is up."""
        if self._on_fallback():
            self._restore("its kernel did not boot", rejected=True)
            return
        end = time.monotonic() + self.update["demands"]["seconds"]
        while (errors := self._boot_errors()) and time.monotonic() < end:
            time.sleep(POLL_SECONDS)
        if errors:
            self._restore("after the reboot " + "; ".join(errors), rejected=True)
            return
        enter(self.system, self.update, "confirmed")

    def _restore(self, why: str = "", rejected: bool = False) -> None:
        system, update = self.system, self.update
        system.remove(updates.RESERVE)
        update.update({"rejected": update["rejected"] or rejected, "attempts": update["attempts"] + 1})
        enter(system, update, "restoring", why)
        if update["attempts"] > MOST_ATTEMPTS:
            enter(system, update, "stuck", f"{update['why']}; the restore was cut off {MOST_ATTEMPTS} times")
            return
        errors = old_packages.restore(system, update)
        # A hook may have been cut off, or have met a full disk.
        system.run(["update-grub"], apt.WORK_SECONDS)
        system.run(["sync"], apt.WORK_SECONDS)
        if errors := errors or self.next_boot_errors():
            enter(system, update, "stuck", f"{update['why']}; {'; '.join(errors)}")
            return
        # The rest of a dist-upgrade may have come to need the new set. The host must boot the old one all the same.
        broken = apt.get(system, "check").rc
        enter(
            system,
            update,
            "restored",
            f"{update['why']}; `apt-get check` now finds unmet dependencies" if broken else "",
        )

    def work(self) -> bool:
        """Go on from the stored phase. Returns whether the host is to reboot."""
        phase = self.update["phase"]
        if phase == "starting" and self.rebooted:
            enter(self.system, self.update, "cancelled", "the host went down before anything was installed")
        elif phase == "starting":
            self._install()
        elif phase == "installing":
            self._restore("the installation was cut off")
        elif phase == "restoring":
            self._restore()
        elif phase == "installed" and self.rebooted:
            self._check_boot()
        elif phase not in OPEN:
            self.system.remove(updates.OPEN_MARK)
        # This boot began with the new set, or with half of each.
        return phase in OPEN and self.rebooted and self.update["phase"] == "restored"
