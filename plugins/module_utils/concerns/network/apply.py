"""The declared ports. The operation `try` changes them live; the converge after it confirms and saves them."""

from __future__ import annotations

import time
from typing import cast

from ...base.common import HosttuneError
from ...core.handler import Handler
from ...core.transaction import Transaction
from ...facts import record
from ...facts.network import matching
from ...facts.network.management import NET
from ...facts.network.port_config import NETWORKD, NM
from ...facts.network.ports import read_ports
from ...facts.pci import DEVICES
from ...model.facts import Facts
from ...model.network import Connection, Manager, Neighbour, Port, PortTrial, PortValues, interface_named, name_of
from ...model.request import OwnedFile
from . import networkd_writer, port_state
from . import trial as port_trial
from .backup import PortBackups
from .model import Options, Wanted
from .networkmanager_writer import NetworkManager
from .rehearsal import refusal
from .writer import Backend, neighbour_command

_RECORDED = (
    "name",
    "interface",
    "pci",
    "backend",
    "state",
    "address",
    "mtu",
    "routes",
    "neighbours",
    "path",
    "stacked",
)
_CARRIER_SECONDS = 10


def _text(values: PortValues) -> str:
    return "\n".join(f"{key}: {value}" for key, value in values.items() if value not in (None, "none"))


def _port_of(profile: Connection) -> Port:
    """What is known of a port whose record is lost."""
    return {
        "name": profile["port"] or "",
        "interface": next(iter(profile["names"]), ""),
        "pci": None,
        "backend": NM,
        "state": port_state.PRESENT,
        "address": None,
        "mtu": profile["mtu"] or 1500,
        "routes": [],
        "neighbours": [],
        "path": None,
        "stacked": [],
    }


class NetworkHandler(Handler[Wanted, Options]):
    """`tx.data["ports"]` is what was saved for each port."""

    def __init__(self, tx: Transaction[Wanted, Options]) -> None:
        super().__init__(tx)
        self.manager = NetworkManager(tx)
        self.backups = PortBackups(tx)
        self.backends: dict[Manager, Backend] = {NM: self.manager, NETWORKD: networkd_writer.Netplan(tx)}
        self.saved: dict[str, Port] = dict(tx.data.get("ports", {}))
        self.settled: list[Port] = []  # the ports that this run leaves as they are wanted
        self.freed: list[Port] = []  # the removed ports whose interfaces go back to their managers
        self._read()

    def _read(self) -> None:
        self.facts = cast(Facts, {**record.read(self.tx.host, self.tx.secrets), **read_ports(self.tx.host, self.saved)})
        known = self.tx.options.get("known", {})
        self.listed = [port_state.locate(self.facts, port, known) for port in self.tx.wanted.get("ports", ())]
        self.present = [port for port in self.listed if port["state"] == port_state.PRESENT and name_of(port)]
        for broken in self.facts["network"]["broken"] if self.present else ():
            raise HosttuneError(f"{broken['file']} is not understood ({broken['problem']}); {matching.FIX_NETPLAN}")

    def _leaving(self) -> list[Port]:
        """Ports that are restored, or that move to another interface."""
        found = {profile["port"] or "": _port_of(profile) for profile in self.facts["network"]["profiles"]}
        absent = {port["name"] for port in self.listed if port["state"] == port_state.ABSENT}
        found = {name: port for name, port in found.items() if name in absent or not self.tx.wanted}
        places = {port["name"]: (name_of(port), port["backend"]) for port in self.present}
        for name, port in self.saved.items():
            place = (name_of(port), port["backend"])
            if name in absent or not self.tx.wanted or places.get(name, place) != place:
                found[name] = {**port, "interface": ""} if port_state.lost_its_name(self.facts, port) else port
        for port in found.values():
            if name_of(port) in self.facts["management"]["interfaces"]:
                raise HosttuneError(
                    f"The port {port['name']} ({port['interface']}) is now the management port "
                    f"({self.facts['management']['how']}), so it is not removed. Connect through another port."
                )
        return list(found.values())

    def _user_of(self, port: Port) -> str | None:
        """Another owner's file that depends on a port which is to be removed.

        A port that only moves under networkd has none.
        """
        moves = any(other["name"] == port["name"] and other["backend"] == NETWORKD for other in self.present)
        return None if moves else port_state.user_of(self.facts, port["name"])

    def _needs_start(self, port: Port) -> bool:
        """Whether a port must be activated. One that runs as it is wanted is left up, whatever is on disk."""
        if not port_state.has_link(self.facts, port):
            return False
        active = self.backends[port["backend"]].is_active(self.facts, port)
        keys = {"address", "mtu", "routes", *(("neighbours",) if port["backend"] == NETWORKD else ())}
        before = self.saved.get(port["name"], port)
        wrong = keys & set(port_state.differences(port, port_state.live_values(self.facts, port)))
        return not active or bool(wrong | keys & set(port_state.differences(port, port_state.wanted_values(before))))

    def _rehearse(self) -> None:
        """Have netplan try the files as this run would leave them, before any port or file is touched."""
        changes: dict[str, bytes | None] = {file: None for file in self.tx.take_over if file.endswith(".yaml")}
        for port in self.present:
            files = self.backends[port["backend"]].files(port)
            changes.update({file["path"]: file["data"] for file in files if file["path"].endswith(".yaml")})
        why = refusal(self.tx.system, changes)
        if why:
            raise HosttuneError(
                f"hosttune_ports: with these ports{' and the take-over' if self.tx.take_over else ''}, {why}, so "
                "nothing was changed. Take the ports out of the other netplan files by hand, and run again."
            )

    def _raise_links(self) -> None:
        """Set the declared ports up, since only an interface that is up shows whether it has a cable."""
        down = [
            name_of(p) for p in self.present if interface_named(self.facts["interfaces"], name_of(p))["up"] is False
        ]
        for name in down:
            self.tx.run(["ip", "link", "set", "dev", name, "up"])
        deadline = time.monotonic() + _CARRIER_SECONDS
        while time.monotonic() < deadline and not all(self.tx.host.number(f"{NET}/{name}/carrier") for name in down):
            time.sleep(0.2)
        if down:
            self.tx.changes += [f"{name} set up" for name in down]
            self._read()

    def operate(self, operation: str) -> None:
        """`try` returns the id of its `trial`, if there is anything to try; `abandon` ends one at once."""
        if operation not in ("try", "abandon"):
            return super().operate(operation)
        if port_trial.abandon(self.tx, self.backends):
            self._read()
        if operation == "try":
            self._rehearse()
        if operation == "try" and not self.tx.busy:
            stopping = [port for port in self._leaving() if name_of(port) in self.facts["interfaces"]]
            stopping = [port for port in stopping if not self._user_of(port)]
            self._raise_links()
            starting = [port for port in self.present if self._needs_start(port)]
            if starting or stopping:
                self.tx.result["trial"] = port_trial.start(self.tx, self.backends, self.facts, starting, stopping)

    def _defer(self, port: Port) -> None:
        why = self.tx.busy[0] + "; hosttune_disrupt=true overrides that" if self.tx.busy else "run again to change it"
        self.tx.notes.append(f"the port {port['name']} is left as it is: {why}")

    def _restore_mtu(self, name: str) -> None:
        tx, path = self.tx, f"{NET}/{name}/mtu"
        original = tx.originals("mtu")[name]
        if tx.host.number(path) not in (None, original) and tx.change(f"{path} restored"):
            stderr = tx.system.poke(path, str(original))
            if tx.host.number(path) != original:
                why = f"it reads {tx.host.number(path)}, not {original} ({stderr})"
                return tx.leave(f"the MTU of {name}", why, "reboot", "reboot", {"mtu": [name]})
        tx.forget("mtu", name)

    def _remove(self, port: Port, replaced: bool) -> None:
        """Remove a port. If one on another interface `replaced` it, saving the new one removes the old profile."""
        tx, name, backend = self.tx, name_of(port), self.backends[port["backend"]]
        if tx.change(f"port {port['name']} ({name}) removed", _text(port_state.wanted_values(port)), ""):
            if not replaced:
                backend.remove(self.facts, port)
            if not name and port["name"] in self.saved:
                for setting in ("mtu", "link"):  # they were those of a device that has another name now
                    tx.forget(setting, name_of(self.saved[port["name"]]))
            elif not any(name_of(other) == name for other in self.present):
                self._set_neighbours({**port, "neighbours": []}, port["neighbours"])
                self.freed.append(port)
        self.saved.pop(port["name"], None)

    def _set_neighbours(self, port: Port, former: list[Neighbour]) -> None:
        live = interface_named(self.facts["interfaces"], name_of(port))["neighbours"]
        for neighbour in former:
            if neighbour in live and neighbour not in port["neighbours"]:
                self.tx.system.run(["ip", "neighbour", "del", neighbour["address"], "dev", name_of(port)])
        for neighbour in port["neighbours"] if port_state.has_link(self.facts, port) else ():
            if neighbour not in live:
                self.tx.run(neighbour_command(name_of(port), neighbour))

    def _save(self, port: Port, trial: PortTrial, started: bool) -> None:
        tx, facts, name = self.tx, self.facts, name_of(port)
        former = self.saved.get(port["name"])
        on_disk, live = port_state.configured_values(facts, port), port_state.live_values(facts, port)
        unsaved = set(port_state.differences(port, on_disk))
        stale = port_state.has_link(facts, port) and port_state.differences(port, live)
        if not former:
            tx.remember("mtu", name, trial.get("mtus", {}).get(name, live["mtu"]))
        recorded = {key: value for key, value in port.items() if key in _RECORDED}
        saved = self.saved[port["name"]] = cast(Port, {**dict(former or {}), **recorded})
        outranked = {config["file"] for config in port_state.conflicts(facts, port)} & set(
            tx.options.get("outrank", ())
        )
        for file in sorted(outranked):
            saved["outranks"] = [*saved.get("outranks", ()), file]
            tx.change(f"{file} outranked for {name}")
        self.settled.append(port)
        before = _text(on_disk if unsaved and (former or not tx.check) else live)
        what = f"port {port['name']} ({name}) " + ("activated" if started else "saved")
        if (started or unsaved or stale or not former) and tx.change(
            what, before, _text(port_state.wanted_values(port))
        ):
            if unsaved - ({"neighbours"} if port["backend"] == NM else set()):
                own = trial.get("backends", {}).get(port["backend"], {})
                if uuid := self.backends[port["backend"]].save(facts, own, port):
                    saved["uuid"] = uuid
            self._set_neighbours(port, former["neighbours"] if former else [])
        for profile in port_state.profiles(facts, port["name"]):
            saved.setdefault("uuid", profile["uuid"])  # release 1.0.0 recorded none

    def before(self) -> None:
        tx = self.tx
        trial_id = tx.options.get("trial")
        trial: PortTrial = port_trial.confirm(tx, self.backends, trial_id) if trial_id else {}
        tx.data["ports"] = self.saved
        tried = {(port["name"], port["backend"]) for port in self.present if port["name"] in trial.get("ports", ())}
        waiting = set()
        for port in self._leaving():
            user = self._user_of(port)
            if user:
                tx.leave(f"the port {port['name']}", f"{user} is built on it", "take it out of that, and run again")
                waiting.add(port["name"])
            elif tx.busy and port_state.has_link(self.facts, port):
                if tx.wanted:
                    self._defer(port)
                else:
                    fix = "run again when the job has ended, or with hosttune_disrupt=true"
                    tx.leave(f"the port {port['name']}", tx.busy[0], fix, "job")
                waiting.add(port["name"])
            else:
                self._remove(port, (port["name"], port["backend"]) in tried)
        for port in self.present:
            if port["name"] in waiting:
                continue
            started = (port["name"], port["backend"]) in tried
            due = not started and self._needs_start(port)
            if due and (tx.busy or not tx.check):
                self._defer(port)
            else:
                self._save(port, trial, started or due)
        if not self.saved and not any(port["state"] == port_state.PRESENT for port in self.listed):
            tx.wanted = {}
        elif not tx.wanted:
            tx.wanted = tx.previous or cast(
                Wanted, {"ports": list(self.saved.values())}
            )  # the state file outlasts a deferred revert

    def files(self, declared: list[OwnedFile]) -> list[OwnedFile]:
        return [file for port in self.saved.values() for file in self.backends[port["backend"]].files(port)]

    def restore_backups(self) -> None:
        """`after` restores files, as each belongs to its own ports."""

    def _refresh(self, files: list[str], ids: list[str]) -> None:
        """Let the managers know of the files and the netplan definitions that came or went, and of no others."""
        network = self.facts["network"]
        if ids and network["netplan"] and network["broken"]:
            self.tx.notes.append(
                f"netplan cannot bring back {', '.join(ids)} until {network['broken'][0]['file']} is fixed"
            )
        elif ids and network["netplan"]:
            files = [*files, *networkd_writer.refresh(self.tx, ids)]
        if network[NM]:
            self.manager.load(files)

    def after(self) -> None:
        tx = self.tx
        for name in tx.originals("mtu"):  # first, since a profile that returns may set its own
            if not any(name_of(port) == name for port in (*self.saved.values(), *self.present)):
                self._restore_mtu(name)
        returning = {name_of(port) for port in self.freed if port.get("outranks") or self.backups.holds_for(port)}
        files, ids = self.backups.swap(self.facts, self.settled, list(self.saved.values()))
        if tx.changes and not tx.check:
            ours = [port_state.netplan_id(port["name"]) for port in self.settled if port["backend"] == NETWORKD]
            self._refresh(files, ids + ours)
        for port in self.freed:
            self.backends[port["backend"]].return_to_manager(self.facts, port, name_of(port) in returning)
        if tx.changes and not tx.check:
            tx.save()
            self._read()
            for port in self.settled:
                wrong = port_state.differences(port, port_state.configured_values(self.facts, port))
                if wrong:
                    raise HosttuneError(
                        f"The port {port['name']} does not read back as it was saved: {', '.join(wrong)}"
                    )
        for port in self.listed:
            if port["state"] == port_state.PRESENT and not port_state.has_link(self.facts, port):
                hidden = name_of(port) not in self.facts["interfaces"] and tx.host.exists(f"{DEVICES}/{port['pci']}")
                when = f"{port['pci']} has an interface on this host again" if hidden else "it has a cable"
                tx.notes.append(f"the port {port['name']} comes up when {when}")
