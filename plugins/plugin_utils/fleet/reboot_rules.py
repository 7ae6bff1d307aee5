"""Whether a host is rebooted. No I/O."""

from __future__ import annotations

from typing import NamedTuple

from ...module_utils.boot.compare import leftovers
from ...module_utils.concerns.boot_checks import RETRY, missing_text, rejection_text
from ...module_utils.concerns.updates import VIEW as UPDATES_VIEW
from ...module_utils.core.result import result
from ...module_utils.facts import firmware
from ...module_utils.model import kernel_cmdline
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.result import Result

GO, WAIT, REFUSE, NO_NEED = "go", "wait", "refuse", "no need"
_BY_HAND = "it is the controller: reboot it yourself, then run `sudo hosttune check`"


class Wishes(NamedTuple):
    """What the inventory says, and what the controller knows."""

    reboot: bool = True
    retry: bool = False
    unguarded: bool = False
    is_controller: bool = False
    drains: bool = False  # the user's own tasks are still to come, and may end the jobs


class Verdict(NamedTuple):
    """`why` says what the reboot is for, or why there is none."""

    action: str
    why: str
    by_hand: bool = False  # nothing speaks against it, but that the host is the controller


def _no_way_back(facts: Facts, plan: Plan) -> str | None:
    """Why the host could not return from the next boot, where that differs from the running one."""
    boot = facts["boot"]
    entry, guard = boot["next"], boot["guard"]
    if entry is None:
        return _why_no_trial(facts)
    running = kernel_cmdline.lasting(facts["kernel"]["cmdline"] or "")
    same = entry["release"] == facts["kernel"]["release"] and all(token in running for token in entry["args"])
    same = same and not leftovers(facts, plan["concerns"]["cmdline"], running)
    # Only the guard can tell a rebuilt initrd from the one that booted.
    proven = (guard["confirmed"] and not boot["once"]) if guard and guard["good"] else same
    if proven:
        return None
    return _why_no_trial(facts)


def _why_no_trial(facts: Facts) -> str | None:
    """Why a new boot would not be on trial."""
    boot = facts["boot"]
    entry, guard = boot["next"], boot["guard"]
    if entry is None:
        return "its boot loader's menu is not known"
    if boot["once"]:
        return f"grub-reboot has chosen {entry['title']!r} for the next boot, which is not counted"
    if boot["cannot_count"]:
        return boot["cannot_count"]
    if guard is None:
        return "no last good boot is kept"
    return "; ".join([*guard["faults"], *guard.get("obstacles", ()), *facts["faults"].get("boot_guard", ())]) or None


def barred(facts: Facts) -> bool:
    """Whether the host would wait for a reboot, were its next boot not known to be bad."""
    new_kernel = facts["boot"]["kernel"] != facts["kernel"]["release"]
    return bool(rejection_text(facts) or (new_kernel and missing_text(facts)))


def _unguarded(risk: str) -> Verdict:
    fix = "With a console at hand, set hosttune_reboot_unguarded=true"
    return Verdict(REFUSE, f"the host could not return by itself from a bad boot, as {risk}. {fix}")


def decide(facts: Facts, plan: Plan, results: list[Result], wishes: Wishes) -> Verdict:
    """Decide whether to reboot. A refusal fails the host, and waiting does not."""
    reasons = list(dict.fromkeys(entry["reason"] for entry in results if entry["waits"] == "reboot"))
    rejected, missing = rejection_text(facts), missing_text(facts)
    flashing = [firmware.WILL_FLASH] if UPDATES_VIEW.facts(facts)["capsules"] else []
    if not (reasons or barred(facts)):
        return Verdict(NO_NEED, "")
    if not wishes.reboot:
        return Verdict(WAIT, "hosttune_reboot is not set")
    if wishes.is_controller:
        otherwise = decide(facts, plan, results, wishes._replace(is_controller=False, drains=False))
        if otherwise.action == GO:
            return Verdict(WAIT, "; ".join([_BY_HAND, *flashing]), by_hand=True)
        return Verdict(WAIT, f"it is the controller, and {otherwise.why}")
    if rejected and not wishes.retry:
        return Verdict(REFUSE, f"{rejected}. To go on, {RETRY}")
    if missing:
        return Verdict(REFUSE, f"{missing}. Install what is missing, or remove that kernel")
    risk = _no_way_back(facts, plan)
    if risk and not wishes.unguarded:
        return _unguarded(risk)
    running = [*plan["busy"], *plan["work"].get("core", ())]
    if running and not wishes.drains:
        return Verdict(WAIT, f"{', '.join(running)}; hosttune_disrupt=true reboots all the same")
    if (flasher := UPDATES_VIEW.facts(facts)["nic_flasher"]) and not wishes.drains:
        return Verdict(WAIT, f"{flasher} may be flashing a NIC")
    return Verdict(GO, "; ".join([*(reasons or ["the rejected boot is tried again"]), *flashing]))


def may_install(facts: Facts, plan: Plan, needs_reboot: str | None, wishes: Wishes) -> Verdict:
    """Decide whether to begin an update. `needs_reboot` names a part that must not be left to a later reboot."""
    if needs_reboot and not wishes.reboot:
        return Verdict(WAIT, f"{needs_reboot} is installed only where hosttune_reboot=true allows the reboot")
    if (risk := _why_no_trial(facts)) and not wishes.unguarded:
        return _unguarded(risk)
    # A package's scripts reload systemd.
    running = [*plan["busy"], *plan["work"].get("core", ()), *plan["work"].get("reload", ())]
    if running and not wishes.drains:
        return Verdict(WAIT, f"{', '.join(running)}; hosttune_disrupt=true updates all the same")
    return Verdict(GO, "")


def as_if_applied(facts: Facts, plan: Plan, results: list[Result]) -> tuple[Facts, list[Result]]:
    """For check mode, in which the roles wrote nothing: the facts and results that they would have left."""
    boot, wanted = facts["boot"].copy(), plan["kernel_args"]
    running = kernel_cmdline.lasting(facts["kernel"]["cmdline"] or "")
    if plan["concerns"]["boot_guard"]["mode"] == "set" and boot["guard"]:
        boot["guard"] = {**boot["guard"], "faults": []}
        facts = {**facts, "faults": {}}
    old = kernel_cmdline.recorded(facts["record"])
    drifts = any(entry["check"] == "cmdline" and entry["status"] == "drift" for entry in results)
    if boot["next"] and (drifts or (old != wanted and plan["concerns"]["cmdline"]["mode"] == "set")):
        args = [token for token in boot["next"]["args"] if token not in old] + wanted
        if sorted(args) != sorted(boot["next"]["args"]) and boot["guard"]:
            boot["guard"] = {**boot["guard"], "confirmed": False, "rejected": None}
        boot["next"] = {**boot["next"], "args": args}
        if kernel_cmdline.lacking(wanted, running) or any(token in running and token not in args for token in old):
            results = [
                *results,
                result("cmdline", "kernel command line", "pending", "the kernel command line changes", waits="reboot"),
            ]
    return {**facts, "boot": boot}, results
