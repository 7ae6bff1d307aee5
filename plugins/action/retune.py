"""The steps of a roll-out. Outcomes are kept on the controller, so a failed batch still gets its table."""

from __future__ import annotations

import time
from typing import ClassVar

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.base.text import printable
from ..module_utils.concerns.reboot import BATCH_LIMIT
from ..module_utils.pipeline.auditor import audit, history_news, to_do
from ..module_utils.pipeline.concerns import ROLES
from ..plugin_utils.fleet import reboot_rules, retune, update
from ..plugin_utils.front import outcomes as front
from ..plugin_utils.run import restart, update_turn
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task import catalog
from ..plugin_utils.task.host_run import Turn, run_of, turns

# A link trains for some seconds after a boot, and its RDMA port is not active until then.
LINK_SECONDS = 45


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {"type": "str", "required": True, "choices": ["survey", "order", "gate", "check", "lose", "table"]},
        "message": {"type": "str", "default": ""},
    }

    def is_for_all_hosts(self, args: Json) -> bool:
        return args["stage"] in ("order", "gate", "table")

    def _rows(self, target: Target) -> dict[str, Turn]:
        return turns(target.task_vars["groups"]["all"])

    def _survey(self, target: Target, args: Json) -> Json:
        target.run.retune = {"state": retune.UNREAD, "text": "it could not be read"}
        try:
            files = restart.task_files(target)
            facts = target.read_facts()
            plan = target.plan(facts, writing=ROLES if facts["record"]["concerns"] else None)
        except (HosttuneError, AnsibleConnectionFailure) as error:
            target.run.retune = {"state": retune.UNREAD, "text": str(error)}
            return {"msg": str(error)}
        results = audit(facts, plan)
        wishes = restart.wishes(target, facts, drains="before_reboot" in files)._replace(reboot=True)
        later_facts, later_results = reboot_rules.as_if_applied(facts, plan, results)
        verdict = reboot_rules.decide(later_facts, plan, later_results, wishes)
        row = retune.survey(facts, plan, to_do(facts, plan, results, catalog.build()), verdict)
        target.run.retune = {**row, "limit": target.option(BATCH_LIMIT)}
        return {"msg": row["text"]}

    def _order(self, target: Target, args: Json) -> Json:
        rows = self._rows(target)
        canaries, rest = ([], []) if target.check_mode else retune.order(rows)
        limit = min((rows[name]["limit"] for name in rest), default=1)
        return {"canaries": canaries, "rest": rest, "sizes": retune.batch_sizes(limit)}

    def _gate(self, target: Target, args: Json) -> Json:
        rows, batch = self._rows(target), [str(name) for name in target.task_vars["ansible_play_batch"]]
        why = retune.hold(rows, batch)
        for name in batch:
            run = run_of(name)
            run.retune = (
                {**rows[name], "state": retune.HELD, "text": why} if why else {**rows[name], "state": retune.STARTED}
            )
            run.rescued = True
            run.save()
        return {"open": not why}

    def _check(self, target: Target, args: Json) -> Json:
        row, facts, reboot = self._rows(target)[target.name], target.run.facts or target.read_facts(), target.run.reboot
        end = time.monotonic() + LINK_SECONDS
        while reboot and reboot["rebooted"] and retune.lost_devices(row, facts) and time.monotonic() < end:
            time.sleep(5)
            facts = target.read_facts()
        canary = "hosttune_canaries" in target.task_vars["group_names"]
        results = audit(facts, target.plan(facts))
        row = retune.outcome(row, facts, results, reboot, canary)
        if row["state"] == retune.FAILED:
            raise HosttuneError(row["text"])
        target.remember(history_news(facts, results))
        target.run.retune = row
        return {"msg": row["text"]}

    def _lose(self, target: Target, args: Json) -> Json:
        failure = target.run.failure or {"message": args["message"]}
        facts = None if failure.get("unreachable") else target.run.facts
        after = facts["kernel"]["release"] if facts else None
        row = self._rows(target)[target.name]
        if row.get("installed") and not failure.get("unreachable"):
            update_turn.reject(target, failure["message"])
        target.run.retune = {**row, "state": retune.FAILED, "text": failure["message"], "after": after}
        return {}

    def _table(self, target: Target, args: Json) -> Json:
        rows = self._rows(target)
        packages = update.package_lines(rows) if target.check_mode else []
        self.print("\n".join(map(printable, [*packages, *retune.table(rows, target.check_mode)])))
        if front.is_behind_a_command():
            front.hand_over(rows)
        bad = (retune.FAILED, retune.STARTED, retune.UNREAD)
        return {
            "failures": [name for name, row in rows.items() if row["state"] in bad],
            "states": {name: row["state"] for name, row in rows.items()},
        }

    def perform(self, target: Target, args: Json) -> Json:
        result: Json = getattr(self, "_" + args["stage"])(target, args)
        return result
