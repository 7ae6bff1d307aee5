"""The last good boot, and the trial of every other."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from ..boot import fallback, grub, ledger, line, program
from ..boot.entry import FOLDER
from ..boot.trial import Trial, locked, set_env
from ..common import HosttuneError, Json
from ..facts.boot import menu_faults
from . import grub_menu
from .driver import Driver

ARM_UNIT = "hosttune-boot-arm.service"


class BootGuard(Driver):
    """The copies come first and go last, and GRUB counts only while everything that ends a trial is in place."""

    @contextmanager
    def _trial(self) -> Iterator[Trial]:
        if self.tx.check:
            yield Trial(self.tx.system)
        else:
            with locked(self.tx.system) as trial:
                yield trial

    def _keep_fallback(self, trial: Trial) -> None:
        tx, running = self.tx, trial.running()
        faults = ledger.fallback_faults(tx.host, trial.ledger)
        if faults and running:
            damaged = [name for name in trial.ledger["good"].get("stamps", ()) if any(name in f for f in faults)]
            fallback.to_copy(tx.system, running)
            if tx.change(f"{FOLDER}: kernel {trial.release} and its boot line kept as the last good boot"):
                for name in damaged:
                    tx.system.remove(f"{FOLDER}/{name}")
                trial.keep_running()
        elif faults:
            tx.notes.append(f"no last good boot could be kept: the files of kernel {trial.release} are not in /boot")
        if not tx.check:
            trial.observe(tx.options.get("port"))
            trial.save()

    def _stop_counting(self, trial: Trial) -> None:
        tx = self.tx
        suspects = ledger.suspects(tx.host, trial.ledger, trial.candidate) if trial.candidate and trial.id else []
        # In check mode a revert has not taken hosttune's own arguments off the line, as it would have by now.
        ours = line.planned(tx.record["concerns"].get("cmdline", {}).get("wanted", {})) if tx.check else []
        if set(suspects) - set(ours):
            raise HosttuneError(ledger.still_needed(suspects))
        if tx.change("boot counting turned off"):
            tx.system.remove(ledger.PATH)
            set_env(tx.system, {ledger.TRIES: None, ledger.SEEN_MENU: None})

    def before(self) -> None:
        tx = self.tx
        super().before()
        with self._trial() as trial:
            if tx.wanted:
                self._keep_fallback(trial)
            else:
                self._stop_counting(trial)

    def files(self, declared: list[Json]) -> list[Json]:
        return [{"path": program.PATH, "data": program.build(), "mode": 0o755}, *declared] if self.tx.wanted else []

    def _judge(self, menu: grub.Menu, entry: Json) -> list[str]:
        if self.tx.wanted:
            return menu_faults(menu, entry)
        return ["it still has the last good boot"] if menu.stamp else []

    def _remove_fallback(self) -> None:
        tx = self.tx
        if tx.change(f"{FOLDER} removed"):
            tx.system.remove(ledger.APT_KEEP)
            for name in tx.host.list(FOLDER):
                tx.system.remove(f"{FOLDER}/{name}")
            if tx.host.exists(FOLDER):
                os.rmdir(tx.system.path(FOLDER))

    def after(self) -> None:
        tx = self.tx
        grub_menu.refresh(tx, self._judge)
        if not tx.wanted:
            self._remove_fallback()
            return
        with self._trial() as trial:
            if trial.ledger["good"] and ledger.SEEN_MENU not in trial.env:
                tx.change(f"{grub.ENV}: boot counting turned on")
            if not tx.check:
                trial.arm()
        if not tx.check:
            tx.run(["systemctl", "start", ARM_UNIT])

    def operate(self, operation: str) -> None:
        """`prepare` and `retry` come just before a reboot."""
        if operation not in ("prepare", "retry"):
            super().operate(operation)
        with self._trial() as trial:
            if trial.ledger["good"] and not self.tx.check:
                trial.observe(self.tx.options.get("port"))
                (trial.retry if operation == "retry" else trial.arm)()
