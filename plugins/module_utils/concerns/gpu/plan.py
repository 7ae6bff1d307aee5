"""Persistence mode, the clock lock and nvidia_peermem."""

from __future__ import annotations

import re
from typing import Union

from ...base import values
from ...base.common import KEEP, NONE
from ...core.draft import Draft
from ...core.variable import Settable, Variable
from ...facts.gpus import above_lock, ceiling, why_no_driver
from ...model.gpu import Gpu
from .model import VIEW, Options

Clock = Union[int, str]  # MHz, or a range or max
BoolOrAuto = Union[bool, str]


def _clock(value: object) -> Clock:
    word = str(values.clean(value)).lower().removesuffix("mhz").strip()
    ends = re.fullmatch(r"\[? *([0-9]{1,5}) *[,-] *([0-9]{3,5}) *\]?", word)
    if ends and int(ends[1]) <= int(ends[2]):
        return f"{int(ends[1])},{int(ends[2])}"
    try:
        return word if word == "max" else int(values.integer(100, 10000)(word))
    except ValueError:
        raise ValueError('write the SM clock in MHz, such as 2100, a range such as "0,2200", or max') from None


def _auto_or_boolean(value: object) -> BoolOrAuto:
    return "auto" if str(values.clean(value)).lower() == "auto" else values.boolean(value)


_ROLES = ("gpu",)
GPU_PERSISTENCE: Variable[Settable[bool]] = Variable(
    "gpu_persistence", values.boolean, True, "Keep the driver loaded between jobs.", _ROLES
)
GPU_CLOCKS: Variable[Settable[Clock]] = Variable(
    "gpu_clocks",
    _clock,
    None,
    'Lock the SM clock at this many MHz or at max, which costs heat and power, or keep it in a range: "0,2200".',
    _ROLES,
)
PEERMEM: Variable[Settable[BoolOrAuto]] = Variable(
    "peermem",
    _auto_or_boolean,
    "auto",
    "Load nvidia_peermem. auto does so only for a discrete GPU without dma-buf, and only where it can load.",
    _ROLES,
)
VARIABLES = (
    GPU_PERSISTENCE,
    GPU_CLOCKS,
    PEERMEM,
)


def _peermem(draft: Draft, discrete: list[Gpu]) -> tuple[object, str]:
    asked, module = draft.get(PEERMEM), draft.facts["nvidia"]["peermem"]
    if asked is True and not discrete:
        draft.refuse(PEERMEM, asked, "it loads only for a discrete GPU; unset it and use host_pinned memory")
    if asked != "auto":
        return asked or NONE, draft.source(PEERMEM)
    if not discrete:
        return NONE, "there is no discrete GPU"
    if not draft.facts["nics"] or not all(gpu["cuda"] for gpu in discrete):
        return (True if "peermem" in VIEW.applied(draft.facts) else NONE), "whether it is needed is not known now"
    if all(gpu["cuda"] and gpu["cuda"]["dma_buf"] for gpu in discrete):
        return NONE, "dma-buf serves instead"
    if module and module["installed"] and module["hook"]:
        return True, "a discrete GPU lacks dma-buf"
    return NONE, "it is needed, but cannot load here"


def plan(draft: Draft) -> None:
    """Plan the GPU settings. Without a driver they stay as the last run left them."""
    gpus = [gpu for gpu in draft.facts["gpus"] if gpu["address"]]
    clocks = draft.get(GPU_CLOCKS)
    limit = min((gpu["nvml"]["sm_max_mhz"] for gpu in gpus if gpu["nvml"] and gpu["nvml"]["sm_max_mhz"]), default=None)
    if limit and (ceiling(clocks) or 0) > limit:
        draft.refuse(GPU_CLOCKS, clocks, f"the GPU goes up to {limit} MHz; ask for no more, or for max")
    peermem, peermem_why = _peermem(draft, [gpu for gpu in gpus if not gpu["integrated"]])
    settings = {
        "gpu_persistence": draft.get(GPU_PERSISTENCE) or NONE,
        "gpu_clocks": clocks or NONE,
        "peermem": peermem,
    }
    reasons = {variable.name: draft.source(variable) for variable in VARIABLES} | {"peermem": peermem_why}
    unsupported = gpus and all(gpu["nvml"] and gpu["nvml"]["persistence"] is None for gpu in gpus)
    if unsupported and settings["gpu_persistence"] is True:
        settings["gpu_persistence"], reasons["gpu_persistence"] = NONE, "the GPU has no persistence mode"
    if not draft.facts["nvidia"]["loaded"] or not gpus:
        for variable in [variable for variable in VARIABLES if settings[variable.name] not in (KEEP, NONE)]:
            name = variable.name
            settings[name] = VIEW.applied(draft.facts).get(name, NONE)
            reasons[name] = why_no_driver(draft.facts)
            if draft.explicit(variable):
                draft.note(f"hosttune_{name} waits for an NVIDIA driver")
    for name, value in settings.items():
        draft.state(name, value, reasons[name])
    section = draft.concern("gpu", settings)
    lock = VIEW.planned(draft.plan).get("gpu_clocks")
    section["options"] = Options(relock=any(above_lock(gpu, lock) for gpu in gpus))
