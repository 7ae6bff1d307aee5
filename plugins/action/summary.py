"""Close a playbook with a few lines for each host, and write the fleet report where one is asked for."""

from __future__ import annotations

from ..module_utils.common import HosttuneError, Json
from ..plugin_utils import summary
from ..plugin_utils.action import HosttuneAction
from ..plugin_utils.target import Target, load_note


class ActionModule(HosttuneAction):
    _requires_connection = False

    def perform(self, target: Target, args: Json) -> Json:
        names = [str(name) for name in target.task_vars["ansible_play_hosts_all"]]
        notes = {name: {kind: load_note(name, kind) for kind in summary.NOTES} for name in names}
        lines = summary.lines(notes, target.check_mode)
        path = target.option("report")
        if path:
            from ..plugin_utils import report

            try:
                report.write(path, [summary.report_entry(name, note) for name, note in notes.items()])
            except HosttuneError as error:
                raise HosttuneError(f"hosttune_report={path!r}: {error}") from None
            lines.append(f"The report is in {path}.")
        return {**self.show(lines), "totals": summary.totals(notes)}
