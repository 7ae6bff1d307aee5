"""The flight recorder's facts and settings."""

from __future__ import annotations

from typing import TypedDict

from ...core.concern import View
from ...model.recording import Reading, Stop

UNIT = "hosttune-recorder.service"


class RecorderFacts(TypedDict):
    """`stop` is the end of the last boot, if it was not orderly. `known` is false where nothing records that."""

    running: str
    recent: list[Reading]
    stop: Stop | None
    known: bool
    error: str | None


class Wanted(TypedDict, total=False):
    """The settings. `recorder` has the CPUs that it stays on."""

    recorder: str


VIEW: View[RecorderFacts, Wanted] = View("recorder")
