"""Reboot a host where something waits for it and nothing speaks against it."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from ..module_utils.audit.boot_guard import RETRY, rejection_text
from ..module_utils.audit.run import audit
from ..module_utils.common import HosttuneError, Json
from ..module_utils.plan.draft import Refusal, problem_text
from ..plugin_utils import reboot_rules, restart
from ..plugin_utils.action import HosttuneAction
from ..plugin_utils.reboot_rules import GO, REFUSE, Verdict
from ..plugin_utils.target import Target


def task_files(target: Target) -> dict[str, str]:
    """The user's task files, looked for in the working folder and then beside the inventory."""
    found, problems = {}, []
    for name in ("before_reboot", "after_reboot"):
        given = target.option(name)
        if given is None:
            continue
        folders = (Path.cwd(), Path(str(target.task_vars.get("inventory_dir") or ".")))
        paths = [path for folder in folders if (path := folder / Path(given).expanduser()).is_file()]
        if paths:
            found[name] = str(paths[0].resolve())
        else:
            problems.append(problem_text(name, given, "there is no such file; give its path from the working folder"))
    if problems:
        raise Refusal(problems)
    return found


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"stage": {"type": "str", "choices": ["prepare", "reboot"], "default": "reboot"}}

    def _decide(self, target: Target, drains: bool) -> tuple[Json, Verdict]:
        facts = target.facts() if target.check_mode else target.read_facts()
        plan = target.plan(facts)
        results = audit(facts, plan)
        if target.check_mode:
            facts, results = reboot_rules.as_if_applied(facts, plan, results)
        wishes = reboot_rules.Wishes(
            reboot=target.option("reboot"),
            retry=target.option("retry_boot"),
            unguarded=target.option("reboot_unguarded"),
            is_controller=restart.is_controller(self, facts),
            drains=drains,
        )
        verdict = reboot_rules.decide(facts, plan, results, wishes)
        why, why_not = (verdict.why, None) if verdict.action == GO else (None, verdict.why or None)
        target.store("reboot", {"rebooted": False, "why_not": why_not, "for": why})
        if verdict.action == REFUSE:
            raise HosttuneError(f"Not rebooted: {verdict.why}.")
        return facts, verdict

    def _reboot(self, target: Target, facts: Json, why: str) -> None:
        if "boot_guard" in facts["record"]["concerns"]:
            section = {"wanted": {}, "options": {"port": facts["management"]["interface"]}}
            target.apply("boot_guard", section, operation="retry" if target.option("retry_boot") else "prepare")
        restart.reboot(self, facts["kernel"]["boot_id"], target.option("reboot_timeout"))
        target.store("reboot", {"rebooted": True, "why_not": None, "for": why})
        self._connection._shell.tmpdir = None
        after = target.read_facts()
        if after["boot"]["on_fallback"]:
            tried = rejection_text(after) or "its default entry did not boot"
            raise HosttuneError(f"The host came back on its last good boot: {tried}. To go on, {RETRY}.")

    def perform(self, target: Target, args: Json) -> Json:
        files = task_files(target) if args["stage"] == "prepare" else {}
        if args["stage"] == "prepare" and not files:
            return {"go": True}
        facts, verdict = self._decide(target, drains="before_reboot" in files)
        if args["stage"] == "prepare":
            return {"go": True, **files} if verdict.action == GO else {"go": False, "msg": verdict.why}
        if verdict.action == GO and not target.check_mode:
            self._reboot(target, facts, verdict.why)
        go = verdict.action == GO
        return {"changed": go, "rebooted": go and not target.check_mode, "msg": verdict.why or "nothing waits for it"}
