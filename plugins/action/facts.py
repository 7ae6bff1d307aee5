"""Read a host, and return its facts."""

from __future__ import annotations

import json

from ..module_utils.base.common import Json
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task import catalog


class ActionModule(HosttuneAction):
    def perform(self, target: Target, args: Json) -> Json:
        request = {**target.facts_request(), "pynvml": catalog.pynvml_source()}
        facts = json.loads(target.module("facts", {"request": json.dumps(request)})["json"])
        # This is ansible_facts.hosttune. As a variable it is neither an input nor our playbooks' `hosttune`.
        return {"facts": facts, "ansible_facts": {"ansible_hosttune": facts}}
