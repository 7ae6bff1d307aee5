"""The state file. See docs/state.md."""

from __future__ import annotations

from typing import TypedDict

from ..base.common import Json
from .programs import Program
from .result import Waits
from .work import Waiting

Live = object  # a live value, as the state file keeps it: any JSON but null


class _Written(TypedDict):
    sha256: str
    mode: int


class Written(_Written, total=False):
    """A file of ours. `replaces` is the digest of the one before it, while the write is under way."""

    replaces: str | None


class Original(TypedDict, total=False):
    """What was at a path: a `link`, or a `copy` with its `mode` and `owner`."""

    link: str
    copy: str
    mode: int
    owner: list[int]


class Originals(TypedDict):
    """What a revert restores. A file that was not there is None; `live` is by setting, then by subject."""

    files: dict[str, Original | None]
    folders: list[str]
    live: dict[str, dict[str, Live]]


class Leftover(TypedDict):
    """Something that could not be restored."""

    what: str
    why: str
    fix: str
    waits: Waits | None
    live: dict[str, list[str]]  # its live originals, as setting -> subjects; a reboot restores those by itself
    boot_id: str | None


class _Entry(TypedDict):
    wanted: Json
    kept: list[str]  # the settings that are no longer managed
    explicit: list[str]  # the settings that the inventory asked for
    left: list[Leftover]
    complete: bool  # false from the first write until all is read back
    files: dict[str, Written]
    links: dict[str, str]
    originals: Originals  # each is written once, before its change
    data: Json


class Entry(_Entry, total=False):
    """One concern. `wanted` is by setting, and `data` is what the concern itself keeps between runs."""

    waiting: list[Waiting]  # live changes that wait for running work, or for the next boot
    version: str
    build: str | None  # a hash of the release's code; another build runs the role again


class _Record(TypedDict):
    format: int
    concerns: dict[str, Entry]
    given_back: list[str]  # the concerns that the command on the host no longer expects
    interfaces: dict[str, str]
    nic_nodes: dict[str, int | None]


class Record(_Record, total=False):
    """`variables` are the last run's, as typed. `interfaces` and `nic_nodes` outlast a NIC that leaves the bus."""

    variables: dict[str, object]
    kernel: str | None
    programs: dict[str, Program]  # each one's share, cores and ports, for `hosttune_programs: keep`
