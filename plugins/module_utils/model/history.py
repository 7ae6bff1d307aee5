"""The runs that changed a host, and what it was like when it was last good. See docs/state.md."""

from __future__ import annotations

from typing import TypedDict


class Values(TypedDict, total=False):
    """What a run of release 1.0.0 lacks: each setting that it changed, with the old value and the new."""

    values: list[list[str]]


class Event(TypedDict):
    """An update, a boot, or a boot on the fallback."""

    time: str
    kind: str
    text: str


class Events(TypedDict, total=False):
    """What a history of release 1.0.0 lacks. `booted` is the kernel of the last boot that was noted."""

    events: list[Event]
    booted: str | None


class Run(Values):
    """`changes` is by concern."""

    id: str
    who: str
    time: str
    version: str
    changes: dict[str, list[str]]


class Device(TypedDict):
    """A GPU or a NIC's function. `works` is None where that could not be reported."""

    kind: str
    name: str
    works: bool | None
    firmware: str | None
    pcie: str | None
    speed_mbps: int | None


class Condition(TypedDict):
    """What a host is like. `devices` is by PCI address."""

    kernel: str | None
    driver: str | None
    devices: dict[str, Device]


class KnownGood(Condition):
    """A condition, and when it was taken."""

    time: str


class Rate(TypedDict):
    """What a link test moved, in Gb/s: the last result, and the best one."""

    gbps: float
    time: str
    best_gbps: float
    best_time: str


class History(Events):
    """`runs` has the newest last. `rates` is by link."""

    format: int
    runs: list[Run]
    known_good: KnownGood | None
    rates: dict[str, Rate]


class HistoryNews(TypedDict, total=False):
    """What a run or a command adds to the history."""

    known_good: Condition
    rates: dict[str, float]  # in Gb/s, by link
    forget_rates: list[str]  # links
