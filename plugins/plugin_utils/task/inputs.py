"""Which of a play's variables are ours."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ansible.errors import AnsibleError

from ...module_utils.core.variable import PREFIX, Values
from ...module_utils.pipeline import schema
from .plain import plain


def _is_registered(value: object) -> bool:
    return isinstance(value, Mapping) and any(key in value for key in ("changed", "failed", "skipped", "unreachable"))


def names(task_vars: Mapping[str, object]) -> list[str]:
    """Those of our variables that are set."""
    return sorted(str(key) for key in task_vars if not schema.is_unknown(key))


def unknown_names(task_vars: Mapping[str, object]) -> list[str]:
    """The other names with our prefix, except registered results. They are never evaluated, recorded or sent."""
    prefixed = (str(key) for key in task_vars if key.startswith(PREFIX))
    return sorted(key for key in prefixed if schema.is_unknown(key) and not _is_registered(task_vars[key]))


def parsed(hostvars: Mapping[str, object], name: str) -> Values:
    """One variable of another host, by its name; empty where it is unset or bad, which that host's plan refuses."""

    with suppress(AnsibleError, KeyError):
        return schema.parse({PREFIX + name: plain(hostvars[PREFIX + name])})[0]
    return {}


def is_enabled(hostvars: Mapping[str, object]) -> bool:
    """Whether another host may be connected to."""
    return parsed(hostvars, "enabled").get("enabled") is not False
