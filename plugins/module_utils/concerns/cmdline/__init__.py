"""The kernel command line."""

from __future__ import annotations

from ...core.concern import Concern
from . import apply, audit, plan

CONCERN = Concern(
    "cmdline",
    role="Put hugepages, CPU isolation and your arguments on the kernel command line",
    needs=("cores", "quirks", "hugepages"),
    variables=plan.VARIABLES,
    checks=audit.CHECKS,
    plan=plan.plan,
    handler=apply.CmdlineHandler,
    check=audit.check,
    changes_boot=True,
    restored_at_reboot="kernel command line",
    shares=plan.shares,
)
