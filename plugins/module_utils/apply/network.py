"""The declared ports. The operation `try` changes them live; the converge after it confirms and saves them."""

from __future__ import annotations

import time

from .. import ports
from ..common import HosttuneError, Json
from ..facts import record
from ..facts.management import NET
from ..facts.netconfig import NETWORKD, NM, OURS
from ..facts.network import read_ports
from . import port_netplan, port_trial
from .driver import Driver
from .port_backend import Backend, neighbour_command
from .port_networkmanager import NetworkManager
from .transaction import Transaction

_RECORDED = ("name", "interface", "pci", "backend", "state", "address", "mtu", "routes", "neighbours")
_CARRIER_SECONDS = 10


def _text(values: Json) -> str:
    return "\n".join(f"{key}: {value}" for key, value in values.items() if value not in (None, "none"))


class Network(Driver):
    """`tx.data["ports"]` is what was saved for each port, and `tx.data["aside"]` what was set aside for them."""

    def __init__(self, tx: Transaction) -> None:
        super().__init__(tx)
        self.backends: dict[str, Backend] = {NM: NetworkManager(tx), NETWORKD: port_netplan.Netplan(tx)}
        self.saved: Json = dict(tx.data.get("ports", {}))
        self.settled: list[Json] = []  # the ports that this run leaves as they are wanted
        self._read()

    def _read(self) -> None:
        self.facts = {**record.read(self.tx.host), **read_ports(self.tx.host)}
        known = self.tx.options.get("known", {})
        self.listed = [ports.locate(self.facts, port, known) for port in self.tx.wanted.get("ports", ())]
        self.present = [port for port in self.listed if port["state"] == ports.PRESENT and port["interface"]]

    def _leaving(self) -> list[Json]:
        """Ports that are given back, or that move to another interface."""
        found = {}
        for profile in self.facts["network"]["profiles"]:
            name = profile["id"].removeprefix(OURS)
            bare: Json = {"address": None, "mtu": profile["mtu"], "routes": [], "neighbours": []}
            found[name] = {"name": name, "interface": next(iter(profile["names"]), ""), "backend": NM, **bare}
        absent = {port["name"] for port in self.listed if port["state"] == ports.ABSENT}
        found = {name: port for name, port in found.items() if name in absent or not self.tx.wanted}
        places = {port["name"]: (port["interface"], port["backend"]) for port in self.present}
        for name, port in self.saved.items():
            place = (port["interface"], port["backend"])
            if name in absent or not self.tx.wanted or places.get(name, place) != place:
                found[name] = port
        for port in found.values():
            if port["interface"] in self.facts["management"]["interfaces"]:
                raise HosttuneError(
                    f"The port {port['name']} ({port['interface']}) is now the management port "
                    f"({self.facts['management']['how']}), so it is not removed. Connect through another port."
                )
        return list(found.values())

    def _needs_start(self, port: Json) -> bool:
        """Whether a port must be activated. One that runs as it is wanted is left up, whatever is on disk."""
        if not ports.has_link(self.facts, port):
            return False
        active = self.backends[port["backend"]].is_active(self.facts, port)
        keys = {"address", "mtu", "routes", *(("neighbours",) if port["backend"] == NETWORKD else ())}
        before = self.saved.get(port["name"], port)
        wrong = keys & set(ports.differences(port, ports.live_values(self.facts, port)))
        return not active or bool(wrong) or any(before[key] != port[key] for key in keys)

    def _raise_links(self) -> None:
        """Only an interface that is up shows whether it has a cable."""
        down = [
            p["interface"] for p in self.present if self.facts["interfaces"].get(p["interface"], {}).get("up") is False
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
        if operation == "try" and not self.tx.busy:
            stopping = [port for port in self._leaving() if port["interface"] in self.facts["interfaces"]]
            self._raise_links()
            starting = [port for port in self.present if self._needs_start(port)]
            if starting or stopping:
                self.tx.result["trial"] = port_trial.start(self.tx, self.backends, self.facts, starting, stopping)

    def _defer(self, port: Json) -> None:
        why = self.tx.busy[0] + "; hosttune_disrupt=true overrides that" if self.tx.busy else "run again to change it"
        self.tx.notes.append(f"the port {port['name']} is left as it is: {why}")

    def _remove(self, port: Json, replaced: bool) -> None:
        """A port that is `replaced` has been tried on another interface, and saving that removes this."""
        tx, name = self.tx, port["interface"]
        if tx.change(f"port {port['name']} ({name}) removed", _text(ports.wanted_values(port)), ""):
            if not replaced and (self.facts["network"][port["backend"]] or port["backend"] == NM):
                self.backends[port["backend"]].remove(self.facts, port)
            if not any(other["interface"] == name for other in self.present):
                self._set_neighbours(dict(port, neighbours=[]), port["neighbours"])
                original = tx.originals("mtu").get(name)
                if original and tx.host.number(f"{NET}/{name}/mtu") not in (None, original):
                    tx.system.poke(f"{NET}/{name}/mtu", str(original))
                tx.forget("mtu", name)
        self.saved.pop(port["name"], None)

    def _set_neighbours(self, port: Json, former: list[Json]) -> None:
        live = self.facts["interfaces"].get(port["interface"], {}).get("neighbours", [])
        for neighbour in former:
            if neighbour in live and neighbour not in port["neighbours"]:
                self.tx.system.run(["ip", "neighbour", "del", neighbour["address"], "dev", port["interface"]])
        for neighbour in port["neighbours"] if ports.has_link(self.facts, port) else ():
            if neighbour not in live:
                self.tx.run(neighbour_command(port, neighbour))

    def _save(self, port: Json, trial: Json, started: bool) -> None:
        tx, facts, name = self.tx, self.facts, port["interface"]
        former = self.saved.get(port["name"], {})
        on_disk, live = ports.configured_values(facts, port), ports.live_values(facts, port)
        unsaved = set(ports.differences(port, on_disk))
        stale = ports.has_link(facts, port) and ports.differences(port, live)
        if not former:
            tx.remember("mtu", name, trial.get("mtus", {}).get(name, live["mtu"]))
        self.saved[port["name"]] = {key: port[key] for key in _RECORDED}
        self.settled.append(port)
        before = _text(on_disk if unsaved else live)
        what = f"port {port['name']} ({name}) " + ("activated" if started else "saved")
        if (started or unsaved or stale or not former) and tx.change(what, before, _text(ports.wanted_values(port))):
            if unsaved - {"neighbours"}:
                own = trial.get("backends", {}).get(port["backend"], {})
                self.backends[port["backend"]].save(facts, own, port)
            self._set_neighbours(port, former.get("neighbours", []))

    def before(self) -> None:
        tx = self.tx
        trial = port_trial.confirm(tx, self.backends, tx.options["trial"]) if tx.options.get("trial") else {}
        tx.data["ports"] = self.saved
        tried = {(port["name"], port["backend"]) for port in self.present if port["name"] in trial.get("ports", ())}
        waiting = set()
        for port in self._leaving():
            if tx.busy and ports.has_link(self.facts, port):
                self._defer(port)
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
        if not self.saved and not any(port["state"] == ports.PRESENT for port in self.listed):
            tx.wanted = {}
        elif not tx.wanted:
            tx.wanted = tx.previous or {"ports": list(self.saved.values())}  # the record outlasts a deferred revert

    def files(self, declared: list[Json]) -> list[Json]:
        return [file for port in self.saved.values() for file in self.backends[port["backend"]].files(port)]

    def release(self) -> None:
        """`after` puts files back, as each belongs to its own ports."""

    def _swap_rivals(self) -> None:
        """Set aside what rivals the saved ports, and put back what no longer does."""
        tx = self.tx
        aside = tx.data.setdefault("aside", {})
        moved: list[str] = []
        revived: list[str] = []
        for port in self.settled:
            for claim in ports.rivals(self.facts, port):
                if claim["file"] in tx.take_over:
                    claims = [other for other in self.facts["network"]["claims"] if other["file"] == claim["file"]]
                    live = self.facts["interfaces"]
                    names = {name for name in live if any(ports.covers(c, name, live[name]) for c in claims)}
                    names |= {port["interface"], *(name for other in claims for name in other["names"])}
                    aside[claim["file"]] = {"interfaces": sorted(names), "ids": [other["id"] for other in claims]}
                    moved.append(claim["file"])
        for file in dict.fromkeys(moved):
            tx.set_aside(file)
        for file, entry in list(aside.items()):
            if not any(port["interface"] in entry["interfaces"] for port in self.saved.values()):
                if file in tx.entry["originals"]["files"]:
                    tx.restore(file)
                moved.append(file)
                revived += entry["ids"] if file.endswith(".yaml") else []
                del aside[file]
        if revived and not tx.check and self.facts["network"]["netplan"]:
            port_netplan.revive(tx, revived)
        for name, backend in self.backends.items():
            if moved and not tx.check and self.facts["network"][name]:
                backend.reload()

    def after(self) -> None:
        tx = self.tx
        self._swap_rivals()
        if tx.changes and not tx.check:
            tx.save()
            self._read()
            for port in self.settled:
                wrong = ports.differences(port, ports.configured_values(self.facts, port))
                if wrong:
                    raise HosttuneError(
                        f"The port {port['name']} does not read back as it was saved: {', '.join(wrong)}"
                    )
        for port in self.listed:
            if port["state"] == ports.PRESENT and not ports.has_link(self.facts, port):
                tx.notes.append(f"the port {port['name']} comes up when it has a cable")
