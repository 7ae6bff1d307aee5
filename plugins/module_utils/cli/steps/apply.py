"""Apply concerns, and keep the program at hand for the run's next call."""

from __future__ import annotations

import os
import select
import signal
import sys
from contextlib import suppress

from ...base.common import HosttuneError, Json
from ...model.request import Request
from ...model.step import CACHED, Call
from ...pipeline import engine
from ...system import program
from ...system.host import Host
from ...system.system import System
from . import failure, need_root


def _cache(running: str, path: str) -> None:
    """Cache the compiled program for the run's next steps. Without it they ask the controller again."""

    with suppress(OSError), open(running, "rb") as stream:
        System(Host()).write(path, program.with_bytecode(stream.read()), 0o600)


def _remove_cached() -> None:
    """Remove the cached programs, those of killed runs too. A step that runs from one has it open, and goes on."""
    directory, prefix = os.path.split(CACHED)
    for name in os.listdir(directory):
        if name.startswith(prefix):
            with suppress(OSError):
                os.unlink(os.path.join(directory, name))


def _apply(request: Request, check: bool) -> Json:
    try:
        return engine.apply(System(Host()), request, check)
    except HosttuneError as error:
        return failure(error)


def _controller_has_gone() -> bool:
    """Whether nobody reads the module's output any more, as after Ctrl-C."""
    poller = select.poll()
    poller.register(sys.stdout, select.POLLERR | select.POLLHUP)
    return bool(poller.poll(0))


def _apply_each(requests: list[Request], running: str, check: bool) -> Json:
    """`steps` has the result of each request. The first failure ends them."""
    need_root()
    # A run that is killed takes its SSH session along. The current request is finished all the same.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    steps = []
    for request in requests:
        result = _apply({**request, "program": running}, check)
        if result.get("failed") or _controller_has_gone():
            return {**result, "failed": True}
        steps.append(result)
    return {"steps": steps}


def answer(call: Call, running: str, installed: str | None) -> Json:
    """The program stays cached only while the run holds its lease."""
    result = _apply_each(call["request"]["requests"], running, call["check"])
    if call["check"]:
        return result
    if result.get("failed") or not call["more_steps"]:
        _remove_cached()
    elif running != installed and not os.path.exists(call["cached"]):
        _cache(running, call["cached"])
    return result
