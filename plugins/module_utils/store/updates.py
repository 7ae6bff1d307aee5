"""The journal of a host's updates, and the old packages that it keeps. See docs/updates.md."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress

from ..base.common import HosttuneError
from ..base.shape import fits, keys_of
from ..model.update import OPEN, Journal, Update, is_proved_by_a_boot
from ..system.host import Host
from ..system.system import System
from . import state

FORMAT = 1
DIRECTORY = state.DIRECTORY + "/updates"
PATH = DIRECTORY + "/journal.json"
# While this is there, every boot starts the unit that finishes the update, and the boot guard confirms nothing.
OPEN_MARK = DIRECTORY + "/open"
# Room on the disk that is given up when a restore begins.
RESERVE = DIRECTORY + "/reserve"
WORKING = "/run/hosttune-update"  # there while the unit runs
UNIT = "hosttune-update.service"
MOST_UPDATES = 20
_SHAPE = {"updates": [keys_of(Update)]}


def load(host: Host) -> list[Update]:
    """Raises for a journal that is damaged or newer: it may be the only list of what to restore."""
    data = host.read(PATH)
    if data is None:
        return []
    with suppress(ValueError, KeyError, TypeError):
        stored: Journal = json.loads(data)
        if stored["format"] == FORMAT and fits(stored, _SHAPE):
            return stored["updates"]
    raise HosttuneError(f"{PATH} is damaged, or from a newer hosttune: upgrade the collection, or move the file away")


def packages_of(update: Update) -> str:
    """The directory with the old packages."""
    return f"{DIRECTORY}/{update['id']}"


def undoable(host: Host, updates: Sequence[Update]) -> Update | None:
    """The newest update of a kernel or a driver that is in place, if its old packages are still kept."""
    in_place = (update for update in reversed(updates) if update["phase"] in ("installed", "confirmed", "stuck"))
    found = next((u for u in in_place if u["phase"] == "stuck" or is_proved_by_a_boot(u["proposal"]["changes"])), None)
    return found if found and host.exists(packages_of(found)) else None


def save(system: System, update: Update) -> None:
    """Store a new update, or a new phase. The mark is there for as long as the journal has one that is open."""
    updates = [*(other for other in load(system.host) if other["id"] != update["id"]), update][-MOST_UPDATES:]
    if update["phase"] in OPEN and not system.host.exists(OPEN_MARK):
        system.write(OPEN_MARK, b"")
    system.write(PATH, json.dumps(Journal(format=FORMAT, updates=updates), indent=1).encode() + b"\n")
    if update["phase"] not in OPEN:
        system.remove(OPEN_MARK)


def tidy(system: System) -> None:
    """Remove the reserve, and all old packages but those that an open update or an undo would need."""
    journal = load(system.host)
    in_place = undoable(system.host, journal)
    needed = {packages_of(update) for update in journal if update["phase"] in OPEN or update is in_place}
    system.remove(RESERVE)
    for path in (f"{DIRECTORY}/{name}" for name in system.host.list(DIRECTORY)):
        if os.path.isdir(system.path(path)) and path not in needed:
            shutil.rmtree(system.path(path))
