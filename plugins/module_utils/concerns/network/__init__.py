"""The declared ports: their addresses, MTU, routes and neighbours."""

from __future__ import annotations

from ...core.concern import Concern
from ...core.general import ROLLBACK_SECONDS
from . import apply, audit, plan

CONCERN = Concern(
    "network",
    role="Give the declared ports an address and an MTU",
    needs=("nic_hotplug",),
    variables=(*plan.VARIABLES, ROLLBACK_SECONDS),
    checks=audit.CHECKS,
    plan=plan.plan,
    handler=apply.NetworkHandler,
    check=audit.check,
    action="ports",
    reloads=True,
)
