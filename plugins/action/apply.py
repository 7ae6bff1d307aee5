"""Render a role's files from the plan, and have the host write them."""

from __future__ import annotations

from typing import ClassVar

from ..module_utils.base.common import Json
from ..module_utils.pipeline.concerns import BY_NAME, CONCERNS, ROLES
from ..plugin_utils.run.role_task import RoleTask
from ..plugin_utils.run.target import Target
from ..plugin_utils.run.value_trial import apply_on_trial
from ..plugin_utils.task import role_files
from ..plugin_utils.task.plain import plain

_FILE = {
    "path": {"type": "str", "required": True},
    "template": {"type": "str"},
    "program": {"type": "bool", "default": False},
    "mode": {"type": "str", "default": role_files.MODE},
    "setting": {"type": "str"},
}


class ActionModule(RoleTask):
    ARGUMENTS: ClassVar[Json] = {
        "concern": {"type": "str", "required": True, "choices": list(ROLES)},
        "files": {"type": "list", "elements": "dict", "options": _FILE, "default": []},
        "units": {"type": "list", "elements": "str", "default": []},
        "state": {"type": "str", "choices": ["planned", "absent"], "default": "planned"},
    }

    def perform(self, target: Target, args: Json) -> Json:
        concern = args["concern"]
        # These roles start with the boot guard, and their refusal has to come before that writes.
        parents = {str(name).rpartition(".")[2] for name in target.task_vars.get("ansible_parent_role_names", ())}
        guarded = {other.name for other in CONCERNS if other.changes_boot}
        plan, section = self.part(target, concern, args["state"] == "absent", also=guarded & parents)
        if section is None:
            return self.nothing(concern)
        files = role_files.rendered(plain(args["files"]), plan, concern, section)
        units = plain(args["units"])
        if BY_NAME[concern].own_values and section["wanted"] and not target.check_mode:
            result = apply_on_trial(target, concern, section, files=files, units=units)
        else:
            result = target.apply(concern, section, last=concern == ROLES[-1], files=files, units=units)
        # In a playbook of ours the other roles go on, and the closing audit fails the host.
        if result.get("blocked") and section.get("explicit") and not target.run.progress:
            result.update(failed=True, msg=result["blocked"])
        elif result.get("blocked"):
            result["notes"] = [*result["notes"], result["blocked"]]
        return self.finish(target, result)
