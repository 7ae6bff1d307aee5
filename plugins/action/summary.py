"""Close a playbook with a few lines for each host, and write the fleet report where one is asked for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..module_utils.base.common import HosttuneError, Json
from ..module_utils.core.general import FAIL_ON_DRIFT, REPORT
from ..plugin_utils.fleet import peers
from ..plugin_utils.front import outcomes as front
from ..plugin_utils.report import document as report
from ..plugin_utils.report import oddities as report_oddities
from ..plugin_utils.report import summary
from ..plugin_utils.run import play
from ..plugin_utils.run.action import HosttuneAction
from ..plugin_utils.run.target import Target
from ..plugin_utils.task.ansible_api import WithoutConnection
from ..plugin_utils.task.host_run import Failure, HostRun, run_of, summed_up
from ..plugin_utils.task.plain import plain


def _hosts(target: Target, variable: str) -> list[str]:
    return [str(name) for name in target.task_vars[variable]]


def _failure_outside(target: Target, name: str) -> Failure | None:
    """A task can fail before our plugin runs. Our playbooks register its result as `hosttune`."""
    result = target.task_vars["hostvars"][name].get("hosttune")
    if isinstance(result, Mapping) and (result.get("failed") or result.get("unreachable")):
        return {"unreachable": bool(result.get("unreachable")), "message": plain(result.get("msg", "see above"))}
    return None


def _runs(target: Target, names: list[str], dropped: set[str]) -> list[HostRun]:
    """A host that `when` or `serial` has kept from us is left out."""
    found = []
    for run in map(run_of, names):
        failure = run.failure or (None if run.report else _failure_outside(target, run.name))
        if run.report or failure or run.name in dropped:
            found.append(replace(run, failure=failure))
    return found


def _turn(name: str) -> str:
    """A host's latest opening audit. A play may use the role tune more than once."""
    return f"{name} {run_of(name).audits}"


def _site(target: Target) -> str:
    """A playbook that tunes may have variables of its own, which ours would lack."""
    if not target.run.selected:
        return summary.SITE
    return "this playbook without --check" if target.check_mode else "this playbook again"


class ActionModule(WithoutConnection, HosttuneAction):
    """The first host to get here sums up its batch, or only itself where hosts do not keep in step."""

    def is_for_all_hosts(self, args: Json) -> bool:
        return True

    def _sum_up(self, target: Target, reported: set[str]) -> Json:
        everyone = _hosts(target, "ansible_play_hosts_all")
        dropped = set(everyone) - set(_hosts(target, "ansible_play_hosts"))
        in_step = play.in_lockstep(target)
        due = (set(_hosts(target, "ansible_play_batch")) if in_step else {target.name}) | (dropped - reported)
        reported |= {*due, *map(_turn, due)}
        runs = peers.with_links(_runs(target, [name for name in everyone if in_step or name in reported], dropped))
        to_front = front.is_behind_a_command()
        if to_front:
            front.hand_over({run.name: summary.outcome(run) for run in runs})
        site = "`hosttune tune`" if to_front else _site(target)
        lines = summary.lines([run for run in runs if run.name in due], target.check_mode, site, closing=not to_front)
        if in_step and set(everyone) <= reported:
            lines += report_oddities.lines(
                report_oddities.find(run.report for run in runs if run.report and not run.failure)
            )
        path = target.option(REPORT)
        if path:
            try:
                report.write(path, [summary.report_entry(run) for run in runs])
            except HosttuneError as error:
                raise HosttuneError(f"hosttune_report={path!r}: {error}") from None
            lines.append(f"The report is in {path}.")
        # The fleet's comparison may have added to what each host's own audit found.
        failing = [run.name for run in runs if not summary.is_as_wanted(run)] if target.option(FAIL_ON_DRIFT) else []
        return {**self.show(lines), "totals": summary.totals(runs), "failing": failing}

    def perform(self, target: Target, args: Json) -> Json:
        with summed_up(self.play_id) as reported:
            return {} if target.run.audits and _turn(target.name) in reported else self._sum_up(target, reported)
