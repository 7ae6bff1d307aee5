"""Every `hosttune_*` variable, and the one place where they are read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import values
from ..common import KEEP, NONE, Json
from . import app_env, boot_guard, cmdline, command, cores, governor, gpu, hugepages, network, nic, noise, pcie
from .draft import PREFIX, Variable, problem_text

# In the order in which they plan: a later one may use what an earlier one put into the plan.
PLANNERS: tuple[Any, ...] = (
    pcie,
    cores,
    hugepages,
    cmdline,
    boot_guard,
    network,
    nic,
    governor,
    noise,
    gpu,
    app_env,
    command,
)

_GENERAL = (
    Variable(
        "profile",
        values.text(r"[A-Za-z0-9_ -]+", "write auto or a profile's name, such as dgx_spark"),
        "auto",
        "The platform's profile: auto, dgx_spark, igx_orin, rtx_pro_6000 or generic. "
        "A host that no profile recognises is changed only when this names one.",
        setting=False,
    ),
    Variable(
        "workload",
        values.choice("packet", "inference"),
        "packet",
        "packet is the whole recipe. inference isolates no cores and reserves no pages, and keeps the rest.",
        setting=False,
    ),
    Variable(
        "take_over",
        values.boolean,
        False,
        "Set a clashing GRUB drop-in, netplan file or profile aside instead of refusing. A revert puts it back.",
        setting=False,
    ),
    Variable(
        "disrupt",
        values.boolean,
        False,
        "Change a port, shrink the page pool or reboot even while a job holds a GPU or an RDMA device.",
        setting=False,
    ),
    Variable(
        "root",
        values.text(r"[^\0\n]+", "write the path of a snapshot"),
        None,
        "Read this snapshot (a folder or an archive on the host) instead of the host. Nothing can be applied to it.",
        setting=False,
    ),
    Variable(
        "fail_on_drift",
        values.boolean,
        False,
        "Make the audit playbook fail for a host with a drift, pending or blocked result.",
        ("audit",),
        setting=False,
    ),
    Variable(
        "report",
        values.text(r"[^\0\n]+", "write the path of an HTML file"),
        None,
        "Where on the controller the audit playbook writes the HTML report; the JSON goes beside it.",
        ("audit",),
        setting=False,
    ),
)

VARIABLES: dict[str, Variable] = {
    variable.name: variable for group in (_GENERAL, *(p.VARIABLES for p in PLANNERS)) for variable in group
}


def parse_one(variable: Variable, value: Any) -> Any:
    """Parse one value that is not null. Raises ValueError."""
    word = values.clean(value)
    if variable.setting and isinstance(word, str) and word.lower() in (KEEP, NONE):
        return word.lower()
    return variable.parse(value)


def parse(raw: Mapping[str, Any]) -> tuple[Json, list[str]]:
    """The values that could be read, by name without the prefix, and a line for each problem."""
    parsed: Json = {}
    problems: list[str] = []
    for key, value in raw.items():
        name = key.removeprefix(PREFIX)
        if name == key or name not in VARIABLES:
            near = values.nearest(name, list(VARIABLES))
            problems.append(f"{key}={value!r}: there is no such variable; did you mean {PREFIX}{near}?")
        elif value is not None:
            try:
                parsed[name] = parse_one(VARIABLES[name], value)
            except ValueError as error:
                problems += [problem_text(name, value, line) for line in str(error).split("\n")]
    return parsed, problems


def defaults() -> Json:
    """The generic defaults, parsed."""
    return {name: parse_one(v, v.default) for name, v in VARIABLES.items() if v.default is not None}
