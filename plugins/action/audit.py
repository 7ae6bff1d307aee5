"""Facts, plan and audit in one task. It also opens and closes a run of several roles."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.core.general import FAIL_ON_DRIFT, SNAPSHOT_ROOT
from ..module_utils.core.result import FAILING, counts
from ..module_utils.model.facts import Facts
from ..module_utils.model.plan import Plan
from ..module_utils.model.result import Result
from ..module_utils.output.host_report import host_report
from ..module_utils.pipeline.auditor import audit, history_news, to_do
from ..module_utils.pipeline.concerns import ROLES
from ..plugin_utils.fleet import host as fabric
from ..plugin_utils.run import controller_roles, play, preview
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task import catalog


def _audit(target: Target, facts: Facts, plan: Plan) -> list[Result]:
    return audit(facts, plan) + fabric.results(target, facts, plan)


def _remember(target: Target, facts: Facts, results: list[Result]) -> None:
    """Record a healthy host's condition, for later audits to compare with."""
    if not target.run.retune:  # its turn has yet to be checked
        target.remember(history_news(facts, results))


def _record(target: Target, facts: Facts, plan: Plan, results: list[Result]) -> Json:
    """Store the host's part of the summary and of the fleet report, and return the task's result."""
    target.run.report = {**host_report(facts, plan, results), "name": target.name}
    target.run.failure = None
    problems = [entry for entry in results if entry["status"] in FAILING]
    waits = any(entry["waits"] == "reboot" for entry in problems)
    return {"counts": counts(results), "problems": problems, "reboot_required": waits}


def _fail_if_unmet(plan: Plan, results: list[Result], concerns: list[str], applied: list[str]) -> None:
    """Fail for what a role set and does not read back, and for a forbidden value that the inventory asked for."""
    asked = [concern for concern in concerns if plan["concerns"][concern]["explicit"]]
    lines = [
        f"{entry['check']} {entry['subject']}: {entry['status']}: {entry['reason']}. To fix it, {entry['fix']}."
        for entry in results
        if entry["concern"] in {"drift": applied, "blocked": asked}.get(entry["status"], ())
    ]
    if lines:
        raise HosttuneError("The host is not as the plan wants it:\n" + "\n".join(f"  - {line}" for line in lines))


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {"type": "str", "choices": ["audit", "before", "after"], "default": "audit"},
        "summary_follows": {"type": "bool", "default": False},
        "details": {"type": "bool", "default": False},
    }

    def summary_follows(self, target: Target, args: Json) -> bool:
        return bool(args["summary_follows"] or args["stage"] != "audit")

    def _preview(self, target: Target, facts: Facts, plan: Plan, results: list[Result], todo: list[str]) -> Json:
        concerns = [concern for concern in todo if concern in ROLES]
        tried = preview.dry_run(target, plan, concerns) if concerns and not target.option(SNAPSHOT_ROOT) else {}
        lines = preview.lines(target.name, facts["record"], results, concerns, tried)
        reboot = "A reboot will be needed." if target.run.needs_reboot else "No reboot will be needed."
        lines += [f"The price: {plan['cost']['text']}. {reboot}"] if lines else []
        target.run.previewed = bool(lines)
        return {"changed": True, "diff": {"prepared": "\n".join(lines) + "\n"}} if lines else {}

    def _before(self, target: Target) -> Json:
        selected = play.selected(target, controller_roles.NAMES)
        if not selected:
            return {"skipped": True, "msg": "the tags select no role of hosttune", "todo": []}
        concerns = [concern for concern in selected if concern in ROLES]
        run = target.run
        run.selected, run.done, run.reboot, run.single_roles = concerns, None, None, {}
        run.audits += 1
        controller_roles.refuse_unfit_play(target)
        facts = target.read_facts()
        plan = target.plan(facts, writing=concerns)
        if guards := play.missing_guards(target, plan, concerns):
            concerns = run.selected = [*guards, *concerns]
            plan = target.plan(facts, writing=concerns)
        results = _audit(target, facts, plan)
        outcome = _record(target, facts, plan, results)
        todo = [concern for concern in to_do(facts, plan, results, catalog.build()) if concern in concerns]
        run.needs_reboot = controller_roles.foresees_reboot(facts, plan, results, todo)
        todo += controller_roles.to_do(target, facts, may_need_reboot=bool(todo or outcome["reboot_required"]))
        run.plan_notes, run.before = plan["notes"], outcome["problems"]
        run.other_variables = sorted(set(facts["record"].get("variables", ())) - set(target.variables))
        if target.check_mode and self.shows_diff:
            outcome.update(self._preview(target, facts, plan, results, todo))
        if todo:
            target.begin(facts)
        else:
            _fail_if_unmet(plan, results, concerns, [])
            _remember(target, facts, results)
        return {**outcome, "todo": todo, "lockstep": play.in_lockstep(target)}

    def _after(self, target: Target) -> Json:
        target.release_lease()
        facts = target.facts() if target.check_mode else target.read_facts()
        done = target.run.done = target.end()
        plan = target.plan(facts)
        results = _audit(target, facts, plan)
        outcome = _record(target, facts, plan, results)
        finished = [concern for concern in done["applied"] if concern not in done["waiting"]]
        _fail_if_unmet(plan, results, target.run.selected, [] if target.check_mode else finished)
        _remember(target, facts, results)
        return {**outcome, "todo": []}

    def perform(self, target: Target, args: Json) -> Json:
        if args["stage"] != "audit":
            return self._before(target) if args["stage"] == "before" else self._after(target)
        facts = target.read_facts()
        plan = target.plan(facts)
        results = _audit(target, facts, plan)
        outcome = _record(target, facts, plan, results)
        outcome["verdict"] = "fail" if outcome["problems"] and target.option(FAIL_ON_DRIFT) else "pass"
        return {**outcome, "results": results, "plan": plan} if args["details"] else outcome
