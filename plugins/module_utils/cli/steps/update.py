"""Carry out one operation of an update."""

from __future__ import annotations

import json
from typing import cast

from ...base.common import Json
from ...model.step import Call
from ...system.host import Host
from ...system.system import System
from ...tools.update import steps
from . import facts


def answer(call: Call, running: str, installed: str | None) -> Json:
    """A request that has the facts' `key` also reads the host, afterwards."""
    request = call["request"]
    done = steps.serve(System(Host()), cast(steps.Asked, request["update"]), call["check"])
    return {"update": json.dumps(done), **(facts.answer(call, running, installed) if "key" in request else {})}
