"""Apply the roles that have work. Starting Python on a host is dear, so neighbouring roles share one call."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby

from ...module_utils.base.common import Json
from ...module_utils.model.plan import Plan
from ...module_utils.pipeline.concerns import BY_NAME
from ..task import role_files
from .port_trial import apply_ports
from .role_task import planned_section
from .target import Target
from .value_trial import apply_on_trial


def requests_for(plan: Plan, concerns: Sequence[str]) -> list[Json]:
    """What each concern's role would send."""
    requests = []
    for index, concern in enumerate(concerns):
        section, task = planned_section(plan, concern), role_files.declared(concern)
        files = role_files.rendered(task.get("files", []), plan, concern, section)
        request = {"concern": concern, "section": section, "files": files, "units": task.get("units", [])}
        requests.append({**request, "following": list(concerns[index + 1 :])})
    return requests


def _on_trial(target: Target, plan: Plan, name: str) -> bool:
    """Whether the controller has to connect afresh before the change is saved."""
    concern = BY_NAME[name]
    tried_live = concern.action == "ports" or (concern.own_values and bool(plan["concerns"][name]["wanted"]))
    return tried_live and not target.check_mode


def _apply_on_trial(target: Target, request: Json) -> Json:
    concern, section = request["concern"], request["section"]
    if BY_NAME[concern].action == "ports":
        return apply_ports(target, concern, section)
    return apply_on_trial(target, concern, section, files=request["files"], units=request["units"])


def converge(target: Target, plan: Plan, concerns: Sequence[str]) -> list[Json]:
    """The result of each concern, in their order."""
    results: list[Json] = []
    for on_trial, group in groupby(concerns, lambda name: _on_trial(target, plan, name)):
        names = list(group)
        target.say(f"{'checking' if target.check_mode else 'applying'} {', '.join(names)}")
        requests = requests_for(plan, names)
        if on_trial:
            results += [_apply_on_trial(target, request) for request in requests]
        else:
            results += target.apply_each(requests, last=names[-1] == concerns[-1])
    return results
