"""The one description of what a program is started with."""

from __future__ import annotations

from typing import Literal

from ...model.facts import Facts
from ...model.plan import Plan
from ...model.programs import Launch
from ...system import mps

NAME, CPUS = "HOSTTUNE_PROGRAM", "HOSTTUNE_CPUS"  # by these the audit recognises the running program
_OPEN_FILES = 1048576  # the kernel's default for fs.nr_open, so a unit that asks for `infinity` loses nothing
_HIGHEST_PRIORITY = 99


def describe(plan: Plan, kind: Literal["pipeline", "server"], cpus: str, priority: int | None = None) -> Launch:
    """For a program on these CPUs."""
    limits = {"memlock": -1, "nofile": _OPEN_FILES}
    if kind == "pipeline" or priority:
        limits["rtprio"] = _HIGHEST_PRIORITY
    mount = plan["hugepages"]["mount"] if kind == "pipeline" and plan["hugepages"]["count"] else None
    return Launch(kind=kind, cpus=cpus, hugepages=mount, priority=priority, limits=limits, env={CPUS: cpus})


def of_program(facts: Facts, plan: Plan, name: str) -> Launch:
    """For one of hosttune_programs."""
    program = plan["programs"][name]
    launch = describe(plan, "pipeline" if program["isolated"] else "server", program["cpus"], program["priority"])
    launch["env"][NAME] = name
    if program["gpu_share"]:
        launch["env"].update({mps.PIPES: mps.SERVICE_DIRECTORY, mps.PERCENTAGE: str(program["gpu_share"])})
    if len(facts["gpus"]) > 1 and program["gpu"] is not None:
        launch["env"].update(CUDA_DEVICE_ORDER="PCI_BUS_ID", CUDA_VISIBLE_DEVICES=str(program["gpu"]))
    return launch
