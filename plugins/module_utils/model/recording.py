"""What the flight recorder stores."""

from __future__ import annotations

from typing import Literal, TypedDict

Cause = Literal["memory", "heat", "device", "panic", "sudden", "unknown", "none"]


class GpuReading(TypedDict):
    """None is what the GPU does not tell. `hot` is whether heat throttles it."""

    celsius: int | None
    mhz: int | None
    watts: int | None
    busy: int | None  # in percent
    hot: bool


class _Reading(TypedDict):
    time: int
    boot: str  # the start of the boot's id


class Reading(_Reading, total=False):
    """One sample. A key is absent where there was nothing to read. The last of an orderly stop has only `end`."""

    total_mib: int
    available_mib: int
    stalled: int  # for how many percent of the time since the last sample all tasks waited for memory
    board_celsius: int  # of the hottest thermal zone
    cpu_mhz: int
    gpus: list[GpuReading]
    link_losses: int  # since the boot: lost carriers, and packets that RoCE had to send again
    largest: list[tuple[str, int]]  # names, with their MiB in RAM and on the GPU
    events: list[str]  # from the kernel's log since the last sample: see facts/kernel_log.py
    end: bool


class Stop(TypedDict):
    """The end of a boot, or a moment that the user asks about. `time` is None where nothing recorded it."""

    time: int | None
    readings: list[Reading]  # of the minutes before, the newest last
    events: list[str]  # from the journal's last minutes
    panic: str | None  # the kernel's reason, from pstore or kdump


class Explanation(TypedDict):
    """Why a host stopped or slowed."""

    time: int | None
    cause: Cause
    verdict: str
    evidence: list[str]
    cure: str


Series = dict[str, list[list[float]]]  # by title, pairs of the seconds up to the end and a value
