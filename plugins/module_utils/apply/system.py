"""Writes that survive a power cut or a full disk, and commands, on one machine."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

from ..host import Host, Output, run_command


class System:
    """The machine that is changed. `host` reads it, and `root` is where its files lie."""

    def __init__(self, host: Host, root: str = "") -> None:
        self.host = host
        self.root = root

    def path(self, path: str) -> str:
        """Where a path of the machine is found."""
        return self.root + path

    def run(self, argv: Sequence[str], timeout: float = 120, stdin: str = "") -> Output:
        """Run a command."""
        return run_command(argv, timeout, stdin)

    def sync_folder(self, path: str) -> None:
        """Make a rename or a removal of `path` durable."""
        fd = os.open(os.path.dirname(self.path(path)), os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)

    def _beside(self, path: str) -> str:
        # Hidden and with a backup's ending, so that GRUB, udev, netplan and systemd all pass it over.
        folder, name = os.path.split(self.path(path))
        beside = f"{folder}/.{name}.hosttune~"
        with suppress(FileNotFoundError):
            os.unlink(beside)
        return beside

    def write(self, path: str, data: bytes, mode: int = 0o644, owner: Sequence[int] | None = None) -> None:
        """Replace a file in one step: it is either the old one or the whole new one."""
        beside = self._beside(path)
        try:
            with os.fdopen(os.open(beside, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as stream:
                stream.write(data)
                stream.flush()
                if owner:
                    os.fchown(stream.fileno(), owner[0], owner[1])
                os.fchmod(stream.fileno(), mode)
                os.fsync(stream.fileno())
            os.rename(beside, self.path(path))
        except OSError as error:
            with suppress(OSError):
                os.unlink(beside)
            raise OSError(error.errno, error.strerror, path) from None
        self.sync_folder(path)

    def symlink(self, path: str, target: str) -> None:
        """Make or replace a link in one step."""
        beside = self._beside(path)
        os.symlink(target, beside)
        os.rename(beside, self.path(path))
        self.sync_folder(path)

    def remove(self, path: str) -> None:
        """Remove a file or a link, if it is there."""
        with suppress(FileNotFoundError):
            self._beside(path)
            os.unlink(self.path(path))
            self.sync_folder(path)

    def poke(self, path: str, value: str) -> str | None:
        """Write to sysfs or procfs. Returns the kernel's objection, if it has one."""
        try:
            with open(self.path(path), "w", encoding="utf-8") as stream:
                stream.write(value + "\n")
        except OSError as error:
            return error.strerror
        return None
