"""The UCX file and the node labels."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.result import RUN_SITE, Finding, broken_files, on_disk, result, unmanaged
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result, Status
from ...model.system import FileError
from ...store import own_env, state
from . import labels, ucx
from .model import VIEW, UcxTable

CHECKS = {
    "ucx": "the UCX environment file against the rule table",
    "node-labels": "the node-feature-discovery file",
    "env": "your own variables for `hosttune env`",
}

_SECRET_FILES = (own_env.FILE, own_env.FOR_CONTAINERS)


def _ucx(facts: Facts, table: UcxTable, errors: list[FileError]) -> Result:
    written = facts["record"]["concerns"].get("app_env", state.empty_concern())["data"].get("ucx")
    if written is None:
        return result("ucx", ucx.FILE, "drift", "it is not written yet", RUN_SITE, concern="app_env")
    reported = VIEW.facts(facts)["cluster"]
    slurm = ucx.Cluster(**reported) if reported else ucx.Cluster()
    unasked: list[bool] = []

    def find_cluster() -> ucx.Cluster:
        unasked.append(VIEW.facts(facts)["cluster"] is None)
        return ucx.Cluster(written["cluster"], slurm.error) if slurm.error else slurm

    choice = ucx.choose(table, ucx.gpu_names(facts), find_cluster)
    status: Status = "drift"
    fix = RUN_SITE
    if errors:
        status, reason, fix, _waits = broken_files(errors)
    elif VIEW.applied(facts).get("ucx") != table:
        reason = "it was written for other rules or another cluster"
    elif any(unasked) or choice.env != written["env"]:
        reason = "the GPU or the cluster has changed since it was written"
    elif choice.cluster.error:
        status, reason, fix = "unknown", choice.cluster.error, "fix Slurm, or set hosttune_cluster"
    elif choice.rule is None:
        status, reason, fix = "ok", "no rule matches, so it only clears the variables", ""
    else:
        status, reason, fix = "ok", f"rule {choice.rule} matches", ""
    wanted, configured = None if any(unasked) else choice.env, None if errors else written["env"]
    return result("ucx", ucx.FILE, status, reason, fix, wanted=wanted, configured=configured, concern="app_env")


def _labels(facts: Facts, errors: list[FileError]) -> Result:
    wanted, found = labels.hardware(facts), VIEW.facts(facts)["labels"]
    if errors:
        finding = broken_files(errors)
    elif found is None:
        finding = Finding("drift", "it is missing", RUN_SITE)
    elif "state" in found and wanted.items() <= found.items():
        finding = Finding("ok")
    else:
        finding = Finding("drift", "it has other labels", RUN_SITE)
    return finding.of("node-labels", labels.FILE, "app_env", wanted=wanted, live=found)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """An error in an owned file counts against the setting that owns it."""
    wanted, disk = VIEW.planned(plan), on_disk(facts, "app_env")
    if errors := disk.errors_in(lambda path: path in _SECRET_FILES):
        finding = broken_files(errors)
    elif VIEW.applied(facts).get("env") != wanted.get("env"):
        finding = Finding("drift", "the host was given other values", RUN_SITE)
    else:
        finding = Finding("ok")
    yield unmanaged(facts, plan, "app_env", "env", "env") or finding.of("env", "host", "app_env")
    yield unmanaged(facts, plan, "app_env", "ucx", "ucx") or _ucx(
        facts, wanted["ucx"], disk.errors_in(lambda path: path in ("", ucx.FILE))
    )
    yield unmanaged(facts, plan, "app_env", "node-labels", "node_labels") or _labels(
        facts, disk.errors_in(lambda path: path not in (*_SECRET_FILES, ucx.FILE))
    )
