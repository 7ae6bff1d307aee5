"""A result, and the comparison of wanted, configured and live that most checks share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, cast

from ..base.common import KEEP, Json
from ..model.facts import Facts
from ..model.plan import Plan
from ..model.result import Result, Status, Waits
from ..model.system import FileError

# The worst first.
STATUSES: tuple[Status, ...] = ("drift", "blocked", "pending", "advice", "unknown", "ok", "skipped")
FAILING: tuple[Status, ...] = ("drift", "blocked", "pending")

RUN_SITE = "run the playbook hosttune.gpu.site"
AS_ROOT = "run the check as root"
REBOOT = f"reboot, or {RUN_SITE} with hosttune_reboot=true"
DISRUPT = f"{RUN_SITE} when the job has ended, or with hosttune_disrupt=true"


class Sides(TypedDict, total=False):
    """The values of a result, for `**`."""

    wanted: object
    configured: object
    live: object


def result(
    check: str,
    subject: str,
    status: Status,
    reason: str = "",
    fix: str = "",
    *,
    wanted: object = None,
    configured: object = None,
    live: object = None,
    concern: str | None = None,
    waits: Waits | None = None,
) -> Result:
    """`concern` is the role that fixes a drift, and `waits` what ends a pending: reboot, cable or job."""
    if status == "skipped" and not fix:
        fix = "nothing to do"
    return {
        "check": check,
        "subject": subject,
        "status": status,
        "wanted": wanted,
        "configured": configured,
        "live": live,
        "reason": reason,
        "fix": fix,
        "concern": concern,
        "waits": waits,
    }


class Finding(NamedTuple):
    """`waits` is what ends a pending."""

    status: Status
    reason: str = ""
    fix: str = ""
    waits: Waits | None = None

    def of(self, check: str, subject: str, concern: str | None = None, **sides: object) -> Result:
        """This finding as a result. `sides` are wanted, configured and live."""
        return self.about(result(check, subject, self.status, concern=concern, **cast(Sides, sides)))

    def about(self, values: Result) -> Result:
        """This finding, with the subject and the values of another result."""
        fix = self.fix or ("nothing to do" if self.status == "skipped" else "")
        return {**values, "status": self.status, "reason": self.reason, "fix": fix, "waits": self.waits}


def waits_for_reboot(reason: str) -> Finding:
    """Everything is on disk, and only a reboot is missing."""
    return Finding("pending", reason, REBOOT, "reboot")


def merged(results: Iterable[Result]) -> list[Result]:
    """Merge results that differ only in their subject into one that names them all."""
    groups: dict[str, Result] = {}
    for index, entry in enumerate(results):
        key = str(index) if entry["status"] == "ok" else repr(dict(entry, subject=None))
        if key in groups:
            groups[key]["subject"] += ", " + entry["subject"]
        else:
            groups[key] = entry.copy()
    return list(groups.values())


def counts(results: Iterable[Result]) -> dict[Status, int]:
    """How many results have each status."""
    found = Counter(entry["status"] for entry in results)
    return {status: found[status] for status in STATUSES}


class Disk(NamedTuple):
    """What a concern has on disk."""

    managed: bool  # whether hosttune has ever applied it
    wanted: Json  # what the files were written for
    errors: list[FileError]  # files of ours that are edited, missing or overridden, and units that are disabled

    def errors_in(self, chosen: Callable[[str], bool]) -> list[FileError]:
        """Those of the chosen paths."""
        return [error for error in self.errors if chosen(error["path"])]


def broken_files(errors: Sequence[FileError]) -> Finding:
    """The drift that these errors are. A run rewrites our own files, but leaves those that override them."""
    by_hand = dict.fromkeys(error["fix"] for error in errors if "fix" in error)
    return Finding("drift", "; ".join(error["text"] for error in errors), "; ".join(by_hand) or RUN_SITE)


def on_disk(facts: Facts, concern: str) -> Disk:
    """Read a concern's entry in the state file against its files."""
    entry = facts["record"]["concerns"].get(concern)
    if entry is None:
        return Disk(False, {}, [])
    errors = list(facts["_file_errors"].get(concern, ()))
    if not entry["complete"]:
        errors.append(FileError(path="", text="the last run was interrupted"))
    return Disk(True, entry["wanted"], errors)


def unmanaged(facts: Facts, plan: Plan, concern: str, check: str, setting: str, why: str = "") -> Result | None:
    """The one result for a setting that is kept, restored or not asked for; None where it is wanted."""
    section = plan["concerns"][concern]
    if section["mode"] == KEEP or setting in section["kept"]:
        return result(check, "host", "skipped", why or "set to keep, so it is left as it is")
    if setting in section["wanted"]:
        return None
    if setting in on_disk(facts, concern).wanted:
        reason = "no longer wanted, and not restored yet"
        return result(check, "host", "drift", reason, RUN_SITE, wanted="none", configured="set", concern=concern)
    return result(check, "host", "skipped", why or "not asked for")


def unless_busy(plan: Plan, entry: Result) -> Result:
    """A result for a setting whose change would break a running job."""
    if entry["status"] != "drift" or not plan["busy"]:
        return entry
    return Finding("pending", f"it waits because {plan['busy'][0]}", DISRUPT, "job").about(entry)


def compare(
    facts: Facts,
    concern: str,
    check: str,
    subject: str,
    *,
    wanted: object,
    configured: object,
    live: object,
    errors: Sequence[FileError] | None = None,
    conflict: str = "",
    unread: str = "it could not be read",
) -> Result:
    """Check a value that a run makes live at once.

    `configured` is what the state file says, and counts only while the owned files are intact.
    `conflict` names another file or service that sets the same thing.
    """
    disk = on_disk(facts, concern)
    if broken := disk.errors if errors is None else errors:
        return broken_files(broken).of(check, subject, concern, wanted=wanted, live=live)
    status: Status = "drift"
    fix = RUN_SITE
    if live is not None and live != wanted:
        reason = "it was changed after hosttune set it" if configured == wanted else "it is not set yet"
        reason += f"; {conflict} sets it too" if conflict else ""
    elif disk.managed and configured != wanted:
        reason = "the next boot would bring another value"
    elif live is None:
        status, reason = "unknown", unread
        fix = "check the host itself, as root" if facts["privileged"] or not facts["live"] else AS_ROOT
    elif disk.managed:
        status, reason, fix = "ok", "", ""
    elif conflict or not facts["services"]["readable"]:
        status, reason, fix = "ok", f"set by {conflict}" if conflict else "what sets it at boot is not known", ""
    else:
        reason = "it is right now, but nothing sets it at the next boot"
    return result(check, subject, status, reason, fix, wanted=wanted, configured=configured, live=live, concern=concern)


def check_setting(
    facts: Facts,
    plan: Plan,
    concern: str,
    setting: str,
    by_subject: Callable[[Any], Mapping[str, object]],
    live: Mapping[str, object],
    conflict: str = "",
) -> list[Result]:
    """The ordinary results of a setting, under the check of its name: keep, none, and each subject compared.

    `by_subject` turns the setting, as the plan and the state file hold it, into each subject's value.
    """
    check = setting.replace("_", "-")
    if other := unmanaged(facts, plan, concern, check, setting):
        return [other]
    wanted, recorded = by_subject(plan["concerns"][concern]["wanted"][setting]), on_disk(facts, concern).wanted
    configured = by_subject(recorded[setting]) if setting in recorded else {}
    found = [
        compare(
            facts, concern, check, s, wanted=value, configured=configured.get(s), live=live.get(s), conflict=conflict
        )
        for s, value in wanted.items()
    ]
    dropped = Finding("drift", "no longer wanted, and not restored yet", RUN_SITE)
    found += [
        dropped.of(check, s, concern, wanted="none", configured=configured[s]) for s in configured if s not in wanted
    ]
    return merged(found)
