"""Programs, and their shares of a GPU."""

from __future__ import annotations

from .typed import TypedDict


class Program(TypedDict):
    """`cpus` are its own if `isolated`, and else the housekeeping ones. `nics` are its ports' PCI addresses."""

    gpu_share: int | None
    gpu: int | None
    user: str | None
    cpus: str
    isolated: bool
    nics: list[str]


class Mps(TypedDict):
    """Asked only where programs are named. `clients` has the percentage of each process, by its id."""

    installed: bool | None  # None where it was not looked for
    multiuser: bool | None
    unknown_users: list[str]
    running: str
    clients: dict[str, int | None] | None
