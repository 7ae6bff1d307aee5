"""One concern's changes to a host. Every original is on disk before the change that needs it."""

from __future__ import annotations

import copy
import hashlib
import os
import stat
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Generic, TypedDict, TypeVar, cast

from ..base.common import HosttuneError, Json
from ..model.plan import Section
from ..model.record import Leftover, Live, Written
from ..model.request import FileAction, FileChange
from ..model.result import Waits
from ..model.work import Resource, Waiting
from ..store import state, state_files
from ..store.secrets import Secrets
from ..system.host import Output
from ..system.system import System
from . import work
from .backup import Backups


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _shown(data: bytes | None, mode: int) -> str:
    """A diff shows only a file of ours that anyone may read."""
    if data is None:
        return ""
    if b"\0" in data:
        return f"(binary, sha256 {_digest(data)})\n"
    return data.decode(errors="replace") if mode & stat.S_IROTH and b"hosttune" in data[:300] else "(not shown)\n"


W = TypeVar("W", bound=Mapping[str, object])  # the type of a concern's settings
Opts = TypeVar("Opts", bound=Mapping[str, object])  # that of its options


class NoOptions(TypedDict):
    """For a concern that has none."""


class Transaction(Generic[W, Opts]):
    """In check mode every method reports what it would do, and writes nothing."""

    def __init__(self, system: System, concern: str, section: Section, check: bool, table: Secrets) -> None:
        self.system = system
        self.host = system.host
        self.concern = concern
        self.check = check
        self.wanted = cast(W, section["wanted"])
        self.kept: list[str] = section.get("kept", [])
        self.explicit: list[str] = section.get("explicit", [])
        self.take_over: list[str] = section.get("take_over", [])
        self.busy: list[str] = section.get("busy", [])  # jobs that a change must not break
        self.disrupt = section.get("disrupt", False)
        self._section = section
        self.options = cast(Opts, section.get("options", {}))  # hints for this run that are not recorded
        self._saved = self.host.read(state.PATH)
        self.secrets = table
        self.program: str | None = None  # the path of the archive that this step runs from
        self.following: list[str] = []  # the roles that the same call applies after this one
        self.record = state.load(self.host, self._saved, table)
        self.interrupted = concern in self.record["concerns"] and not self.record["concerns"][concern]["complete"]
        self.entry = self.record["concerns"].setdefault(concern, state.empty_concern())
        self.previous = cast(W, copy.deepcopy(self.entry["wanted"]))
        self.data: Json = self.entry["data"]  # the concern's own notes, saved with the state file
        self.boot_id = self.host.text("/proc/sys/kernel/random/boot_id")
        self.left: list[Leftover] = []
        self.waiting: list[Waiting] = []
        self.changes: list[str] = []
        self.file_changes: list[FileChange] = []
        self.file_headers: set[str] = set()  # how `diff` heads those
        self.notes: list[str] = []
        self.not_restored: list[str] = []
        self.diff: list[dict[str, str]] = []
        self.touched: set[str] = set()
        self.result: Json = {}
        self._needed_directories: set[str] = set()
        self._backups = Backups(system, concern, check)

    def save(self) -> None:
        """Write the state file, and keep the one before it."""
        data = state_files.dump(self.record)
        if self.check or data == self._saved:
            return
        state_files.save(self.system, self.secrets, data, self._saved)
        self._saved = data

    def announce(self, what: str, before: object = None, after: object = None) -> bool:
        """Report a change whose original is on disk already. Returns whether to go on and make it."""
        self.changes.append(what)
        if before != after:
            sides = {"before": before, "after": after}
            texts = {side: "" if text is None else str(text).rstrip("\n") + "\n" for side, text in sides.items()}
            self.diff.append({"before_header": what, "after_header": what, **texts})
        if self.entry["complete"] or len(self.changes) == 1:
            self.entry["complete"] = False
            self.save()
        return not self.check

    def change(self, what: str, before: object = None, after: object = None) -> bool:
        """Report a change and save the state file. Returns whether to go on and make it."""
        self.announce(what, before, after)
        self.save()
        return not self.check

    def change_file(self, path: str, action: FileAction, before: object = None, after: object = None) -> bool:
        """`change` for a file."""
        self.file_changes.append(FileChange(path=path, action=action, existed=self.host.exists(path)))
        header = path if action == "written" else f"{path} {action}"
        self.file_headers.add(header)
        return self.change(header, before, after)

    def note_not_restored(self, text: str) -> None:
        """Tell the user of something that is not as it was before hosttune."""
        self.not_restored.append(text)
        self.notes.append(state.NOT_RESTORED + text)

    def run(self, argv: Sequence[str], timeout: float = 120, stdin: str = "") -> Output:
        """Run a command that must succeed. It runs in check mode too: guard writes with `change`."""
        done = self.system.run(argv, timeout, stdin)
        if done.rc:
            raise HosttuneError(f"`{' '.join(argv)}` failed ({done.rc}): {(done.err or done.out).strip()}")
        return done

    def remember(self, setting: str, subject: str, value: Live | None, differs: bool = True) -> None:
        """Record the original of a live value, once.

        A value that already matches is recorded only on the first run; later we may have set it ourselves.
        """
        if value is not None and (differs or (setting not in self.previous and not self.interrupted)):
            self.entry["originals"]["live"].setdefault(setting, {}).setdefault(subject, value)

    def originals(self, setting: str) -> dict[str, Live]:
        """The live originals of a setting, by subject."""
        return dict(self.entry["originals"]["live"].get(setting, {}))

    def forget(self, setting: str, subject: str) -> None:
        """Drop a live original that has been restored."""
        live = self.entry["originals"]["live"]
        live.get(setting, {}).pop(subject, None)
        if not live.get(setting, True):
            del live[setting]

    def leave(
        self, what: str, why: str, fix: str, waits: Waits | None = None, live: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        """Report something that could not be restored. Call it instead of `forget`, in every run until it can be.

        The concern then stays in the state file with its originals, the run and the audit name it, and the next run
        tries again. `live` lists, by setting, the subjects that a reboot restores anyway.
        """
        subjects = {setting: list(names) for setting, names in (live or {}).items()}
        self.left.append(Leftover(what=what, why=why, fix=fix, waits=waits, live=subjects, boot_id=self.boot_id))
        self.note_not_restored(f"{what}: {why}. Its original is kept; {fix}.")

    def user_of(self, resources: Iterable[Resource]) -> work.User | None:
        """The first running program that a change which takes these resources would disturb."""
        return work.user_of(self._section, resources)

    def wait_for(self, user: work.User, what: str, subjects: Sequence[str] = ()) -> None:
        """Leave a live change to a later run. The audit shows its subjects, or the whole concern, as pending."""
        self.waiting.append(Waiting(why=user.text, resource=user.resource, subjects=[*subjects], boot_id=self.boot_id))
        self.notes.append(f"{what} waits because {user.text}; hosttune_disrupt=true overrides that")

    def wait_for_boot(self, why: str) -> None:
        """Leave all of the concern's live values to the next boot."""
        self.waiting.append(Waiting(why=why, resource=None, subjects=[], boot_id=self.boot_id))

    def stale_unit(self, unit: str) -> work.User | None:
        """The container that keeps systemd from being reloaded, if systemd still has an old version of this unit."""
        user = self.user_of(["reload"])
        asked = ["systemctl", "show", "--property=NeedDaemonReload", "--value", "--", unit]
        return user if user and self.system.run(asked).out.strip() == "yes" else None

    def _record_original(self, path: str) -> None:
        if path not in self.entry["originals"]["files"]:
            self.entry["originals"]["files"][path] = self._backups.back_up(path)

    def _save_edit(self, path: str) -> None:
        """Before a path is replaced or removed, save its content if that is neither ours nor the original."""
        if path not in self.entry["originals"]["files"] or self._backups.holds(
            path, self.entry["originals"]["files"][path]
        ):
            return
        target, data = self.host.link(path), self.host.read(path)
        written = self.entry["files"].get(path)
        if target is not None:
            if target != self.entry["links"].get(path):
                self.notes.append(f"{path} had been made a link to {target}")
        elif data is not None and not (written and _digest(data) in (written["sha256"], written.get("replaces"))):
            self.save_copy(path, "edited" if written else "written again")

    def save_copy(self, path: str, how: str) -> None:
        """Keep what someone else has put into a file that is about to be replaced or removed."""
        copy = self._backups.save_version(path, self.host.read(path) or b"")
        self.notes.append(f"{path} was {how}; that version is kept as {copy}")

    def make_directory(self, path: str) -> None:
        """Make a directory and its parents; those that were missing go again when they are empty at the end."""
        self._needed_directories.add(path)
        if os.path.isdir(self.system.path(path)):
            return
        self.make_directory(os.path.dirname(path))
        if path not in self.entry["originals"]["folders"]:
            self.entry["originals"]["folders"].append(path)
        self.entry["complete"] = False
        self.save()
        if not self.check:
            self.system.make_directory(path)

    def _shown_now(self, path: str) -> str:
        data = None if self.host.link(path) else self.host.read(path)
        return _shown(data, 0 if data is None else os.stat(self.system.path(path)).st_mode)

    def salt(self, path: str) -> str:
        """A salt, as a comment, for a file with a secret.

        Without it the secret could be guessed from the recorded digest.
        """
        return f"# {self.secrets.digest(path)}\n"

    def write(self, path: str, data: bytes, mode: int = 0o644) -> bool:
        """Write a file, and record it as ours. Returns whether it had to change."""
        now = None if self.host.link(path) else self.host.read(path)
        if now != data:
            self._save_edit(path)
        self._record_original(path)
        written = self.entry["files"][path] = Written(sha256=_digest(data), mode=mode)
        if now == data and stat.S_IMODE(os.stat(self.system.path(path)).st_mode) == mode:
            return False
        # The state file is saved first. If the run ends there, the file that is still in place is no one's edit.
        written["replaces"] = None if now is None else _digest(now)
        self.touched.add(path)
        self.make_directory(os.path.dirname(path))
        if self.change_file(path, "written", self._shown_now(path), _shown(data, mode)):
            self.system.write(path, data, mode)
            if self.host.read(path) != data:
                raise HosttuneError(f"{path} does not read back as it was written")
        del written["replaces"]
        return True

    def link(self, path: str, target: str) -> None:
        """Make a symbolic link, and record it as ours."""
        self._save_edit(path)
        self._record_original(path)
        self.entry["links"][path] = target
        if self.host.link(path) != target:
            self.touched.add(path)
            self.make_directory(os.path.dirname(path))
            if self.change(f"{path} -> {target}"):
                self.system.symlink(path, target)

    def back_up(self, path: str) -> None:
        """Move someone else's file to a backup. If it is written again, a revert still restores the first version."""
        if not os.path.lexists(self.system.path(path)):
            return
        self._save_edit(path)
        self._record_original(path)
        self.touched.add(path)
        # The diff tells where it goes, and not what it holds: that may be a secret.
        if self.change_file(path, "backed up", path, f"moved to {state.ORIGINALS}, until a revert"):
            self.system.remove(path)

    def restore(self, path: str) -> None:
        """Restore what was at a path before the first run, and stop managing the path."""
        original = self.entry["originals"]["files"].get(path)
        there = os.path.lexists(self.system.path(path))
        ours = path in self.entry["files"] or path in self.entry["links"]
        blocker = self._backups.blocker(path, original) if original else None
        if blocker:
            self.note_not_restored(f"{path}: {blocker}")
            original = None
        elif there and original and not ours and not self._backups.holds(path, original):
            where = original.get("copy") or f"a link to {original['link']}"
            self.notes.append(f"{path} was written again and is left; the backup is {where}")
            original = None
        if original or (there and ours):
            self._save_edit(path)
            self.touched.add(path)
            if original and self.change_file(path, "restored", f"in {state.ORIGINALS}", path):
                self._backups.restore(path, original)
            elif not original and self.change_file(path, "removed", self._shown_now(path)):
                self.system.remove(path)
        for table in (self.entry["files"], self.entry["links"], self.entry["originals"]["files"]):
            table.pop(path, None)
        if original and "copy" in original and not self.check:
            self.save()
            self.system.remove(original["copy"])

    def remove_directories(self) -> None:
        """Remove the directories that we made and left empty. One that another concern uses becomes its own too."""
        for directory in sorted(set(self.entry["originals"]["folders"]) - self._needed_directories, reverse=True):
            if not self.check:
                with suppress(OSError):
                    self.system.remove_directory(directory)
                    self.entry["originals"]["folders"].remove(directory)
            for name, other in self.record["concerns"].items():
                if name != self.concern and any(
                    p.startswith(directory + "/") for p in (*other["files"], *other["links"])
                ):
                    other["originals"]["folders"] = sorted({*other["originals"]["folders"], directory})
