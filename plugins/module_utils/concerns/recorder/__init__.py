"""The flight recorder, and the verdict on a boot that ended badly."""

from __future__ import annotations

from ...core.concern import Concern, EntryPoint
from . import apply, audit, facts, plan

CONCERN = Concern(
    "recorder",
    role="Record the last hours of memory, heat, clocks and power",
    needs=("cores", "health"),
    variables=(plan.RECORDER,),
    checks=audit.CHECKS,
    read=facts.read,
    plan=plan.plan,
    handler=apply.RecorderHandler,
    check=audit.check,
    calls={apply.PROGRAM: ["python3"]},
    entry_point=EntryPoint("/usr/bin/python3 -IS", "hosttune.tools.recorder.service"),
)
