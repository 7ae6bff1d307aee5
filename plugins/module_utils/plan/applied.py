"""The plan as the command on a host sees it, without the inventory."""

from __future__ import annotations

from ..common import KEEP, NONE, Json
from .build import draft_plan, make_plan


def plan_in_force(facts: Json, profiles: Json, overrides: Json) -> Json:
    """The last run's variables give the plan; what each concern really applied replaces its part of it.

    That matters after a run with tags, and when the host has changed so that the variables would be refused.
    """
    recorded = facts["record"].get("variables")
    if overrides or recorded is None:
        plan = make_plan(facts, profiles, {**(recorded or {}), **overrides})
    else:
        plan, problems = draft_plan(facts, profiles, recorded)
        plan["notes"] += [f"the next run would be refused: {problem}" for problem in problems]
    if overrides:
        return plan
    for concern, section in plan["concerns"].items():
        entry = facts["record"]["concerns"].get(concern)
        if entry and entry["wanted"] and section["mode"] != KEEP:
            section.update(mode="set", wanted=entry["wanted"], kept=entry["kept"], explicit=entry.get("explicit", []))
        elif not entry and concern in facts["record"].get("given_back", ()):
            section.update(mode=NONE, wanted={})
    return plan
