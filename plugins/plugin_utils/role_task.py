"""What the tasks of all roles share: their part of the plan, and the shape of their result."""

from __future__ import annotations

from collections.abc import Iterable

from ..module_utils.common import KEEP, NONE, HosttuneError, Json
from ..module_utils.plan.build import busy_with
from .action import HosttuneAction
from .target import Target


class RoleTask(HosttuneAction):
    """The base of the actions that write."""

    def part(self, target: Target, concern: str, absent: bool, also: Iterable[str] = ()) -> tuple[Json, Json | None]:
        """The plan, and the section for the apply module, which is None where there is nothing to manage.

        To give a concern back takes no plan. What would stop the concerns in `also` stops this one too.
        """
        facts = target.facts()
        if absent:
            if facts["record_error"]:
                raise HosttuneError(facts["record_error"])
            plan: Json = {}
            section: Json = {"mode": NONE, "wanted": {}, "busy": busy_with(facts, target.option("disrupt"))}
        else:
            plan = target.plan(facts, writing=[concern, *also])
            clashes = [clash["what"] for clash in plan["clashes"] if clash["concern"] == concern]
            section = dict(plan["concerns"][concern], busy=plan["busy"], take_over=clashes)
        idle = section["mode"] == KEEP or (section["mode"] == NONE and concern not in facts["record"]["concerns"])
        return plan, None if idle else section

    def nothing(self, concern: str) -> Json:
        """The result where there is nothing to manage."""
        return {"changes": [], "notes": [], "msg": f"{concern}: nothing to manage"}

    def finish(self, target: Target, result: Json) -> Json:
        """A role that is used alone prints its notes; in a playbook of ours the summary does."""
        if result["notes"] and not target.load("run") and not result.get("failed"):
            result.update(self.show(result["notes"]))
        if not self._task.diff:
            del result["diff"]
        return result
