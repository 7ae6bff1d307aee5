"""Pair this host's declared ports with the other hosts' in the same subnets, and test each pair."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, TypedDict

from ansible.errors import AnsibleConnectionFailure

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.core.general import SNAPSHOT_ROOT
from ..module_utils.model.fabric import LinkResult, LinkTest, Pair, Probe, Server, Shares, TestedLink
from ..module_utils.model.plan import Plan
from ..plugin_utils.fleet import pairs, port_index, rounds
from ..plugin_utils.run import play
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task import inputs
from ..plugin_utils.task.host_run import run_of

_FIRST_TCP_PORT = 18515
_TCP_PORTS_EACH = 16
_LINK_SECONDS = 45  # a link trains for some seconds after a boot


class _Answer(TypedDict):
    servers: list[Server]
    links: list[LinkResult]


def _ask(target: Target, **request: object) -> _Answer:
    answer: _Answer = json.loads(target.module("link_test", {"request": json.dumps(request)})["json"])
    return answer


def _batch(target: Target) -> list[str]:
    return [str(name) for name in target.task_vars["ansible_play_batch"]]


def _serve(target: Target, addresses: list[str], first_tcp_port: int) -> list[Server]:
    wanted = [(address, first_tcp_port + index) for index, address in enumerate(addresses)]
    return _ask(target, serve=wanted)["servers"] if wanted else []


def _server_for(pair: Pair, test: LinkTest | None) -> Server | None:
    if not pair["timed"]:
        return None
    none = Server(
        address=pair["to"],
        tcp_port=0,
        pid=None,
        why_not="no host takes part in this run",
        gbps=None,
        link_gbps=None,
        writes=0,
    )
    servers = test["servers"].get(pair["peer_host"], []) if test else []
    return next((server for server in servers if server["address"] == pair["to"]), none)


def _probe(
    target: Target, test: LinkTest, chosen: list[Pair], served: Callable[[Pair], LinkTest | None], patience: float = 0
) -> None:
    """Test cable by cable, and add the outcomes."""
    for group in pairs.by_cable(chosen):
        probes: list[Probe] = [{**pair, "server": _server_for(pair, served(pair))} for pair in group]
        with rounds.alone_with(pair[end] for pair in group if pair["timed"] for end in ("host", "peer_host")):
            outcomes = _ask(target, test=probes, shares=test["shares"], patience=patience)["links"]
        test["links"] += [{**pair, **outcome} for pair, outcome in zip(group, outcomes)]


def _shares(plan: Plan) -> Shares:
    return Shares(link=plan["traits"]["health"]["link_percent"], pcie=plan["traits"]["health"]["pcie_percent"])


def _stop(target: Target, test: LinkTest, host: str) -> None:
    servers = [server for server in test["servers"].pop(host, []) if server["pid"]]
    if servers:
        _ask(target, stop=servers)


def _listen(target: Target) -> None:
    """Who the peers are is worked out later, when every host has entered its ports."""
    play.need_lockstep(target, "the link test")
    facts = target.run.facts = target.read_facts()
    plan = target.run.link_plan = target.plan(facts, writing=())
    addresses = [port["address"].partition("/")[0] for port in plan["ports"] if port["address"]]
    servers = _serve(target, addresses if len(_batch(target)) > 1 else [], _FIRST_TCP_PORT)
    target.run.link_test = LinkTest(pairs=[], shares=_shares(plan), servers={target.name: servers}, links=[], before=[])


def _test(target: Target, test: LinkTest) -> list[TestedLink]:
    plan = target.run.link_plan or {}
    ports, peers = plan["ports"], port_index.peers(target, plan)
    chosen = pairs.outgoing(target.name, ports, peers, _batch(target))
    chosen = pairs.on_sockets(chosen, target.run.facts or target.read_facts(), plan)
    _probe(target, test, chosen, lambda pair: run_of(pair["peer_host"]).link_test)
    test["links"] += pairs.without_peer(target.name, ports, peers)
    return test["links"]


def _neighbours(target: Target) -> list[str]:
    """Begin a test from both ends. An earlier one becomes what it is compared with."""
    facts = target.run.facts or target.read_facts()
    plan = target.plan(facts)
    hostvars = target.task_vars["hostvars"]
    chosen = [
        pair
        for pair in pairs.both_ways(target.name, plan["ports"], port_index.peers(target, plan))
        if all(host not in hostvars or inputs.is_enabled(hostvars[host]) for host in (pair["host"], pair["peer_host"]))
    ]
    before = target.run.link_test["links"] if target.run.link_test else []
    target.run.link_test = LinkTest(
        pairs=pairs.on_sockets(chosen, facts, plan), shares=_shares(plan), servers={}, links=[], before=before
    )
    return list(dict.fromkeys(pair["host"] for pair in chosen))


def _at_one_end(target: Target, test: LinkTest, stage: str, end: str) -> None:
    """The task is delegated to `end`. Hosts of one batch may share a neighbour, so each has its own TCP ports."""
    if stage == "listen":
        first = _FIRST_TCP_PORT + _TCP_PORTS_EACH * _batch(target).index(target.name)
        test["servers"][end] = _serve(target, [pair["to"] for pair in test["pairs"] if pair["peer_host"] == end], first)
    elif stage == "test":
        chosen = [pair for pair in test["pairs"] if pair["host"] == end]
        _probe(
            target, test, chosen, lambda _pair: test, _LINK_SECONDS if any(link["ok"] for link in test["before"]) else 0
        )
    else:
        _stop(target, test, end)


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {
        "stage": {"type": "str", "choices": ["listen", "test", "stop", "neighbours", "compare"], "required": True},
        "end": {"type": "str"},
    }

    def perform(self, target: Target, args: Json) -> Json:
        stage, test = args["stage"], target.run.link_test
        if target.check_mode or target.option(SNAPSHOT_ROOT):
            return {"skipped": True, "msg": "no traffic is sent in check mode or for a snapshot", "ends": []}
        if stage == "neighbours":
            return {"ends": _neighbours(target)}
        if test and args["end"]:
            # A neighbour that is down shows in the pings from this end.
            with suppress(AnsibleConnectionFailure):
                _at_one_end(target, test, stage, args["end"])
        elif stage == "listen":
            _listen(target)
        elif test and stage == "test":
            links = _test(target, test)
            if rates := {f"{link['port']} -> {link['peer']}": link["gbps"] for link in links if "gbps" in link}:
                with suppress(HosttuneError):  # a test needs neither root nor the lease
                    target.remember({"rates": rates})
            lines = [pairs.line(link) for link in links] or ["nothing to test: hosttune_ports declares no port"]
            return {**self.show(lines), "links": links, "failed": not all(link["ok"] for link in links)}
        elif test and stage == "stop":
            _stop(target, test, target.name)
        elif test and (worse := pairs.worse(test["before"], test["links"])):
            raise HosttuneError("a link is worse since the reboot: " + "; ".join(map(pairs.line, worse)))
        return {}
