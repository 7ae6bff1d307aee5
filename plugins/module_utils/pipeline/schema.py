"""Every `hosttune_*` variable, and the one place where they are read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, cast

from ..base import limits, values
from ..base.common import KEEP, NONE
from ..core import general
from ..core.variable import PREFIX, Refusal, T, Values, Variable, problem_text
from ..model.facts import Named
from ..model.profile import Profile
from . import mask_refused as masking
from .concerns import PLANNING_ORDER

# How alike a name must be to one of ours to be taken for a slip: isolcpus is, mig, role and facts are not.
_NEAR_MISS = 0.76
_LIST = "`ansible-doc -t role hosttune.gpu.tune`"


_ALL: list[Variable[Any]] = [*general.VARIABLES, *(v for concern in PLANNING_ORDER for v in concern.variables)]
VARIABLES = {variable.name: variable for variable in _ALL}
FREE_TEXT = {variable.key: variable.free_text for variable in _ALL if variable.free_text}
OF_THE_RUN = {variable.key for variable in _ALL if variable.of_the_run}


def parse_one(variable: Variable, value: object) -> object:
    """Parse one value that is not null. Raises ValueError."""
    word = values.clean(value)
    if variable.setting and isinstance(word, str) and word.lower() in (KEEP, NONE):
        return word.lower()
    if values.is_off(value) and variable.when_off is not None:
        return variable.when_off or None
    if values.is_off(value) and variable.setting:
        try:
            return variable.parse(False)
        except ValueError:
            return NONE  # it is no switch
    return variable.parse(value)


def is_unknown(key: str) -> bool:
    """Whether a name is none of our variables."""
    return not key.startswith(PREFIX) or key.removeprefix(PREFIX) not in VARIABLES


def unknown_text(key: str) -> str:
    """The error for an unknown variable. Its value may be a secret under a misspelt name, and is never read."""
    near = values.like(key.lower().removeprefix(PREFIX), list(VARIABLES), _NEAR_MISS)
    fix = f"did you mean {PREFIX}{near}?" if near else f"{_LIST} lists them; give one of your own another prefix"
    return f"{key}: there is no such variable; {fix}"


def limit_problems(key: str, value: object) -> list[str]:
    """The refusal of a value that is too large to be evaluated, copied or shown."""
    try:
        limits.check(value)
    except ValueError as error:
        return [f"{key}: {error}"]
    return []


def parse(raw: Mapping[str, object]) -> tuple[Values, list[str]]:
    """The values that could be read, by name without the prefix, and a line for each problem."""
    parsed: Values = {}
    problems: list[str] = []
    for key, value in raw.items():
        name = key.removeprefix(PREFIX)
        if is_unknown(key):
            problems.append(unknown_text(key))
        elif too_large := limit_problems(key, value):
            problems += too_large
        elif value is not None:
            try:
                parsed[name] = parse_one(VARIABLES[name], value)
            except ValueError as error:
                shown, errors = masking.refused(VARIABLES[name], value, str(error).split("\n"))
                problems += [problem_text(name, shown, line) for line in errors]
    return {name: value for name, value in parsed.items() if value is not None}, problems


DEFAULTS = {name: parse_one(v, v.default) for name, v in VARIABLES.items() if v.default is not None}


def named(variables: Mapping[str, object], profiles: Mapping[str, Profile]) -> Named:
    """The paths, users and the like that the variables name. The profile is not known yet, so all profiles count."""
    found: Named = {}
    naming = {PREFIX + name: variable for name, variable in VARIABLES.items() if variable.names}
    for layer in (*(profile.get("defaults", {}) for profile in profiles.values()), variables):
        for name, value in parse({key: layer[key] for key in naming if key in layer})[0].items():
            names = VARIABLES[name].names
            if names and value not in (KEEP, NONE):
                found[name] = sorted({*found.get(name, ()), *names(value)})
    return found


def value_of(variable: Variable[T], value: object) -> T:
    """One variable alone, parsed, or its generic default. Raises Refusal."""
    parsed, problems = parse({variable.key: value})
    if problems:
        raise Refusal(problems)
    return cast(T, parsed.get(variable.name, DEFAULTS.get(variable.name)))
