"""The user's own files under /sys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TypedDict

from ..base import allow_list, cpulist, free_text, values
from ..base.allow_list import Hide
from ..base.masking import masked
from ..boot.own_value_settings import OwnValues, OwnValuesHandler, with_waiting
from ..boot.own_values import withheld
from ..core.concern import Concern, MaskedReads, View
from ..core.draft import Draft
from ..core.general import RETRY_VALUES, ROLLBACK_SECONDS
from ..core.live_trial import TrialOptions
from ..core.result import check_setting
from ..core.variable import Settable, Variable
from ..core.work import OF_A_JOB
from ..facts import services
from ..facts.cpus import CPU
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..model.work import Resource
from ..system.host import Host

_REFUSED = {
    r".*/scaling_governor": "the role governor sets it; use hosttune_governor",
    r".*/nr_hugepages": "the role hugepages sets it; use hosttune_hugepages",
    r".*/workqueue/cpumask": "the role noise sets it; use hosttune_workqueue_affinity",
    r"/sys/power/.*|.*:[0-9a-f]{2}\.[0-7]/enable|.*/(remove|unbind|reset|delete|debug_state|driver_override)": (
        "it can take the host or a device away at every boot; leave it out"
    ),
}
# A live change to any other file may take a core, memory or a device, and so waits for running work.
_TAKES_NOTHING = re.compile(r"/sys/kernel/mm/(transparent_hugepage|ksm)/.*|.*/block/.*/queue/\w+|.*/cpufreq/.*")
_text = values.text(
    r"/sys(/[A-Za-z0-9_@:+,-][A-Za-z0-9_@:+,.-]*)+", "write one whole path under /sys, without wildcards"
)
# These write what their configuration lists.
_WRITERS = {
    "sysfsutils.service": ("/etc/sysfs.conf", "/etc/sysfs.d"),
    "systemd-tmpfiles-setup.service": ("/etc/tmpfiles.d",),
}


def _path(value: object) -> str:
    path = str(_text(value))
    for pattern, why in _REFUSED.items():
        if re.fullmatch(pattern, path):
            raise ValueError(why)
    return path


SYSFS: Variable[Settable[dict[str, str]]] = Variable(
    "sysfs",
    values.table(_path, values.kernel_value, "{/sys/kernel/mm/transparent_hugepage/enabled: never}"),
    None,
    "Your own files under /sys, as a mapping of paths to values, live and at every boot.",
    ("sysfs",),
    names=list,
    free_text=free_text.KERNEL_VALUES,
)
VARIABLES = (SYSFS,)
CHECKS = {"sysfs": "your own files under /sys"}


class SysfsFiles(TypedDict):
    """Only the paths that are named. `setters` has the services that write one too."""

    values: dict[str, str | None]
    unreadable: list[str]
    absent: list[str]
    setters: dict[str, list[str]]
    withheld: str | None  # why the running boot goes without the saved values


class SysfsSetting(TypedDict):
    """Our unit runs `after` the others that write these files."""

    files: dict[str, str]
    after: list[str]


class Wanted(TypedDict, total=False):
    """The settings, as the plan and the state file hold them."""

    sysfs: SysfsSetting


VIEW: View[SysfsFiles, Wanted] = View("sysfs")


def _value(host: Host, path: str) -> str | None:
    """A file that lists its choices has the one in force in brackets."""
    text = host.text(path)
    chosen = re.search(r"\[([^\]\s]+)\]", text or "")
    return chosen[1] if chosen else None if text is None else " ".join(text.split())


def _setters(host: Host, facts: Facts, paths: list[str]) -> dict[str, list[str]]:
    own = [
        unit for unit in facts["services"]["enabled"] if unit.endswith(".service") and not unit.startswith("hosttune")
    ]
    texts = {unit: services.commands(host, unit) for unit in own}
    for unit, places in _WRITERS.items():
        files = [file for place in places for file in (place, *(f"{place}/{name}" for name in host.list(place)))]
        texts[unit] = re.sub(r"(?m)^\s*#.*", "", "\n".join(host.text(file) or "" for file in files))
    return {path: sorted(unit for unit, text in texts.items() if path.removeprefix("/sys/") in text) for path in paths}


def read(host: Host, facts: Facts, named: Named) -> SysfsFiles:
    """Those that the inventory names, and those of the last run."""
    paths = sorted({*named.get("sysfs", ()), *VIEW.applied(facts).get("sysfs", {}).get("files", ())})
    found = {path: _value(host, path) for path in paths}
    return {
        "values": found,
        "unreadable": [path for path in paths if found[path] is None and host.exists(path)],
        "absent": [path for path in paths if host.live and not host.exists(path)],
        "setters": host.answer("sysfs setters", lambda: _setters(host, facts, paths)) if paths else {},
        "withheld": withheld(host, "sysfs"),
    }


def plan(draft: Draft) -> None:
    """Our unit runs after every other that is known to write the same file."""
    facts, asked = draft.facts, draft.get(SYSFS)
    found, files = VIEW.facts(facts), asked if isinstance(asked, dict) else {}
    isolated = {f"{CPU}/cpu{cpu}/online" for cpu in cpulist.read(draft.plan["isolated_cpus"])}
    for path in files:
        if path in found["absent"]:
            if path not in VIEW.applied(draft.facts).get("sysfs", {}).get("files", ()):
                draft.refuse(SYSFS, path, "the host has no such file; correct the path, or load its driver")
        elif path in found["unreadable"] and facts["privileged"]:
            draft.refuse(SYSFS, path, "it cannot be read, and so neither checked nor restored; leave it out")
        elif "/net/" in path and set(path.split("/")) & set(facts["management"]["interfaces"]):
            draft.refuse(SYSFS, path, "it belongs to the management port; leave it out")
        elif files[path] == "0" and path in isolated:
            draft.refuse(SYSFS, path, "it takes an isolated CPU offline; leave it out, or isolate others")
    after = sorted({unit for path in files for unit in found["setters"].get(path, ())})
    section = draft.simple(SYSFS, files and {"files": files, "after": after}, "live, and at every boot")
    section["options"] = TrialOptions(via=facts["management"])


def _takes(path: str) -> tuple[Resource, ...]:
    return () if _TAKES_NOTHING.fullmatch(path) else OF_A_JOB


class Sysfs(OwnValues):
    name = "sysfs"
    hint = "Write the value as the file shows it."

    @staticmethod
    def by_subject(setting: Mapping[str, Mapping[str, Live]]) -> Mapping[str, Live]:
        return setting["files"]

    def taken_by(self, subject: str, value: Live) -> tuple[Resource, ...]:
        return _takes(subject)

    def read_value(self, subject: str) -> str | None:
        return _value(self.host, subject)


class SysfsHandler(OwnValuesHandler):
    SETTINGS = (Sysfs,)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """One result for each file."""
    found = VIEW.facts(facts)
    conflict = ", ".join(sorted({unit for units in found["setters"].values() for unit in units}))
    results = check_setting(facts, plan, "sysfs", "sysfs", Sysfs.by_subject, found["values"], conflict)
    yield from with_waiting(results, plan, found["withheld"], _takes)


def mask(facts: Facts, hide: Hide) -> MaskedReads:
    """Hide the values that may be secret."""
    found = VIEW.facts(facts)
    found["values"] = masked(found["values"], allow_list.kernel_value, hide)
    return MaskedReads(found["values"], {})


CONCERN = Concern(
    "sysfs",
    role="Set your own files under /sys",
    needs=("cores",),
    variables=(*VARIABLES, RETRY_VALUES, ROLLBACK_SECONDS),
    checks=CHECKS,
    read=read,
    plan=plan,
    handler=SysfsHandler,
    check=check,
    changes_boot=True,
    own_values=True,
    mask=mask,
)
