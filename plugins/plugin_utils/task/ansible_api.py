"""Every use of a private attribute of Ansible. When a release of ansible-core breaks hosttune, look here first."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import Any, NamedTuple, cast

from ansible import constants
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ...module_utils.base.common import Json


class Action(ActionBase):
    """An action plugin, with public names for what ActionBase only has private ones for."""

    TRANSFERS_FILES = False
    _supports_check_mode = True

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def shows_diff(self) -> bool:
        return bool(self._task.diff)

    @property
    def connection(self) -> Any:
        return self._connection

    @property
    def needs_connection(self) -> bool:
        return bool(self._requires_connection)

    @property
    def play_id(self) -> str:
        return str(self._task.get_play()._uuid)

    @property
    def strategy(self) -> str:
        return str(self.evaluate(self._task.get_play().strategy))

    @property
    def extra_vars(self) -> Container[str]:
        """The names that were given with -e."""
        return cast("Container[str]", self._task.get_variable_manager().extra_vars)

    def evaluate(self, value: object) -> object:
        """A value with its templates and vault values resolved."""
        return self._templar.template(value)

    def run_module(self, name: str, args: Json, task_vars: Json) -> Json:
        return cast(Json, self._execute_module(name, args, task_vars=task_vars))

    def run_shell(self, command: str, as_root: bool = False) -> Json:
        """Needs no Python on the host. Returns `rc`, `stdout` and `stderr`."""
        return cast(Json, self._low_level_execute_command(command, sudoable=as_root))

    def tags_select(self, tags: Sequence[str], task_vars: Json) -> bool:
        """Whether a task with these tags would run beside this one, with the tags that both inherit."""
        beside = Task(block=self._task._parent, role=self._task._role)
        beside.set_loader(self._task.get_loader())
        beside.tags = list(tags)
        only, skipped = (set(task_vars.get(f"ansible_{key}_tags", ())) for key in ("run", "skip"))
        return bool(beside.evaluate_tags(only, skipped, task_vars))

    def remove_remote_tmp(self) -> None:
        self._remove_tmp_path(self._connection._shell.tmpdir)

    def forget_remote_tmp(self) -> None:
        """Call it after a reboot, which may have removed the directory."""
        self._connection._shell.tmpdir = None

    def show(self, lines: list[str]) -> Json:
        """Print lines as they are, whatever format the callback gives results, and return a result that has them."""
        self.print("\n".join(lines))
        return {"msg": lines}

    def print(self, text: str) -> None:
        """Print at once. Where standard output is a JSON document, that is left whole."""
        Display().display(text, stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)


class WithoutConnection:
    """A mix-in for an action that runs only on the controller."""

    _requires_connection = False


class Reported(NamedTuple):
    """A task's result, as a callback is given it."""

    host: str
    tags: list[str]
    result: Json


def reported(result: Any) -> Reported:
    """Before ansible-core 2.19 these have only private names."""
    return Reported(str(result._host.name), list(result._task.tags), dict(result._result))
