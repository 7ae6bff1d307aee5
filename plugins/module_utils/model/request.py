"""What a task asks of a host, and what it is reported."""

from __future__ import annotations

from typing import Literal, TypedDict

from .plan import Section


class OwnedFile(TypedDict):
    """A file that a concern writes."""

    path: str
    data: bytes
    mode: int


class SentFile(TypedDict):
    """The same on its way to the host."""

    path: str
    base64: str
    mode: int


FileAction = Literal["written", "backed up", "removed", "restored"]


class FileChange(TypedDict):
    """What a step does to a file."""

    path: str
    action: FileAction
    existed: bool


class Lease(TypedDict, total=False):
    """A run. It may `hold` the host between its tasks, and may know of another run that is `dead`."""

    id: str
    who: str
    controller: str
    pid: int
    hold: bool
    dead: str | None
    until: float
    state_digest: str  # of the state file, when the run last read the host


class _Request(TypedDict):
    concern: str
    section: Section
    run: Lease


class Request(_Request, total=False):
    """One concern's step. With an `operation` it is no converge.

    `secrets` are the inventory's values by their references under `key`. `program` is the path of what runs the step.
    """

    files: list[SentFile]
    units: list[str]
    operation: str
    build: str
    key: str
    secrets: dict[str, str]
    program: str
    following: list[str]  # the roles that the same call applies after this one
