"""What a run has to say at its end, from what its tasks left for each host."""

from __future__ import annotations

import re

from ...module_utils.base.text import legible, plural, printable, shown
from ...module_utils.boot import postponed
from ...module_utils.core.result import FAILING, REBOOT, STATUSES
from ...module_utils.model.report import FleetHost
from ...module_utils.model.result import Result
from ...module_utils.output.audit_table import is_untuned, left_to_a_first_run, untuned_text
from ..task.host_run import Failure, HostRun, Outcome

MOST_ADVICE = 6
SITE = "`ansible-playbook hosttune.gpu.site`"
_SITE = re.compile(r"(?:the playbook )?(?<![\w/.-])(?:site\.yml|hosttune\.gpu\.site)")
_SUBJECT = "\0"
_CUT_SHORT: Failure = {"message": "a task failed before the closing audit; see above"}
_LOST: Failure = {
    "unreachable": True,
    "lost": True,
    "message": "it gave no answer, or failed, before hosttune could read it",
}


def _failure(run: HostRun) -> Failure | None:
    if run.failure:
        return run.failure
    if run.progress:
        return _CUT_SHORT
    return None if run.report else _LOST


def _waits_for(run: HostRun) -> list[str]:
    results = run.report["results"] if run.report and not _failure(run) else []
    return sorted({entry["check"] for entry in results if entry["waits"] == "reboot"})


def _fix(text: str, site: str, has_command: bool) -> str:
    """Reword a fix that was written for the host's terminal, for a reader on the controller."""
    text = _SITE.sub(site, text)
    if re.search(r"(sudo |`)hosttune ", text):
        text += " (on the host)" if has_command else " (on the host, once it is tuned)"
    return text


def _for_any(entry: Result) -> str:
    """The fix without the name of the port or device that it is for."""
    named = any(char.isdigit() for char in entry["subject"])
    return str(entry["fix"].replace(entry["subject"], _SUBJECT) if named else entry["fix"])


def _findings(results: list[Result], site: str, listed: list[Result]) -> list[str]:
    """Findings that differ only in their subject are reported once. `listed` are those that stand elsewhere."""
    groups: dict[tuple[str, ...], list[Result]] = {}
    for entry in sorted(results, key=lambda entry: STATUSES.index(entry["status"])):
        if entry["status"] in (*FAILING, "advice") and entry not in listed:
            configured = None if entry["configured"] == entry["wanted"] else entry["configured"]
            sides = {"wanted": entry["wanted"], "configured": configured, "live": entry["live"]}
            values = "; ".join(f"{side} {shown(value)}" for side, value in sides.items() if value is not None)
            alike = (entry["status"], entry["check"], entry["reason"], values, _for_any(entry))
            groups.setdefault(alike, []).append(entry)
    left_out = [key for key in groups if key[0] == "advice"][MOST_ADVICE:]
    reported = [key for key in groups if key not in left_out]
    found = []
    for key, following in zip(reported, [*reported[1:], None]):
        status, check, reason, values, fix = key
        subjects = ", ".join(entry["subject"] for entry in groups[key])
        found.append(f"  {status}: {check} {subjects}: {reason}" + (f" ({values})" if values else ""))
        if _SUBJECT in fix or following is None or (following[0], following[4]) != (status, fix):
            first = groups[key][0]
            lead = f"fix for {first['subject']}, and the others alike" if len(groups[key]) > 1 else "fix"
            found.append(
                f"    {lead if _SUBJECT in fix else 'fix'}: {_fix(first['fix'], site, not is_untuned(results))}"
            )
    if left_out:
        checks = ", ".join(dict.fromkeys(key[1] for key in left_out))
        found.append(f"  advice: also on {checks}; -e hosttune_report=report.html shows all")
    return found


def _host_lines(run: HostRun, check_mode: bool, site: str) -> list[str]:
    """A host's lines in the summary. The first continues after the host's name."""
    failure, report, done = _failure(run), run.report, run.done
    if failure or not report:
        failure = failure or _LOST
        words = {"lost": "NOT READ", "unreachable": "UNREACHABLE", "refused": "REFUSED"}
        word = next((word for key, word in words.items() if failure.get(key)), "FAILED")
        first, *rest = _SITE.sub(site, failure["message"]).splitlines() or [""]
        return [f": {word}. {first}", *rest]
    parts = [", ".join(f"{count} {status}" for status, count in report["counts"].items() if count)]
    if done and done["changes"]:
        parts.append(f"{done['changes']} changes {'to make' if check_mode else 'made'}")
    if run.reboot and run.reboot["rebooted"]:
        parts.append("rebooted")
    why_not = run.reboot["why_not"] if run.reboot else None
    # What waited for a boot has had it.
    past = run.reboot and run.reboot["rebooted"]
    notes = [text for text in (done["notes"] if done else ()) if not (past and postponed.WHY in text)]
    remarks = [*run.plan_notes, *notes, *([why_not] if why_not else ())]
    # A run that tunes ends by saying how to reboot.
    results: list[Result] = [
        {**e, "fix": "reboot"} if run.selected and e["fix"] == REBOOT else e for e in report["results"]
    ]
    unset = [] if run.selected else left_to_a_first_run(results)
    applied = done["applied"] if done and run.previewed else []
    in_table = [entry for entry in results if entry["status"] == "drift" and entry["concern"] in applied]
    return [
        f" ({report['profile']}): {'; '.join(parts)}. Cost: {report['cost']}.",
        *([f"  {untuned_text(unset)}"] if unset else []),
        *_findings(results, site, [*unset, *in_table]),
        *(f"  note: {_SITE.sub(site, text)}" for text in dict.fromkeys(remarks)),
    ]


def is_as_wanted(run: HostRun) -> bool:
    """Whether the host was read, and nothing on it is drift, pending or blocked."""
    return bool(run.report and not _failure(run) and not any(run.report["counts"][status] for status in FAILING))


def _verdict(runs: list[HostRun], check_mode: bool) -> str:
    verdict = f"As wanted: {sum(map(is_as_wanted, runs))} of {plural(len(runs), 'host')}."
    reboots = [run.name for run in runs if check_mode and run.needs_reboot and not _failure(run)]
    return verdict + (f" A run will need a reboot of {', '.join(reboots)}." if reboots else "")


def _next_step(runs: list[HostRun], check_mode: bool, site: str) -> list[str]:
    waiting = [run for run in runs if _waits_for(run)]
    if any(map(_failure, runs)):
        step = "fix what is named above, and run again"
    elif any(not run.reboot for run in waiting):
        step = f"run {site} with -e hosttune_reboot=true, or reboot by hand and run `sudo hosttune check` there"
    elif waiting:
        step = f"see the note on the reboot of {', '.join(run.name for run in waiting)}"
    elif any(run.report and run.report["counts"]["drift"] for run in runs):
        step = f"run {site}"
    elif any(run.done for run in runs) and not check_mode and all(map(is_as_wanted, runs)):
        step = "start your program with `hosttune run`, or give it a unit in hosttune_programs"
    else:
        return []
    return [f"Next: {step}."]


def outcome(run: HostRun) -> Outcome:
    """A host's run, for `hosttune tune`."""
    report = None if _failure(run) else run.report
    return Outcome(
        failed=report is None,
        workload=report["workload"] if report else None,
        changes=run.done["changes"] if run.done else 0,
        needs_reboot=run.needs_reboot,
        reboot_by_hand=bool(run.reboot and run.reboot["by_hand"]),
        other_variables=run.other_variables,
        before=run.before,
        after=report["results"] if report else [],
    )


def lines(runs: list[HostRun], check_mode: bool, site: str = SITE, closing: bool = True) -> list[str]:
    """Each outcome once, for all hosts that share it, then who waits for a reboot.

    `site` is what tunes a host. With `closing`, a verdict and the next step follow.
    """
    outcomes: dict[tuple[str, ...], list[str]] = {}
    waiting: dict[str, list[str]] = {}
    for run in runs:
        outcomes.setdefault(tuple(_host_lines(run, check_mode, site)), []).append(run.name)
        if _waits_for(run):
            waiting.setdefault(", ".join(_waits_for(run)), []).append(run.name)
    found = [line for (first, *rest), names in outcomes.items() for line in (", ".join(names) + first, *rest)]
    if waiting:
        who = "; ".join(f"{', '.join(names)} (for {checks})" for checks, names in waiting.items())
        found.append(f"Waiting for a reboot: {who}.")
    if runs and closing:
        found.append(_verdict(runs, check_mode))
        found += _next_step(runs, check_mode, site)
    return [printable(legible(line)) for line in found]


def totals(runs: list[HostRun]) -> dict[str, int]:
    """Results by status over the fleet, and hosts by outcome."""
    failures = [failure for failure in map(_failure, runs) if failure]
    counts = [run.report["counts"] for run in runs if run.report and not _failure(run)]
    return {
        **{status: sum(count[status] for count in counts) for status in STATUSES},
        "hosts": len(runs),
        "hosts_as_wanted": sum(map(is_as_wanted, runs)),
        "hosts_waiting_for_reboot": sum(bool(_waits_for(run)) for run in runs),
        "hosts_unreachable": sum(bool(failure.get("unreachable")) for failure in failures),
        "hosts_failed": sum(not failure.get("unreachable") for failure in failures),
    }


def report_entry(run: HostRun) -> FleetHost:
    """A host as the fleet report takes it."""
    if run.report and not _failure(run):
        return run.report
    failure = _failure(run) or _LOST
    return {"name": run.name, "error": failure["message"], "unreachable": bool(failure.get("unreachable"))}
