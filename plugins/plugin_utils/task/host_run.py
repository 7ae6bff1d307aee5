"""What the tasks of one ansible-playbook process share about a host.

Each task runs in a process of its own, so this is kept in a file. It never passes through Ansible's variables, where
a host's text could be evaluated, or through its fact cache, which outlives the run.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal, TypedDict

from ansible import constants

from ...module_utils.base import paths
from ...module_utils.model.collective import Collective, RankResult, Readiness
from ...module_utils.model.fabric import CableFinding, LinkTest, SshIdentity, Survey
from ...module_utils.model.facts import Facts
from ...module_utils.model.plan import Plan, Section
from ...module_utils.model.report import HostReport
from ...module_utils.model.result import Result
from ...module_utils.model.update import Survey as UpdateSurvey
from ...module_utils.model.update import Update
from ...module_utils.store.secrets import new_key


class Progress(TypedDict):
    """What the roles have done between the opening audit and the closing one."""

    applied: list[str]
    waiting: list[str]  # those of them that left a change to a later run
    changes: int
    notes: list[str]
    not_restored: list[str]
    lease: Literal["not taken", "held", "given up"]


class Failure(TypedDict, total=False):
    """Why a host is out of the run. `lost` is for one that never reached a task of ours."""

    message: str
    refused: bool
    unreachable: bool
    lost: bool


class Reboot(TypedDict):
    """What the role reboot decided."""

    rebooted: bool
    why_not: str | None
    by_hand: bool  # nothing speaks against it, but that the host is the controller


class Outcome(TypedDict):
    """What `hosttune tune` learns of a host's run. `before` has only the results that were not as wanted."""

    failed: bool
    workload: str | None
    changes: int
    needs_reboot: bool
    reboot_by_hand: bool
    other_variables: list[str]
    before: list[Result]
    after: list[Result]


class Turn(TypedDict, total=False):
    """A host's row in retune.yml or update.yml.

    `before`, `after` and `next` are kernels, and `devices` those that worked.
    """

    state: str
    text: str
    platform: str
    before: str | None
    after: str | None
    next: str | None
    reboot: str  # the action of its verdict
    reboot_by_hand: bool  # it waits for a reboot only because it is the controller
    devices: dict[str, str]
    limit: int
    proved_nothing: bool
    forecast: str  # the result for --check
    when_done: str  # the result for a turn that ends well
    found: UpdateSurvey
    installed: bool  # the host has confirmed new packages, and the controller has yet to check it
    kept: Update  # prepared on the host, and not begun yet


@dataclass
class HostRun:
    """What one run knows of a host. The action saves its own host's when the task ends; another host's needs `save`."""

    name: str
    selected: list[str] = field(default_factory=list)  # the concerns that the tags leave in
    key: str = field(default_factory=new_key)  # for references to secrets: the host's own, once it is read
    audits: int = 0  # how many opening audits there have been, each of which gets one summary
    facts: Facts | None = None  # the latest reading, where a later task will ask for it
    state_digest: str | None = None  # of its state file, at the latest reading
    needs_program: str | None = None  # the magic number of its Python, while the host has no program of this build
    plan_notes: list[str] = field(default_factory=list)
    before: list[Result] = field(default_factory=list)  # what the opening audit found not as wanted
    other_variables: list[str] = field(default_factory=list)  # those that the host's last run had, and this one lacks
    needs_reboot: bool = False  # as the opening audit foresees it
    previewed: bool = False  # --check --diff has printed its table
    progress: Progress | None = None  # while the roles are at work
    done: Progress | None = None  # after the closing audit
    single_roles: dict[str, Section] = field(default_factory=dict)  # what the roles that ran alone wanted
    report: HostReport | None = None
    failure: Failure | None = None
    reboot: Reboot | None = None
    survey: Survey | None = None
    finding: CableFinding | None = None
    link_plan: Plan | None = None
    link_test: LinkTest | None = None
    ssh_offer: dict[str, SshIdentity] = field(default_factory=dict)  # by user
    readiness: Readiness | None = None
    collectives: list[Collective] = field(default_factory=list)  # the whole cluster's first, and then pairs
    rank_pid: int | None = None  # of the latest round
    rank: RankResult | None = None
    retune: Turn | None = None
    rescued: bool = False  # the play rescues a failed task, so an unreachable host is reported as failed

    def save(self) -> None:
        """Save it atomically, since another host's task may be reading it."""
        paths.write(str(_path(self.name)), json.dumps(vars(self)).encode())


def run_directory() -> Path:
    """Private to this ansible-playbook process, and removed with it."""
    return Path(constants.DEFAULT_LOCAL_TMP).resolve()


def _path(host: str) -> Path:
    return run_directory() / f"hosttune-{hashlib.sha256(host.encode()).hexdigest()[:24]}.json"


@cache
def run_of(host: str) -> HostRun:
    """As the earlier tasks left it. Within a task it is always the same object."""
    with suppress(FileNotFoundError):
        return HostRun(**json.loads(_path(host).read_bytes()))
    return HostRun(host)


@contextmanager
def summed_up(play: str) -> Iterator[set[str]]:
    """The hosts that this play's summaries have covered. The set is locked, and is saved afterwards."""
    with open(run_directory() / f"hosttune-summed-up-{play}", "a+", encoding="utf-8") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        hosts = set(stream.read().splitlines())
        yield hosts
        stream.truncate(0)
        stream.writelines(f"{name}\n" for name in hosts)


def turns(hosts: Iterable[object]) -> dict[str, Turn]:
    """The rows of those hosts that take part in a roll-out."""
    rows = {str(name): run_of(str(name)).retune for name in hosts}
    return {name: row for name, row in rows.items() if row}
