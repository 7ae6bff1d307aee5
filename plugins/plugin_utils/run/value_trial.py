"""The controller's part of a live trial (module_utils/core/live_trial.py): connect afresh, then confirm."""

from __future__ import annotations

from typing import cast

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.core.general import RETRY_VALUES, ROLLBACK_SECONDS
from ...module_utils.core.live_trial import TrialOptions
from ...module_utils.model.plan import Section
from ..task.reconnect import connects_afresh, is_local, unshared
from .target import ModuleFailed, Target

# Beyond the rollback's own time: enough for a host that panics to boot again.
_RECOVERY_SECONDS = 240


def _await_return(target: Target, concern: str, section: Section, seconds: int) -> None:
    """The host's journal knows which values were on trial, and its error names them."""
    target.say(f"no new connection could be made; waiting for the host to roll hosttune_{concern} back")
    if not connects_afresh(target.action, seconds + _RECOVERY_SECONDS):
        raise HosttuneError(
            f"The host has not answered since new values of hosttune_{concern} were tried. They were not saved, so "
            "it starts without them if you cut its power. The next run names them, and does not try them again."
        )
    target.apply(concern, section, last=True, operation="abandon")


def apply_on_trial(target: Target, concern: str, section: Section, **request: object) -> Json:
    """Apply a concern whose values can cut the host off. On a local connection the host's own test is all."""
    seconds = target.option(ROLLBACK_SECONDS)
    options = section["options"] = cast(TrialOptions, {**section.get("options", {})})
    options.update({"seconds": seconds, "retry": target.option(RETRY_VALUES), "reconnect": not is_local(target.action)})
    try:
        with unshared(target.action.connection):
            result = target.apply(concern, section, last=False, **request)
    except (AnsibleConnectionFailure, ModuleFailed) as error:
        crashed = not isinstance(error, ModuleFailed) or "module_stdout" in error.result
        if crashed and options["reconnect"]:
            _await_return(target, concern, section, seconds)
        raise
    if "trial" not in result:
        return result
    if not connects_afresh(target.action, seconds):
        _await_return(target, concern, section, 0)
    options["trial"] = result["trial"]
    saved = target.apply(concern, section, last=False, **request)
    return {**saved, "changed": True, **{key: result[key] + saved[key] for key in ("changes", "diff")}}
