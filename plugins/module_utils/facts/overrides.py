"""What would keep an intact file of ours from working at the next boot: a drop-in, a mask or a missing program."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence

from ..model import kernel_cmdline
from ..model.facts import Facts
from ..model.system import FileError, Override
from ..system import drop_ins
from ..system.host import SYSTEM_PATH, Host
from .record import texts
from .services import UNITS

# The package of each command that a concern may declare in `calls`.
PACKAGES = {
    "bash": "bash",
    "dcb": "iproute2",
    "ethtool": "ethtool",
    "modprobe": "kmod",
    "nvidia-smi": "NVIDIA's driver utilities",
    "python3": "python3",
    "setpci": "pciutils",
    "taskset": "util-linux",
}
_STARTED = re.compile(r'^Exec\w+=[@:+!]*(/\S+)|RUN\+="(/[^\s"]+)', re.MULTILINE)

# A drop-in for one of our units may set these, and the unit still does its work.
_HARMLESS = re.compile(
    r"Description|Documentation|Wants|On(Failure|Success)|Log\w+|Syslog\w+|Standard(Output|Error)|Nice|"
    r"(CPU|IO)(Weight|Scheduling\w+)|\w+Accounting|OOMScoreAdjust|Slice|TimeoutStop\w+|RandomizedDelaySec|AccuracySec"
)
# A drop-in for every service is the distribution's or the site's policy, and counts only with one of these.
_DECISIVE = re.compile(r"Exec(Start|StartPre|Condition)|(Condition|Assert)\w+|User|Root(Directory|Image)")


def _unit(host: Host, unit: str, booted_with: list[str]) -> Iterator[tuple[str, str]]:
    for token in kernel_cmdline.about(booted_with, ["systemd.mask"]):
        if token.partition("=")[2] in (unit, unit.removesuffix(".service")):
            yield f"the kernel command line masks {unit}", f"take {token} off the kernel command line"
    keys: dict[str, list[str]] = {}
    for path, key, _value in drop_ins.of_unit(host, unit):
        for_all = os.path.basename(os.path.dirname(path)) == unit.rpartition(".")[2] + ".d"
        if _DECISIVE.fullmatch(key) if for_all else not _HARMLESS.fullmatch(key):
            keys.setdefault(path, []).append(key)
    for path, names in keys.items():
        problem = f"{path} overrides {', '.join(dict.fromkeys(names))} of {unit}"
        yield problem, f"remove {path}, and run `systemctl daemon-reload`"


def _drop_in(host: Host, ours: str) -> Iterator[tuple[str, str]]:
    """An empty value in a later drop-in discards what ours gave to someone else's unit."""
    unit = os.path.basename(os.path.dirname(ours)).removesuffix(".d")
    given = set()
    for path, key, value in drop_ins.of_unit(host, unit):
        if path == ours:
            given.add(key)
        elif key in given and not value:
            yield f"{path} resets {key} of {unit}", f"remove the line {key}= from {path}"


def _runs(host: Host, path: str) -> bool:
    return os.access(path, os.X_OK) if host.live else host.exists(path)


def _programs(host: Host, path: str, owned: set[str], commands: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The missing ones among a script's declared commands and the programs that a unit or a udev rule starts."""
    starts_programs = os.path.dirname(path) == UNITS or path.endswith(".rules")
    started = (
        {first or second for first, second in _STARTED.findall(host.text(path) or "")} if starts_programs else set()
    )
    missing = {program for program in started - owned if not _runs(host, program)}
    missing |= {name for name in commands if not any(_runs(host, f"{at}/{name}") for at in SYSTEM_PATH.split(":"))}
    for program in sorted(missing):
        package = PACKAGES.get(os.path.basename(program), f"the package that has {program}")
        yield f"{path} needs {program}, which is not installed", f"install {package}"


def _of_unit_file(host: Host, path: str, booted_with: list[str]) -> Iterator[tuple[str, str]]:
    directory, name = os.path.split(path)
    if directory == UNITS:
        yield from _unit(host, name, booted_with)
    elif directory.startswith(UNITS + "/"):
        yield from _drop_in(host, path)


def _overrides(host: Host, facts: Facts, calls: Mapping[str, Sequence[str]]) -> dict[str, list[Override]]:
    concerns = facts["record"]["concerns"]
    owned = {path for entry in concerns.values() for path in entry["files"]}
    booted_with = facts["boot"]["default"]["args"] if facts["boot"]["default"] else []
    has_programs = host.exists("/bin/sh")  # a copy of a host's files may have none at all
    found: dict[str, list[Override]] = {concern: [] for concern in concerns}
    for concern, entry in concerns.items():
        for path in entry["files"]:
            problems = list(_of_unit_file(host, path, booted_with))
            if has_programs:
                problems += _programs(host, path, owned, calls.get(path, ()))
            found[concern] += [Override(path=path, problem=problem, fix=fix) for problem, fix in problems]
    return found


def read(host: Host, facts: Facts, calls: Mapping[str, Sequence[str]]) -> dict[str, list[Override]]:
    """The overrides by concern. `calls` has the commands that each script of ours needs."""
    return host.answer("overrides", lambda: _overrides(host, facts, calls))


def as_file_error(override: Override) -> FileError:
    """The error that an override causes in our file."""
    return FileError(path=override["path"], text=override["problem"], fix=override["fix"])


def add_to_file_errors(facts: Facts) -> None:
    """A file that is overridden counts as broken, in every check of its concern."""
    facts["_file_errors"] = {
        concern: [*errors, *map(as_file_error, facts["overrides"].get(concern, ()))]
        for concern, errors in facts["_file_errors"].items()
    }
    facts["faults"] = texts(facts["_file_errors"])
