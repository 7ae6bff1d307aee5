"""Open and close a run that gives settings back. It needs no plan, so it works where one would be refused."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils.common import HosttuneError, Json
from ..module_utils.plan.boot_guard import against_revert
from ..module_utils.plan.draft import Refusal
from ..plugin_utils.action import HosttuneAction
from ..plugin_utils.target import Target


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"stage": {"type": "str", "choices": ["before", "after"], "required": True}}

    def perform(self, target: Target, args: Json) -> Json:
        if args["stage"] == "before":
            facts = target.read_facts()
            if facts["record_error"]:
                raise HosttuneError(facts["record_error"])
            only, skipped = (set(target.task_vars.get(f"ansible_{key}_tags", ())) for key in ("run", "skip"))
            chosen = [
                name for name in ("cmdline", "boot_guard") if {name, "all", "tagged"} & only and name not in skipped
            ]
            problems = against_revert(facts, chosen)
            if problems:
                raise Refusal(problems)
            target.begin()
            return {"todo": sorted(facts["record"]["concerns"])}
        target.release()
        before = target.facts()["record"]["concerns"]
        run = target.end()
        left = set(before) - set(run["applied"]) if target.check_mode else target.read_facts()["record"]["concerns"]
        gone = sorted(set(before) - set(left))
        verb = "would give back" if target.check_mode else "gave back"
        lines = [f"{verb} {', '.join(gone) or 'nothing'}; still managed: {', '.join(sorted(left)) or 'nothing'}"]
        reboot = "cmdline" in gone
        lines += run["notes"] + ["the original boot line takes effect at the next reboot"] * reboot
        return {**self.show(lines), "reboot_required": reboot}
