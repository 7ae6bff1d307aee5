"""The flight recorder's two ring files: the last hours, and the last minutes of boots that ended badly.

Each has lines of 1,024 bytes: a CRC-32 of the rest, a running number, and a sample as JSON. A line whose sum is
wrong is skipped, and a later format is refused. `hosttune why --json` shows a sample's keys.
"""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from ..base.common import STATE_DIRECTORY, HosttuneError
from ..model.recording import Reading
from ..system.host import Host
from ..system.system import System

FORMAT = 1
PATH = STATE_DIRECTORY + "/recording"
STOPS = STATE_DIRECTORY + "/recording-stops"
FOLLOWS = "/run/hosttune-recorder.follows"  # names the recorded boot before this one
SECONDS = 5  # between two samples
SLOT = 1024
SLOTS = {PATH: 12 * 3600 // SECONDS, STOPS: 1200}
LAST_MINUTES = 600 // SECONDS
_HEAD = len(b"01234567 0123456789 ")


def _pack(number: int, reading: Reading) -> bytes:
    """A line of text: a checksum, a running number, and JSON. A sample that is too long loses its lists."""
    record = {"format": FORMAT, **reading}
    for key in ("", "largest", "gpus", "events"):
        record.pop(key, None)
        body = b"%010d %s" % (number, json.dumps(record, separators=(",", ":")).encode())
        if len(body) <= SLOT - 10:
            break
    return (b"%08x %s" % (zlib.crc32(body), body)).ljust(SLOT - 1) + b"\n"


def _slots(data: bytes) -> list[tuple[int, int]]:
    """The running number and the offset of each whole record, the oldest first."""
    found = []
    for offset in range(0, len(data) - SLOT + 1, SLOT):
        if data[offset] and data[offset : offset + 8] == b"%08x" % zlib.crc32(
            data[offset + 9 : offset + SLOT].rstrip()
        ):
            found.append((int(data[offset + 9 : offset + _HEAD]), offset))
    return sorted(found)


def _unpack(data: bytes, offset: int) -> Reading:
    record = json.loads(data[offset + _HEAD : offset + SLOT])
    if record.pop("format") > FORMAT:
        raise HosttuneError(f"{PATH} is from a newer hosttune: upgrade the collection")
    return cast(Reading, record)


def load(host: Host, path: str = PATH, most: int | None = None) -> list[Reading]:
    """The newest last. A record that a power cut has torn is left out."""
    data = host.read(path) or b""
    return [_unpack(data, offset) for _number, offset in _slots(data)[-most if most else 0 :]]


class Ring:
    """The file gets its whole size at once and is then overwritten in place, so a disk that fills up later stops
    nothing.
    """

    def __init__(self, system: System, path: str) -> None:
        self._file = os.open(system.path(path), os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
        self._size = SLOTS[path] * SLOT
        self._number, self._offset = 0, 0
        # In pieces, since a process keeps the memory that it once had.
        for start in range(0, self._size, 64 * SLOT):
            for number, offset in _slots(os.pread(self._file, 64 * SLOT, start)):
                if number >= self._number:
                    self._number, self._offset = number + 1, start + offset + SLOT

    def _room(self) -> int:
        """On a disk that is full already, as much as there is."""
        size = os.fstat(self._file).st_size
        with suppress(OSError):
            while size < self._size:
                size += os.pwrite(self._file, bytes(min(64 * SLOT, self._size - size)), size)
        return size

    def append(self, readings: Iterable[Reading]) -> None:
        """They are on the disk when this returns."""
        room = self._room()
        for reading in readings:
            self._offset = 0 if self._offset + SLOT > room else self._offset
            os.pwrite(self._file, _pack(self._number, reading), self._offset)
            self._number, self._offset = self._number + 1, self._offset + SLOT
        os.fdatasync(self._file)
