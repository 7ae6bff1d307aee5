"""The last good boot, and the trial of every other. The boot-time code is in module_utils/boot."""

from __future__ import annotations

from ...core.concern import Concern, EntryPoint
from . import apply, plan

CONCERN = Concern(
    "boot_guard",
    role="Keep the last good boot, and return to it when a new one fails",
    needs=("cmdline",),
    variables=plan.VARIABLES,
    plan=plan.plan,
    handler=apply.BootGuardHandler,
    tags=("cmdline",),
    # A boot must not depend on the environment, or on a broken site-packages.
    entry_point=EntryPoint("/usr/bin/python3 -IS", "hosttune.boot.guard"),
    guards_boot=True,
    revert_blockers=plan.revert_blockers,
)
