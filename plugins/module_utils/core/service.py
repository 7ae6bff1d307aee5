"""A service of ours that keeps running. It notes the setup that it started with, so that a stale one shows."""

from __future__ import annotations

import json
import zlib
from typing import ClassVar

from ..model.facts import Facts
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..model.work import Resource
from ..system.host import Host
from .result import RUN_SITE, Finding, broken_files, on_disk, unmanaged
from .setting import Setting

STOPPED = "stopped"


def _stamp(unit: str) -> str:
    return f"/run/{unit}.setup"


def mark(setup: object) -> str:
    """A short name for a setting's value."""
    return f"setup {zlib.crc32(json.dumps(setup, sort_keys=True).encode()):08x}"


def unit_lines(unit: str, setup: object) -> str:
    """For the unit's [Service] section."""
    return f"ExecStartPost=/bin/sh -c 'echo {mark(setup)} >{_stamp(unit)}'\nExecStopPost=/bin/rm -f {_stamp(unit)}"


def running(host: Host, unit: str) -> str:
    """The mark of the setup that it runs with, or STOPPED."""
    return host.text(_stamp(unit)) or STOPPED


class Service(Setting):
    """A long-running service as a setting, with the unit as its subject.

    It has no original to restore: the engine stops a unit whose file it removes.
    """

    takes: ClassVar[tuple[Resource, ...]] = ()

    def targets(self) -> dict[str, Live]:
        return {str(self.unit): mark(self.tx.wanted[self.name])}

    def read(self, subject: str) -> str:
        return running(self.host, subject)

    def originals(self) -> dict[str, Live]:
        return {}


def check_service(facts: Facts, plan: Plan, concern: str, unit: str, now: str, in_use: str = "") -> Result:
    """Check the service of a concern whose setting is named like it. While it is `in_use`, a restart is pending."""
    check, disk = concern.replace("_", "-"), on_disk(facts, concern)
    if other := unmanaged(facts, plan, concern, check, concern):
        return other
    wanted = plan["concerns"][concern]["wanted"][concern]
    if disk.errors:
        finding = broken_files(disk.errors)
    elif disk.wanted.get(concern) != wanted:
        finding = Finding("drift", "it is not set up as the inventory asks", RUN_SITE)
    elif now == STOPPED:
        finding = Finding("drift", f"it is not running; `journalctl -u {unit}` may say why", RUN_SITE)
    elif now != mark(wanted) and in_use:
        finding = Finding("pending", f"it is not restarted while {in_use}", f"end that, and {RUN_SITE}", "job")
    elif now != mark(wanted):
        finding = Finding("drift", "it still runs with an earlier setup", RUN_SITE)
    else:
        finding = Finding("ok")
    return finding.of(check, unit, concern, wanted="running", live=STOPPED if now == STOPPED else "running")
