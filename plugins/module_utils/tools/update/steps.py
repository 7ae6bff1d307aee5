"""What the controller asks of a host during an update. The installing itself is the worker's."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Literal, TypedDict

from ...base.common import HosttuneError, Json
from ...core.lease import leased
from ...model.request import Lease
from ...model.update import (
    OPEN,
    Demands,
    PackageChange,
    Phase,
    Proposal,
    Survey,
    Update,
    headline,
    in_set,
    is_proved_by_a_boot,
)
from ...store import updates
from ...system import apt
from ...system.system import System
from . import fwupd, old_packages
from .proposal import Held, own_holds, propose, rejection
from .worker import NO_CUDA, cuda_status, enter

_WAIT_SECONDS = 30  # in one step, so that the controller can say what it waits for
_OVERTAKEN = "another run has begun or ended an update on this host; run again"


class Asked(TypedDict, total=False):
    """`proved` are the canary's versions. `command` may be a reference to a secret.

    `run` is for the operations that take the lease: keep, install and firmware. A restore is never turned away.
    """

    operation: Literal["survey", "keep", "install", "restore", "wait", "reject", "firmware"]
    whole: bool
    proved: dict[str, str] | None
    undo: bool
    retry: bool
    firmware: bool
    install_packages: bool
    proposal: Proposal
    update: Update
    command: str | None
    seconds: int
    why: str
    run: Lease


def _last(system: System) -> Update | None:
    return next(reversed(updates.load(system.host)), None)


def _is_open(system: System) -> bool:
    last = _last(system)
    return last is not None and last["phase"] in OPEN


def _undo_proposal(system: System, journal: list[Update]) -> Proposal:
    if journal and journal[-1]["phase"] in OPEN and journal[-1]["phase"] != "installed":
        raise HosttuneError("an update is under way: run without hosttune_update_undo, which finishes it")
    update = updates.undoable(system.host, journal)
    if update is None:
        return Proposal(arguments=[], changes=[], versions={})
    if update["phase"] != "stuck" and (others := old_packages.collateral(system, update)):
        raise HosttuneError(f"going back would break {', '.join(others)}, which came later; remove that first")
    changes = (c for c in update["proposal"]["changes"] if c["name"] in (*update["kept"], *update["added"]))
    back = [PackageChange(name=c["name"], old=c["new"], new=c["old"]) for c in changes]
    return Proposal(arguments=[], changes=back, versions={})


def _restorable(proposal: Proposal, whole: bool) -> list[PackageChange]:
    """Of a dist-upgrade only the set: other packages depend on the rest."""
    return [change for change in proposal["changes"] if not whole or in_set(change["name"])]


def _errors(system: System, asked: Asked, found: Proposal, options: list[str]) -> Iterator[str]:
    packages = apt.installed(system)
    if (broken := [name for name, package in packages.items() if not package.whole]) and not apt.is_locked(system):
        yield f"dpkg has not finished with {', '.join(broken)}; run `sudo dpkg --configure -a`"
    if "dpkg-repack" not in packages and not asked["install_packages"]:
        yield "keeping the old packages needs dpkg-repack; install that, or set hosttune_install_packages=true"
    kept = old_packages.to_keep(
        packages, _restorable(found, asked["whole"]), system.host.text("/proc/sys/kernel/osrelease")
    )
    yield from old_packages.lack_of_room(system, packages, kept, apt.sizes_kb(system, found["changes"], options))


def _rejected_in_place(system: System, journal: list[Update], changes: list[PackageChange]) -> Update | None:
    """An update that the controller rejected after the host had confirmed it, unless a newer one would replace it."""
    update = updates.undoable(system.host, journal)
    return update if update and update["rejected"] and not is_proved_by_a_boot(changes) else None


def _survey(system: System, asked: Asked, check: bool) -> Survey:
    journal = updates.load(system.host)
    last = journal[-1] if journal else None
    survey = Survey(
        proposal=Proposal(arguments=[], changes=[], versions={}),
        errors=[],
        rejected=False,
        held="",
        last=last,
        firmware=[],
    )
    try:
        if asked["undo"]:
            survey["proposal"] = _undo_proposal(system, journal)
        elif last and last["phase"] == "stuck":
            survey["errors"] = [
                f"the last update is stuck: {last['why']}. Fix that, and run with hosttune_update_undo=true"
            ]
            survey["rejected"] = True
        elif last and last["phase"] in OPEN:
            survey["proposal"] = last["proposal"]
        else:
            with apt.fresh_lists(system, scratch=check) as options:
                survey["proposal"] = propose(system, options, asked["whole"], asked["proved"])
                changes = survey["proposal"]["changes"]
                survey["errors"] = list(_errors(system, asked, survey["proposal"], options)) if changes else []
            journal = updates.load(system.host)  # apt may have taken minutes
            earlier = rejection(journal, changes) or _rejected_in_place(system, journal, changes)
            if earlier and asked["retry"] and earlier["phase"] == "confirmed" and not check:
                earlier.update({"rejected": False, "why": ""})
                updates.save(system, earlier)
            elif earlier and not asked["retry"]:
                what = headline(earlier["proposal"]["changes"])
                survey["errors"] = [
                    f"{what} was rejected, as {earlier['why']}; hosttune_retry_boot=true tries it again"
                ]
                survey["rejected"] = True
        survey["firmware"] = fwupd.available(system, refresh=not check) if asked["firmware"] else []
    except Held as error:
        survey["held"] = str(error)
    except HosttuneError as error:
        survey["errors"] = [str(error)]
    return survey


def _keep(system: System, asked: Asked) -> Update:
    """Download the new packages and repack the old ones. That disturbs no program, so it comes before the drain."""
    if _is_open(system):
        raise HosttuneError(_OVERTAKEN)
    found, kernel = asked["proposal"], system.host.text("/proc/sys/kernel/osrelease")
    missing = [] if "dpkg-repack" in apt.installed(system) else [["install", "--no-remove", "dpkg-repack"]]
    for arguments in (*missing, ["--download-only", *found["arguments"]]):
        if (done := apt.get(system, *arguments)).rc:
            raise HosttuneError(f"apt-get could not fetch the packages: {apt.error_text(done)}")
    packages, changes = apt.installed(system), _restorable(found, asked["whole"])
    update = Update(
        id=time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()),
        phase="starting",
        boot_id=None,
        proposal=found,
        kept=old_packages.to_keep(packages, changes, kernel),
        added=[change["name"] for change in changes if not change["old"]],
        automatic=sorted(set(system.run(["apt-mark", "showauto"]).out.split()) & {c["name"] for c in found["changes"]}),
        held=own_holds(system.host),
        kernel=kernel,
        demands=Demands(cuda=cuda_status(system) != NO_CUDA, command=asked["command"], seconds=asked["seconds"]),
        why="",
        rejected=False,
        attempts=0,
    )
    updates.tidy(system)
    try:
        old_packages.keep(system, update, packages)
    except (HosttuneError, OSError):
        updates.tidy(system)
        raise
    return update


def _start(system: System, update: Update | None, phase: Phase, why: str = "") -> None:
    if update is None or _is_working(system):
        raise HosttuneError(_OVERTAKEN)
    enter(system, update, phase, why)
    if (done := system.run(["systemctl", "start", updates.UNIT])).rc:
        raise HosttuneError(f"{updates.UNIT} did not start: {apt.error_text(done)}")


def _install(system: System, update: Update) -> None:
    """A drain may take hours, in which another run can have removed the old packages that this one kept."""
    if _is_open(system) or old_packages.missing(system, update):
        raise HosttuneError(_OVERTAKEN)
    _start(system, update, "starting")


def _is_working(system: System) -> bool:
    return system.run(["systemctl", "is-active", "--quiet", updates.UNIT]).rc == 0


def _wait(system: System) -> Json:
    end = time.monotonic() + _WAIT_SECONDS
    while (working := _is_working(system)) and time.monotonic() < end:
        time.sleep(1)
    return {"working": working, "last": _last(system)}


def serve(system: System, asked: Asked, check: bool) -> Json:
    """Carry out one operation."""
    operation = asked["operation"]
    if operation == "survey":
        return dict(_survey(system, asked, check))
    if operation == "keep":
        with leased(system, asked["run"]):
            return {"update": _keep(system, asked)}
    if operation == "firmware":
        with leased(system, asked["run"]):
            fwupd.upgrade(system)
        return {}
    if operation == "reject":
        if (last := _last(system)) and last["phase"] == "confirmed":
            last["rejected"] = True
            enter(system, last, "confirmed", asked["why"])
        return {}
    if operation == "wait" and _is_open(system):
        system.run(["systemctl", "start", updates.UNIT])  # in case that it has died
    elif operation == "install":
        with leased(system, asked["run"]):
            _install(system, asked["update"])
    elif operation == "restore":
        update = updates.undoable(system.host, updates.load(system.host))
        _start(system, update and {**update, "rejected": True, "attempts": 0}, "restoring", asked["why"])
    return _wait(system)
