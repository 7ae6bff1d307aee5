"""The roles that the controller runs after a host's settings: the reboot and the link test."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.concerns.network.plan import LINK_TEST
from ...module_utils.concerns.reboot import REBOOT_ALLOWED
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.result import Result
from ..fleet import reboot_rules
from . import play, restart
from .target import Target

NAMES = ("reboot", "link_test")


def refuse_unfit_play(target: Target) -> None:
    """Raise where the play's strategy cannot run one that the inventory asks for."""
    if target.option(LINK_TEST):
        play.need_lockstep(target, LINK_TEST.key)


def to_do(target: Target, facts: Facts, may_need_reboot: bool) -> list[str]:
    """Those that have work. A task file that the reboot would miss is refused here, before the first write."""
    due = []
    if target.option(REBOOT_ALLOWED) and (may_need_reboot or reboot_rules.barred(facts)):
        restart.task_files(target)
        due.append("reboot")
    if target.option(LINK_TEST):
        due.append("link_test")
    return due


def foresees_reboot(facts: Facts, plan: Plan, results: list[Result], concerns: Sequence[str]) -> bool:
    """Whether the host will wait for a reboot once these concerns are applied."""
    if "cmdline" in concerns:
        results = reboot_rules.as_if_applied(facts, plan, results)[1]
    return any(entry["waits"] == "reboot" for entry in results)
