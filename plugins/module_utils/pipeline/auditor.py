"""plan + facts -> results. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..base import values
from ..base.common import KEEP, NONE, VERSION, HosttuneError
from ..core import agreement
from ..core.result import FAILING, RUN_SITE, broken_files, counts, on_disk, result
from ..model.facts import Facts
from ..model.history import HistoryNews
from ..model.plan import Plan
from ..model.report import AuditReport
from ..model.result import Result
from .concerns import ALIASES, CHECKS, CONCERNS, ROLES, shared_values
from .leftovers import with_leftovers
from .waiting import with_waiting

FORMAT = 1


def select(names: Iterable[str]) -> set[str]:
    """The checks that these names stand for; no name, or `all`, is every check."""
    chosen = set()
    for name in names:
        word = name.lower().replace("_", "-")
        if word not in (*CHECKS, *ALIASES, "all"):
            near = values.nearest(word, [*CHECKS, *ALIASES])
            raise HosttuneError(f"there is no check {name!r}; did you mean {near}? The checks: {', '.join(CHECKS)}")
        chosen |= set(CHECKS) if word == "all" else {ALIASES.get(word, word)}
    return chosen or set(CHECKS)


def _fix(facts: Facts, plan: Plan, entry: Result) -> str:
    """The fix to show. Running site.yml is not advised for something that it would leave as it is, or refuse."""
    if entry["fix"] != RUN_SITE:
        return str(entry["fix"])
    # A tree that hosttune did not make may lack /boot, whatever the host has.
    if not facts["live"] and not facts["boot"]["loader"]:
        return RUN_SITE
    sections = {name: section for name, section in plan["concerns"].items() if section["mode"] != NONE}
    refusals = {name: section["obstacles"] for name, section in sections.items() if section.get("obstacles")}
    if entry["concern"] in refusals:
        return str(refusals[entry["concern"]][0])
    options = [] if plan["recognised"] else ["-e hosttune_profile=generic"]
    options += [f"--skip-tags {','.join(refusals)}"] if refusals else []
    return f"{RUN_SITE} with {' '.join(options)}" if options else RUN_SITE


def _contradictions(plan: Plan) -> Iterator[Result]:
    """On a host each concern is checked against what it was given, so only this shows that they disagree."""
    for one, other in agreement.contradictions(shared_values(plan["concerns"])):
        fix = f"set {one.topic.variables} once for all roles, and {RUN_SITE}"
        yield result("state", f"{one.concern}, {other.concern}", "drift", agreement.text(one, other), fix)


def audit(facts: Facts, plan: Plan) -> list[Result]:
    """Every result."""
    results = [entry for concern in CONCERNS if concern.check for entry in concern.check(facts, plan)]
    results += _contradictions(plan)
    # A broken file must show even where its setting cannot be checked, as on a NIC that is off the bus.
    reported = {entry["concern"] for entry in results if entry["status"] == "drift"}
    for concern in ROLES:
        errors = on_disk(facts, concern).errors
        if errors and concern not in reported and plan["concerns"][concern]["mode"] != KEEP:
            results.append(broken_files(errors).of("state", concern, concern))
    results = with_waiting(facts, plan, results)
    results = with_leftovers(facts, results, CHECKS)
    for review in (concern.review for concern in CONCERNS if concern.review):
        results = review(facts, results)
    return [{**entry, "fix": _fix(facts, plan, entry)} for entry in results]


def _same_build(concern: str, recorded: str, build: str) -> bool:
    """The part after the + stands for pynvml, which only the last role installs, inside the command."""
    return recorded == build or (concern != ROLES[-1] and recorded.partition("+")[0] == build.partition("+")[0])


def to_do(facts: Facts, plan: Plan, results: list[Result], build: str) -> list[str]:
    """The concerns whose role has work. Empty only where a run would change nothing."""
    stirred = {entry["concern"] for entry in results if entry["status"] == "drift"}
    stirred |= {conflict["concern"] for conflict in plan["clashes"]}
    work = []
    for concern in ROLES:
        section, entry = plan["concerns"][concern], facts["record"]["concerns"].get(concern)
        if entry is None:
            needed = section["mode"] == "set"
        elif section["mode"] in (KEEP, NONE):
            needed = section["mode"] == NONE
        else:
            same = all(entry.get(key) == section[key] for key in ("wanted", "kept", "explicit"))
            needed = not same or not _same_build(concern, entry.get("build") or "", build) or concern in stirred
            needed = needed or any(waiting["resource"] for waiting in entry.get("waiting", ()))
            needed = needed or bool(entry.get("left"))
        if needed:
            work.append(concern)
    return work


def history_news(facts: Facts, results: list[Result]) -> HistoryNews:
    """What a run that has ended well adds to the host's history."""
    news = HistoryNews()
    for concern in CONCERNS:
        if concern.history:
            news.update(concern.history(facts, results))
    return news


def exit_status(results: Iterable[Result]) -> int:
    """1 for any drift, pending or blocked."""
    return int(any(entry["status"] in FAILING for entry in results))


def report(facts: Facts, plan: Plan, results: list[Result]) -> AuditReport:
    """What `hosttune check --json` prints, and what the fleet report holds for a host."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "host": facts["hostname"],
        "platform": facts["platform"],
        "profile": plan["profile"],
        "kernel": facts["kernel"]["release"],
        "cost": plan["cost"]["text"],
        "counts": counts(results),
        "results": results,
    }
