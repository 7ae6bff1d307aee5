"""One host as the action plugins see it: its facts and plan, and what this run has done to it."""

from __future__ import annotations

import getpass
import json
import multiprocessing
import os
import socket
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ansible.utils.display import Display

from ...module_utils.base import free_text
from ...module_utils.base.allow_list import omit
from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.base.text import printable
from ...module_utils.core.general import SNAPSHOT_ROOT
from ...module_utils.core.variable import Refusal, T, problem_text
from ...module_utils.model.facts import Facts
from ...module_utils.model.history import HistoryNews
from ...module_utils.model.plan import Plan
from ...module_utils.model.request import Lease
from ...module_utils.model.step import Kind
from ...module_utils.pipeline import schema
from ...module_utils.pipeline.planner import blockers, draft_plan
from ...module_utils.store import secrets
from ..fleet import host as fabric
from ..fleet import port_index, saved
from ..report import document as report
from ..task import catalog, steps
from ..task.ansible_api import Action
from ..task.host_run import Progress, run_directory
from ..task.inventory_host import InventoryHost
from ..task.plain import plain


class ModuleFailed(HosttuneError):
    """A module failed on the host; `result` is what it returned."""

    def __init__(self, result: Json) -> None:
        self.result = result
        super().__init__(str(result.get("msg", "the module failed")))


def _controller() -> str:
    """An id for this controller's PID namespace, within which a process id has a meaning."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip() + os.readlink("/proc/self/ns/pid")
    return socket.gethostname()


def _controller_pid() -> int:
    """The process id of ansible-playbook.

    Raises if it has ended: a worker outlives a kill -9, and must not go on alone.
    """
    parent, pid = multiprocessing.parent_process(), os.getppid()
    if parent and parent.pid != pid:
        raise HosttuneError(f"ansible-playbook (pid {parent.pid}) has ended, so this task stops")
    return pid if parent else os.getpid()


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def under_lease(call: Callable[[Lease], T]) -> T:
    """Make a call that needs the host's lease, and take that over from a killed run of this controller."""
    pid = _controller_pid()
    who = f"{getpass.getuser()} on {socket.gethostname()}, pid {pid}"
    lease = Lease(id=run_directory().name, who=who, controller=_controller(), pid=pid, dead=None)
    try:
        return call(lease)
    except ModuleFailed as failure:
        holder = failure.result.get("lease", {})
        if holder.get("controller") != _controller() or _is_alive(holder["pid"]):
            raise
        return call({**lease, "dead": holder["id"]})


def _no_progress() -> Progress:
    return {"applied": [], "waiting": [], "changes": 0, "notes": [], "not_restored": [], "lease": "not taken"}


def _add_to_progress(progress: Progress, concern: str | None, result: Json) -> None:
    progress["applied"] += [concern] if concern else []
    progress["waiting"] += [concern] if concern and result.get("waits") else []
    progress["changes"] += len(result["changes"])
    progress["notes"] += plain(result["notes"])
    progress["not_restored"] += plain(result["not_restored"])


class Target(InventoryHost):
    """Between `begin` and `end` the roles share one reading of the host, and the run holds its lease."""

    def __init__(self, action: Action, task_vars: Json) -> None:
        super().__init__(action, task_vars)
        self._hidden: dict[str, str] = {}

    def secrets_for_host(self) -> Json:
        """The values that this task's plan refers to. They travel in a module's arguments, which nothing logs."""
        return {"key": self.run.key, "secrets": self._hidden}

    def module(self, name: str, args: Mapping[str, object]) -> Json:
        """Run one of the collection's modules on the host."""
        if name != "step":  # that reads the host, or carries out a plan or a revert
            self.refuse_unknown_names()
        result: Json = self.action.run_module(f"hosttune.gpu.{name}", dict(args), self.task_vars)
        result.pop("invocation", None)
        for line in result.pop("log", ()):
            Display().vvv(printable(line), host=self.name)
        if result.get("failed"):
            raise ModuleFailed(result)
        return result

    def step(self, kind: Kind, request: Json, more_steps: bool = False) -> Json:
        """Run a step of our program on the host.

        With `more_steps`, a host that is sent the program keeps it for the next.
        """
        args = {"call": steps.packed_call(kind, request, self.check_mode, more_steps)}
        magic = self.run.needs_program
        result = self.module("step", {**args, "program": steps.packed_program(magic)} if magic else args)
        if "needs_program" in result:
            magic = self.run.needs_program = plain(result["needs_program"])
            result = self.module("step", {**args, "program": steps.packed_program(magic)})
        if kind == "apply" and not self.check_mode:
            self.run.needs_program = None  # it has kept the program by now, or installed it
        return result

    def facts_request(self) -> Json:
        """What the host needs in order to read itself. It holds no secret."""
        profiles = self.profiles()[0]
        return {
            "profiles": free_text.in_profiles(profiles, schema.FREE_TEXT, omit),
            "root": self.option(SNAPSHOT_ROOT),
            "named": schema.named(self.variables, profiles),
        }

    def read_facts(self) -> Facts:
        """Read the host now."""
        return self.read_facts_in("facts", {})[0]

    def read_facts_in(self, kind: Kind, more: Json) -> tuple[Facts, Json]:
        """The same, in a call that has more to ask. The whole answer is returned too."""
        pad = secrets.new_key()
        answer = self.step(kind, {**self.facts_request(), **more, "key": self.run.key, "pad": pad})
        self.run.key = secrets.sealed(answer["key"], pad)
        self.run.state_digest = plain(answer["state_digest"])
        facts: Facts = json.loads(answer["json"])
        if self.run.progress or self.run.retune:
            self.run.facts = facts
        return facts, answer

    def facts(self) -> Facts:
        """The shared reading inside a playbook of ours; a fresh one for a role that is used alone."""
        shared = self.run.facts if self.run.progress else None
        return shared or self.read_facts()

    def _report_problems(self) -> list[str]:
        """The report is written last, and a file that is in its way has to stop the run before its first change."""
        path = schema.parse({"hosttune_report": self.variables.get("hosttune_report")})[0].get("report")
        try:
            if path:
                report.check_replaceable(str(path))
        except HosttuneError as error:
            return [problem_text("report", path, str(error))]
        return []

    def plan(self, facts: Facts, writing: Iterable[str] | None = None) -> Plan:
        """The plan, or a Refusal. With `writing`, also refuse what keeps those concerns from being applied."""
        profiles, errors = self.profiles()
        writing = None if writing is None else tuple(writing)
        variables = fabric.variables(self, facts, writing or ())
        table = secrets.Secrets(self.run.key)
        plan, problems = draft_plan(facts, profiles, variables, table.hide)
        self._hidden.update(table.values)
        problems = [*self.unknown_names, *errors, *problems, *port_index.problems(self, plan), *self._report_problems()]
        problems += saved.hidden_files(self)
        if writing is not None:
            problems += blockers(facts, plan, tuple(writing))
        if problems:
            raise Refusal(problems)
        return plan

    def begin(self, facts: Facts) -> None:
        """Start a run of several roles, which share these facts."""
        self.run.facts, self.run.progress = facts, _no_progress()

    def release_lease(self) -> None:
        """Release the lease, unless the last role already did."""
        if self.run.progress and self.run.progress["lease"] == "held" and not self.check_mode:
            self.apply(None, {}, last=True, operation="release")

    def remember(self, news: HistoryNews) -> None:
        """Add to the host's history, which is no change to the host."""
        if news and not self.check_mode and not self.option(SNAPSHOT_ROOT):
            under_lease(lambda lease: self.step("history", {"news": news, "run": self._as_read(lease)}))

    def end(self) -> Progress:
        """End the run, and return what its roles did."""
        progress, self.run.progress = self.run.progress, None
        return progress or _no_progress()

    def apply(self, concern: str | None, section: Mapping[str, object], last: bool = False, **request: object) -> Json:
        """Apply a concern, or with None an operation of the whole run. The `last` call releases the run's lease."""
        return self.apply_each([{"concern": concern, "section": section, **request}], last)[0]

    def _as_read(self, lease: Lease) -> Lease:
        """With this the host refuses a step if another run has changed it since our latest reading."""
        return {**lease, "state_digest": self.run.state_digest} if self.run.state_digest else lease

    def _send(self, requests: Sequence[Json], hold: bool, lease: Lease) -> list[Json]:
        """With `hold` the run keeps its lease afterwards."""
        lease = self._as_read(lease)
        shared = {"build": catalog.build(), **self.secrets_for_host()}
        sent = [{**one, **shared, "run": {**lease, "hold": hold or one is not requests[-1]}} for one in requests]
        steps: list[Json] = self.step("apply", {"requests": sent}, more_steps=hold)["steps"]
        return steps

    def apply_each(self, requests: Sequence[Json], last: bool = False) -> list[Json]:
        """Carry out several requests in one call to the host, and return the result of each."""
        if self.option(SNAPSHOT_ROOT):
            raise Refusal([f"hosttune_root={self.option(SNAPSHOT_ROOT)!r}: a snapshot cannot be changed; unset it"])
        progress = self.run.progress
        hold = progress is not None and not last and progress["lease"] != "given up"
        results = under_lease(partial(self._send, requests, hold))
        if progress:
            progress["lease"] = "held" if hold else "given up"
            for request, result in zip(requests, results):
                _add_to_progress(progress, request["concern"], result)
        return results
