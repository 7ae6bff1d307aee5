"""The base of the collection's action plugins."""

from __future__ import annotations

from typing import Any, ClassVar

from ansible.errors import AnsibleConnectionFailure, AnsibleError

from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.base.masking import all_alike
from ...module_utils.base.text import legible
from ...module_utils.core.general import ENABLED
from ...module_utils.core.variable import Refusal
from ..task import catalog
from ..task.ansible_api import Action
from . import play
from .target import ModuleFailed, Target

# Ansible imports an action before it forks a process for each host and task. These are cached, so all of them share it.
catalog.build()
catalog.profiles()

# With the keys that our playbooks look for in a registered result.
_DISABLED: Json = {
    "skipped": True,
    "msg": "hosttune_enabled is false",
    "todo": [],
    "ends": [],
    "go": False,
    "verdict": "pass",
}

_SEE_SUMMARY = {True: "Refused before any change; the summary says why.", False: "Failed; the summary says why."}


class HosttuneAction(Action):
    """Checks the task's arguments, and turns our errors into a failed task with a plain message."""

    ARGUMENTS: ClassVar[Json] = {}

    def perform(self, target: Target, args: Json) -> Json:
        """The task's result."""
        raise NotImplementedError

    def is_for_all_hosts(self, args: Json) -> bool:
        """Whether the task works on the controller for the whole play, whichever host it happens to run for."""
        return False

    def summary_follows(self, target: Target, args: Json) -> bool:
        """Whether the summary will give this task's error. Ansible prints a task's own message twice."""
        return bool(target.run.selected and target.run.progress)

    def _perform_if_enabled(self, target: Target, args: Json) -> Json:
        if not self.is_for_all_hosts(args) and not target.option(ENABLED):
            return dict(_DISABLED)
        if self.needs_connection:
            play.refuse_late_hosts(target)
        return self.perform(target, args)

    def run(self, tmp: Any = None, task_vars: Json | None = None) -> Json:
        result: Json = super().run(tmp, task_vars)
        args = self.validate_argument_spec(self.ARGUMENTS)[1]
        target = Target(self, task_vars or {})
        try:
            result.update(self._perform_if_enabled(target, args))
        except HosttuneError as error:
            if isinstance(error, ModuleFailed):
                result.update(error.result)
            result.update(failed=True, msg=str(error))
            if self.summary_follows(target, args):
                result.update(msg=_SEE_SUMMARY[isinstance(error, Refusal)], summed_up=True)
            target.run.failure = {"refused": isinstance(error, Refusal), "message": str(error)}
            target.end()
        except AnsibleConnectionFailure as error:
            target.run.failure = {"unreachable": True, "message": str(error).strip()}
            if not target.run.rescued:
                raise
            # retune.yml can rescue a failed host, where an unreachable canary would end the playbook.
            result.update(failed=True, msg=str(error).strip())
        except AnsibleError as error:
            target.run.failure = {"message": str(error).strip()}
            raise
        finally:
            target.run.save()
            self.remove_remote_tmp()
        result.setdefault("changed", False)
        return dict(legible(all_alike(result)))
