"""The decisions of a roll-out: who is due, in which order, and how each fared. No I/O."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan
from ...module_utils.model.result import Result
from ..task.host_run import Reboot, Turn
from .reboot_rules import GO, NO_NEED, REFUSE, WAIT, Verdict

CURRENT, UNREAD, DUE, STARTED, DONE, WAITS, FAILED, HELD = (
    "current",
    "unread",
    "due",
    "started",
    "done",
    "waits",
    "failed",
    "held",
)


_WOULD = {GO: "would be rebooted", WAIT: "would wait", REFUSE: "would be refused", NO_NEED: "would be retuned"}


def working_devices(facts: Facts) -> dict[str, str]:
    """By PCI address, since a new kernel may rename them. An RDMA port without a cable did not work."""
    found = {}
    for gpu in facts["gpus"]:
        if gpu["driver"] or gpu["nvml"]:
            found[f"gpu {gpu['address']}"] = f"the GPU {gpu['address']}"
        if gpu["nvml"]:
            found[f"nvml {gpu['address']}"] = f"the driver's answer for the GPU {gpu['address']}"
    active = [device for device in facts["rdma"] if device["state"] == "ACTIVE"]
    return {**found, **{f"rdma {device['pci']}": f"the RDMA device {device['name']}" for device in active}}


def lost_devices(row: Turn, facts: Facts) -> list[str]:
    """What worked at the survey and does not now."""
    now = working_devices(facts)
    return [name for key, name in row["devices"].items() if key not in now]


def first_row(facts: Facts, plan: Plan, verdict: Verdict) -> Turn:
    """The row of a host that could be read, as if nothing were due."""
    running = facts["kernel"]["release"]
    return {
        "state": CURRENT,
        "text": "up to date" if facts["record"]["concerns"] else "never tuned: run hosttune.gpu.site",
        "platform": plan["profile"],
        "before": running,
        "after": running,
        "next": facts["boot"]["kernel"],
        "reboot": verdict.action,
        "devices": working_devices(facts),
    }


def survey(facts: Facts, plan: Plan, todo: list[str], verdict: Verdict) -> Turn:
    """A host's row in retune.yml. `verdict` is what a run that may reboot would decide."""
    running, boot, tuned = facts["kernel"]["release"], facts["boot"], facts["record"].get("kernel")
    row = first_row(facts, plan, verdict)
    if not facts["record"]["concerns"]:
        return row
    reasons = [f"tuned for kernel {tuned}"] if tuned and {running, boot["kernel"]} != {tuned} else []
    reasons += [f"work for {', '.join(work)}"] if (work := [c for c in todo if c != "command" or not reasons]) else []
    if reasons or verdict.action != NO_NEED:
        forecast = f"{_WOULD[verdict.action]}: {'; '.join(filter(None, (verdict.why, *reasons)))}"
        return {**row, "state": DUE, "after": None, "text": "; ".join(reasons), "forecast": forecast}
    newest = boot["kernels"][-1] if boot["kernels"] else running
    unused = f"; {newest} is installed, but is not the default" if newest != running else ""
    return {**row, "text": row["text"] + unused}


def order(rows: Mapping[str, Turn]) -> tuple[list[str], list[str]]:
    """One canary for each platform, and the rest.

    A host that must not reboot comes first, so that a kernel which failed on it does not get a fresh canary.
    Then one that will reboot, since any other proves nothing about a new kernel.
    """
    due = [name for name, row in rows.items() if row["state"] == DUE]
    canaries: dict[str, str] = {}
    for name in sorted(due, key=lambda name: (REFUSE, GO, WAIT, NO_NEED).index(rows[name]["reboot"])):
        canaries.setdefault(rows[name]["platform"], name)
    chosen = set(canaries.values())
    return list(canaries.values()), [name for name in due if name not in chosen]


def batch_sizes(limit: int) -> list[int]:
    """2, 4, 8 and so on; `serial` repeats the last."""
    return [size for size in (1 << power for power in range(1, limit.bit_length())) if size < limit] + [limit]


def hold(rows: Mapping[str, Turn], batch: list[str]) -> str | None:
    """Why a batch must not start. A host that started and left no outcome was lost on the way."""
    for name, row in rows.items():
        if name not in batch and row["state"] in (FAILED, STARTED):
            return f"{name} failed"
    for name, row in rows.items():
        if row.get("proved_nothing") and any(rows[other]["platform"] == row["platform"] for other in batch):
            return f"the canary {name} was not rebooted"
    return None


def outcome(row: Turn, facts: Facts, results: list[Result], reboot: Reboot | None, canary: bool) -> Turn:
    """Check a host after its turn. What the host forbids, or what waits for a cable, stops nothing."""
    errors = [f"lost {name}" for name in lost_devices(row, facts)]
    errors += [
        f"{entry['check']} {entry['subject']}: {entry['reason']}"
        for entry in results
        if entry["status"] == "drift" or (entry["status"] == "blocked" and entry["check"] in ("boot", "kernel"))
    ]
    row = {**row, "after": facts["kernel"]["release"]}
    if errors:
        return {**row, "state": FAILED, "text": "; ".join(errors)}
    rebooted = reboot and reboot["rebooted"]
    if any(entry["waits"] == "reboot" for entry in results) and not rebooted:
        why = reboot["why_not"] if reboot else None
        text = f"tuned, and waits for a reboot: {why or 'hosttune_reboot is not set'}"
        row["reboot_by_hand"] = bool(reboot and reboot["by_hand"])
        return {**row, "state": WAITS, "text": text, "proved_nothing": canary and bool(why)}
    return {**row, "state": DONE, "text": row.get("when_done") or ("retuned and rebooted" if rebooted else "retuned")}


def table(rows: Mapping[str, Turn], check_mode: bool) -> list[str]:
    """Host, kernel before and after, and result."""
    cells = [("host", "kernel before", "kernel after", "result")]
    for name, row in rows.items():
        state, after, text = row["state"], row.get("after"), " ".join(row["text"].split())
        if state == DUE and check_mode:
            after, text = row["next"] if row["reboot"] == GO else row["before"], row["forecast"]
        elif state in (DUE, HELD):
            after, text = row["before"], f"untouched: {text}"
        elif state in (FAILED, STARTED, UNREAD):
            text = "FAILED: " + ("it was lost during its turn" if state == STARTED else text)
        cells.append((name, row.get("before") or "?", after or "?", text))
    widths = [max(len(row[column]) for row in cells) for column in range(3)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, [*widths, 0])) for row in cells]
