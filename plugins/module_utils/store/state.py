"""The state file: what was applied to this host, and what was there before. See docs/state.md."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from typing import cast

from ..base.common import STATE_DIRECTORY, HosttuneError, Json
from ..base.shape import fits
from ..model.record import Entry, Leftover, Record
from ..system.host import Host
from .migration import migrate
from .migration_secrets import hide_values
from .secrets import Secrets

FORMAT = 2
DIRECTORY = STATE_DIRECTORY
PATH = DIRECTORY + "/state.json"
ORIGINALS = DIRECTORY + "/originals"
NOT_RESTORED = "not restored: "  # how each such note begins


_RECORD = {"concerns": dict, "given_back": list, "interfaces": dict, "nic_nodes": dict}
_ENTRY = {
    **dict.fromkeys(("wanted", "files", "links", "data"), dict),
    **dict.fromkeys(("kept", "explicit", "left"), list),
    "complete": bool,
    "originals": {"files": dict, "folders": list, "live": dict},
}


def leftovers(entry: Entry, boot_id: str | None) -> list[Leftover]:
    """What a concern still has to restore in this boot."""
    return [left for left in entry["left"] if not left["live"] or left["boot_id"] == boot_id]


def empty() -> Record:
    """The state file of a host that was never tuned."""
    return {"format": FORMAT, "concerns": {}, "given_back": [], "interfaces": {}, "nic_nodes": {}}


def empty_concern() -> Entry:
    """One concern's entry before its first write."""
    return {
        "wanted": {},
        "kept": [],
        "explicit": [],
        "left": [],
        "complete": False,
        "files": {},
        "links": {},
        "originals": {"files": {}, "folders": [], "live": {}},
        "data": {},
    }


def digest(host: Host) -> str:
    """Tells whether the state file has changed between two moments."""
    return hashlib.sha256(host.read(PATH) or b"").hexdigest()


def load(host: Host, data: bytes | None, secrets: Secrets) -> Record:
    """The state file in `data`, in today's format. Values that format 1 had in the open move into `secrets`."""
    return parse(data, lambda record: hide_values(record, host, secrets))


def parse(data: bytes | None, after_format_1: Callable[[Json], None] = lambda record: None) -> Record:
    """A damaged record is an error: it is the only list of the originals."""
    if data is None:
        return empty()
    try:
        record = json.loads(data)
        if record["format"] > FORMAT:
            raise HosttuneError(
                f"{PATH} has format {record['format']}, from a newer hosttune; this one reads {FORMAT}. "
                "The file is kept as it is: upgrade the collection."
            )
        stored_format = record["format"]
        migrate(record)
        if stored_format == 1:
            after_format_1(record)
        if record["format"] != FORMAT or not fits(record, _RECORD):
            raise ValueError("it has no concerns")
        for name, entry in record["concerns"].items():
            if not fits(entry, _ENTRY):
                raise ValueError(f"the entry {name} is incomplete")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise HosttuneError(
            f"{PATH} is damaged ({error}). The file is kept as it is: copy {PATH}.previous over it, "
            "or move it away to start afresh without the recorded originals."
        ) from None
    return cast(Record, record)
