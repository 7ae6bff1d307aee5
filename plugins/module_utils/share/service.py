"""The MPS service of hosttune_programs. It is never restarted or removed under a client, which would end that."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .. import service
from ..audit.result import Finding, result
from ..common import HosttuneError
from ..facts.system import unknown_users
from ..host import Host
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.programs import Mps
from ..model.request import OwnedFile
from ..model.result import Result
from ..setting import SettingsDriver
from . import mps

CHECKS = {
    "programs": "the MPS service of hosttune_programs",
    "shares": "programs that use the GPU outside the shares, and so undo them",
}
_UNIT_FILE = f"/etc/systemd/system/{mps.SERVICE}"


def _ask(host: Host, users: list[str]) -> Mps:
    installed = host.installed(mps.CONTROL)
    said = host.run([mps.CONTROL, "-h"]) if installed and len(users) > 1 else None
    clients = None
    if mps.answers(host, mps.SERVICE_FOLDER):
        shares = {pid: mps.environment_of(host, pid) for pid in mps.clients(host, mps.SERVICE_FOLDER)}
        clients = {str(pid): _percent(env) for pid, env in shares.items()}
    return {
        "installed": installed,
        "multiuser": said and "multiuser" in said.out + said.err,
        "unknown_users": unknown_users(host, users),
        "running": service.running(host, mps.SERVICE),
        "clients": clients,
    }


def _percent(env: dict[str, str]) -> int | None:
    """None where the environment cannot be read, as that of a process which has overwritten it with a title."""
    if mps.PIPES not in env:
        return None
    share = env.get(mps.PERCENTAGE, "").partition(".")[0]
    return int(share) if share.isdecimal() else 100


def read(host: Host, facts: Facts, named: Named) -> Mps:
    """The daemon is asked only where there are programs."""
    recorded = facts["record"].get("programs", {})
    if "programs" not in named and not recorded and "programs" not in facts["record"]["concerns"]:
        return {"installed": None, "multiuser": None, "unknown_users": [], "running": service.STOPPED, "clients": None}
    users = sorted(filter(None, {*named.get("programs", ()), *(program["user"] for program in recorded.values())}))
    return host.answer("mps", lambda: _ask(host, users))


def _in_use(clients: Iterable[object]) -> str:
    pids = ", ".join(map(str, clients))
    return pids and f"pid {pids} uses the MPS service"


class Daemon(service.Service):
    name, unit = "programs", mps.SERVICE

    def waits(self) -> str | None:
        in_use = _in_use(mps.clients(self.host, mps.SERVICE_FOLDER)) if self.wrong() else ""
        return in_use and f"{mps.SERVICE} is not restarted while {in_use}"


class Programs(SettingsDriver):
    SETTINGS = (Daemon,)

    def files(self, declared: list[OwnedFile]) -> list[OwnedFile]:
        """To remove the unit is to stop it, so it stays, without its link, while it has a client."""
        tx = self.tx
        unit = tx.host.read(_UNIT_FILE)
        if not tx.wanted and unit and (in_use := _in_use(mps.clients(tx.host, mps.SERVICE_FOLDER))):
            tx.leave(mps.SERVICE, in_use, "run again when that has ended", "job")
            return [{"path": _UNIT_FILE, "data": unit, "mode": 0o644}]
        return declared

    def release(self) -> None:
        if not self.tx.left:
            super().release()

    def after(self) -> None:
        super().after()
        if self.manages("programs") and not self.tx.check and not mps.await_answer(self.tx.host, mps.SERVICE_FOLDER):
            raise HosttuneError(
                f"{mps.SERVICE} does not answer; see `journalctl -u {mps.SERVICE}` and /var/log/hosttune-mps"
            )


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


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """A share caps its program and reserves nothing, so one program without a cap undoes them all."""
    found = facts["programs"]
    entry = service.judge_service(
        facts, plan, "programs", mps.SERVICE, found["running"], _in_use(found["clients"] or ())
    )
    if entry["status"] == "ok" and found["clients"] is None and facts["live"]:
        entry = Finding(
            "blocked", "the MPS daemon does not answer", f"run `sudo systemctl restart {mps.SERVICE}`"
        ).about(entry)
    yield entry
    if found["clients"] is None or not plan.get("programs"):
        yield result("shares", "host", "skipped", "no MPS service runs")
    else:
        yield from list(_outside(facts, plan, found["clients"])) or [
            result("shares", "host", "ok", live=f"{len(found['clients'])} in their shares")
        ]
