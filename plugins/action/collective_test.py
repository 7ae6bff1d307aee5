"""The steps of playbooks/collective_test.yml. A round is a list of groups, each of which runs one all-reduce."""

from __future__ import annotations

import json
from itertools import zip_longest
from typing import ClassVar, cast

from ..module_utils.base.common import Json
from ..module_utils.base.text import printable
from ..module_utils.concerns.fabric.plan import COLLECTIVE_FLOOR, COLLECTIVE_IMAGE, COLLECTIVE_LIBRARY
from ..module_utils.core.general import SNAPSHOT_ROOT
from ..module_utils.core.result import FAILING
from ..module_utils.core.variable import Refusal, problem_text
from ..module_utils.model.collective import Collective, Job, RankResult, Readiness
from ..module_utils.tools.collective.launch import FOR_MEASURING
from ..plugin_utils.fleet import collective
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task.host_run import run_of

_FIRST_PORT = 29600  # each round has the next, since rank 0 cannot listen on one again at once
_SECONDS, _SECONDS_PER_HOST = 40, 2


def _ask(target: Target, **asked: object) -> Json:
    answer: Json = json.loads(target.step("collective", asked)["json"])
    return answer


def _ready(target: Target) -> dict[str, Readiness]:
    runs = (run_of(str(name)) for name in target.task_vars["ansible_play_hosts"])
    return {run.name: run.readiness for run in runs if run.readiness}


def _job(target: Target, group: list[str], number: int) -> Job:
    first = run_of(str(group[0])).readiness
    address = (first["address"] if first else None) or ""
    return Job(
        rank=group.index(target.name),
        size=len(group),
        root=f"{f'[{address}]' if ':' in address else address}:{_FIRST_PORT + number}",
        mib=collective.BUFFER_MIB,
        seconds=_SECONDS + _SECONDS_PER_HOST * len(group),
        image=target.option(COLLECTIVE_IMAGE),
        library=target.option(COLLECTIVE_LIBRARY),
    )


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {
            "type": "str",
            "required": True,
            "choices": ["survey", "plan", "start", "collect", "evaluate", "narrow", "show"],
        },
        "groups": {"type": "list", "elements": "list", "default": []},
        "number": {"type": "int", "default": 0},
    }

    def is_for_all_hosts(self, args: Json) -> bool:
        return args["stage"] in ("plan", "evaluate", "narrow", "show")

    def _survey(self, target: Target, args: Json) -> Json:
        """The audit has gone before, and has left its report."""
        if root := target.option(SNAPSHOT_ROOT):
            raise Refusal([problem_text("root", root, "no rank can run on a snapshot; unset it")])
        answer, report = _ask(target, operation="survey", image=target.option(COLLECTIVE_IMAGE)), target.run.report
        limits = target.profiles()[0][report["profile"] if report else "generic"]["health"]
        found = [e for e in (report["results"] if report else ()) if e["status"] in (*FAILING, "advice")]
        target.run.readiness = Readiness(
            why_not=answer["why_not"],
            address=answer["address"] or str(self.evaluate(target.task_vars.get("ansible_host", target.name))),
            env=answer["env"],
            cluster=answer["cluster"],
            floors={
                "pair": limits["pair_gb_per_s"],
                "switch": limits["switch_gb_per_s"],
                "ring": limits["ring_gb_per_s"],
            },
            suspects=[f"{e['subject']}: {e['reason']}; {e['fix']}" for e in found if e["check"] in collective.SUSPECTS],
        )
        return {"env": answer["env"]}

    def _plan(self, target: Target, args: Json) -> Json:
        groups, left = collective.groups(_ready(target))
        added = " ".join(f"{key}={text}" for key, text in {**FOR_MEASURING, "NCCL_COMM_ID": "RANK-0:PORT"}.items())
        lines = [f"left alone: {name}: {why}" for name, why in left.items()]
        lines += [f"all-reduce across {', '.join(group)}" for group in groups]
        lines += [f"The environment is that of `hosttune env`, and for measuring {added}."] if groups else []
        return {
            **self.show(list(map(printable, lines))),
            "rounds": [groups] if groups and not target.check_mode else [],
        }

    def _start(self, target: Target, args: Json) -> Json:
        target.run.rank, target.run.rank_pid = None, None
        for group in (group for group in args["groups"] if target.name in group):
            target.run.rank_pid = _ask(target, operation="start", job=_job(target, group, args["number"]))["pid"]
        return {}

    def _collect(self, target: Target, args: Json) -> Json:
        for group in (group for group in args["groups"] if target.name in group):
            job = _job(target, group, args["number"])
            target.run.rank = cast(RankResult, _ask(target, operation="collect", job=job, pid=target.run.rank_pid))
        return {}

    def _evaluate(self, target: Target, args: Json) -> Json:
        """Every host of a cluster keeps all its outcomes, those of the other pairs too."""
        for group in args["groups"]:
            runs = [run_of(str(name)) for name in group]
            ranks = {run.name: run.rank or RankResult(error="the host was lost") for run in runs}
            ready = {run.name: run.readiness for run in runs if run.readiness}
            outcome = collective.evaluate(ranks, ready, target.option(COLLECTIVE_FLOOR))
            self.print(printable(collective.line(outcome)))
            for run in map(run_of, list(runs[0].collectives[0]["ranks"] if runs[0].collectives else ranks)):
                run.collectives.append(outcome)
                run.save()
        return {}

    def _failed(self, target: Target) -> list[list[Collective]]:
        """The outcomes of each cluster that failed."""
        runs = (run_of(str(name)) for name in target.task_vars["ansible_play_hosts_all"])
        by_cluster = {tuple(run.collectives[0]["ranks"]): run.collectives for run in runs if run.collectives}
        return [outcomes for outcomes in by_cluster.values() if outcomes[0]["verdict"] != "ok"]

    def _narrow(self, target: Target, args: Json) -> Json:
        """A host on which NCCL did not load is the cause already."""
        ready, rounds = _ready(target), []
        for ranks in (outcomes[0]["ranks"] for outcomes in self._failed(target)):
            if len(ranks) > 2 and all("version" in rank and name in ready for name, rank in ranks.items()):
                rounds.append(collective.pairs_in_rounds(list(ranks), ready[next(iter(ranks))]["cluster"]))
        return {
            "rounds": [[pair for one in side_by_side for pair in one or ()] for side_by_side in zip_longest(*rounds)]
        }

    def _show(self, target: Target, args: Json) -> Json:
        lines = []
        for whole, *pairs in self._failed(target):
            lines += [f"{', '.join(whole['ranks'])}: {collective.narrowed(pairs)}"] if pairs else []
            lines += [f"likely cause: {cause}" for cause in whole["causes"]]
        outcomes = {name: run_of(name).collectives for name in _ready(target)}
        # A host that was left alone has not passed.
        unproved = [name for name, own in outcomes.items() if not own or own[0]["verdict"] != "ok"]
        tests = {name: run_of(name).link_test for name in outcomes}
        unproved += [name for name, test in tests.items() if test and not all(link["ok"] for link in test["links"])]
        return {**self.show(list(map(printable, lines))), "unproved": [] if target.check_mode else unproved}

    def perform(self, target: Target, args: Json) -> Json:
        result: Json = getattr(self, "_" + args["stage"])(target, args)
        return result
