"""What a task has the program do on a host. The module `step` calls `serve`.

Each kind of call has a module here, with a function `answer` that takes the arguments of `serve`.
"""

from __future__ import annotations

import importlib
import io
import logging
import os

from ...base.common import HosttuneError, Json, log
from ...base.text import legible
from ...core.lease import Leased, OtherRun
from ...model.step import Call


def need_root() -> None:
    """Raise for a play that lacks `become`."""
    if os.geteuid() != 0:
        raise HosttuneError("Tuning a host takes root: set `become: true` on the play.")


def failure(error: Exception) -> Json:
    """The module's result for an error. With `lease` the controller can take over from a killed run."""
    lease = {"lease": error.holder} if isinstance(error, Leased) else {}
    return {"failed": True, "msg": legible(str(error)), "other_run": isinstance(error, OtherRun), **lease}


def _answer(call: Call, running: str, installed: str | None) -> Json:
    try:
        result: Json = importlib.import_module(f".{call['kind']}", __name__).answer(call, running, installed)
    except (HosttuneError, OSError) as error:
        return failure(error)
    return result


def serve(call: Call, running: str, installed: str | None) -> Json:
    """The module's result. `running` is the archive that this code is part of, and `installed` the intact command."""
    if not call["verbose"]:
        return _answer(call, running, installed)
    lines = io.StringIO()
    logging.basicConfig(stream=lines, format="hosttune: %(relativeCreated)d ms: %(message)s")
    log.setLevel(logging.DEBUG)
    return {**_answer(call, running, installed), "log": legible(lines.getvalue().splitlines())}
