"""Roles that were given different variables, the table of a dry run, and the command from another controller."""

import base64
import json

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.applied import plan_in_force
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.engine import apply
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.module_utils.system import program
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.module_utils.system.system import System
from ansible_collections.hosttune.gpu.plugins.plugin_utils.run import preview
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, role_files, zipapp

METRICS = "/var/lib/metrics/hosttune.prom"


def on_host(machine, **roles):
    """The plan and the contradictions that the command finds once each role has run with its own variables."""
    record = dict(state.empty(), variables={})
    for concern, variables in roles.items():
        section = machine.plan(**variables)["concerns"][concern]
        record["concerns"][concern] = dict(state.empty_concern(), wanted=section["wanted"], complete=True)
    facts = machine.write(state.PATH, json.dumps(record)).facts()
    plan = plan_in_force(facts, catalog.profiles(), {})
    return plan, [r["reason"] for r in audit(facts, plan) if (r["check"], r["status"]) == ("state", "drift")]


def test_the_audit_names_roles_that_contradict_each_other(tmp_path):
    roles = {"cmdline": {}, "hugepages": {"hugepage_size": "2M", "hugepages": 64}, "noise": {"isolated_cpus": "8-9"}}
    assert on_host(machines.spark(tmp_path), **roles)[1] == [
        "the hugepages are 64 x 2M for the role hugepages and 4 x 1G for the role cmdline",
        "the isolated CPUs are 16-19 for the role cmdline and 8-9 for the role noise",
    ]


def test_roles_that_agree_give_the_plan_on_the_host_their_values(tmp_path):
    own = {"hugepage_size": "2M", "hugepages_per_node": [{"node": 0, "count": 8}, {"node": 1, "count": 56}]}
    own["isolated_cpus"] = "8-9,40-41"
    plan, contradictions = on_host(machines.rtx(tmp_path), cmdline=own, hugepages=own, noise=own)
    assert contradictions == []
    assert (plan["isolated_cpus"], plan["hugepages"]["size_kb"], plan["hugepages"]["count"]) == ("8-9,40-41", 2048, 64)
    assert plan["hugepages"]["nodes"] == {"0": 8, "1": 56}


class Box(System):
    """Its metrics service notes what the state file says of the command while it runs."""

    works = True

    def __init__(self, machine):
        super().__init__(Directory(str(machine.root)), str(machine.root))
        self.machine = machine

    def run(self, argv, timeout=0, stdin=""):
        if argv[1] == "restart" and self.works:
            errors = [entry["reason"] for entry in self.machine.audit("state") if entry["status"] != "ok"]
            self.machine.write(METRICS, "# HELP hosttune_info\n" + json.dumps(errors))
        return Output(0, "", "")


def command(machine, check=False, data=None, system=Box, take_over=(), **variables):
    plan = machine.plan(**variables)
    section = dict(plan["concerns"]["command"], take_over=list(take_over))
    task = role_files.declared("command")
    files = role_files.rendered(task["files"][1:], plan, "command", section)
    files += [{"path": program.PATH, "base64": base64.b64encode(data).decode(), "mode": 0o755}] if data else []
    request = {"concern": "command", "section": section, "files": files, "units": task["units"], "run": {"id": "r"}}
    return apply(system(machine), request, check)


def test_the_first_metrics_find_the_run_complete_unless_they_fail(tmp_path):
    machine = machines.spark(tmp_path)
    with pytest.raises(HosttuneError, match="did not write"):
        command(machine, system=type("Broken", (Box,), {"works": False}), metrics_file=METRICS)
    assert "interrupted" in machine.audit("state")[0]["reason"]
    command(machine, metrics_file=METRICS)
    assert json.loads(machine.path(METRICS).read_text().splitlines()[1]) == []


def test_a_controller_without_nvidia_ml_py_keeps_the_hosts(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "with_bytecode", lambda data, reuse_from: data)
    machine, built = machines.spark(tmp_path), {}
    for source in ("theirs = 1", None, "newer = 1"):
        monkeypatch.setattr(catalog, "pynvml_source", lambda source=source: source)
        done = command(machine, data=zipapp.build())
        built[source] = done["changed"], program.pynvml_in(machine.path(program.PATH).read_bytes())
    assert list(built.values()) == [(True, b"theirs = 1"), (False, b"theirs = 1"), (True, b"newer = 1")]


def test_the_table_has_old_and_new_values_and_every_file_that_goes(tmp_path):
    machine = machines.spark(tmp_path).write("/etc/theirs", "").write("/etc/systemd/system/hosttune-metrics.timer", "")

    def table(concerns, **options):
        tried = {"command": command(machine, True, **options)}
        lines = preview.lines("a", machine.facts()["record"], machine.audit(), concerns, tried)
        return [" ".join(line.split()) for line in lines]

    first = table(["pcie", "command"], metrics_file=METRICS, take_over=["/etc/theirs"])
    assert "mrrs 4 devices 512 4096" in first and not any("governor" in line for line in first)
    assert "/etc/theirs moved to a backup (a revert restores it)" in first
    assert "/etc/systemd/system/hosttune-metrics.timer rewritten by the role command" in first
    command(machine, metrics_file=METRICS)
    assert table(["command"], metrics_file=METRICS) == []
    assert [line for line in table(["command"]) if line.startswith("/")] == [
        "/etc/systemd/system/timers.target.wants/hosttune-metrics.timer deleted",
        "/etc/systemd/system/hosttune-metrics.service deleted",
        "/etc/systemd/system/hosttune-metrics.timer restored",
        f"{METRICS} deleted",
    ]
