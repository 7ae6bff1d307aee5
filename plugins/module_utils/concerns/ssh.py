"""SSH between one user's accounts on a cluster's hosts, as mpirun needs it. A private key never leaves its host."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from ipaddress import ip_interface
from typing import TypedDict

from ..base import values
from ..base.common import KEEP, NONE, HosttuneError
from ..base.text import plural
from ..core.concern import Concern, View
from ..core.draft import Draft
from ..core.result import AS_ROOT, RUN_SITE, Finding, broken_files, on_disk, unmanaged
from ..core.setting import Setting, SettingsHandler
from ..core.transaction import NoOptions
from ..core.variable import Settable, Variable, problem_text
from ..facts.system import unknown_users
from ..model.fabric import SshIdentity
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..system.host import Host, Output
from .fabric import layout

SSH_USER: Variable[Settable[str]] = Variable(
    "ssh_user",
    values.user_name,
    None,
    "A user who may log in from each host of the cluster to the others, with a key that is made on each.",
    ("ssh",),
    names=lambda user: [user],
)
CHECKS = {"ssh": "the optional SSH between a user's accounts on the cluster's hosts"}
KEYS = "/etc/hosttune/ssh"
_PUBLIC_KEY = re.compile(r"ssh-ed25519 [A-Za-z0-9+/=]+")
# Our lines in authorized_keys, for sed -E and for Python. An owner may well have a key whose comment is `hosttune`.
_OURS = '^from="[^"]*" ssh-ed25519 [^ ]+ managed-by-hosttune$'
# As the user, since the file and the way to it are theirs. Ours go first, which leaves every other byte as it was.
_REWRITE = f"""
set -e; umask 077; mkdir -p "$1/.ssh"
file=$(readlink -f "$1/.ssh/authorized_keys"); new=$file.hosttune~
trap 'rm -f "$new"' EXIT
cat >"$new"
if [ -e "$file" ]; then LC_ALL=C sed -E '/{_OURS}/d' "$file" >>"$new"; chmod --reference="$file" "$new"; fi
if [ -s "$new" ]; then sync "$new"; mv "$new" "$file"; else rm -f "$file"; fi
"""


class Account(TypedDict):
    """`entries` are our lines in its authorized_keys, and None where that could not be read."""

    key: str | None
    entries: str | None


class SshFacts(TypedDict):
    """Only of the user that is named, and that of the last run."""

    unknown: list[str]
    accounts: dict[str, Account]
    host_key: str | None


class Wanted(TypedDict, total=False):
    """The settings. `ssh_peers` is by host, and comes from the exchange at the end of a run."""

    ssh_user: str
    ssh_peers: dict[str, SshIdentity]


VIEW: View[SshFacts, Wanted] = View("ssh")


def _public_key(host: Host, path: str) -> str | None:
    found = _PUBLIC_KEY.match(host.text(path) or "")
    return found[0] if found else None


def _home(run: Callable[[Sequence[str]], Output], user: str) -> str | None:
    fields = run(["getent", "passwd", user]).out.split(":")
    return fields[5] if len(fields) > 5 else None


def _entries(host: Host, home: str) -> str:
    return "".join(f"{line}\n" for line in re.findall(f"(?m){_OURS}", host.text(f"{home}/.ssh/authorized_keys") or ""))


def _lines(peers: Mapping[str, SshIdentity]) -> str:
    return "".join(
        f'from="{",".join(peer["addresses"])}" {peer["key"]} managed-by-hosttune\n'
        for _name, peer in sorted(peers.items())
    )


def _account(host: Host, facts: Facts, user: str) -> Account:
    home = _home(host.run, user) if facts["privileged"] else None
    return Account(key=_public_key(host, f"{KEYS}/{user}.pub"), entries=_entries(host, home) if home else None)


def read(host: Host, facts: Facts, named: Named) -> SshFacts:
    """Only public keys are read."""
    users = sorted({*named.get("ssh_user", ()), *filter(None, [VIEW.applied(facts).get("ssh_user")])})
    if not users:
        return {"unknown": [], "accounts": {}, "host_key": None}
    return host.answer(
        "ssh",
        lambda: SshFacts(
            unknown=unknown_users(host, users),
            accounts={user: _account(host, facts, user) for user in users},
            host_key=_public_key(host, "/etc/ssh/ssh_host_ed25519_key.pub"),
        ),
    )


def others(plan: Plan) -> list[str]:
    """The cluster's other hosts."""
    cabling = layout.cluster_of(plan)
    return [member["name"] for member in cabling["hosts"] if member["name"] != cabling["host"]] if cabling else []


def identity(facts: Facts, plan: Plan) -> SshIdentity | None:
    """None until the role has made the user's key."""
    found, user = VIEW.facts(facts), VIEW.planned(plan).get("ssh_user")
    key = found["accounts"][user]["key"] if user else None
    own = [port["address"] for port in plan["ports"]] + [layout.lan(facts)[1]]
    addresses = sorted({str(ip_interface(address).ip) for address in own if address})
    return SshIdentity(key=key, host_key=found["host_key"], addresses=addresses) if key and found["host_key"] else None


def plan(draft: Draft) -> None:
    """The keys of hosts that have left the cluster are dropped."""
    user, found, applied = draft.get(SSH_USER), VIEW.facts(draft.facts), VIEW.applied(draft.facts)
    if user in (None, KEEP, NONE):
        draft.concern("ssh", dict.fromkeys(("ssh_user", "ssh_peers"), user))
        return
    if user in found["unknown"]:
        draft.refuse(SSH_USER, user, "the host has no such user; add it first, or correct the name")
    draft.state("ssh_user", user, f"{draft.source(SSH_USER)}: it may log in from the cluster's other hosts")
    known = applied.get("ssh_peers", {}) if applied.get("ssh_user") == user else {}
    peers = {name: known[name] for name in others(draft.plan) if name in known}
    section = draft.concern("ssh", {"ssh_user": user, "ssh_peers": peers})
    if draft.facts["live"] and not found["host_key"]:
        section["obstacles"] = [problem_text("ssh_user", user, "the host has no ed25519 key; run `sudo ssh-keygen -A`")]


class Key(Setting[Wanted]):
    name, label = "ssh_user", "the SSH key of {}"
    takes = ()

    def targets(self) -> dict[str, Live]:
        return {self.tx.wanted["ssh_user"]: True}

    def dropped(self, subject: str) -> bool:
        return subject not in self.targets()

    def read(self, subject: str) -> bool:
        return self.host.exists(f"{KEYS}/{subject}.pub")

    def write(self, values: Mapping[str, Live]) -> str:
        ((user, wanted),) = values.items()
        path = f"{KEYS}/{user}"
        for file in (f"{path}.pub", path):
            self.tx.system.remove(file)
        if not wanted:
            return ""
        made = self.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "hosttune", "-f", path)
        return made or self.run("chown", user, path)


class Entries(Setting[Wanted]):
    name, label = "ssh_peers", "the marked lines in the authorized_keys of {}"
    takes = ()

    def targets(self) -> dict[str, Live]:
        return {self.tx.wanted["ssh_user"]: _lines(self.tx.wanted["ssh_peers"])}

    def dropped(self, subject: str) -> bool:
        return subject not in self.targets()

    def originals(self) -> dict[str, Live]:
        """No marked line was there before us."""
        return dict.fromkeys(filter(None, [*super().originals(), self.tx.previous.get("ssh_user")]), "")

    def read(self, subject: str) -> str | None:
        home = _home(self.tx.system.run, subject)
        return _entries(self.host, home) if home else None

    def show(self, values: Mapping[str, Live]) -> str:
        return plural(sum(str(lines).count("\n") for lines in values.values()), "key")

    def write(self, values: Mapping[str, Live]) -> str:
        ((user, lines),) = values.items()
        command = ["runuser", "-u", user, "--", "sh", "-c", _REWRITE, "sh", _home(self.tx.system.run, user) or ""]
        return self.tx.system.run(command, stdin=str(lines)).err.strip()


class SshHandler(SettingsHandler[Wanted, NoOptions]):
    SETTINGS = (Key, Entries)

    def operate(self, operation: str) -> None:
        """Log in to each host, at the first of its addresses that answers."""
        user = self.tx.previous["ssh_user"]
        for name, peer in self.tx.previous["ssh_peers"].items():
            ssh = ["runuser", "-u", user, "--", "ssh", "-oBatchMode=yes", "-oConnectTimeout=10", "-oControlPath=none"]
            errors = []
            for address in peer["addresses"]:
                done = self.tx.system.run([*ssh, address, "true"])
                if done.rc == 0:
                    break
                errors.append(" ".join(done.err.split()))
            else:
                raise HosttuneError(f"hosttune_ssh_user: {user} cannot log in to {name}: {'; '.join(errors)}")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """One result: the key, our lines, and whether every host of the cluster has one."""
    if other := unmanaged(facts, plan, "ssh", "ssh", "ssh_user"):
        yield other
        return
    wanted, disk = VIEW.planned(plan), on_disk(facts, "ssh")
    account = VIEW.facts(facts)["accounts"].get(wanted["ssh_user"], Account(key=None, entries=None))
    if disk.errors:
        finding = broken_files(disk.errors)
    elif disk.wanted != wanted or not account["key"]:
        finding = Finding("drift", "it is not set up as the inventory asks", RUN_SITE)
    elif account["entries"] is None:
        finding = Finding("unknown", "its authorized_keys could not be read", AS_ROOT)
    elif account["entries"] != _lines(wanted["ssh_peers"]):
        finding = Finding("drift", "the marked lines in its authorized_keys were changed", RUN_SITE)
    elif missing := [name for name in others(plan) if name not in wanted["ssh_peers"]]:
        finding = Finding(
            "pending", f"it has no key of {', '.join(missing)}", f"{RUN_SITE} on those hosts and this one"
        )
    else:
        finding = (
            Finding("ok")
            if others(plan)
            else Finding("advice", "the host is in no cluster", "set hosttune_fabric=auto")
        )
    yield finding.of("ssh", wanted["ssh_user"], "ssh")


CONCERN = Concern(
    "ssh",
    role="Let a user log in between the cluster's hosts",
    needs=("network", "fabric"),
    variables=(SSH_USER,),
    checks=CHECKS,
    read=read,
    plan=plan,
    handler=SshHandler,
    check=check,
)
