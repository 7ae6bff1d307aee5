"""facts + profiles + variables -> a plan, or a refusal. No I/O."""

from __future__ import annotations

from collections.abc import Mapping
from typing import cast

from ..base import free_text, values
from ..base.allow_list import Hide, omit
from ..base.common import NONE
from ..core import work
from ..core.draft import Draft
from ..core.general import DISRUPT_ALLOWED, TAKE_OVER, WORKLOAD
from ..core.variable import Refusal, problem_text
from ..facts.platform import recognise
from ..model.facts import Facts
from ..model.plan import Plan
from ..model.profile import Limits, Profile, Traits
from . import schema
from .concerns import PLANNING_ORDER
from .profile import not_overruled

FORMAT = 1


def _profile(
    facts: Facts, profiles: dict[str, Profile], asked: object, problems: list[str]
) -> tuple[Profile, str, bool]:
    try:
        name = values.Choice("auto", *profiles)(asked)
    except ValueError as error:
        problems.append(problem_text("profile", asked, str(error)))
        name = "auto"
    if name != "auto":
        return profiles[name], "set by hosttune_profile", True
    for axis in ("platform", "gpu"):
        found = recognise(facts["identity"], profiles, axis)
        if found:
            return profiles[found[0]], f"recognised by {found[1]}", True
    return profiles["generic"], "no profile recognises this host", False


def _traits(*layers: Profile) -> Traits:
    """Merge the traits of several profiles. A Spark keeps its own whichever profile the inventory names."""
    return {
        "nic_hotplug": any(layer.get("nic_hotplug") for layer in layers),
        "shared_ports": any(layer.get("shared_ports") for layer in layers),
        "unified_memory": any(layer.get("unified_memory") for layer in layers),
        "port_gbps": next((layer["port_gbps"] for layer in reversed(layers) if "port_gbps" in layer), None),
        "health": cast(Limits, {key: value for layer in layers for key, value in layer.get("health", {}).items()}),
    }


def _without_secrets(variables: Mapping[str, object], hide: Hide) -> tuple[dict[str, object], list[str]]:
    """The variables that are accepted as typed, with references for what may be secret; and the others' problems."""
    errors = {key: schema.parse({key: value})[1] for key, value in variables.items()}
    accepted = {key: value for key, value in variables.items() if not errors[key]}
    return free_text.in_variables(accepted, schema.FREE_TEXT, hide), [
        problem for found in errors.values() for problem in found
    ]


def _length(arguments: object) -> int:
    return sum(map(len, map(str, arguments))) if isinstance(arguments, (list, tuple)) else len(str(arguments))


def draft_plan(
    facts: Facts, profiles: dict[str, Profile], variables: Mapping[str, object], hide: Hide = omit
) -> tuple[Plan, list[str]]:
    """The best plan that can be made, and every problem with it. `hide` gives a value's reference on this host."""
    hide = hide if facts["secrets_compared"] else omit
    profiles = free_text.in_profiles(profiles, schema.FREE_TEXT, hide)
    typed = variables
    variables, problems = _without_secrets(variables, hide)
    given, errors = schema.parse(variables)
    problems += errors
    profile, why, known = _profile(facts, profiles, given.get("profile", "auto"), problems)
    from_profile, errors = schema.parse(not_overruled(profile.get("defaults", {}), variables))
    problems += [f"the profile {profile['name']}: {error}" for error in errors]
    draft = Draft(facts, profile, given, {**schema.DEFAULTS, **from_profile}, problems)
    draft.inputs = {
        key: value for key, value in variables.items() if value is not None and key not in schema.OF_THE_RUN
    }
    draft.hidden_characters = {
        key: _length(typed[key]) - _length(variables[key]) for key in variables.keys() & schema.FREE_TEXT
    }
    draft.user_profiles = {name: entry for name, entry in profiles.items() if "base" in entry}
    draft.plan.update({"format": FORMAT, "recognised": known, "take_over": draft.get(TAKE_OVER)})
    own = [] if profile["name"] == "generic" else [profile]
    draft.plan["traits"] = _traits(profiles["generic"], profiles[facts["platform"]], *own)
    draft.state("profile", profile["name"], why)
    draft.state("workload", draft.get(WORKLOAD), draft.source(WORKLOAD))
    disrupt = draft.plan["disrupt"] = draft.get(DISRUPT_ALLOWED)
    draft.plan["busy"] = [] if disrupt else work.jobs(facts)
    for concern in PLANNING_ORDER:
        if concern.plan:
            concern.plan(draft)
    draft.plan["work"] = {} if disrupt else work.others(facts, draft.takes_kb)
    return draft.plan, problems


def make_plan(facts: Facts, profiles: dict[str, Profile], variables: Mapping[str, object], hide: Hide = omit) -> Plan:
    """A plan to look at or to audit against."""
    plan, problems = draft_plan(facts, profiles, variables, hide)
    if problems:
        raise Refusal(problems)
    return plan


def blockers(facts: Facts, plan: Plan, concerns: tuple[str, ...]) -> list[str]:
    """What keeps a sound plan from being applied to these concerns."""
    problems = [facts["record_error"]] if facts["record_error"] else []
    if not plan["recognised"]:
        problems.append(
            problem_text("profile", "auto", "no profile recognises this host; to tune it anyway, name one (generic)")
        )
    for concern in concerns:
        if plan["concerns"][concern]["mode"] != NONE:
            problems += plan["concerns"][concern].get("obstacles", [])
    if not plan["take_over"]:
        problems += [
            (
                f"{conflict['what']} {conflict['problem']}; remove it, "
                "or set hosttune_take_over=true to have it moved to a backup"
            )
            for conflict in plan["clashes"]
            if conflict["concern"] in concerns
        ]
    return list(dict.fromkeys(problems))
