"""Bring one concern's files, units and live values to what the plan wants."""

from __future__ import annotations

import base64
import os
import shutil
from collections.abc import Mapping
from contextlib import nullcontext, suppress

from ..base.common import VERSION, HosttuneError, Json, log
from ..base.ini import ini, sections
from ..base.text import legible
from ..core import work
from ..core.handler import Handler
from ..core.lease import CHANGED_SINCE_READ, OtherRun, leased
from ..core.transaction import Transaction
from ..model.request import Lease, OwnedFile, Request, SentFile
from ..store import history, secrets, state, state_files, updates
from ..system import mounts
from ..system.system import System
from .concerns import BY_NAME
from .upgrade import upgrade

UNITS = "/etc/systemd/system"


def _enabling_links(files: list[OwnedFile], units: list[str]) -> dict[str, str]:
    """The links that `systemctl enable` would make."""
    links = {}
    for file in files:
        directory, name = os.path.split(file["path"])
        if directory == UNITS and name in units:
            for line in ini(file["data"].decode()).get("Install", {}).get("WantedBy", ()):
                links.update({f"{UNITS}/{target}.wants/{name}": file["path"] for target in line.split()})
    return links


def _stop_units(tx: Transaction, paths: list[str]) -> None:
    names = [os.path.basename(path) for path in paths if os.path.dirname(path) == UNITS and "@." not in path]
    names = [name for name in names if name.endswith((".service", ".timer", ".path", ".target"))]
    if names and not tx.check:
        tx.system.run(["systemctl", "stop", "--", *names])
        tx.system.run(["systemctl", "reset-failed", "--", *names])


def _refuse_to_hide(tx: Transaction, files: list[OwnedFile]) -> None:
    """No mount unit of ours may cover something of the user's. The plan refuses that too, from an earlier reading."""
    for file in (file for file in files if file["path"].endswith(".mount")):
        unit = sections(file["data"].decode())["Mount"]
        if occupant := mounts.occupant(tx.host, unit["Where"], unit["Type"]):
            raise HosttuneError(
                f"{occupant}, which {file['path']} would hide; move that, or choose another mount point"
            )


def _unknown_to_systemd(tx: Transaction, files: list[OwnedFile], links: Mapping[str, str]) -> set[str]:
    """What needs no reload: systemd reads a new unit when it is first started, and a target's links at boot."""
    created = {change["path"] for change in tx.file_changes if not change["existed"]}
    mounted = {mounts.unit_of(row.path) for row in mounts.rows(tx.host, "/proc/mounts")}
    units = {file["path"] for file in files if os.path.dirname(file["path"]) == UNITS}
    new_units = {path for path in units & created if os.path.basename(path) not in mounted}
    return new_units | {link for link, unit in links.items() if unit in new_units and ".target.wants/" in link}


def _reload(tx: Transaction, owned_before: list[str], unknown: set[str]) -> None:
    paths = {*tx.touched, *owned_before, *tx.entry["files"]} if tx.interrupted else tx.touched - unknown
    owed = any(waiting["resource"] == "reload" for waiting in tx.entry.get("waiting", ()))
    if owed or any(path.startswith("/etc/systemd/system") for path in paths):
        if user := tx.user_of(["reload"]):
            tx.wait_for(user, "systemctl daemon-reload")
        elif not tx.check:
            tx.run(["systemctl", "daemon-reload"])
    if not tx.check and any(path.startswith("/etc/udev/") for path in paths):
        tx.run(["udevadm", "control", "--reload"])


def _forget_what_a_boot_restored(tx: Transaction) -> None:
    still = state.leftovers(tx.entry, tx.boot_id)
    for left in tx.entry.get("left", ()):
        for setting, subjects in () if left in still else left["live"].items():
            for subject in subjects:
                tx.forget(setting, subject)
    tx.entry["left"] = still


def _received(tx: Transaction, file: SentFile) -> OwnedFile:
    """A file that holds a value which may be secret is root's alone."""
    path, data = file["path"], base64.b64decode(file["base64"])
    if b"\0" in data or b"(secret-" not in data:
        return {"path": path, "data": data, "mode": file["mode"]}
    text = tx.secrets.fill_in(data.decode()) + tx.salt(path)
    return {"path": path, "data": text.encode(), "mode": file["mode"] & 0o700}


def _secrets(system: System, request: Request) -> secrets.Secrets:
    """The host's secrets, with those that the controller has sent."""
    table = secrets.load(system.host, request.get("key"))
    if request.get("secrets") and request["key"] != table.key:
        raise OtherRun(CHANGED_SINCE_READ)
    table.values.update(request.get("secrets", {}))
    return table


def _converge(tx: Transaction, handler: Handler, request: Request) -> None:
    _forget_what_a_boot_restored(tx)
    for package in request["section"].get("packages", ()):
        if tx.change(f"{package} installed"):
            tx.run(
                ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "--yes", "--no-remove", package], 900
            )
    handler.before()
    files = handler.files([_received(tx, file) for file in request.get("files") or ()])
    _refuse_to_hide(tx, files)
    links = _enabling_links(files, handler.units(request.get("units") or []))
    owned = [*tx.entry["links"], *tx.entry["files"]]
    stale = [path for path in owned if path not in links and path not in {file["path"] for file in files}]
    _stop_units(tx, stale)
    for file in files:
        tx.write(file["path"], file["data"], file["mode"])
    for path, target in links.items():
        tx.link(path, target)
    for path in stale:
        tx.restore(path)
    if not tx.wanted:
        handler.restore_backups()
    _reload(tx, owned, _unknown_to_systemd(tx, files, links))
    handler.after()
    tx.remove_directories()
    tx.entry.update({"left": tx.left, "waiting": tx.waiting})
    if tx.wanted or tx.kept or tx.left:
        if tx.wanted != tx.previous and not tx.changes:
            tx.changes.append(f"recorded in {state.PATH}")
        tx.entry.update({"wanted": tx.wanted, "kept": tx.kept, "explicit": tx.explicit, "complete": True})
        tx.entry.update({"version": VERSION, "build": request.get("build")})
    else:
        del tx.record["concerns"][tx.concern]
    restored = set(tx.record.get("given_back", ())) - {tx.concern}
    tx.record["given_back"] = sorted(restored if tx.wanted else restored | {tx.concern})


def _step(tx: Transaction, handler: Handler, request: Request) -> None:
    complete, known = tx.entry["complete"], tx.interrupted or tx.entry["complete"]
    if request.get("operation"):
        handler.operate(request["operation"])
    elif handler.ready():
        _converge(tx, handler, request)
        return
    tx.entry["complete"] = tx.entry["complete"] or complete
    if not known and tx.entry == state.empty_concern():
        del tx.record["concerns"][tx.concern]


def _changed_values(tx: Transaction) -> list[list[str]]:
    """Each live value that the step changed, with its old and its new one."""
    rows = ([diff[key].strip() for key in ("after_header", "before", "after")] for diff in tx.diff)
    return [row for row in rows if row[0] not in tx.file_headers and "\n" not in "".join(row)]


def _finish(tx: Transaction, run: Lease) -> None:
    """Save the state file and the history; with nothing left in the state file, leave no trace."""
    if tx.record["concerns"]:
        tx.save()
        if tx.changes and not tx.check:
            history.add_changes(tx.system, run, tx.concern, tx.changes, _changed_values(tx))
    elif not tx.check:
        shutil.rmtree(tx.system.path(updates.DIRECTORY), ignore_errors=True)
        for path in (history.PATH, state_files.PREVIOUS, state.PATH, secrets.PATH):
            tx.system.remove(path)
        for directory in (state.ORIGINALS, state.DIRECTORY):
            with suppress(OSError):
                tx.system.remove_directory(directory)


def _unchanged() -> Json:
    return {"changed": False, "changes": [], "files": [], "notes": [], "not_restored": [], "diff": [], "left": []}


def _waits_as_a_whole(request: Request) -> Json | None:
    """The result for a concern that cannot be touched now."""
    concern, section = request["concern"], request["section"]
    user = work.user_of(section, ["reload"])
    if not user or not BY_NAME[concern].needs_reload(section):
        return None
    why = f"the role {concern} waits because {user.text}; hosttune_disrupt=true overrides that"
    if section["wanted"]:
        return {**_unchanged(), "notes": [why], "waits": True}
    return {**_unchanged(), "notes": [state.NOT_RESTORED + why], "not_restored": [why], "waits": True}


def _scrubbed(table: secrets.Secrets, diff: list[dict[str, str]]) -> list[dict[str, str]]:
    """A diff without secrets. In check mode a file of an earlier release may still be world-readable."""
    return [{**entry, "before": table.scrub(entry["before"])} for entry in diff]


def apply(system: System, request: Request, check: bool = False) -> Json:
    """Carry out one concern's step, under the run's lease."""
    with nullcontext() if check else leased(system, request["run"]):
        if request.get("operation") == "release":
            return _unchanged()
        if waiting := _waits_as_a_whole(request):
            return waiting
        log.debug("%s %s", request.get("operation") or "apply", request["concern"])
        table = _secrets(system, request)
        try:
            if not check:
                upgrade(system, table, request.get("program"))
            tx: Transaction[Json, Json] = Transaction(system, request["concern"], request["section"], check, table)
            tx.program, tx.following = request.get("program"), request.get("following", [])
            handler = BY_NAME[tx.concern].handler(tx)
            _step(tx, handler, request)
            _finish(tx, request["run"])
        except HosttuneError as error:
            raise HosttuneError(table.of(request["section"]["wanted"]).scrub(str(error))) from None
        except OSError as error:
            raise HosttuneError(
                f"{error.filename or request['concern']}: {error.strerror}. Nothing is half written; "
                "fix the cause and run again."
            ) from None
    reported = {
        "changes": tx.changes,
        "files": tx.file_changes,
        "notes": tx.notes,
        "not_restored": tx.not_restored,
        "diff": _scrubbed(table.of(tx.previous), tx.diff) if check else tx.diff,
        "waits": any(waiting["resource"] for waiting in tx.waiting),
        "left": [left["what"] for left in tx.left],
    }
    return {"changed": bool(tx.changes), **legible({**reported, **tx.result})}
