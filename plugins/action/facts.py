"""Hand the fact module the profiles and pynvml, and return what it read."""

from __future__ import annotations

from ..module_utils.common import Json
from ..plugin_utils.action import HosttuneAction
from ..plugin_utils.target import Target


class ActionModule(HosttuneAction):
    def perform(self, target: Target, args: Json) -> Json:
        return {"facts": target.read_facts()}
