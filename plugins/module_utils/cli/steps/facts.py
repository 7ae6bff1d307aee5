"""Read the host."""

from __future__ import annotations

import json

from ...base.common import Json
from ...model.step import Call
from ...pipeline.gather import gather
from ...store import secrets, state
from ...system import program
from ...system.snapshot import open_host


def answer(call: Call, running: str, installed: str | None) -> Json:
    """The facts are returned as one string, which Ansible passes on without walking through it."""
    request = call["request"]
    # The installed command has nvidia-ml-py even if this controller lacks it.
    pynvml = program.text_in(running, program.PYNVML) or (installed and program.text_in(installed, program.PYNVML))
    host = open_host(request["root"])
    table = secrets.load(host, request["key"])
    state_digest = state.digest(host)  # first, so that a change during the reading shows too
    facts = gather(host, request["profiles"], pynvml, named=request["named"], table=table)
    key = secrets.sealed(table.key or "0", request["pad"])
    return {"changed": False, "json": json.dumps(facts), "key": key, "state_digest": state_digest}
