"""The table with which --check --diff opens: values from the audit, and files from a dry run of the roles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from ...module_utils.base.common import Json
from ...module_utils.base.text import plural, printable, shown
from ...module_utils.model.plan import Plan
from ...module_utils.model.record import Record
from ...module_utils.model.request import FileChange
from ...module_utils.model.result import Result
from ...module_utils.output.text import Screen
from .converge import requests_for
from .target import Target

_FATES = {"backed up": "moved to a backup (a revert restores it)", "removed": "deleted", "restored": "restored"}
_WIDEST = 44


def dry_run(target: Target, plan: Plan, concerns: Sequence[str]) -> dict[str, Json]:
    """What the apply module would do for each concern. Call it in check mode."""
    return dict(zip(concerns, target.apply_each(requests_for(plan, concerns))))


def _sides(entry: Result) -> tuple[str, str]:
    """The old value and the new. Where the live one is right already, what changes is the one on disk."""
    if entry["wanted"] is None:
        return entry["reason"], "fixed"
    if entry["live"] == entry["wanted"]:
        return f"{shown(entry['configured'])} at the next boot", shown(entry["wanted"])
    return shown(entry["configured"] if entry["live"] is None else entry["live"]), shown(entry["wanted"])


def _values(results: Sequence[Result], concerns: Sequence[str], moved: set[str]) -> Iterator[list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for entry in results:
        if entry["status"] == "drift" and entry["concern"] in concerns and entry["subject"] not in moved:
            groups.setdefault((entry["check"], *_sides(entry)), []).append(shown(entry["subject"]))
    for (check, old, new), subjects in groups.items():
        named = ", ".join(subjects)
        named = plural(len(subjects), "device") if len(subjects) > 1 and len(named) > _WIDEST // 2 else named
        yield [f"{check} {named}", old, new]


def _table(rows: list[list[str]]) -> list[str]:
    """An old value that is too long for its column has the new one under it."""
    first = max(len(row[0]) for row in [["SETTING"], *rows]) + 2
    second = max(len(row[1]) for row in [["", "NOW"], *rows] if len(row[1]) <= _WIDEST) + 2
    lines = []
    for setting, old, new in [["SETTING", "NOW", "NEW"], *rows]:
        if len(old) > _WIDEST:
            lines.append(setting.ljust(first) + old)
            setting = old = ""
        lines.append(setting.ljust(first) + old.ljust(second) + new)
    return [printable(line) for line in lines]


def lines(name: str, record: Record, results: Sequence[Result], concerns: Sequence[str], tried: Json) -> list[str]:
    """Empty where nothing would change. `tried` is what `dry_run` returns."""
    owned = {path for entry in record["concerns"].values() for path in entry["files"]}
    files, written = [], 0
    for concern, outcome in tried.items():
        for change in cast(list[FileChange], outcome["files"]):
            if change["action"] != "written":
                files.append((change["path"], _FATES[change["action"]]))
                continue
            written += 1
            if change["existed"] and change["path"] not in owned:
                files.append((change["path"], f"rewritten by the role {concern}"))
    rows = list(_values(results, concerns, {path for path, _fate in files}))
    if not rows and not any(outcome["changes"] for outcome in tried.values()):
        return []
    found = [f"What a run would change on {printable(name)}:"]
    found += ["", *_table(rows)] if rows else []
    found += ["", *Screen().table(("FILE", "WOULD BE"), files)] if files else []
    if tried:
        rest = "No other file" if files else "No file"
        found += [
            "",
            f"{rest} is moved or deleted. {plural(written, 'file')} would be written; -v shows our scripts too.",
        ]
    return found
