"""What the module `step` is given by the controller."""

from __future__ import annotations

from typing import Literal, TypedDict

from ..base.common import Json

# Under /run, where only root writes, a full disk does not matter, and nothing outlives a boot.
CACHED = "/run/hosttune.program-"

Kind = Literal["facts", "apply", "history", "update", "collective"]


class Call(TypedDict):
    """`command`, `record` and `cached` are the paths in which the module looks for a program of this `build`."""

    kind: Kind
    request: Json
    check: bool
    more_steps: bool  # more steps follow under the same lease
    verbose: bool  # return the log
    build: str
    command: str
    record: str
    cached: str
