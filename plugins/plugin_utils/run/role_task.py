"""What the tasks of all roles share: their part of the plan, and the shape of their result."""

from __future__ import annotations

from collections.abc import Iterable

from ansible.utils.display import Display

from ...module_utils.base.common import KEEP, NONE, HosttuneError, Json
from ...module_utils.base.text import printable
from ...module_utils.core import agreement, work
from ...module_utils.core.general import DISRUPT_ALLOWED
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan, Section
from ...module_utils.model.record import Record
from ...module_utils.pipeline.concerns import shared_values
from ..task import diffs
from .action import HosttuneAction
from .target import Target


def planned_section(plan: Plan, concern: str) -> Section:
    """A concern's part of a plan, as the apply module takes it."""
    conflicts = [conflict["what"] for conflict in plan["clashes"] if conflict["concern"] == concern]
    section = plan["concerns"][concern]
    return {**section, "busy": plan["busy"], "work": plan["work"], "disrupt": plan["disrupt"], "take_over": conflicts}


def _reverted_section(facts: Facts, disrupt: bool) -> Section:
    if disrupt:
        return {"mode": NONE, "wanted": {}, "disrupt": True}
    return {"mode": NONE, "wanted": {}, "busy": work.jobs(facts), "work": work.others(facts)}


def _check_agreement(target: Target, record: Record, plan: Plan, concern: str, also: Iterable[str]) -> None:
    """Refuse a role that contradicts an earlier one of this run. One that runs again starts afresh.

    What an earlier run left may differ, as the next role may be about to change it. That is only warned of.
    """
    own = {name: plan["concerns"][name] for name in (concern, *also)}
    if not shared_values(own):
        return
    earlier = target.run.single_roles
    earlier = {} if set(own) & set(earlier) else earlier
    problems = [
        f"{agreement.text(one, other)}; set {one.topic.variables} once, in the inventory or on the play"
        for one, other in agreement.contradictions(shared_values({**earlier, **own}))
    ]
    if problems:
        listed = "".join(f"\n  - {problem}" for problem in problems)
        raise HosttuneError(f"Refused before this role changes anything:{listed}")
    if also:
        return  # their own tasks follow
    target.run.single_roles = {**earlier, **own}
    for one, other in agreement.contradictions(shared_values({**record["concerns"], **earlier, **own})):
        if concern in (one.concern, other.concern):
            Display().warning(f"{target.name}: {agreement.text(one, other)}. Run both roles with the same variables.")


class RoleTask(HosttuneAction):
    """The base of the actions that write."""

    def part(self, target: Target, concern: str, absent: bool, also: Iterable[str] = ()) -> tuple[Plan, Section | None]:
        """The plan, and the section for the apply module, which is None where there is nothing to manage.

        To restore a concern takes no plan. What would stop the concerns in `also` stops this one too.
        """
        facts = target.facts()
        also = set(also) - {concern}
        if absent:
            if facts["record_error"]:
                raise HosttuneError(facts["record_error"])
            plan: Plan = {}
            section = _reverted_section(facts, target.option(DISRUPT_ALLOWED))
        else:
            plan = target.plan(facts, writing=[concern, *also])
            section = planned_section(plan, concern)
            if not target.run.progress:
                _check_agreement(target, facts["record"], plan, concern, also)
        idle = section["mode"] == KEEP or (section["mode"] == NONE and concern not in facts["record"]["concerns"])
        return plan, None if idle else section

    def nothing(self, concern: str) -> Json:
        """The result where there is nothing to manage."""
        return {"changes": [], "notes": [], "msg": f"{concern}: nothing to manage"}

    def finish(self, target: Target, result: Json) -> Json:
        """A role that is used alone prints its notes; in a playbook of ours the summary does."""
        if result["notes"] and not target.run.progress and not result.get("failed"):
            result.update(self.show([printable(f"{target.name}: {note}") for note in result["notes"]]))
        diff = result.pop("diff")
        if self.shows_diff:
            result["diff"] = diffs.shown(diff)
        return result
