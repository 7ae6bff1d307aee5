"""site.yml against a ping and against a conventional playbook, on one lab guest."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from lab import Guest, LabError, Play, Spec, running
from lab.playbooks import command, verify
from lab.states import BYTECODE_SWITCH

from .measure import HERE, Row, Sample, ratio, timed

PING, BASELINE, SITE = HERE / "ping.yml", HERE / "baseline.yml", Path("site.yml")
# The long runs take minutes each under emulation; the short ones, where noise counts, are repeated anyway.
LONG_ROUNDS = int(os.environ.get("ROUNDS", "1"))
TUNED_ROUNDS = {SITE: 5, BASELINE: LONG_ROUNDS}


def _run(name: Path, guest: Guest, changes: bool) -> Sample:
    sample = timed(command(name, guest))
    print(f"  {name.name}: {sample.seconds:.1f} s, load {os.getloadavg()[0]:.1f}", flush=True)
    if bool(Play(0, sample.output, sample.seconds).changed) != changes:
        raise LabError(f"{name} was to change {'something' if changes else 'nothing'}:\n{sample.output}")
    return sample


def _fresh(name: Path, guest: Guest) -> Sample:
    guest.restore("booted")
    guest.run(f"rm {BYTECODE_SWITCH}")
    _run(PING, guest, changes=False)
    return _run(name, guest, changes=True)


def _tuned(name: Path, guest: Guest, pings: list[Sample]) -> list[Sample]:
    """Reboot what `name` has just tuned, prove that it is tuned, and time further runs between pings."""
    guest.reboot()
    if verify(guest).rc:
        raise LabError(f"{name} did not make the settings, so its time means nothing")
    _run(PING, guest, changes=False)
    samples = []
    for _ in range(TUNED_ROUNDS[name]):
        pings.append(_run(PING, guest, changes=False))
        samples.append(_run(name, guest, changes=False))
    return samples


def rows(folder: Path) -> Iterator[Row]:
    fresh, tuned = {}, {}
    pings: dict[Path, list[Sample]] = {SITE: [], BASELINE: []}
    with running(Spec()) as (guest,):
        for name in (SITE, BASELINE):
            fresh[name] = [_fresh(name, guest) for _ in range(LONG_ROUNDS)]
            tuned[name] = _tuned(name, guest, pings[name])
    yield ratio("tuned guest: `site.yml` / ping", tuned[SITE], pings[SITE], 2)
    yield ratio("tuned guest: baseline / `site.yml`", tuned[BASELINE], tuned[SITE], 8, at_most=False)
    yield ratio("fresh guest: `site.yml` / baseline", fresh[SITE], fresh[BASELINE], 1)
