"""The CUDA MPS service, and programs that use the GPU outside their shares."""

from __future__ import annotations

from collections.abc import Iterator

from ...core import service
from ...core.result import RUN_SITE, Finding, broken_files, on_disk, result
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result
from ...system import mps
from . import drop_in
from .facts import _in_use
from .model import VIEW

CHECKS = {
    "programs": "the CUDA MPS service and the drop-ins of hosttune_programs",
    "shares": "programs that use the GPU outside the shares, and so undo them",
}


def _outside(facts: Facts, plan: Plan, clients: dict[str, int | None]) -> Iterator[Result]:
    allowed = {program["gpu_share"] for program in plan["programs"].values()}
    fix = "start it with `hosttune run --program NAME -- COMMAND`"
    for job in (job for job in facts["jobs"] or () if not job["device"].startswith("/dev/infiniband/")):
        pid, name = str(job["pid"]), f"{job['name']} (pid {job['pid']})"
        if pid not in clients:
            reason = "it uses the GPU outside the shares, so every program must take turns with it"
            yield result("shares", name, "advice", reason, fix)
        elif clients[pid] not in (None, *allowed):
            yield result(
                "shares", name, "advice", f"it has {clients[pid]} % of the GPU, which is no program's share", fix
            )


def _drop_ins(facts: Facts, plan: Plan) -> Iterator[Result]:
    if "units" in plan["concerns"]["programs"]["kept"]:
        return
    wanted, applied = VIEW.planned(plan).get("units", {}), VIEW.applied(facts).get("units", {})
    for unit in sorted({*wanted, *applied}):
        errors = on_disk(facts, "programs").errors_in(drop_in.path(unit).__eq__)
        if errors:
            finding = broken_files(errors)
        elif unit not in wanted:
            finding = Finding("drift", "no longer wanted, and not restored yet", RUN_SITE)
        elif wanted[unit] != applied.get(unit):
            reason = "its drop-in was written for other values" if unit in applied else "it has no drop-in yet"
            finding = Finding("drift", reason, RUN_SITE)
        else:
            finding = Finding("ok")
        yield finding.of("programs", unit, "programs")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """A share caps its program and reserves nothing, so one program without a cap undoes them all."""
    found = VIEW.facts(facts)
    entry = service.check_service(
        facts, plan, "programs", mps.SERVICE, found["running"], _in_use(found["clients"] or ())
    )
    if entry["status"] == "ok" and found["clients"] is None and facts["live"]:
        entry = Finding(
            "blocked", "the CUDA MPS daemon does not answer", f"run `sudo systemctl restart {mps.SERVICE}`"
        ).about(entry)
    yield entry
    yield from _drop_ins(facts, plan)
    if found["clients"] is None or not plan.get("programs"):
        yield result("shares", "host", "skipped", "no MPS service runs")
    else:
        yield from list(_outside(facts, plan, found["clients"])) or [
            result("shares", "host", "ok", live=f"{len(found['clients'])} in their shares")
        ]
