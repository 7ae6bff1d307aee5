"""An audit for a terminal: what needs attention, with reasons and fixes, and a count of the rest."""

from __future__ import annotations

from ..base.text import plural, shown
from ..core.result import FAILING, STATUSES
from ..model.report import AuditReport
from ..model.result import Result, Status
from .text import Screen

_STYLES = {"drift": "red", "blocked": "magenta", "pending": "yellow", "advice": "cyan", "ok": "green", "skipped": "dim"}
_QUIET = ("ok", "skipped")
_STATUS_WIDTH = 9
_MAX_SUBJECT = 16
_MAX_VALUES = 76


def _groups(results: list[Result], keys: tuple[str, ...]) -> list[tuple[Result, list[str]]]:
    """Results that differ only in their subject, such as four NIC functions with one error, are reported once."""
    groups: dict[tuple[str, ...], tuple[Result, list[str]]] = {}
    for entry in sorted(results, key=lambda entry: STATUSES.index(entry["status"])):
        key = tuple(shown(dict(entry)[name]) for name in ("status", "check", *keys))
        groups.setdefault(key, (entry, []))[1].append(shown(entry["subject"]))
    return list(groups.values())


def _values(entry: Result) -> list[str]:
    """On one line, or under each other where they are long."""
    named = [(name, shown(entry[name])) for name in ("wanted", "configured", "live") if entry[name] is not None]
    line = "   ".join(f"{name} {value}" for name, value in named)
    return [f"{name:<11}{value}" for name, value in named] if len(line) > _MAX_VALUES else [line] * bool(line)


def _verdict(counts: dict[Status, int], screen: Screen) -> str:
    tally = ", ".join(screen.paint(f"{counts[s]} {s}", _STYLES.get(s)) for s in STATUSES if counts[s])
    if any(counts[status] for status in FAILING):
        return f"{screen.paint('Not as wanted:', 'bold')} {tally}"
    if not tally:
        return "Nothing on this host falls under these checks."
    return f"{screen.paint('No drift in what could be read:' if counts['unknown'] else 'As wanted:', 'bold')} {tally}"


def _lead(entry: Result, indent: int, screen: Screen) -> str:
    fine = entry["status"] == "ok"
    status = (entry["status"] if fine else entry["status"].upper()).ljust(_STATUS_WIDTH)
    name = shown(entry["check"]).ljust(indent - _STATUS_WIDTH)
    return screen.paint(status, _STYLES.get(entry["status"])) + screen.paint(name, None if fine else "bold")


def _problems(results: list[Result], indent: int, screen: Screen) -> list[str]:
    lines = []
    for entry, subjects in _groups(results, ("wanted", "configured", "live", "reason", "fix")):
        lines += screen.hang(_lead(entry, indent, screen), indent, f"{', '.join(subjects)}: {shown(entry['reason'])}")
        for text in _values(entry):
            lines += screen.hang(" " * indent, indent, text, "dim")
        lines += screen.hang(" " * indent + screen.paint("fix: ", "bold"), indent + 5, shown(entry["fix"]))
    return lines


def _passed(results: list[Result], indent: int, screen: Screen) -> list[str]:
    groups = _groups(results, ("live", "reason"))
    names = [subjects[0] if len(subjects) == 1 else plural(len(subjects), "device") for _entry, subjects in groups]
    width = max((len(name) for name in names if len(name) <= _MAX_SUBJECT), default=0)
    lines = []
    for (entry, _subjects), name in zip(groups, names):
        output = "; ".join(shown(entry[key]) for key in ("live", "reason") if entry[key] not in (None, "", []))
        subject = name.ljust(width) + "  "
        if len(name) > width:
            subject, output = "", f"{name}: {output}" if output else name
        lines += screen.hang(_lead(entry, indent, screen) + subject, indent + len(subject), output)
    return lines


def _skipped(results: list[Result], screen: Screen) -> list[str]:
    """A line for each reason."""
    checks: dict[str, dict[str, None]] = {}
    for entry in results:
        checks.setdefault(shown(entry["reason"]), {})[shown(entry["check"])] = None
    lead = screen.paint("skipped".ljust(_STATUS_WIDTH), "dim")
    texts = (f"{', '.join(names)}: {reason}" for reason, names in checks.items())
    return [line for text in texts for line in screen.hang(lead, _STATUS_WIDTH, text, "dim")]


def _untuned(results: list[Result]) -> Result | None:
    """The result which says that the host was never tuned."""
    return next((entry for entry in results if entry["check"] == "state" and entry["status"] == "skipped"), None)


def is_untuned(results: list[Result]) -> bool:
    """Whether the host has no state file."""
    return _untuned(results) is not None


def left_to_a_first_run(results: list[Result]) -> list[Result]:
    """On a host that was never tuned, the drifts that need no other fix than that does."""
    untuned = _untuned(results)
    return [entry for entry in results if untuned and entry["status"] == "drift" and entry["fix"] == untuned["fix"]]


def untuned_text(results: list[Result]) -> str:
    """One sentence in place of those results."""
    return f"not tuned yet: a first run would set {', '.join(dict.fromkeys(entry['check'] for entry in results))}"


def render(report: AuditReport, screen: Screen, everything: bool = True) -> list[str]:
    """Without `everything`, what is ok or skipped is only counted."""
    results = report["results"]
    unset = [] if everything else left_to_a_first_run(results)
    passed, skipped = ([e for e in results if everything and e["status"] == status] for status in _QUIET)
    problems = [entry for entry in results if entry["status"] not in _QUIET and entry not in unset]
    indent = _STATUS_WIDTH + max((len(shown(entry["check"])) for entry in problems + passed), default=0) + 2
    host = screen.paint(shown(report["host"] or "this host"), "bold")
    lines = [f"{host}  profile {shown(report['profile'])}, kernel {shown(report['kernel'] or 'unknown')}", ""]
    untuned = screen.hang("", 0, f"This host is {untuned_text(unset)}. Run `hosttune tune`.") if unset else []
    rest = _passed(passed, indent, screen) + _skipped(skipped, screen)
    for block in (untuned, _problems(problems, indent, screen), rest):
        lines += [*block, ""] if block else []
    return [*lines, _verdict(report["counts"], screen) + ("" if everything else " (--all lists each)")]
