"""An audit for a terminal: the problems with their reasons and fixes, then a line for each check that passed."""

from __future__ import annotations

from ..audit.result import FAILING, STATUSES
from ..common import Json
from .text import Screen, plural, shown

_STYLES = {"drift": "red", "blocked": "magenta", "pending": "yellow", "advice": "cyan", "ok": "green", "skipped": "dim"}
_QUIET = ("ok", "skipped")
_STATUS_WIDTH = 9
_MAX_SUBJECT = 16


def _groups(results: list[Json], keys: tuple[str, ...]) -> list[tuple[Json, list[str]]]:
    """Results that differ only in their subject, such as four NIC functions with one fault, are told once."""
    groups: dict[tuple[str, ...], tuple[Json, list[str]]] = {}
    for entry in sorted(results, key=lambda entry: STATUSES.index(entry["status"])):
        key = tuple(shown(entry[name]) for name in ("status", "check", *keys))
        groups.setdefault(key, (entry, []))[1].append(shown(entry["subject"]))
    return list(groups.values())


def _values(entry: Json) -> str:
    named = [(name, entry[name]) for name in ("wanted", "configured", "live")]
    return "   ".join(f"{name} {shown(value)}" for name, value in named if value is not None)


def _verdict(counts: Json, screen: Screen) -> str:
    tally = ", ".join(screen.paint(f"{counts[s]} {s}", _STYLES.get(s)) for s in STATUSES if counts[s])
    if any(counts[status] for status in FAILING):
        return f"{screen.paint('Not as wanted:', 'bold')} {tally}"
    if not tally:
        return "Nothing on this host falls under these checks."
    return f"{screen.paint('No drift in what could be read:' if counts['unknown'] else 'As wanted:', 'bold')} {tally}"


def render(report: Json, screen: Screen) -> list[str]:
    """The lines for what `audit.run.report` returns."""
    results = report["results"]
    indent = _STATUS_WIDTH + max((len(shown(entry["check"])) for entry in results), default=0) + 2

    def lead(entry: Json) -> str:
        status = entry["status"] if entry["status"] in _QUIET else entry["status"].upper()
        name = shown(entry["check"]).ljust(indent - _STATUS_WIDTH)
        style = {"ok": None, "skipped": "dim"}.get(entry["status"], "bold")
        return screen.paint(status.ljust(_STATUS_WIDTH), _STYLES.get(entry["status"])) + screen.paint(name, style)

    host = screen.paint(shown(report["host"] or "this host"), "bold")
    lines = [f"{host}  profile {shown(report['profile'])}, kernel {shown(report['kernel'] or 'unknown')}", ""]
    problems = [entry for entry in results if entry["status"] not in _QUIET]
    for entry, subjects in _groups(problems, ("wanted", "configured", "live", "reason", "fix")):
        lines += screen.hang(lead(entry), indent, f"{', '.join(subjects)}: {shown(entry['reason'])}")
        if _values(entry):
            lines += screen.hang(" " * indent, indent, _values(entry), "dim")
        lines += screen.hang(" " * indent + screen.paint("fix: ", "bold"), indent + 5, shown(entry["fix"]))
    lines += [""] if problems else []
    quiet = _groups([entry for entry in results if entry["status"] in _QUIET], ("live", "reason"))
    names = [subjects[0] if len(subjects) == 1 else plural(len(subjects), "device") for _entry, subjects in quiet]
    width = min(max(map(len, names), default=0), _MAX_SUBJECT)
    for (entry, _subjects), name in zip(quiet, names):
        style = "dim" if entry["status"] == "skipped" else None
        said = "; ".join(shown(entry[key]) for key in ("live", "reason") if entry[key] not in (None, "", []))
        subject = name.ljust(width) + "  "
        lines += screen.hang(lead(entry) + screen.paint(subject, style), indent + len(subject), said, style)
    return [*lines, *([""] if quiet else []), _verdict(report["counts"], screen)]
