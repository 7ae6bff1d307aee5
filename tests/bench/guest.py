"""site.yml against a ping and against a conventional playbook, on one lab guest."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from lab import Guest, LabError, Play, Spec, running
from lab.playbooks import command, verify
from lab.states import BYTECODE_SWITCH

from .measure import HERE, Row, Sample, ratio, timed

PING, BASELINE, SITE = HERE / "ping.yml", HERE / "baseline.yml", Path("site.yml")
FRESH_ROUNDS, TUNED_ROUNDS = 2, 3


def _run(name: Path, guest: Guest, changes: bool) -> Sample:
    sample = timed(command(name, guest))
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
    _run(name, guest, changes=False)
    samples = []
    for _ in range(TUNED_ROUNDS):
        pings.append(_run(PING, guest, changes=False))
        samples.append(_run(name, guest, changes=False))
    return samples


def rows(folder: Path) -> Iterator[Row]:
    fresh, tuned = {}, {}
    pings: dict[Path, list[Sample]] = {SITE: [], BASELINE: []}
    with running(Spec()) as (guest,):
        for name in (BASELINE, SITE):
            fresh[name] = [_fresh(name, guest) for _ in range(FRESH_ROUNDS)]
            tuned[name] = _tuned(name, guest, pings[name])
    yield ratio("tuned guest: `site.yml` / ping", tuned[SITE], pings[SITE], 2)
    yield ratio("tuned guest: baseline / `site.yml`", tuned[BASELINE], tuned[SITE], 8, at_most=False)
    yield ratio("fresh guest: `site.yml` / baseline", fresh[SITE], fresh[BASELINE], 1)
