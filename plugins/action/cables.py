"""Find the cables between the hosts of a play, and the addresses that they are to have."""

from __future__ import annotations

import hashlib
import json
import time
from typing import ClassVar

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.concerns.fabric.plan import CABLING, FABRIC_FOLDER, FABRIC_POOL
from ..module_utils.concerns.network.plan import PORTS
from ..module_utils.core.general import SNAPSHOT_ROOT
from ..module_utils.core.variable import Refusal
from ..module_utils.pipeline.planner import blockers, draft_plan
from ..module_utils.tools.fabric import beacon
from ..plugin_utils.fleet import auto, findings, saved, survey
from ..plugin_utils.fleet import host as fabric
from ..plugin_utils.run import play
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task.host_run import run_directory, run_of

_HEAR_SECONDS = 6 * beacon.INTERVAL
_LINK_SECONDS = 15  # a 200G link that was down trains for about ten


def _names(target: Target, variable: str = "ansible_play_hosts_all") -> list[str]:
    return [str(name) for name in target.task_vars[variable]]


def _token() -> str:
    return hashlib.sha256(run_directory().name.encode()).hexdigest()[:32]


def _start(target: Target, bring_up: bool) -> None:
    play.need_lockstep(target, "finding the cables")
    target.run.survey = target.run.finding = None
    facts, names = target.read_facts(), _names(target)
    profiles = target.profiles()[0]
    plan = draft_plan(facts, profiles, target.variables)[0]
    if problems := blockers(facts, plan, ()) if bring_up else []:
        raise Refusal(problems)
    functions = survey.functions(facts, plan["traits"]["shared_ports"])
    down = [f["interface"] for f in functions if bring_up and facts["interfaces"][f["interface"]]["up"] is False]
    found = survey.of(facts, target.option(PORTS), target.option(FABRIC_POOL), target.option(CABLING))
    target.run.survey = found
    order = beacon.Order(_token(), names.index(target.name), 120 + 2 * len(names), functions, down)
    target.module("cables", {"stage": "start", "request": json.dumps(order._asdict())})
    found["ready"] = time.monotonic() + (_LINK_SECONDS if down else _HEAR_SECONDS)


def _collect(target: Target) -> None:
    if not target.run.survey or not target.run.survey["ready"]:
        return
    surveys = filter(None, (run_of(name).survey for name in _names(target, "ansible_play_batch")))
    time.sleep(max(0, max(one["ready"] for one in surveys) - time.monotonic()))
    request = {"token": _token(), "number": _names(target).index(target.name)}
    answer = target.module("cables", {"stage": "collect", "request": json.dumps(request)})
    target.run.survey["listening"] = json.loads(answer["json"])


def _join(target: Target) -> None:
    runs = [run_of(name) for name in _names(target, "ansible_play_batch")]
    inventory = [str(name) for name in target.task_vars["groups"]["all"]]
    surveys = {run.name: run.survey for run in runs if run.survey}
    found = findings.find(surveys, _names(target), inventory, fabric.left_out(target, surveys))
    for run in runs:
        run.finding = found.get(run.name)
        run.save()


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {"type": "str", "choices": ["start", "collect", "join", "show"], "required": True},
        "bring_up": {"type": "bool", "default": False},
    }

    def is_for_all_hosts(self, args: Json) -> bool:
        return args["stage"] in ("join", "show")

    def _show(self, target: Target) -> Json:
        found = {name: finding for name in _names(target) if (finding := run_of(name).finding)}
        if not found:
            raise HosttuneError("No host could listen on its ports: see above.")
        by_host: dict[str, dict[str, object]] = {
            name: {"hosttune_ports": auto.ports(finding["cabling"]), "hosttune_cabling": finding["cabling"]}
            for name, finding in found.items()
        }
        lines, directory = findings.lines(found), target.option(FABRIC_FOLDER)
        if directory and not target.check_mode:
            for finding in found.values():
                fabric.refuse_partial_view(finding)
            saved.write(directory, {name: finding["cabling"] for name, finding in found.items() if finding["cabling"]})
            lines.append(f"Each host's ports are in {directory}/HOST/fabric.yml.")
        hosts = {name: {**by_host[name], "oddities": finding["oddities"]} for name, finding in found.items()}
        return {**self.show(lines), "hosts": hosts}

    def perform(self, target: Target, args: Json) -> Json:
        if target.option(SNAPSHOT_ROOT):
            return {"skipped": True, "msg": "no frames are sent for a snapshot"}
        if args["stage"] == "show":
            return self._show(target)
        if args["stage"] == "start":
            _start(target, args["bring_up"] and not target.check_mode)
        elif args["stage"] == "collect":
            _collect(target)
        else:
            _join(target)
        return {}
