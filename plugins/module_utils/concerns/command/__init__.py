"""The hosttune command on the host, the inputs that it checks against, and the metrics timer."""

from __future__ import annotations

from ...core.concern import Concern
from . import apply, audit, facts, plan

CONCERN = Concern(
    "command",
    role="Install the hosttune command, hosttune.target and the optional metrics timer",
    needs=("cmdline", "programs"),
    variables=plan.VARIABLES,
    checks=audit.CHECKS,
    read=facts.read,
    plan=plan.plan,
    handler=apply.CommandHandler,
    check=audit.check,
    always=True,
    calls={"/usr/local/bin/hosttune": ["python3"]},
)
