"""The boot guard's program on a host: `arm`, `updated`, `confirm SECONDS` and `retry`."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Sequence

from ..apply.system import System
from ..common import HosttuneError
from ..host import Host
from . import health, line
from .trial import locked

DEADLINE_UNIT = "hosttune-boot-deadline.service"
POLL_SECONDS = 2


def _prove(system: System, seconds: float) -> list[str]:
    """Wait for what worked before. Returns what is still missing."""
    with locked(system) as trial:
        needs = trial.ledger["needs"]
    end = time.monotonic() + seconds
    told: list[str] = []
    while True:
        faults = health.missing(system, needs)
        if faults and faults != told:
            with locked(system) as trial:
                trial.doubt(faults)
            told = faults
        if not faults or time.monotonic() >= end:
            return faults
        time.sleep(POLL_SECONDS)


def confirm(system: System, seconds: float) -> None:
    """Judge the running boot. The deadline is lifted unless it is a candidate that lacks something."""
    with locked(system) as trial:
        unproven, counted = trial.begin(), line.has(trial.cmdline, line.TRIAL)
    faults = _prove(system, seconds) if unproven else []
    if faults:
        raise HosttuneError("this boot is not confirmed: " + "; ".join(faults))
    if counted:
        system.run(["systemctl", "stop", "--no-block", DEADLINE_UNIT])
    if unproven:
        with locked(system) as trial:
            try:
                trial.confirm()
            except (HosttuneError, OSError) as error:
                sys.stderr.write(f"hosttune: this boot is good, but the fallback stays the one before it: {error}\n")


def main(argv: Sequence[str]) -> int:
    """Run one step."""
    system = System(Host())
    try:
        if len(argv) == 2 and argv[0] == "confirm":
            confirm(system, float(argv[1]))
        elif list(argv) in (["arm"], ["updated"], ["retry"]):
            with locked(system) as trial:
                steps: dict[str, Callable[[], None]] = {"arm": trial.arm, "updated": trial.follow_update}
                steps.get(argv[0], trial.retry)()
        else:
            raise HosttuneError("usage: boot-guard arm | updated | retry | confirm SECONDS")
    except (HosttuneError, OSError) as error:
        sys.stderr.write(f"hosttune: {error}\n")
        return 1
    return 0
