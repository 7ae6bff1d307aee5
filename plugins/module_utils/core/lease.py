"""One run at a time on a host: a lock while a task runs, and a lease that expires between tasks."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from ..base.common import HosttuneError
from ..model.request import Lease
from ..store import state
from ..system.system import System

# Under /run, so that it works on a full disk and does not outlive a boot.
PATH = "/run/hosttune.lease"
SECONDS = 300
CHANGED_SINCE_READ = "Another run has changed this host since it was read, so this step changed nothing; run again."


class OtherRun(HosttuneError):
    """Another run was in the way. The task has changed nothing, and may go ahead after a new reading."""


class Leased(OtherRun):
    """Another run is changing the host."""

    def __init__(self, holder: Lease, left: float) -> None:
        self.holder = holder
        super().__init__(
            f"Another run ({holder.get('who')}) is changing this host. Let it finish; "
            f"if it was killed, its lease ends in {left:.0f} s."
        )


def _uptime() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _other_holder(stream: TextIO, run: Lease) -> Lease | None:
    stream.seek(0)
    try:
        holder: Lease = json.loads(stream.read())
    except ValueError:
        return None
    return None if holder["id"] in (run["id"], run.get("dead")) else holder


def _write(stream: TextIO, holder: Lease) -> None:
    stream.seek(0)
    stream.truncate()
    json.dump(holder, stream)
    stream.flush()


@contextmanager
def leased(system: System, run: Lease) -> Iterator[None]:
    """Hold the host for one task.

    `run` has the run's `id`, `who` runs it, whether to `hold` the lease afterwards, and the id of a
    run that is known to be `dead`. A task that fails ends its run, and so gives the lease up.
    With `state_digest` the task is refused if another run has changed the host since this one read it.
    """
    with os.fdopen(os.open(system.path(PATH), os.O_RDWR | os.O_CREAT, 0o600), "r+") as stream:
        deadline = _uptime() + SECONDS
        while True:
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                # To wait for another run would be to undo its work, from a reading that is stale by then.
                if holder := _other_holder(stream, run):
                    raise Leased(holder, SECONDS) from None
                if _uptime() > deadline:
                    raise HosttuneError(f"Another hosttune process has held {PATH} for {SECONDS} s.") from None
                time.sleep(0.2)
        holder = _other_holder(stream, run)
        if holder and (left := holder.get("until", 0) - _uptime()) > 0:
            raise Leased(holder, left)
        if holder and "state_digest" in run and run["state_digest"] != state.digest(system.host):
            raise OtherRun(CHANGED_SINCE_READ)
        _write(stream, run)  # without `until`, it counts only for as long as the lock is held
        yield
        if run.get("hold"):
            _write(stream, {**run, "until": _uptime() + SECONDS})
