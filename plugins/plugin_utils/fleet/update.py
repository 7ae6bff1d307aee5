"""The decisions of playbooks/update.yml that retune.yml does not have. No I/O."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.update import Survey, change_text, headline, is_driver, is_proved_by_a_boot, new_kernels
from ..task.host_run import Turn
from . import retune
from .reboot_rules import GO, REFUSE, WAIT, Verdict


def must_reboot_for(found: Survey, undo: bool) -> str | None:
    """The part that would do harm while it waited for a reboot, or in someone else's."""
    changes = found["proposal"]["changes"]
    if any(is_driver(change["name"]) for change in changes):
        return "a driver"
    if undo and changes:
        return "the old set"
    return "firmware" if found["firmware"] else None


def what_text(found: Survey) -> str:
    """One short line."""
    changes = found["proposal"]["changes"]
    return ", ".join([*([headline(changes)] if changes else []), *(f"firmware {one}" for one in found["firmware"])])


def needs_reboot(found: Survey) -> bool:
    """The rest of a dist-upgrade may ask for one too, but only once it is installed."""
    return bool(found["firmware"]) or is_proved_by_a_boot(found["proposal"]["changes"])


def survey(facts: Facts, plan: Plan, found: Survey, verdict: Verdict) -> Turn:
    """A host's row. One that has rejected these versions is due, so that it is the canary and holds the others back."""
    row, errors = retune.first_row(facts, plan, verdict), "; ".join(found["errors"])
    if found["held"]:
        return {**row, "text": f"left alone: {found['held']}"}
    if not facts["record"]["concerns"] or not (errors or what_text(found)):
        return row
    if errors and not found["rejected"]:
        return {**row, "state": retune.UNREAD, "text": errors}
    verdict = Verdict(REFUSE, errors) if errors else verdict
    would = {GO: f"would install {what_text(found)}", WAIT: "would wait", REFUSE: "would be refused"}[verdict.action]
    reboot = "needs a reboot" if needs_reboot(found) else "needs no reboot"
    return {
        **row,
        "state": retune.DUE,
        "text": what_text(found),
        "forecast": f"{would}: {verdict.why}" if verdict.why else f"{would}; {reboot}",
        "after": None,
        "next": next(iter(new_kernels(found["proposal"]["changes"])), row["next"]),
        "reboot": verdict.action,
        "found": found,
    }


def proved_by(rows: Mapping[str, Turn], canaries: Sequence[str], platform: str) -> Survey | None:
    """What the platform's canary installed."""
    return next((rows[name]["found"] for name in canaries if rows[name]["platform"] == platform), None)


def package_lines(rows: Mapping[str, Turn]) -> list[str]:
    """What each host would install or remove. Hosts with the same list share it."""
    hosts: dict[tuple[str, ...], list[str]] = {}
    for name, row in rows.items():
        if "found" in row:
            changes = map(change_text, row["found"]["proposal"]["changes"])
            hosts.setdefault((*changes, *(f"firmware: {one}" for one in row["found"]["firmware"])), []).append(name)
    return [
        line for listed, names in hosts.items() for line in (f"{', '.join(names)}:", *(f"  {one}" for one in listed))
    ]
