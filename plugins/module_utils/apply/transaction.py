"""One concern's changes to a host. Every original is on disk before the change that needs it."""

from __future__ import annotations

import copy
import hashlib
import json
import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .. import state
from ..common import BANNER, HosttuneError, Json
from ..host import Output
from .system import System


def _shown(data: bytes | None) -> str:
    if data is None:
        return ""
    return f"(binary, sha256 {hashlib.sha256(data).hexdigest()})\n" if b"\0" in data else data.decode(errors="replace")


def _is_ours(data: bytes) -> bool:
    """A text with our banner, or one of our single-file programs."""
    return BANNER.encode() in data[:300] or (b"PK\3\4" in data[:100] and b"hosttune/common.py" in data)


class Transaction:
    """In check mode every method reports what it would do, and writes nothing."""

    def __init__(self, system: System, concern: str, section: Json, check: bool = False) -> None:
        self.system = system
        self.host = system.host
        self.concern = concern
        self.check = check
        self.wanted: Json = section["wanted"]
        self.kept: list[str] = section.get("kept", [])
        self.explicit: list[str] = section.get("explicit", [])
        self.take_over: list[str] = section.get("take_over", [])
        self.busy: list[str] = section.get("busy", [])  # jobs that a change must not break
        self.options: Json = section.get("options", {})  # hints for this run that are not recorded
        self._saved = self.host.read(state.PATH)
        self.record = state.parse(self._saved)
        self.interrupted = concern in self.record["concerns"] and not self.record["concerns"][concern]["complete"]
        self.entry: Json = self.record["concerns"].setdefault(concern, state.empty_concern())
        self.previous: Json = copy.deepcopy(self.entry["wanted"])
        # The concern's own notes, saved with the record. While `deferred` is set there, something is left to give back.
        self.data: Json = self.entry["data"]
        self.changes: list[str] = []
        self.notes: list[str] = []
        self.diff: list[Json] = []
        self.touched: set[str] = set()
        self.result: Json = {}
        self._needed_folders: set[str] = set()

    def save(self) -> None:
        """Write the record, and keep the one before it."""
        data = json.dumps(self.record, indent=1, sort_keys=True).encode() + b"\n"
        if self.check or data == self._saved:
            return
        os.makedirs(self.system.path(state.FOLDER), exist_ok=True)
        os.chmod(self.system.path(state.FOLDER), 0o755)
        if self._saved:
            self.system.write(state.PATH + ".previous", self._saved)
        self.system.write(state.PATH, data)
        self._saved = data

    def change(self, what: str, before: object = None, after: object = None) -> bool:
        """Announce a change and save the record. Returns whether to go on and make it."""
        self.changes.append(what)
        if before != after:
            sides = {"before": before, "after": after}
            texts = {side: "" if text is None else str(text).rstrip("\n") + "\n" for side, text in sides.items()}
            self.diff.append({"before_header": what, "after_header": what, **texts})
        self.entry["complete"] = False
        self.save()
        return not self.check

    def run(self, argv: Sequence[str], timeout: float = 120, stdin: str = "") -> Output:
        """Run a command that must succeed. It runs in check mode too: guard writes with `change`."""
        done = self.system.run(argv, timeout, stdin)
        if done.rc:
            raise HosttuneError(f"`{' '.join(argv)}` failed ({done.rc}): {(done.err or done.out).strip()}")
        return done

    def remember(self, setting: str, subject: str, value: Any, differs: bool = True) -> None:
        """Note a live original, once. A value that is already right may be our own work, unless we are new here."""
        if value is not None and (differs or (setting not in self.previous and not self.interrupted)):
            self.entry["originals"]["live"].setdefault(setting, {}).setdefault(subject, value)

    def originals(self, setting: str) -> Json:
        """The live originals of a setting, by subject."""
        return dict(self.entry["originals"]["live"].get(setting, {}))

    def forget(self, setting: str, subject: str) -> None:
        """Drop a live original that has been given back."""
        live = self.entry["originals"]["live"]
        live.get(setting, {}).pop(subject, None)
        if not live.get(setting, True):
            del live[setting]

    def _shelf(self, path: str) -> str:
        return f"{state.ORIGINALS}/{self.concern}{path.replace('/', '%')}"

    def _shelve(self, shelf: str, data: bytes) -> None:
        if not self.check:
            os.makedirs(self.system.path(state.ORIGINALS), 0o700, exist_ok=True)
            self.system.write(shelf, data, 0o600)

    def _is_as(self, path: str, original: Json) -> bool:
        if "link" in original:
            return bool(self.host.link(path) == original["link"])
        return self.host.read(path) == self.host.read(original["copy"])

    def _keep_original(self, path: str) -> None:
        originals = self.entry["originals"]["files"]
        if path in originals:
            return
        real = self.system.path(path)
        if _is_ours(self.host.read(path) or b""):
            originals[path] = None  # left by a run whose record was lost
        elif os.path.islink(real):
            originals[path] = {"link": os.readlink(real)}
        elif os.path.exists(real):
            info = os.stat(real)
            kept = self._shelf(path)
            with open(real, "rb") as stream:
                self._shelve(kept, stream.read())
            originals[path] = {"copy": kept, "mode": stat.S_IMODE(info.st_mode), "owner": [info.st_uid, info.st_gid]}
        else:
            originals[path] = None

    def make_folder(self, path: str) -> None:
        """Make a folder and its parents; those that were missing go again when they are empty at the end."""
        self._needed_folders.add(path)
        if os.path.isdir(self.system.path(path)):
            return
        self.make_folder(os.path.dirname(path))
        if path not in self.entry["originals"]["folders"]:
            self.entry["originals"]["folders"].append(path)
        self.entry["complete"] = False
        self.save()
        if not self.check:
            os.makedirs(self.system.path(path), exist_ok=True)
            os.chmod(self.system.path(path), 0o755)

    def write(self, path: str, data: bytes, mode: int = 0o644) -> bool:
        """Own a file. Returns whether it had to change."""
        now = None if self.host.link(path) else self.host.read(path)
        self._keep_original(path)
        self.entry["files"][path] = {"sha256": hashlib.sha256(data).hexdigest(), "mode": mode}
        if now == data and stat.S_IMODE(os.stat(self.system.path(path)).st_mode) == mode:
            return False
        self.touched.add(path)
        self.make_folder(os.path.dirname(path))
        if self.change(path, _shown(now), _shown(data)):
            self.system.write(path, data, mode)
            if self.host.read(path) != data:
                raise HosttuneError(f"{path} does not read back as it was written")
        return True

    def link(self, path: str, target: str) -> None:
        """Own a symbolic link."""
        self._keep_original(path)
        self.entry["links"][path] = target
        if self.host.link(path) != target:
            self.touched.add(path)
            self.make_folder(os.path.dirname(path))
            if self.change(f"{path} -> {target}"):
                self.system.symlink(path, target)

    def set_aside(self, path: str) -> None:
        """Take someone else's file away, until `restore`."""
        if not os.path.lexists(self.system.path(path)):
            return
        earlier = self.entry["originals"]["files"].get(path)
        now = self.host.read(path)
        if earlier and now is not None and not self._is_as(path, earlier):
            # It came back with other content. A revert restores the first, and this one is not lost.
            later = f"{self._shelf(path)}.{hashlib.sha256(now).hexdigest()[:12]}"
            self.notes.append(f"{path} was written again; that version is kept as {later}")
            self._shelve(later, now)
        self._keep_original(path)
        self.touched.add(path)
        if self.change(f"{path} set aside"):
            self.system.remove(path)

    def restore(self, path: str) -> None:
        """Put back what was at a path before we came, and stop owning it."""
        original = self.entry["originals"]["files"].get(path)
        there = os.path.lexists(self.system.path(path))
        ours = path in self.entry["files"] or path in self.entry["links"]
        if there and original and not ours and not self._is_as(path, original):
            where = original.get("copy") or f"a link to {original['link']}"
            self.notes.append(f"{path} was written again and is left; the one set aside is {where}")
            original = None
        elif original or there:
            self.touched.add(path)
            what = f"{path} {'restored' if original else 'removed'}"
            if self.change(what, None if original else _shown(self.host.read(path))):
                self._put_back(path, original)
        for table in (self.entry["files"], self.entry["links"], self.entry["originals"]["files"]):
            table.pop(path, None)
        if original and "copy" in original and not self.check:
            self.save()
            self.system.remove(original["copy"])

    def _put_back(self, path: str, original: Json | None) -> None:
        if not original:
            self.system.remove(path)
        elif "link" in original:
            self.system.symlink(path, original["link"])
        else:
            with open(self.system.path(original["copy"]), "rb") as stream:
                self.system.write(path, stream.read(), original["mode"], original["owner"])

    def remove_folders(self) -> None:
        """Remove the folders that we made and left empty. One that another concern uses becomes its own too."""
        for folder in sorted(set(self.entry["originals"]["folders"]) - self._needed_folders, reverse=True):
            if not self.check:
                with suppress(OSError):
                    os.rmdir(self.system.path(folder))
                    self.entry["originals"]["folders"].remove(folder)
            for name, other in self.record["concerns"].items():
                if name != self.concern and any(p.startswith(folder + "/") for p in (*other["files"], *other["links"])):
                    other["originals"]["folders"] = sorted({*other["originals"]["folders"], folder})
