"""Open and close a run that restores settings. It needs no plan, so it works where one would be refused."""

from __future__ import annotations

from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.base.text import printable
from ..module_utils.core.variable import Refusal
from ..module_utils.model.record import Entry
from ..module_utils.pipeline.concerns import CONCERNS, ROLES
from ..plugin_utils.run import play
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target


def _only_left(entry: Entry) -> bool:
    """Whether a concern is in the state file just for what it has named as not restored."""
    return bool(entry.get("left")) and not entry["wanted"]


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"stage": {"type": "str", "choices": ["before", "after"], "required": True}}

    def perform(self, target: Target, args: Json) -> Json:
        if args["stage"] == "before":
            for problem in target.unknown_names:
                Display().warning(f"The revert goes on in spite of {problem}")
            facts = target.read_facts()
            if facts["record_error"]:
                raise HosttuneError(facts["record_error"])
            chosen = [name for name in ROLES if play.would_run(target, [name])]
            problems = [why for one in CONCERNS if one.revert_blockers for why in one.revert_blockers(facts, chosen)]
            if problems:
                raise Refusal(problems)
            target.begin(facts)
            return {"todo": sorted(facts["record"]["concerns"])}
        target.release_lease()
        before = target.facts()["record"]["concerns"]
        run = target.end()
        if target.check_mode:
            managed = set(before) - set(run["applied"])
        else:
            after = target.read_facts()["record"]["concerns"]
            managed = {name for name, entry in after.items() if not (name in run["applied"] and _only_left(entry))}
        gone = sorted(set(before) - managed)
        owed = run["not_restored"]
        verb, but = "would restore" if target.check_mode else "restored", ", except what follows" if owed else ""
        lines = [
            f"{verb} {', '.join(gone) or 'nothing'}{but}; still managed: {', '.join(sorted(managed)) or 'nothing'}"
        ]
        lines += run["notes"]
        at_reboot = [one.restored_at_reboot for one in CONCERNS if one.restored_at_reboot and one.name in gone]
        lines += [f"the original {what} takes effect at the next reboot" for what in at_reboot]
        return {
            **self.show([printable(f"{target.name}: {lines[0]}"), *map(printable, lines[1:])]),
            "reboot_required": bool(at_reboot),
            "not_given_back": owed,
        }
