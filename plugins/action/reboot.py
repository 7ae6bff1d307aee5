"""Reboot a host where something waits for it and nothing speaks against it."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.core.general import SNAPSHOT_ROOT
from ..module_utils.model.facts import Facts
from ..module_utils.pipeline.auditor import audit
from ..plugin_utils.fleet import reboot_rules
from ..plugin_utils.fleet.reboot_rules import GO, REFUSE, Verdict
from ..plugin_utils.run import restart
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"stage": {"type": "str", "choices": ["prepare", "reboot"], "default": "reboot"}}

    def _decide(self, target: Target, drains: bool) -> tuple[Facts, Verdict]:
        if target.option(SNAPSHOT_ROOT):
            raise HosttuneError(
                f"hosttune_root={target.option(SNAPSHOT_ROOT)!r}: a snapshot cannot be rebooted; unset it"
            )
        facts = target.facts() if target.check_mode else restart.facts_after_flashing(target)
        plan = target.plan(facts)
        results = audit(facts, plan)
        if target.check_mode:
            facts, results = reboot_rules.as_if_applied(facts, plan, results)
        verdict = reboot_rules.decide(facts, plan, results, restart.wishes(target, facts, drains))
        why_not = None if verdict.action == GO else verdict.why or None
        target.run.reboot = {"rebooted": False, "why_not": why_not, "by_hand": verdict.by_hand}
        if verdict.action == REFUSE:
            raise HosttuneError(f"Not rebooted: {verdict.why}.")
        return facts, verdict

    def perform(self, target: Target, args: Json) -> Json:
        files = restart.task_files(target) if args["stage"] == "prepare" else {}
        if args["stage"] == "prepare" and not files:
            return {"go": True}
        facts, verdict = self._decide(target, drains="before_reboot" in files)
        if args["stage"] == "prepare":
            return {"go": True, **files} if verdict.action == GO else {"go": False, "msg": verdict.why}
        if verdict.action == GO and not target.check_mode:
            restart.refuse_fallback(restart.reboot(target, facts, verdict.why))
        go = verdict.action == GO
        return {"changed": go, "rebooted": go and not target.check_mode, "msg": verdict.why or "nothing waits for it"}
