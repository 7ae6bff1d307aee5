"""Change ports on trial, connect afresh, and only then keep the change."""

from __future__ import annotations

import time

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.core.general import ROLLBACK_SECONDS
from ...module_utils.model.plan import Section
from ..task.reconnect import connects_afresh
from .target import Target

_CONFIRM_SECONDS = 3  # kept back for the step that confirms
_RECOVERY_SECONDS = 45


def _await_rollback(target: Target, concern: str, section: Section, deadline: float) -> HosttuneError:
    target.say("no new connection could be made; waiting for the host to roll the ports back")
    time.sleep(max(0, deadline - time.monotonic()))
    cut = "After the ports were changed, no new connection to the host could be made."
    if not connects_afresh(target.action, _RECOVERY_SECONDS):
        return HosttuneError(
            f"{cut} The host undoes the change by itself, but has not answered since. Nothing was saved, "
            "so a restart also brings the former network back."
        )
    target.apply(concern, section, last=True, operation="abandon")
    return HosttuneError(
        f"{cut} The host rolled back and answers again; nothing was saved. Look in hosttune_ports for an address "
        "or a route that takes traffic from the management port."
    )


def _try(target: Target, concern: str, section: Section) -> Json:
    seconds = target.option(ROLLBACK_SECONDS)
    try:
        tried = target.apply(concern, section, operation="try")
    except AnsibleConnectionFailure as error:
        raise _await_rollback(target, concern, section, time.monotonic() + seconds) from error
    deadline = time.monotonic() + seconds
    if tried.get("trial") and not connects_afresh(target.action, seconds - _CONFIRM_SECONDS):
        raise _await_rollback(target, concern, section, deadline)
    return tried


def apply_ports(target: Target, concern: str, section: Section) -> Json:
    """Two steps on the host: the first makes the change in memory, and the second saves it."""
    section.setdefault("options", {"seconds": target.option(ROLLBACK_SECONDS)})
    tried: Json = {"changes": []} if target.check_mode else _try(target, concern, section)
    result = target.apply(concern, dict(section, options=dict(section["options"], trial=tried.get("trial"))))
    changes = [*tried["changes"], *result["changes"]]
    return {**result, "changes": changes, "changed": bool(changes)}
