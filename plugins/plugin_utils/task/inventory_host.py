"""One host as the inventory and the play describe it. Nothing here connects to it."""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import Path

from ansible.errors import AnsibleError

from ...module_utils.base.common import Json
from ...module_utils.base.text import printable
from ...module_utils.core.general import PROFILE_PATHS
from ...module_utils.core.variable import Refusal, T, Variable
from ...module_utils.model.profile import Profile
from ...module_utils.pipeline import schema
from . import catalog, inputs, user_profiles
from .ansible_api import Action
from .host_run import run_of
from .plain import plain


def _without_values(error: AnsibleError) -> str:
    """The cause of a template error, without Ansible's own message, which may quote the whole value."""
    if undefined := re.search(r"'(\w{1,64})' is undefined", str(error)):
        return f"{undefined[1]} is undefined; define it, or correct the template"
    return "correct its template or give the vault's password; mark text that has {{ or {% in it with !unsafe"


class InventoryHost:
    """`run` is what the run's earlier tasks have noted of it."""

    def __init__(self, action: Action, task_vars: Json) -> None:
        self.action = action
        self.task_vars = task_vars
        self.name = str(task_vars["inventory_hostname"])
        self.check_mode = action.check_mode
        self.run = run_of(self.name)

    def _evaluated(self, key: str) -> object:
        """Evaluate one variable. Ansible copies a value to do so, so its size is checked before, and again after."""
        value = self.task_vars.get(key)
        if value is None:
            return None
        problems = schema.limit_problems(key, value)
        if not problems:
            try:
                value = self.action.evaluate(value)
            except AnsibleError as error:
                raise Refusal([f"{key} could not be evaluated: {_without_values(error)}"]) from None
            problems = schema.limit_problems(key, value)
        if problems:
            raise Refusal(problems)
        return plain(value)

    @cached_property
    def variables(self) -> dict[str, object]:
        """Every `hosttune_*` variable, as typed. The plan hides what may be secret."""
        return {plain(key): self._evaluated(key) for key in inputs.names(self.task_vars)}

    def option(self, variable: Variable[T]) -> T:
        """One variable, parsed, with its generic default. No other is evaluated for it."""
        return schema.value_of(variable, self._evaluated(variable.key))

    @cached_property
    def unknown_names(self) -> list[str]:
        """An error for each unknown variable. One may be meant to hold the run back, so it stops all but a revert."""
        return [schema.unknown_text(key) for key in inputs.unknown_names(self.task_vars)]

    def say(self, text: str) -> None:
        """Print a line of progress at once, while the task still runs."""
        self.action.print(printable(f"{self.name}: {text}"))

    def refuse_unknown_names(self) -> None:
        """For a task without a plan, which would list them among its problems."""
        if self.unknown_names:
            raise Refusal([*self.unknown_names, *schema.parse(self.variables)[1]])

    def profiles(self) -> tuple[dict[str, Profile], list[str]]:
        """Its profiles, and the problems with the user's. A host can be read and reverted in spite of those."""
        try:
            paths = self.option(PROFILE_PATHS)
        except Refusal:
            paths = None  # the plan refuses the variable itself
        if not paths:
            return catalog.profiles(), []
        beside = [self.task_vars.get(key) for key in ("inventory_dir", "playbook_dir")]
        return user_profiles.load(paths, [Path.cwd(), *(Path(str(directory)) for directory in beside if directory)])
