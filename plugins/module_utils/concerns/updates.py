"""The variables of update.yml, the optional hold on kernel and driver, and what waits for the next reboot."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypedDict

from ..base import free_text, values
from ..base.common import HosttuneError
from ..core.concern import Concern, View
from ..core.draft import Draft
from ..core.result import RUN_SITE, Finding, unmanaged, waits_for_reboot
from ..core.setting import Setting, SettingsHandler
from ..core.transaction import NoOptions
from ..core.variable import Settable, Variable
from ..facts import firmware
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..model.update import OPEN, Phase, headline, in_set
from ..store import updates
from ..system import apt
from ..system.host import Host

_ROLES = ("updates",)
HOLD: Variable[Settable[bool]] = Variable(
    "update_hold",
    values.boolean,
    False,
    "Hold the kernel's and the driver's packages, so that only update.yml changes them.",
    _ROLES,
    names=lambda hold: ["packages"] if hold else [],
)
CHECK: Variable[Settable[str]] = Variable(
    "update_check",
    values.text(r"[^\0\n]+", "write one line for sh, such as: curl -f localhost:8000/health"),
    None,
    "A shell command that has to pass, as root, in the boot after an update.",
    _ROLES,
    free_text=free_text.ANY_TEXT,
)
TIMEOUT: Variable[int] = Variable(
    "update_timeout",
    values.integer(10, 7200),
    600,
    "The seconds that the boot after an update has for its drivers, CUDA and hosttune_update_check.",
    _ROLES,
    setting=False,
    of_the_run=True,
)
DIST_UPGRADE, FIRMWARE, UNDO = (
    Variable[bool](f"update_{name}", values.boolean, False, doc, _ROLES, setting=False, of_the_run=True)
    for name, doc in {
        "all": "Have update.yml do a whole dist-upgrade. Only the kernel and the driver can be restored.",
        "firmware": "Have update.yml end with fwupd's updates, which cannot be undone.",
        "undo": "Have update.yml go back to the kernel and the driver from before the last update.",
    }.items()
)
CHECKS = {
    "update": "the outcome of the last update",
    "update-hold": "the optional hold on the kernel and the driver",
    "reboot-required": "packages that ask for a reboot",
    "firmware": "a capsule that the next reboot will flash, and a NIC that is being flashed",
}
_REBOOT_REQUIRED = "/run/reboot-required"


class LastUpdate(TypedDict):
    """`rebooted` is whether the host has booted since the phase began."""

    phase: Phase
    what: str
    why: str
    rebooted: bool


class UpdateFacts(TypedDict):
    """`holds` is read only where the hold is asked for. `reboot_for` is None where no package asks for a reboot."""

    last: LastUpdate | None
    error: str | None
    holds: dict[str, bool]
    reboot_for: list[str] | None
    capsules: list[str]
    nic_flasher: str | None


class Wanted(TypedDict, total=False):
    """The settings. `update_check` is recorded so that the host has it, where only root can read it."""

    update_hold: bool
    update_check: str


VIEW: View[UpdateFacts, Wanted] = View("updates")


def _holds(host: Host) -> dict[str, bool]:
    """A package with a kernel's release in its name never changes, and a hold would keep it from being removed."""
    return {
        name: held for name, held in apt.holds(host).items() if in_set(name) and not re.search(r"\d+\.\d+\.\d+", name)
    }


def _read(host: Host, facts: Facts, hold: bool) -> UpdateFacts:
    last, error = None, None
    try:
        for update in updates.load(host)[-1:]:
            what, rebooted = headline(update["proposal"]["changes"]), update["boot_id"] != facts["kernel"]["boot_id"]
            last = LastUpdate(phase=update["phase"], what=what, why=update["why"], rebooted=rebooted)
    except HosttuneError as problem:
        error = str(problem)
    asking = sorted(set((host.text(_REBOOT_REQUIRED + ".pkgs") or "").split()))
    return UpdateFacts(
        last=last,
        error=error,
        holds=_holds(host) if hold else {},
        reboot_for=asking if host.exists(_REBOOT_REQUIRED) else None,
        capsules=firmware.staged_capsules(host),
        nic_flasher=firmware.nic_flasher(host),
    )


def read(host: Host, facts: Facts, named: Named) -> UpdateFacts:
    """It runs neither apt nor fwupd."""
    hold = bool(named.get("update_hold")) or "update_hold" in VIEW.applied(facts)
    return host.answer("updates", lambda: _read(host, facts, hold))


def plan(draft: Draft) -> None:
    """Both settings are opt-in."""
    hold = draft.get(HOLD)
    if hold is True:
        draft.state(
            "update_hold", True, f"{draft.source(HOLD)}: security updates of the kernel wait for update.yml too"
        )
    draft.concern("updates", {"update_hold": hold or None, "update_check": draft.get(CHECK)})


class Hold(Setting[Wanted]):
    name, label, summary = "update_hold", "the hold on {}", "the hold on the kernel and the driver"
    takes = ()

    def targets(self) -> dict[str, Live]:
        return dict.fromkeys(self._now, True)

    def read(self, subject: str) -> bool | None:
        return self._now.get(subject)

    @cached_property
    def _now(self) -> dict[str, bool]:
        return _holds(self.host)

    def write(self, values: Mapping[str, Live]) -> str:
        del self._now
        return self.run("apt-mark", "hold" if all(values.values()) else "unhold", *values)


class UpdatesHandler(SettingsHandler[Wanted, NoOptions]):
    SETTINGS = (Hold,)


def _last_update(found: UpdateFacts) -> Finding:
    last, history = found["last"], "see `sudo hosttune history`"
    if found["error"]:
        return Finding("unknown", found["error"], "see docs/updates.md in the collection")
    if last is None:
        return Finding("skipped", "hosttune has not updated this host")
    what = f"the update ({last['what']})"
    if last["phase"] == "stuck":
        return Finding(
            "blocked", f"{what} could not be undone: {last['why']}", "fix that, and run `hosttune update --undo`"
        )
    if last["phase"] == "installed" and not last["rebooted"]:
        return waits_for_reboot(f"{what} is installed")
    if last["phase"] in OPEN:
        return Finding("pending", f"{what} is under way", f"wait, or see `journalctl -u {updates.UNIT}`", "job")
    if last["phase"] == "confirmed" and last["why"]:
        return Finding(
            "advice", f"{what} is in place, and was rejected, as {last['why']}", "run `hosttune update --undo`"
        )
    if last["phase"] == "confirmed":
        return Finding("ok", f"{what} has proved itself")
    return Finding("advice", f"{what} was {last['phase']}, as {last['why']}", history)


def _hold(facts: Facts, plan: Plan) -> Result:
    if other := unmanaged(facts, plan, "updates", "update-hold", "update_hold"):
        return other
    loose = [name for name, held in VIEW.facts(facts)["holds"].items() if not held]
    finding = Finding("drift", f"{', '.join(loose)} is not held", RUN_SITE) if loose else Finding("ok")
    return finding.of("update-hold", "host", "updates")


def _firmware(found: UpdateFacts) -> Finding:
    if found["nic_flasher"]:
        return Finding("advice", f"{found['nic_flasher']} may be flashing a NIC", "do not reboot until it has ended")
    if found["capsules"]:
        return Finding("advice", "firmware is staged for the next reboot, and cannot be undone", firmware.WILL_FLASH)
    return Finding("ok")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """The last update's outcome stays in view until the next."""
    found = VIEW.facts(facts)
    yield _last_update(found).of("update", "host")
    yield _hold(facts, plan)
    asking = f"{', '.join(found['reboot_for'] or ['a package'])} asks for a reboot"
    yield (Finding("ok") if found["reboot_for"] is None else waits_for_reboot(asking)).of("reboot-required", "host")
    yield _firmware(found).of("firmware", "host")


def revert_blockers(facts: Facts, concerns: Sequence[str]) -> list[str]:
    """No role is reverted during an update."""
    last = VIEW.facts(facts)["last"]
    if last and last["phase"] in OPEN:
        return ["an update is under way, and needs hosttune to finish; reboot or wait, and run again"]
    return []


CONCERN = Concern(
    "updates",
    role="Hold the kernel and the driver between updates, and record the check that follows one",
    variables=(HOLD, CHECK, TIMEOUT, DIST_UPGRADE, FIRMWARE, UNDO),
    checks=CHECKS,
    read=read,
    plan=plan,
    handler=UpdatesHandler,
    check=check,
    revert_blockers=revert_blockers,
)
