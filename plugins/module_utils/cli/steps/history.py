"""Add to the host's history. This needs no concern and loads none, which makes it quick."""

from __future__ import annotations

from ...base.common import Json
from ...core.lease import leased
from ...model.step import Call
from ...store import history
from ...system.host import Host
from ...system.system import System
from . import need_root


def answer(call: Call, running: str, installed: str | None) -> Json:
    """The lease is released afterwards."""
    need_root()
    system = System(Host())
    with leased(system, call["request"]["run"]):
        history.remember(system, call["request"]["news"])
    return {"changed": False}
