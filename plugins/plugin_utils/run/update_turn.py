"""One host's turn in update.yml, as the controller drives it. The host finishes by itself what it has begun."""

from __future__ import annotations

import json
import time
from collections.abc import Container
from contextlib import suppress

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.concerns.reboot import RETRY_BOOT
from ...module_utils.concerns.updates import DIST_UPGRADE, FIRMWARE, TIMEOUT, UNDO
from ...module_utils.concerns.updates import VIEW as UPDATES_VIEW
from ...module_utils.core.general import INSTALL_PACKAGES, SNAPSHOT_ROOT
from ...module_utils.core.result import waits_for_reboot
from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.update import OPEN, Survey, Update, headline, new_kernels
from ...module_utils.pipeline.auditor import audit, to_do
from ...module_utils.pipeline.concerns import ROLES
from ...module_utils.store import updates
from ...module_utils.tools.update.steps import Asked
from ..fleet import reboot_rules, retune, update
from ..fleet.reboot_rules import GO, REFUSE, Verdict, Wishes
from ..task import catalog
from ..task.host_run import Turn
from . import restart
from .converge import converge
from .target import ModuleFailed, Target, under_lease

# The roles that an update relies on, and those that give a new kernel its quirks.
_BEFORE, _FOR_THE_BOOT = ("boot_guard", "updates", "command"), ("boot_guard", "cmdline")
_LOST_SECONDS = 600  # how long a host may be out of reach while its unit works
_OTHER_RUN_SECONDS, _RETRY_SECONDS = 900, 15  # the lease of a killed run ends well within the first
_DOING = {"starting": "another package manager", "restoring": "the old packages to be restored"}


def ask(target: Target, proved: Survey | None = None) -> tuple[Facts, Survey]:
    """Read the host, and ask apt what it would do."""
    asked = Asked(
        operation="survey",
        whole=target.option(DIST_UPGRADE),
        proved=proved["proposal"]["versions"] if proved else None,
        undo=target.option(UNDO),
        retry=target.option(RETRY_BOOT),
        firmware=target.option(FIRMWARE) and not target.option(UNDO),
        install_packages=target.option(INSTALL_PACKAGES),
    )
    if root := target.option(SNAPSHOT_ROOT):
        raise Refusal([problem_text("root", root, "a snapshot has no apt to ask; unset it")])
    facts, answer = target.read_facts_in("update", {"update": asked})
    found: Survey = json.loads(answer["update"])
    # fwupd would flash all that it offers.
    if proved and (unproved := sorted(set(found["firmware"]) - set(proved["firmware"]))):
        found["errors"].append(f"the canary has not proved {', '.join(unproved)}: update this host in a run of its own")
    return facts, found


def wishes(target: Target, facts: Facts, drains: bool = False) -> Wishes:
    """An undo removes the modules of the last good boot, and goes to a kernel that has booted here before."""
    given = restart.wishes(target, facts, drains)
    return given._replace(unguarded=given.unguarded or target.option(UNDO))


def _call(target: Target, asked: Asked) -> Json:
    result = under_lease(lambda run: target.step("update", {"update": {**asked, "run": run}}))
    answer: Json = json.loads(result["update"])
    return answer


def reject(target: Target, why: str) -> None:
    """Have the host remember that its update failed the controller's checks, so that no other host gets it unasked."""
    with suppress(HosttuneError, AnsibleConnectionFailure):
        _call(target, Asked(operation="reject", why=" ".join(why.split())))


def _until_it_rests(target: Target, asked: Asked) -> Update:
    """The host's unit goes on without us, so a connection that is lost is only made again."""
    answer, heard = _call(target, asked), time.monotonic()
    while answer["working"]:
        target.say(f"waiting for {_DOING.get(answer['last']['phase'], 'apt, and for the checks that follow it')}")
        try:
            answer, heard = _call(target, Asked(operation="wait")), time.monotonic()
        except AnsibleConnectionFailure:
            if time.monotonic() > heard + _LOST_SECONDS:
                raise
            time.sleep(restart.POLL_SECONDS)
    last: Update = answer["last"]
    return last


def _converge(target: Target, roles: Container[str]) -> tuple[Facts, Plan]:
    """Apply those of the roles that have work, and read the host again if there were any."""
    facts = target.run.facts or target.read_facts()
    plan = target.plan(facts)
    if due := [name for name in to_do(facts, plan, audit(facts, plan), catalog.build()) if name in roles]:
        converge(target, target.plan(facts, writing=due), due)
        facts = target.read_facts()
    return facts, target.plan(facts)


def _converge_in_turn(target: Target, roles: Container[str]) -> tuple[Facts, Plan]:
    """The same, once the packages have changed. Failing now would reject them, so wait for a run that is in the way."""
    end = time.monotonic() + _OTHER_RUN_SECONDS
    while True:
        try:
            return _converge(target, roles)
        except ModuleFailed as failure:
            if not failure.result.get("other_run") or time.monotonic() > end:
                raise
        target.say("waiting for another run to finish")
        time.sleep(_RETRY_SECONDS)
        target.run.facts = None


def _failure(update: Update) -> HosttuneError:
    outcomes = {"restored": "the old set is back", "cancelled": "nothing was installed"}
    outcome = outcomes.get(update["phase"], "it could not be undone: see `sudo hosttune check update` there")
    why = update["why"] or f"its unit stopped: see `journalctl -u {updates.UNIT}`"
    return HosttuneError(f"{headline(update['proposal']['changes'])} failed, as {why}; {outcome}")


class UpdateTurn:
    """`row` is the host's in the table."""

    def __init__(self, target: Target, row: Turn) -> None:
        self.target, self.row, self.undo = target, row, target.option(UNDO)
        self.changed = False

    def _waits(self, text: str) -> bool:
        """End the turn here. The hosts that follow a canary have then nothing proved to install."""
        canary = "hosttune_canaries" in self.target.task_vars["group_names"]
        self.row.update({"state": retune.WAITS, "text": text, "after": self.row["before"], "proved_nothing": canary})
        return False

    def _is_begun(self) -> bool:
        last = self.row["found"]["last"]
        return last is not None and last["phase"] in OPEN and not self.undo

    def _may_install(self, facts: Facts, drains: bool) -> bool:
        part = None if self._is_begun() else update.must_reboot_for(self.row["found"], self.undo)
        verdict = reboot_rules.may_install(facts, self.target.plan(facts), part, wishes(self.target, facts, drains))
        if verdict.action == REFUSE:
            raise HosttuneError(f"not updated: {verdict.why}")
        return verdict.action == GO or self._waits(f"not updated: {verdict.why}")

    def prepare(self, proved: Survey | None, drains: bool) -> bool:
        """All that disturbs no program: the download, and a copy of the old packages. Returns whether to go on."""
        target = self.target
        facts, found = ask(target, proved) if proved else (target.read_facts(), self.row["found"])
        self.row["found"] = found
        if found["errors"]:
            raise HosttuneError("; ".join(found["errors"]))
        if not update.what_text(found):
            text = f"left alone: {found['held']}" if found["held"] else "it has the canary's versions"
            self.row.update({"state": retune.CURRENT, "text": text, "after": self.row["before"]})
            return False
        if self._is_begun() or self.undo:
            return self._may_install(facts, drains)
        facts, plan = _converge(target, _BEFORE)
        if not self._may_install(facts, drains):
            return False
        if found["proposal"]["changes"]:
            target.say(f"fetching {headline(found['proposal']['changes'])}, and keeping the old packages")
            asked = Asked(operation="keep", proposal=found["proposal"], whole=target.option(DIST_UPGRADE))
            asked["command"] = UPDATES_VIEW.planned(plan).get("update_check")
            asked["seconds"] = target.option(TIMEOUT)
            self.row["kept"] = _call(target, asked)["update"]
        return True

    def _decide_reboot(self, why: str) -> tuple[Facts, Verdict]:
        facts = restart.facts_after_flashing(self.target)
        due = [waits_for_reboot(why).of("update", "host")]
        return facts, reboot_rules.decide(facts, self.target.plan(facts), due, wishes(self.target, facts))

    def _reboot(self, facts: Facts, verdict: Verdict) -> Facts | None:
        """None where the host waits for its reboot."""
        if verdict.action == REFUSE:
            raise HosttuneError(f"not rebooted: {verdict.why}")
        if verdict.action == GO:
            return restart.reboot(self.target, facts, verdict.why)
        self.row["reboot_by_hand"] = verdict.by_hand
        self._waits(f"installed {update.what_text(self.row['found'])}, and waits for a reboot: {verdict.why}")
        return None

    def _ready_to_reboot(self) -> tuple[Facts, Verdict]:
        """Give the new kernel its quirks, and read them back.

        Whatever speaks against the reboot restores the old set.
        """
        target = self.target
        try:
            target.run.facts = None
            facts, plan = _converge_in_turn(target, _FOR_THE_BOOT)
            if drift := [
                e["reason"] for e in audit(facts, plan) if e["status"] == "drift" and e["concern"] == "cmdline"
            ]:
                raise HosttuneError("; ".join(drift))
            facts, verdict = self._decide_reboot("the update is installed")
            if verdict.action == REFUSE:
                raise HosttuneError(verdict.why)
        except HosttuneError as error:
            raise _failure(
                _until_it_rests(target, Asked(operation="restore", why=" ".join(str(error).split())))
            ) from None
        return facts, verdict

    def _install(self) -> bool:
        target, kept = self.target, self.row.get("kept")
        last = _until_it_rests(target, Asked(operation="install", update=kept) if kept else Asked(operation="wait"))
        if last["phase"] == "installed":
            if not self._reboot(*self._ready_to_reboot()):
                return False
            last = _until_it_rests(target, Asked(operation="wait"))
        if last["phase"] != "confirmed":
            raise _failure(last)
        return True

    def _go_back(self) -> bool:
        last = _until_it_rests(self.target, Asked(operation="restore", why="its owner asked for that"))
        if last["phase"] != "restored":
            raise _failure(last)
        self.target.run.facts = None
        _converge_in_turn(self.target, ("cmdline",))
        return bool(self._reboot(*self._decide_reboot("the old set is back")))

    def _flash(self) -> bool:
        target, offered = self.target, self.row["found"]["firmware"]
        target.say(f"updating the firmware of {', '.join(offered)}, which cannot be undone")
        _call(target, Asked(operation="firmware"))
        if not self._reboot(*self._decide_reboot("its firmware was updated")):
            return False
        if left := sorted(set(offered) & set(ask(target)[1]["firmware"])):
            raise HosttuneError(f"fwupd still offers {', '.join(left)}: see `fwupdmgr get-history` there")
        return True

    def install(self) -> bool:
        """After the drain. Returns whether the host has been through its reboot, and is to be checked."""
        target, found = self.target, self.row["found"]
        if not self._may_install(target.read_facts(), drains=False):
            return False
        self.changed = True
        if found["proposal"]["changes"] and not (self._go_back() if self.undo else self._install()):
            return False
        if found["firmware"] and not self._flash():
            return False
        self.row["installed"] = bool(found["proposal"]["changes"]) and not self.undo
        restart.refuse_fallback(target.run.facts or target.read_facts())
        running = _converge_in_turn(target, ROLES)[0]["kernel"]["release"]
        self.row["when_done"] = f"{'went back to' if self.undo else 'updated to'} {update.what_text(found)}"
        added = [] if self.undo else new_kernels(found["proposal"]["changes"])
        if added and running not in added:
            self.row["when_done"] += f"; the boot loader's default is still {running}"
            self.row["proved_nothing"] = "hosttune_canaries" in target.task_vars["group_names"]
        return True
