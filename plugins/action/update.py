"""The steps that playbooks/update.yml has beside those of retune.yml."""

from __future__ import annotations

from typing import ClassVar

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.concerns.reboot import BATCH_LIMIT
from ..module_utils.pipeline.concerns import ROLES
from ..plugin_utils.fleet import reboot_rules, retune, update
from ..plugin_utils.run import restart, update_turn
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.run.update_turn import UpdateTurn
from ..plugin_utils.task.host_run import turns


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {"type": "str", "required": True, "choices": ["survey", "prepare", "install"]}
    }

    def _survey(self, target: Target) -> Json:
        target.run.retune = {"state": retune.UNREAD, "text": "it could not be read"}
        try:
            drains = "before_reboot" in restart.task_files(target)
            facts, found = update_turn.ask(target)
            plan = target.plan(facts, writing=ROLES if facts["record"]["concerns"] else None)
        except (HosttuneError, AnsibleConnectionFailure) as error:
            target.run.retune = {"state": retune.UNREAD, "text": str(error)}
            return {"msg": str(error)}
        later = reboot_rules.as_if_applied(facts, plan, [])[0]
        verdict = reboot_rules.may_install(later, plan, None, update_turn.wishes(target, facts, drains))
        row = update.survey(facts, plan, found, verdict)
        target.run.retune = {**row, "limit": target.option(BATCH_LIMIT)}
        return {"msg": row["text"]}

    def perform(self, target: Target, args: Json) -> Json:
        if args["stage"] == "survey":
            return self._survey(target)
        groups = target.task_vars["groups"]
        rows = turns(groups["all"])
        turn = UpdateTurn(target, rows[target.name])
        if args["stage"] == "install":
            is_back = turn.install()
            return {"changed": turn.changed, "is_back": is_back}
        canaries, files = list(map(str, groups["hosttune_canaries"])), restart.task_files(target)
        proved = None if target.name in canaries else update.proved_by(rows, canaries, turn.row["platform"])
        return {"go": turn.prepare(proved, drains="before_reboot" in files), **files}
