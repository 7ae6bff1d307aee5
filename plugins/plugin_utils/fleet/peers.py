"""What only the reports of a whole fleet show, such as peers that disagree on subnet, MTU or speed. No I/O."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from ipaddress import ip_interface

from ...module_utils.core.result import counts, result
from ...module_utils.model.fabric import Link
from ...module_utils.model.report import HostReport
from ...module_utils.model.result import Result
from ..task.host_run import HostRun
from . import collective, twins

MOST_NAMES = 4
Peer = tuple[str, Link]  # a host and its port


def _subnet(link: Link) -> str | None:
    return str(ip_interface(link["address"]).network) if link["address"] else None


_COMPARED: tuple[tuple[str, Callable[[Link], str | None], str], ...] = (
    ("subnet", _subnet, "give both ends the same subnet and prefix length in hosttune_ports"),
    ("MTU", lambda link: str(link["mtu"] or "") or None, "give both ends the same mtu in hosttune_ports"),
    (
        "speed",
        lambda link: f"{link['speed'] / 1000:g} Gb/s" if link["speed"] else None,
        "look at the slower port's cable, and at the speed that its switch port is set to",
    ),
)


def _groups(reports: Sequence[HostReport]) -> list[list[Peer]]:
    """The ports that should reach each other: by the cabling where there is one, else by overlapping subnets."""
    by_cable: dict[tuple[str, str], list[Peer]] = {}
    loose: list[Peer] = []
    for report in reports:
        cabling = report.get("cabling")
        ends = [end for cable in cabling["cables"] for end in cable] if cabling else []
        planned = {end["interface"]: end["address"] for end in ends if cabling and end["host"] == cabling["host"]}
        for link in report.get("links", ()):
            address = planned.get(link["interface"] or "")
            if cabling and address:
                key = (cabling["hosts"][0]["name"], str(ip_interface(address).network))
                by_cable.setdefault(key, []).append((report["name"], link))
            elif link["address"]:
                loose.append((report["name"], link))
    networks = {ip_interface(link["address"] or "").network for _host, link in loose}
    by_subnet: dict[str, list[Peer]] = {}
    for host, link in loose:
        own = ip_interface(link["address"] or "").network
        widest = next(
            wider for length in range(1, own.prefixlen + 1) if (wider := own.supernet(new_prefix=length)) in networks
        )
        by_subnet.setdefault(str(widest), []).append((host, link))
    return [group for group in (*by_cable.values(), *by_subnet.values()) if len({host for host, _link in group}) > 1]


def _disagreements(group: list[Peer]) -> Iterator[tuple[str, Result]]:
    """The ports that differ from the majority; in a tie, all of them."""
    for title, value_of, fix in _COMPARED:
        sides: dict[str, list[Peer]] = {}
        for peer in group:
            if value := value_of(peer[1]):
                sides.setdefault(value, []).append(peer)
        for value, side in sides.items():
            other = max(sides.keys() - {value}, key=lambda key: (len(sides[key]), key), default=None)
            if other is None or len(sides[other]) < len(side):
                continue
            names = ", ".join(f"{host} {link['name']}" for host, link in sides[other][:MOST_NAMES])
            more = f" and {len(sides[other]) - MOST_NAMES} more" if len(sides[other]) > MOST_NAMES else ""
            for host, link in side:
                reason = f"its {title} is {value}, and that of {names}{more} is {other}"
                yield host, result("peers", link["name"], "advice" if title == "speed" else "blocked", reason, fix)


def _bad_links(reports: Sequence[HostReport]) -> Iterator[tuple[str, Result]]:
    """A link is both its hosts'."""
    for link in (link for report in reports for link in report.get("tested", ()) if not link["ok"]):
        fix = "see docs/cluster.md in the collection, and run link_test.yml again"
        entry = result("link-test", f"{link['host']} {link['port']} -> {link['peer']}", "blocked", link["detail"], fix)
        yield from ((host, entry) for host in (link["host"], link["peer_host"]))


def _stopped_together(reports: Sequence[HostReport]) -> Iterator[tuple[str, Result]]:
    """Hosts that stop within a minute share a cause, such as a socket or a job."""
    ends = sorted(
        (end["time"], report["name"]) for report in reports if (end := report.get("last_boot")) and end["time"]
    )
    times = [when for when, _name in ends]
    for when, name in ends:
        others = [
            other
            for _when, other in ends[bisect_left(times, when - 60) : bisect_right(times, when + 60)]
            if other != name
        ]
        if others:
            more = f" and {len(others) - MOST_NAMES} more" if others[MOST_NAMES:] else ""
            reason = f"{', '.join(others[:MOST_NAMES])}{more} stopped in the same minute"
            yield name, result("last-boot", "fleet", "advice", reason, "look at what they share: the power, or a job")


def _with_results(report: HostReport, more: Sequence[Result]) -> HostReport:
    results = [*report["results"], *more]
    return {**report, "results": results, "counts": counts(results)}


def compared(reports: Sequence[HostReport]) -> dict[str, HostReport]:
    """By name, the reports that gain a result."""
    found: dict[str, list[Result]] = {}
    disagreements = (one for group in _groups(reports) for one in _disagreements(group))
    tested = ((one["name"], collective.as_result(one["collectives"])) for one in reports if one.get("collectives"))
    for host, entry in (
        *disagreements,
        *twins.find(reports),
        *_bad_links(reports),
        *_stopped_together(reports),
        *tested,
    ):
        found.setdefault(host, []).append(entry)
    return {report["name"]: _with_results(report, more) for report in reports if (more := found.get(report["name"]))}


def _with_tests(run: HostRun) -> HostRun:
    report = run.report
    if report and run.link_test:
        report = {**report, "tested": run.link_test["links"]}
    if report and run.collectives:
        report = {**report, "collectives": run.collectives}
    elif report and run.readiness:
        why = run.readiness["why_not"] or "a host that it needs was not free"
        untested = result("collective", "cluster", "pending", f"not tested: {why}", "run it again")
        report = _with_results(report, [untested])
    return replace(run, report=report)


def with_links(runs: list[HostRun]) -> list[HostRun]:
    """The runs as the summary tells them: with the outcomes of their tests, and compared with each other."""
    runs = list(map(_with_tests, runs))
    changed = compared([run.report for run in runs if run.report and not run.failure])
    return [replace(run, report=changed.get(run.name, run.report)) for run in runs]
