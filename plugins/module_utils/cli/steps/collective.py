"""What collective_test.yml asks of a host. The rank gets what `hosttune env` and `app-config` give on that host."""

from __future__ import annotations

import argparse
import json

from ...base.allow_list import SECRET
from ...base.common import Json
from ...concerns.fabric import layout
from ...concerns.programs.launch import describe
from ...model.step import Call
from ...system import program
from ...system.system import System
from ...tools.app import container
from ...tools.collective import launch
from ..context import Context, Installation


def _context(running: str) -> Context:
    profiles = json.loads(program.text_in(running, program.PROFILES) or "")
    context = Context(
        argparse.Namespace(program=None), Installation(profiles, lambda: program.text_in(running, program.PYNVML))
    )
    context.cuda = False
    return context


def _operate(asked: Json, running: str) -> Json:
    """`operation` is survey, start or collect. `running` is the archive that this code is part of."""
    context = _context(running)
    system = System(context.host)
    if asked["operation"] == "collect":
        return dict(launch.collect(system, asked["job"], asked["pid"]))
    facts, env = context.facts, context.environment(None)
    if asked["operation"] == "survey":
        return {
            "why_not": launch.why_not(system, facts, asked["image"]),
            "address": env.values.get("VLLM_HOST_IP") or layout.lan(facts)[1],
            "env": {key: SECRET if key in env.secret else text for key, text in env.values.items()},
            "cluster": layout.cluster_of(context.plan),
        }
    server = describe(context.plan, "server", context.plan["housekeeping_cpus"])
    flags = container.flags(
        container.describe(context.host, facts, server, env, "all", None)._replace(host_network=True)
    )
    return {"pid": launch.start(system, asked["job"], env.values, flags)}


def answer(call: Call, running: str, installed: str | None) -> Json:
    """The result is returned as one string."""
    return {"json": json.dumps(_operate(call["request"], running))}
