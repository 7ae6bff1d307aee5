"""Ports that systemd-networkd manages: a netplan file for the next boot, and netplan's output for this one.

`netplan apply` would restart every port, the management port too. So netplan generates in a scratch folder, and
only the changed port's file is handed to networkd.
"""

from __future__ import annotations

import json
import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path

from .. import ports
from ..common import Json
from ..facts.netconfig import NETPLAN_FOLDERS, NETWORKD, OURS, VOLATILE_PROFILES
from .port_backend import Backend, owned_file
from .transaction import Transaction

RUNTIME = "/run/systemd/network"
_UNDO = "/run/hosttune-rollback.sh"
_TIMERS = ("hosttune-rollback-late", "hosttune-rollback")


def document(port: Json) -> list[str]:
    """The lines of a port's netplan file. JSON is YAML, and quotes whatever needs it."""
    entry: Json = {"renderer": "networkd", "match": {"name": port["interface"]}, "optional": True, "mtu": port["mtu"]}
    entry.update({"accept-ra": False, "link-local": ["ipv6"] if port["mtu"] >= 1280 else []})
    if port["address"]:
        entry["addresses"] = [port["address"]]
    if port["routes"]:
        routes = [dict(route, scope=None if route["via"] else "link") for route in port["routes"]]
        entry["routes"] = [{key: value for key, value in route.items() if value} for route in routes]
    head = ["network:", "  version: 2", "  ethernets:", f"    {ports.netplan_id(port['name'])}:"]
    return head + [f"      {key}: {json.dumps(value)}" for key, value in entry.items()]


def _neighbours(port: Json) -> list[str]:
    return [f"[Neighbor]\nAddress={entry['address']}\nLinkLayerAddress={entry['mac']}" for entry in port["neighbours"]]


def _runtime_files(port: Json) -> tuple[str, str]:
    """Ours, which sorts before any rival, and the one that netplan generates at boot."""
    name = port["name"]
    return f"{RUNTIME}/00-{OURS}{name}.network", f"{RUNTIME}/10-netplan-{ports.netplan_id(name)}.network"


def _generate(tx: Transaction, sources: dict[str, bytes]) -> dict[str, bytes]:
    """What netplan makes of these files, by path."""
    with tempfile.TemporaryDirectory(prefix="hosttune-", dir=tx.system.path("/run")) as root:
        for path, data in sources.items():
            os.makedirs(os.path.dirname(root + path), exist_ok=True)
            Path(root + path).touch(0o600)
            Path(root + path).write_bytes(data)
        tx.run(["netplan", "generate", "--root-dir", root])
        made = [*Path(root + RUNTIME).glob("*.network"), *Path(root + VOLATILE_PROFILES).glob("*.nmconnection")]
        return {str(path)[len(root) :]: path.read_bytes() for path in made}


def _install(tx: Transaction, path: str, data: bytes) -> None:
    os.makedirs(tx.system.path(os.path.dirname(path)), exist_ok=True)
    tx.system.write(path, data, 0o644 if path.startswith(RUNTIME) else 0o600)


def revive(tx: Transaction, ids: list[str]) -> None:
    """Generate these definitions, whose netplan file is back after a boot without it."""
    paths = [
        f"{folder}/{name}" for folder in NETPLAN_FOLDERS for name in tx.host.list(folder) if name.endswith(".yaml")
    ]
    for path, data in _generate(tx, {path: tx.host.read(path) or b"" for path in paths}).items():
        if any(f"netplan-{name}." in path for name in ids) and not tx.host.exists(path):
            _install(tx, path, data)


class Netplan(Backend):
    """networkd has no checkpoint, so a timer runs a script that puts the former files back."""

    def is_active(self, facts: Json, port: Json) -> bool:
        return facts["interfaces"].get(port["interface"], {}).get("networkd_file") in _runtime_files(port)

    def _undo_lines(self, facts: Json, port: Json) -> list[str]:
        lines = []
        for path in _runtime_files(port):
            text = self.tx.host.text(path)
            lines.append(f"rm -f {path}" if text is None else f"printf '%s\\n' {shlex.quote(text)} >{path}")
        live = facts["interfaces"].get(port["interface"])
        if live:
            if port["address"] and port["address"] not in live["addresses"]:
                lines.append(shlex.join(["ip", "address", "del", port["address"], "dev", port["interface"]]))
            lines.append(shlex.join(["ip", "link", "set", "dev", port["interface"], "mtu", str(live["mtu"])]))
        return lines

    def _arm(self, timer: str, seconds: int) -> None:
        options = [f"--unit={timer}", f"--on-active={seconds}", "--timer-property=AccuracySec=100ms", "--collect"]
        self.tx.run(["systemd-run", "--quiet", *options, "/bin/sh", _UNDO])

    def _disarm(self) -> None:
        self.tx.system.run(["systemctl", "stop", *(timer + ".timer" for timer in _TIMERS)])

    def begin(self, facts: Json, trial: Json, starting: list[Json], stopping: list[Json], seconds: int) -> None:
        # Whoever removes the script first has the say: the script itself, or `confirm`.
        lines = [f"rm {_UNDO} || exit 0", "umask 022"]
        lines += [line for port in (*starting, *stopping) for line in self._undo_lines(facts, port)]
        self.tx.system.write(_UNDO, "\n".join([*lines, "networkctl reload", ""]).encode(), 0o600)
        self._arm(_TIMERS[0], seconds)

    def _start(self, port: Json) -> None:
        ours, generated = _runtime_files(port)
        made = _generate(self.tx, {ports.netplan_file(port["name"]): "\n".join(document(port)).encode()})
        _install(self.tx, ours, made[generated] + "\n".join(["", *_neighbours(port), ""]).encode())

    def _stop(self, port: Json) -> None:
        for path in _runtime_files(port):
            self.tx.system.remove(path)

    def switch(self, facts: Json, trial: Json, starting: list[Json], stopping: list[Json]) -> None:
        for port in stopping:
            self._stop(port)
        for port in starting:
            self._start(port)
        self.reload()

    def set_deadline(self, trial: Json, seconds: int) -> None:
        self._arm(_TIMERS[1], seconds)

    def roll_back(self, trial: Json) -> None:
        self._disarm()
        if self.tx.host.exists(_UNDO):
            self.tx.system.run(["sh", _UNDO])

    def confirm(self, trial: Json) -> bool:
        with suppress(FileNotFoundError):
            os.unlink(self.tx.system.path(_UNDO))
            self._disarm()
            return True
        return False

    def save(self, facts: Json, trial: Json, port: Json) -> None:
        if not ports.has_link(facts, port):
            self._start(port)
            self.reload()

    def remove(self, facts: Json, port: Json) -> None:
        self._stop(port)
        self.reload()

    def files(self, port: Json) -> list[Json]:
        files = [owned_file(ports.netplan_file(port["name"]), document(port), 0o600)]
        if port["neighbours"]:
            files.append(owned_file(ports.neighbour_file(port["name"], NETWORKD), _neighbours(port), 0o644))
        return files

    def reload(self) -> None:
        self.tx.run(["networkctl", "reload"])
