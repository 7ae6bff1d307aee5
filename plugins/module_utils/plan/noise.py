"""Keep interrupts, kernel workers and services off the isolated CPUs."""

from __future__ import annotations

from typing import Any

from .. import values
from ..common import KEEP, NONE, Json
from .draft import Draft, Variable

_ROLES = ("noise",)
VARIABLES = (
    Variable(
        "irq_affinity",
        values.boolean,
        True,
        "Keep interrupts on the housekeeping CPUs, those of NICs that appear later too, and tell irqbalance.",
        _ROLES,
    ),
    Variable("workqueue_affinity", values.boolean, True, "Keep unbound kernel workqueues there.", _ROLES),
    Variable("systemd_affinity", values.boolean, True, "Keep systemd and the services that it starts there.", _ROLES),
    Variable(
        "idle_latency",
        values.integer(0, 1_000_000),
        None,
        "Allow the isolated CPUs only idle states that wake within this many microseconds; 0 allows none. Costs power.",
        _ROLES,
    ),
    Variable(
        "rt_throttling",
        values.boolean,
        True,
        "false lets real-time threads use all of a CPU. One that spins on a housekeeping CPU can then hang the host.",
        _ROLES,
    ),
)


def _on_isolated(draft: Draft, name: str, value: Json) -> Any:
    asked = draft.get(name)
    if asked in (KEEP, NONE):
        return asked
    if asked is None or asked is False:
        return NONE
    return value if draft.plan["isolation"] == "set" else draft.plan["isolation"]


def plan(draft: Draft) -> None:
    """All but throttling follow the isolated CPUs, and go when they go."""
    split = {"isolated": draft.plan["isolated_cpus"], "housekeeping": draft.plan["housekeeping_cpus"]}
    names = ("irq_affinity", "workqueue_affinity", "systemd_affinity")
    settings = {name: _on_isolated(draft, name, split) for name in names}
    latency = draft.get("idle_latency")
    settings["idle_latency"] = _on_isolated(
        draft, "idle_latency", {"isolated": split["isolated"], "value": str(latency or "n/a")}
    )
    if isinstance(latency, int) and draft.plan["isolation"] == NONE:
        draft.refuse(
            "idle_latency", latency, "it applies to isolated CPUs, and there are none; isolate some or unset it"
        )
    throttling = draft.get("rt_throttling")
    settings["rt_throttling"] = {True: NONE, False: "off"}.get(throttling, throttling)
    for name, value in settings.items():
        if value != NONE:
            shown = value.get("housekeeping") or value["value"] if isinstance(value, dict) else value
            draft.state(name, shown, f"{draft.source(name)}: keeps the isolated CPUs undisturbed")
    draft.concern("noise", settings)
