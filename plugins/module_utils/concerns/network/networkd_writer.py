"""Ports that systemd-networkd manages: a netplan file for the next boot, and `ip` for this one.

`netplan apply` and `networkctl reload` would restart other ports, the management port too; see networkd_live.py.
"""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from typing import cast

from ...base.common import Json
from ...base.ini import ini
from ...core.transaction import Transaction
from ...facts.network import matching, networkd_files
from ...facts.network.management import NET
from ...facts.network.networkmanager_files import VOLATILE_PROFILES
from ...facts.network.port_config import NETWORKD, OURS
from ...facts.network.ports import interface
from ...model.facts import Facts
from ...model.network import BackendNotes, Interface, LinkState, Port, interface_named, name_of
from ...model.request import OwnedFile
from ...system import ip
from . import networkd_live, port_state
from .rehearsal import generate, on_disk
from .writer import Backend, owned_file

RUNTIME = "/run/systemd/network"
_UNDO = "/run/hosttune-rollback.sh"
_TIMERS = ("hosttune-rollback-late", "hosttune-rollback")


def document(port: Port) -> list[str]:
    """The lines of a port's netplan file. JSON is YAML, and quotes whatever needs it."""
    entry: Json = {"renderer": "networkd", "match": {"name": name_of(port)}, "optional": True, "mtu": port["mtu"]}
    entry.update({"accept-ra": False, "link-local": ["ipv6"] if port["mtu"] >= 1280 else []})
    if port["address"]:
        entry["addresses"] = [port["address"]]
    if port["routes"]:
        # The state file sorts a saved port's keys, and the file must come out the same from it.
        routes = [
            {"to": r["to"], "via": r["via"], "metric": r["metric"], "scope": None if r["via"] else "link"}
            for r in port["routes"]
        ]
        entry["routes"] = [{key: value for key, value in route.items() if value} for route in routes]
    head = ["network:", "  version: 2", "  ethernets:", f"    {port_state.netplan_id(port['name'])}:"]
    return head + [f"      {key}: {json.dumps(value)}" for key, value in entry.items()]


def _neighbours(port: Port) -> list[str]:
    return [f"[Neighbor]\nAddress={entry['address']}\nLinkLayerAddress={entry['mac']}" for entry in port["neighbours"]]


def _runtime_files(port: Port) -> tuple[str, str]:
    """A port's files under /run: the one that netplan generates, and one that release 1.0.0 may have left."""
    name = port["name"]
    return f"{RUNTIME}/00-{OURS}{name}.network", f"{RUNTIME}/10-netplan-{port_state.netplan_id(name)}.network"


def refresh(tx: Transaction, ids: Iterable[str]) -> list[str]:
    """Bring netplan's output under /run up to date for these definitions alone. Returns the keyfiles that changed."""
    made = generate(tx.system, on_disk(tx.host))
    keyfiles = []
    for name in ids:
        outputs = {
            f"{RUNTIME}/10-netplan-{name}.network": 0o644,
            f"{VOLATILE_PROFILES}/netplan-{name}.nmconnection": 0o600,
        }
        for path, mode in outputs.items():
            if made.get(path) == tx.host.read(path):
                continue
            if path not in made:
                tx.system.remove(path)
            else:
                if not tx.host.exists(os.path.dirname(path)):
                    tx.system.make_directory(os.path.dirname(path))
                tx.system.write(path, made[path], mode)
            keyfiles += [path] if path.startswith(VOLATILE_PROFILES) else []
    return keyfiles


class Netplan(Backend):
    """networkd has no checkpoint, so a timer runs a script that sets the interfaces as they were."""

    def is_active(self, facts: Facts, port: Port) -> bool:
        loaded = interface_named(facts["interfaces"], name_of(port))["networkd_file"] in _runtime_files(port)
        return loaded or self.tx.host.exists(networkd_live.keeper_file(name_of(port)))

    def _undo_lines(self, name: str, live: Interface, former: LinkState) -> list[str]:
        file = networkd_live.keeper_file(name)
        keeper = self.tx.host.text(file)
        lines = [shlex.join(networkd_live.stop_command(name)), shlex.join(["rm", "-f", file])]
        lines.append(networkd_live.commands(name, former))
        if keeper:
            lines.append(f"printf '%s\\n' {shlex.quote(keeper)} >{shlex.quote(file)}")
            lines.append(shlex.join(networkd_live.start_command(name)))
        elif live["networkd_file"]:
            lines.append(shlex.join(["networkctl", "reconfigure", name]))
        return lines

    def _arm(self, timer: str, seconds: int) -> None:
        options = [f"--unit={timer}", f"--on-active={seconds}", "--timer-property=AccuracySec=100ms", "--collect"]
        self.tx.run(["systemd-run", "--quiet", *options, "/bin/sh", _UNDO])

    def _disarm(self) -> None:
        self.tx.system.run(["systemctl", "stop", *(timer + ".timer" for timer in _TIMERS)])

    def begin(
        self, facts: Facts, trial: BackendNotes, starting: list[Port], stopping: list[Port], seconds: int
    ) -> None:
        # Whoever removes the script first has the say: the script itself, or `confirm`.
        lines = [f"rm {_UNDO} || exit 0", "umask 077"]
        for name in dict.fromkeys(name_of(port) for port in (*starting, *stopping)):
            live = facts["interfaces"].get(name) or interface(self.tx.host, name, ip.tables(self.tx.host))
            former = networkd_live.current(self.tx, name, live)
            lines += self._undo_lines(name, live, former)
            if live["networkd_file"]:
                trial.setdefault("links", {})[name] = former
        self.tx.system.write(_UNDO, "\n".join([*lines, ""]).encode(), 0o600)
        self._arm(_TIMERS[0], seconds)

    def _start(self, port: Port) -> None:
        networkd_live.stop_keeping(self.tx, name_of(port))
        networkd_live.set_now(self.tx, name_of(port), networkd_live.wanted(port))
        networkd_live.keep(self.tx, name_of(port), networkd_live.wanted(port))

    def switch(self, facts: Facts, trial: BackendNotes, starting: list[Port], stopping: list[Port]) -> None:
        for name in {name_of(port) for port in stopping} - {name_of(port) for port in starting}:
            networkd_live.stop_keeping(self.tx, name)
            networkd_live.set_now(self.tx, name, networkd_live.bare(facts["interfaces"][name]["mtu"] or 1500))
        for port in starting:
            self._start(port)

    def set_deadline(self, trial: BackendNotes, seconds: int) -> None:
        self._arm(_TIMERS[1], seconds)

    def roll_back(self, trial: BackendNotes) -> None:
        self._disarm()
        if self.tx.host.exists(_UNDO):
            self.tx.system.run(["sh", _UNDO])

    def confirm(self, trial: BackendNotes) -> bool:
        with suppress(FileNotFoundError):
            os.unlink(self.tx.system.path(_UNDO))
            self._disarm()
            return True
        return False

    def save(self, facts: Facts, trial: BackendNotes, port: Port) -> None:
        name = name_of(port)
        if name not in {name_of(saved) for saved in port_state.applied(facts).values()}:
            self.tx.remember("link", name, trial.get("links", {}).get(name))
        if not port_state.has_link(facts, port):
            self._start(port)
        self.tx.system.remove(_runtime_files(port)[0])

    def remove(self, facts: Facts, port: Port) -> None:
        for path in _runtime_files(port):
            self.tx.system.remove(path)

    def _generated_state(self, facts: Facts, name: str) -> LinkState | None:
        """The addresses and MTU of the file that is back in force. Release 1.0.0 did not record the live ones."""
        host = self.tx.host
        for file in (f"{RUNTIME}/{file}" for file in host.list(RUNTIME) if file.endswith(".network")):
            text = host.text(file) or ""
            config, keys = networkd_files.config_of(file, text), ini(text)
            if config and matching.covers(config, name, interface_named(facts["interfaces"], name)):
                mtu = keys.get("Link", {}).get("MTUBytes", [""])[-1]
                state = networkd_live.bare(int(mtu) if mtu.isdecimal() else host.number(f"{NET}/{name}/mtu") or 1500)
                return {**state, "addresses": keys.get("Network", {}).get("Address", [])}
        return None

    def return_to_manager(self, facts: Facts, port: Port, conflict_returns: bool) -> None:
        tx, name = self.tx, name_of(port)
        networkd_live.stop_keeping(tx, name)
        recorded = cast("LinkState | None", tx.originals("link").get(name))
        former = (recorded or self._generated_state(facts, name)) if conflict_returns else None
        loaded = interface_named(facts["interfaces"], name)["networkd_file"]
        if loaded in _runtime_files(port):
            state = former or networkd_live.bare(tx.host.number(f"{NET}/{name}/mtu") or port["mtu"])
            networkd_live.set_now(tx, name, state)
            networkd_live.keep(tx, name, state, while_file=loaded)
            tx.notes.append(
                f"systemd-networkd returns to the former configuration of {name}, such as DHCP, at the next boot; "
                "`networkctl reload` does that now, and may restart other ports"
            )
        elif loaded:
            tx.run(["networkctl", "reconfigure", name])
        tx.forget("link", name)

    def files(self, port: Port) -> list[OwnedFile]:
        files = [owned_file(port_state.netplan_file(port["name"]), document(port), 0o600)]
        if port["neighbours"]:
            files.append(owned_file(port_state.neighbour_file(port["name"], NETWORKD), _neighbours(port), 0o644))
        network, link = port_state.device_files(port["name"])
        match = ["[Match]", f"Path={port['path']}"] if port.get("path") else []
        if match or port.get("stacked"):
            files.append(owned_file(network, [*match, "[Network]", *port["stacked"]], 0o644))
        if match:
            files.append(owned_file(link, match, 0o644))
        return files
