"""What a run has to say at its end, from the notes that its tasks left for each host."""

from __future__ import annotations

from ..module_utils.audit.result import FAILING, STATUSES
from ..module_utils.common import Json

NOTES = ("report", "failure", "done", "reboot", "notes", "run")
MOST_PROBLEMS = 6
_CUT_SHORT = {"message": "a task failed before the closing audit; see above"}
_LOST = {"unreachable": True, "message": "the host gave no answer"}


def _failure(note: Json) -> Json | None:
    return note["failure"] or (_CUT_SHORT if note["run"] else None if note["report"] else _LOST)


def _waits_for(note: Json) -> list[str]:
    results = [] if _failure(note) else note["report"]["results"]
    return sorted({entry["check"] for entry in results if entry["waits"] == "reboot"})


def _host_lines(name: str, note: Json, check_mode: bool) -> list[str]:
    failure, report, done = _failure(note), note["report"], note["done"] or {}
    if failure:
        word = "UNREACHABLE" if failure.get("unreachable") else "REFUSED" if failure.get("refused") else "FAILED"
        first, *rest = failure["message"].splitlines() or [""]
        return [f"{name}: {word}. {first}", *rest[:MOST_PROBLEMS]]
    parts = [", ".join(f"{count} {status}" for status, count in report["counts"].items() if count)]
    if done.get("changes"):
        parts.append(f"{done['changes']} changes {'to make' if check_mode else 'made'}")
    if (note["reboot"] or {}).get("rebooted"):
        parts.append("rebooted")
    found = [f"{name} ({report['profile']}): {'; '.join(parts)}. Cost: {report['cost']}."]
    problems = [entry for entry in report["results"] if entry["status"] in (*FAILING, "advice")]
    problems.sort(key=lambda entry: STATUSES.index(entry["status"]))
    found += [
        f"  {entry['status']}: {entry['check']} {entry['subject']}: {entry['reason']} ({entry['fix']})"
        for entry in problems[:MOST_PROBLEMS]
    ]
    if len(problems) > MOST_PROBLEMS:
        found.append(f"  and {len(problems) - MOST_PROBLEMS} more")
    why_not = (note["reboot"] or {}).get("why_not")
    remarks = [*(note["notes"] or ()), *done.get("notes", ()), *([why_not] if why_not else ())]
    return found + [f"  note: {text}" for text in dict.fromkeys(remarks)]


def lines(notes: dict[str, Json], check_mode: bool) -> list[str]:
    """Each host's outcome, then who waits for a reboot and for what."""
    found = [line for name, note in notes.items() for line in _host_lines(name, note, check_mode)]
    waiting = [f"{name} (for {', '.join(_waits_for(note))})" for name, note in notes.items() if _waits_for(note)]
    if waiting:
        found.append(f"Waiting for a reboot: {', '.join(waiting)}.")
        found.append("Run again with -e hosttune_reboot=true, or reboot by hand and run `sudo hosttune check`.")
    return found


def totals(notes: dict[str, Json]) -> dict[str, int]:
    """Results by status over the fleet, and hosts by outcome."""
    failures = [failure for failure in map(_failure, notes.values()) if failure]
    counts = [note["report"]["counts"] for note in notes.values() if not _failure(note)]
    return {
        **{status: sum(count[status] for count in counts) for status in STATUSES},
        "hosts": len(notes),
        "hosts_as_wanted": sum(not any(count[status] for status in FAILING) for count in counts),
        "hosts_waiting_for_reboot": sum(bool(_waits_for(note)) for note in notes.values()),
        "hosts_unreachable": sum(bool(failure.get("unreachable")) for failure in failures),
        "hosts_failed": sum(not failure.get("unreachable") for failure in failures),
    }


def report_entry(name: str, note: Json) -> Json:
    """A host as the fleet report takes it."""
    failure = _failure(note)
    if failure:
        return {"name": name, "error": failure["message"], "unreachable": bool(failure.get("unreachable"))}
    entry: Json = note["report"]
    return entry
