"""Who takes part in an all-reduce, and the verdict on it. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from ...module_utils.concerns.fabric import layout
from ...module_utils.core.result import result
from ...module_utils.model.collective import Collective, RankResult, Readiness
from ...module_utils.model.fabric import Cabling
from ...module_utils.model.result import Result
from ...module_utils.tools.app.nccl import SUBNET_AWARE_SINCE
from .cables import hosts_of

BUFFER_MIB = 1024  # the profile's floors are for this size
# The checks whose findings can keep ranks apart, or slow them.
SUSPECTS = (
    "firewall",
    "subnets",
    "arp",
    "peers",
    "cabling",
    "mtu",
    "rdma",
    "link-speed",
    "pcie-link",
    "losses",
    "gpu-load",
    "cuda",
)
_SLOW_CURE = "run link_test.yml; if the cable is slow, reboot both hosts with it plugged in"


def groups(ready: Mapping[str, Readiness]) -> tuple[list[list[str]], dict[str, str]]:
    """The hosts of each test, in the order of their ranks; and why each other host is left alone.

    Hosts that know no cluster are tested together. A ring needs all its hosts.
    """
    clusters: dict[tuple[str, ...], Cabling | None] = {}
    loose = tuple(name for name, host in ready.items() if not host["cluster"])
    for host in ready.values():
        clusters[tuple(one["name"] for one in host["cluster"]["hosts"]) if host["cluster"] else loose] = host["cluster"]
    found: list[list[str]] = []
    left = {name: host["why_not"] for name, host in ready.items() if host["why_not"]}
    for members, cabling in clusters.items():
        free = [
            name for name in members if name in ready and name not in left and not any(name in one for one in found)
        ]
        absent = ", ".join(name for name in members if name not in free)
        if len(free) > 1 and not (absent and cabling and layout.is_point_to_point(cabling)):
            found.append(free)
        else:
            left.update(dict.fromkeys(free, f"the test needs {absent or 'another host'} too"))
    return found, left


def pairs_in_rounds(hosts: list[str], cabling: Cabling | None) -> list[list[list[str]]]:
    """Each host with its neighbours, so that a fault shows at a cable or at a host. No host is twice in a round."""
    pairs = [[one, other] for one, other in zip(hosts, [*hosts[1:], hosts[0]])]
    if cabling and layout.is_point_to_point(cabling):
        pairs = [list(ends) for ends in dict.fromkeys(tuple(hosts_of(cable)) for cable in cabling["cables"])]
    rounds: list[list[list[str]]] = []
    for pair in pairs:
        free = next((one for one in rounds if not set(pair) & {host for other in one for host in other}), None)
        if free is None:
            rounds.append([pair])
        else:
            free.append(pair)
    return rounds


def _version(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")))


def _causes(ranks: Mapping[str, RankResult], ready: Mapping[str, Readiness]) -> Iterator[str]:
    for name, rank in ranks.items():
        env = ready[name]["env"]
        if (
            "version" in rank
            and "NCCL_IB_SUBNET_AWARE_ROUTING" in env
            and _version(rank["version"]) < SUBNET_AWARE_SINCE
        ):
            yield f"{name}: NCCL {rank['version']} is too old for this cabling, which needs 2.30.7"
        if "hint" in rank:
            yield f"{name}: {rank['hint']}"
        given = [device for device in env.get("NCCL_IB_HCA", "").lstrip("=").split(",") if device]
        if "devices" in rank and len(rank["devices"]) < len(given):
            yield f"{name}: NCCL uses only {', '.join(rank['devices'])} of {', '.join(given)}"
        yield from (f"{name}: {text}" for text in ready[name]["suspects"])
    if len(versions := {rank["version"] for rank in ranks.values() if "version" in rank}) > 1:
        yield f"the hosts have different versions of NCCL: {', '.join(sorted(versions))}"


def _floor(ranks: Mapping[str, RankResult], ready: Mapping[str, Readiness], asked: int | None) -> int | None:
    if asked is not None:
        return asked
    first = ready[next(iter(ranks))]
    shape = "pair" if len(ranks) == 2 else first["cluster"]["shape"] if first["cluster"] else "switch"
    by_subnet = "NCCL_IB_SUBNET_AWARE_ROUTING" in first["env"] and shape != "pair"
    return first["floors"]["ring" if by_subnet else shape] or None


def evaluate(ranks: dict[str, RankResult], ready: Mapping[str, Readiness], asked_floor: int | None) -> Collective:
    """The slowest rank counts."""
    outcome = Collective(ranks=ranks, verdict="failed", floor=None, text="", causes=list(_causes(ranks, ready)))
    if errors := {name: rank["error"] for name, rank in ranks.items() if "error" in rank}:
        # The ranks that never loaded NCCL explain why the others waited.
        first = {name: error for name, error in errors.items() if "version" not in ranks[name]} or errors
        return {**outcome, "text": "; ".join(f"{name}: {error}" for name, error in first.items())}
    floor, speed = _floor(ranks, ready, asked_floor), min(rank["bus_gb_per_s"] for rank in ranks.values())
    transports = sorted({rank.get("transport", "a transport that it does not name") for rank in ranks.values()})
    one = next(iter(ranks.values()))
    text = (
        f"NCCL {one['version']} over {' and '.join(transports)}: "
        f"{speed:.3g} GB/s of bus bandwidth with {one['mib']} MiB, "
        f"and {max(rank['latency_us'] for rank in ranks.values()):.0f} µs for 8 bytes"
    )
    outcome.update({"floor": floor, "text": text})
    if not all(rank["correct"] for rank in ranks.values()):
        return {**outcome, "verdict": "wrong sum"}
    if "Socket" in transports:
        return {**outcome, "verdict": "sockets"}
    if floor and speed < floor and min(rank["mib"] for rank in ranks.values()) < BUFFER_MIB:
        # A smaller buffer is slower on a healthy cluster too, by an amount that is not known.
        cause = f"too little memory was free for {BUFFER_MIB} MiB; end what holds it, or drop the page cache"
        return {**outcome, "verdict": "not proved", "causes": [cause, *outcome["causes"]]}
    if floor and speed < floor:
        return {
            **outcome,
            "verdict": "slow",
            "text": f"{text}; the floor is {floor}",
            "causes": outcome["causes"] or [_SLOW_CURE],
        }
    return {**outcome, "verdict": "ok", "text": text + ("" if floor else "; no floor is known for this"), "causes": []}


def line(outcome: Collective) -> str:
    """For people."""
    word = "ok" if outcome["verdict"] == "ok" else f"FAILED ({outcome['verdict']})".replace(" (failed)", "")
    return f"{word}: {', '.join(outcome['ranks'])}: {outcome['text']}"


def narrowed(pairs: Sequence[Collective]) -> str:
    """Where the tests of pairs put the fault."""
    bad = [list(pair["ranks"]) for pair in pairs if pair["verdict"] != "ok"]
    if not bad:
        return "each pair passes alone, so look at the switch, or at the NCCL that a ring needs"
    common = set(bad[0]).intersection(*bad)
    if len(bad) > 1 and common:
        return f"every pair that fails has {min(common)}"
    return "every pair fails" if len(bad) == len(pairs) else f"it lies between {'; '.join(map(' and '.join, bad))}"


def as_result(outcomes: Sequence[Collective]) -> Result:
    """A host's result, from its cluster's test and then those of the cluster's pairs."""
    whole, *pairs = outcomes
    if whole["verdict"] == "ok":
        return result("collective", "cluster", "ok", whole["text"])
    reason = "; ".join([line(whole), *([narrowed(pairs)] if pairs else [])])
    return result("collective", "cluster", "blocked", reason, "; ".join(whole["causes"]) or "run link_test.yml")
