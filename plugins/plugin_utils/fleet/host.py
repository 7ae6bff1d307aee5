"""A host's part in a fabric, for the tasks that plan and audit it."""

from __future__ import annotations

from collections.abc import Container, Mapping
from ipaddress import IPv4Network
from typing import cast

from ...module_utils.concerns.fabric.plan import FABRIC, FABRIC_POOL
from ...module_utils.core.general import SNAPSHOT_ROOT
from ...module_utils.core.result import result
from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.fabric import CableFinding, Survey
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.result import Result
from ...module_utils.pipeline import schema
from ..task import inputs
from ..task.inventory_host import InventoryHost
from . import auto, declared, port_index


def _is_auto(target: InventoryHost) -> bool:
    try:
        return bool(target.option(FABRIC) == "auto")
    except Refusal:
        return False  # the plan refuses the variable, along with all else that is wrong


def _pools(variables: Mapping[str, object]) -> list[IPv4Network]:
    parsed = {**schema.DEFAULTS, **inputs.parsed(variables, FABRIC_POOL.name)}
    return [IPv4Network(pool) for pool in cast("list[str]", parsed["fabric_pool"])]


def left_out(target: InventoryHost, surveys: Mapping[str, Survey]) -> list[str]:
    """The hosts that are numbered from the same pool and did not listen, for whatever reason.

    Where the inventory does not say who has hosttune_fabric=auto, it is the play's hosts and those in their groups.
    """
    hostvars, in_play = target.task_vars["hostvars"], set(target.task_vars["ansible_play_hosts_all"])
    given_with_e = "hosttune_fabric" in target.action.extra_vars
    pools = [IPv4Network(pool) for pool in {pool for survey in surveys.values() for pool in survey["pools"]}]
    pool_is_the_plays = not any("hosttune_fabric_pool" in hostvars[host] for host in surveys)

    def mode(host: str) -> object:
        return None if given_with_e else inputs.parsed(hostvars[host], "fabric").get("fabric")

    groups = {group for host in surveys if mode(host) != "auto" for group in hostvars[host]["group_names"]}

    def is_numbered(host: str) -> bool:
        alike = bool(groups) and (host in in_play or not groups.isdisjoint(hostvars[host]["group_names"]))
        return mode(host) == "auto" or (alike and mode(host) is None)

    def shares_pool(host: str) -> bool:
        if pool_is_the_plays and "hosttune_fabric_pool" not in hostvars[host]:
            return True
        return any(pool.overlaps(other) for pool in pools for other in _pools(hostvars[host]))

    listened = {host for host, survey in surveys.items() if survey["listening"]}
    others = (str(host) for host in target.task_vars["groups"]["all"] if host not in listened)
    return [host for host in others if is_numbered(host) and shares_pool(host)]


def refuse_partial_view(finding: CableFinding) -> None:
    """Raise where new addresses would rest on a guess about hosts that did not listen."""
    if unheard := finding["unheard"]:
        named = ", ".join(unheard[:5]) + (f" and {len(unheard) - 5} more" if unheard[5:] else "")
        fix = (
            f"its cables are new, and may also lead to {named}, which did not take part; run once on all of them "
            "together, without --limit or `serial`. For a host that is not on these cables, set hosttune_fabric=manual "
            "or another hosttune_fabric_pool"
        )
        raise Refusal([problem_text("fabric", "auto", fix)])


def variables(target: InventoryHost, facts: Facts, writing: Container[str]) -> Mapping[str, object]:
    """Without a finding of this run, as in retune.yml or a role that is used alone, the host keeps what it has."""
    if "hosttune_fabric" not in target.variables or not _is_auto(target):
        by_hand = target.variables.get("hosttune_ports") and not {"hosttune_cabling", "hosttune_peers"} & set(
            target.variables
        )
        peers = declared.cluster_of(target) if by_hand else None
        return {**target.variables, "hosttune_peers": peers} if peers else target.variables
    finding, addressing = target.run.finding, "network" in writing
    if finding and addressing:
        refuse_partial_view(finding)
    cabling = finding["cabling"] if finding and not finding["unheard"] else auto.recorded(facts)
    if addressing and not (finding or cabling or target.option(SNAPSHOT_ROOT) or target.run.retune):
        fix = "the cables are not known yet; run the playbook hosttune.gpu.site or the role tune on all cabled hosts"
        raise Refusal([problem_text("fabric", "auto", fix)])
    return auto.with_fabric(target.variables, facts, cabling)


def results(target: InventoryHost, facts: Facts, plan: Plan) -> list[Result]:
    """What only the controller can tell, since it hears the other hosts and knows their ports."""
    fix = "correct its subnet in hosttune_ports"
    found = [result("peers", name, "advice", why, fix) for name, why in port_index.peers(target, plan).astray.items()]
    if target.run.finding:
        return found + auto.results(
            auto.recorded(facts) if _is_auto(target) else plan.get("cabling"), target.run.finding
        )
    if target.run.survey:
        found.append(result("cabling", "host", "unknown", "its ports could not be listened on", "see the failed task"))
    return found
