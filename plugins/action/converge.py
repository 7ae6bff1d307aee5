"""Apply the roles that the opening audit found work for."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils.base.common import Json
from ..module_utils.pipeline.concerns import ROLES
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.converge import converge
from ..plugin_utils.run.target import Target
from ..plugin_utils.task import diffs


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"roles": {"type": "list", "elements": "str", "required": True}}

    def perform(self, target: Target, args: Json) -> Json:
        concerns = [name for name in ROLES if name in args["roles"]]
        results = converge(target, target.plan(target.facts(), writing=concerns), concerns)
        changes = [change for result in results for change in result["changes"]]
        diff = diffs.shown(entry for result in results for entry in result["diff"])
        return {"changed": bool(changes), "changes": changes, **({"diff": diff} if self.shows_diff else {})}
