"""Hand each host the public keys of the others in its cluster, and try a login."""

from __future__ import annotations

import re
from typing import ClassVar

from ..module_utils.base.common import KEEP, NONE, HosttuneError, Json
from ..module_utils.concerns import ssh
from ..module_utils.model.fabric import SshIdentity
from ..module_utils.model.plan import Plan
from ..plugin_utils.run import play
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.converge import converge
from ..plugin_utils.run.target import Target
from ..plugin_utils.task.host_run import run_of

_KEY = re.compile(r"ssh-ed25519 [A-Za-z0-9+/=]+")


def _offered(name: str, user: str) -> SshIdentity | None:
    """Another host's answer goes into files of this one, so it has to be what it claims to be."""
    offer = run_of(name).ssh_offer
    if user not in offer:
        return None
    if not (_KEY.fullmatch(offer[user]["key"]) and _KEY.fullmatch(offer[user]["host_key"])):
        raise HosttuneError(f"hosttune_ssh_user: what {name} gave is no public key")
    return offer[user]


class ActionModule(HosttuneAction):
    ARGUMENTS: ClassVar[Json] = {"stage": {"type": "str", "choices": ["offer", "trust", "try"], "required": True}}

    def _trust(self, target: Target, plan: Plan, user: str) -> Json:
        peers = ssh.VIEW.planned(plan)["ssh_peers"]
        offered = {name: found for name in ssh.others(plan) if (found := _offered(name, user))}
        if all(peers.get(name) == found for name, found in offered.items()):
            return {}
        peers.update(offered)
        return {"changed": True, "changes": converge(target, plan, ["ssh"])[0]["changes"]}

    def perform(self, target: Target, args: Json) -> Json:
        user = target.option(ssh.SSH_USER)
        if target.check_mode or user in (None, KEEP, NONE) or "ssh" not in target.run.selected:
            return {"skipped": True, "msg": "no keys are exchanged in this run"}
        play.need_lockstep(target, "hosttune_ssh_user")
        if args["stage"] == "try":
            target.apply("ssh", {"wanted": {}}, operation="try")
            return {}
        facts = target.read_facts()
        plan = target.plan(facts)
        if args["stage"] == "trust":
            return self._trust(target, plan, str(user))
        identity = ssh.identity(facts, plan)
        target.run.ssh_offer = {str(user): identity} if identity else {}
        return {}
