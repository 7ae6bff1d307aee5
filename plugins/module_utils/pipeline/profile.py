"""What a profile may hold, and how one extends another. No I/O."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TypeVar

from ..base import values
from ..base.common import Json
from ..boot import kernel_args
from ..core.general import PROFILE
from ..core.variable import PREFIX
from . import schema

T = TypeVar("T")

_IDENTITY = ("sys_vendor", "product_name", "product_family", "model", "compatible", "soc_id", "gpu")
# Two ways to say one thing: whoever sets the first overrules a lower layer's second.
_OVERRULES = {"isolated_count": "isolated_cpus", "hugepages": "hugepages_per_node"}

_line = values.text(r"[^\0\n]+", "write one line of text")


def name(text: str) -> str:
    """A profile's name as hosttune_profile takes it."""
    return text.strip().lower().replace("-", "_").replace(" ", "_")


def _pattern(value: object) -> str:
    pattern = str(_line(value))
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error}); for any text write .*") from None
    return pattern


def _rule(value: object) -> dict[str, str]:
    rule: dict[str, str] = values.mapping(dict.fromkeys(_IDENTITY, _pattern))(value)
    if not rule:
        raise ValueError(f"it would match every host; give one of {', '.join(_IDENTITY)}")
    return rule


def _device_id(value: object) -> str:
    return str(values.text(r"[0-9A-Fa-f]{4}", "write the four hex digits of a PCI device id")(value)).lower()


def _defaults(value: object) -> dict[str, object]:
    """Kept as typed: the plan parses them, as it does the inventory's."""
    if not isinstance(value, Mapping):
        raise ValueError("write a mapping of hosttune_* variables")
    typed = {str(key): entry for key, entry in value.items()}
    errors = schema.parse(typed)[1]
    errors += [
        f"{key} steers a run, and a profile describes a host; set it in the inventory"
        for key in typed
        if key in schema.OF_THE_RUN or key == PROFILE.key
    ]
    if errors:
        raise ValueError("\n".join(errors))
    return {key: entry for key, entry in typed.items() if entry is not None}


def _quirks(value: object) -> list[object]:
    kernel_args.parse_quirks(value)
    typed = values.structure(value)
    return typed if isinstance(typed, list) else [typed]


_GPU = {"model": _line, "cuda_arch": values.text(r"sm_[0-9]{2,3}[a-z]?", "write an architecture such as sm_121")}
_KEYS: dict[str, values.Parser] = {
    "title": _line,
    "extends": lambda value: name(_line(value)),
    "axis": values.Choice("platform", "gpu"),
    "match": values.list_of(_rule),
    "defaults": _defaults,
    "gpus": values.table(
        _device_id, values.mapping({**_GPU, "integrated": values.boolean, "bar1_min_gib": values.integer(1, 1 << 20)})
    ),
    "soc_gpu": values.mapping(_GPU, tuple(_GPU)),
    "group": values.text(r"[A-Za-z][A-Za-z0-9_-]*", "write the name of an inventory's group, such as rack-hosts"),
    "unified_memory": values.boolean,
    "shared_ports": values.boolean,
    "port_gbps": values.integer(1, 10000),
    "health": values.mapping(
        {
            **{
                f"{key}_percent": values.integer(1, 100)
                for key in ("cache", "low_memory", "stalled", "busy", "stuck_clock", "link", "pcie")
            },
            **dict.fromkeys(("memlock_mib", "corrected_errors"), values.integer(0, 1 << 40)),
            **{f"{shape}_gb_per_s": values.integer(0, 10000) for shape in ("pair", "switch", "ring")},
            "hot_celsius": values.integer(40, 150),
            **dict.fromkeys(("gpu_cure", "nic_cure"), _line),
        }
    ),
    "nic_hotplug": values.boolean,
    "interfaces": values.table(values.interface_name, values.pci_address),
    "governor_after": values.list_of(
        values.text(r"[A-Za-z0-9:_.@-]+\.(service|target)", "write a unit's whole name, such as power.service")
    ),
    "quirks": _quirks,
}


def parse(document: object) -> Json:
    """A profile as its file has it. Raises ValueError, with a line for each error."""
    if not isinstance(document, Mapping):
        raise ValueError(f"it holds no mapping; write one with the keys {', '.join(_KEYS)}")
    parsed, errors = {}, []
    for key, entry in document.items():
        if key not in _KEYS:
            errors.append(f"{key} is not a known key; the keys are {', '.join(_KEYS)}")
        elif entry is not None:
            try:
                parsed[key] = _KEYS[key](entry)
            except ValueError as error:
                shown = "" if isinstance(entry, (Mapping, list)) else f"={entry!r}"
                errors += [f"{key}{shown}: {line}" for line in str(error).split("\n")]
    if errors:
        raise ValueError("\n".join(errors))
    return parsed


def not_overruled(lower: Mapping[str, T], upper: Mapping[str, object]) -> dict[str, T]:
    """The variables of a lower layer, without those that the upper one sets in other words."""
    gone = {PREFIX + other for one, other in _OVERRULES.items() if upper.get(PREFIX + one) is not None}
    return {key: value for key, value in lower.items() if key not in gone}


def extend(parent: Json, own: Json) -> Json:
    """A user's profile on top of its parent. `base` is the shipped one below it, and `depth` how far below.

    The rules are not inherited: a profile without any applies only where hosttune_profile names it.
    Nor is `gpus`, as the tables of all profiles are read as one.
    """
    if "soc_gpu" in own and parent.get("axis") == "platform":
        raise ValueError(f"soc_gpu: the GPU is that of {parent['name']}; remove the key, or extend generic")
    defaults = own.get("defaults", {})
    return {
        "axis": "platform",
        **{key: value for key, value in parent.items() if key not in ("match", "gpus")},
        **own,
        "base": parent.get("base", parent["name"]),
        "depth": parent.get("depth", 0) + 1,
        "defaults": {**not_overruled(parent.get("defaults", {}), defaults), **defaults},
        **{key: {**parent.get(key, {}), **own.get(key, {})} for key in ("interfaces", "health")},
        **{key: [*parent.get(key, ()), *own.get(key, ())] for key in ("governor_after", "quirks")},
    }
