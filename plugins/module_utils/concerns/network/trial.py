"""A live change to ports that undoes itself unless it is confirmed. It writes only under /run."""

from __future__ import annotations

import json
import os
import time
from typing import cast

from ...base.common import HosttuneError
from ...core.transaction import Transaction
from ...facts.network.port_config import NETWORKD
from ...facts.network.ports import interface
from ...model.facts import Facts
from ...model.network import Manager, Port, PortTrial, interface_named, name_of
from ...system import ip
from . import port_state
from .writer import ACTIVATION_SECONDS, Backend

NOTES = "/run/hosttune-ports.json"
_SETTLE_SECONDS = 20


def _write(tx: Transaction, notes: PortTrial) -> None:
    tx.system.write(NOTES, json.dumps(notes).encode(), 0o600)


def _read(tx: Transaction) -> PortTrial:
    return cast(PortTrial, json.loads(tx.host.read(NOTES) or "{}"))


def _read_back(tx: Transaction, facts: Facts, port: Port) -> None:
    """nmcli and networkctl report success for an MTU that the driver refused."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while True:
        now: Facts = {**facts, "interfaces": {name_of(port): interface(tx.host, name_of(port), ip.tables(tx.host))}}
        live = port_state.live_values(now, port)
        wrong = [key for key in port_state.differences(port, live) if key != "neighbours"]
        if not wrong:
            return
        if time.monotonic() > deadline:
            wanted = port_state.wanted_values(port)
            reported = "; ".join(f"its {key} reads {live[key]}, not {wanted[key]}" for key in wrong)
            raise HosttuneError(f"hosttune_ports={port['name']!r}: {port['interface']} did not take it: {reported}")
        time.sleep(0.2)


def _await_removal(tx: Transaction, port: Port) -> None:
    """Under networkd nothing but `ip` removes an address. NetworkManager may start another profile that has it."""
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (
        port["backend"] == NETWORKD
        and port["address"] in interface(tx.host, name_of(port), ip.tables(tx.host))["addresses"]
    ):
        if time.monotonic() > deadline:
            raise HosttuneError(f"hosttune_ports={port['name']!r}: {name_of(port)} still has {port['address']}")
        time.sleep(0.2)


def abandon(tx: Transaction, backends: dict[Manager, Backend]) -> bool:
    """Undo a trial that was never confirmed. Returns whether there was one."""
    notes = _read(tx)
    for name, own in notes.get("backends", {}).items():
        backends[name].roll_back(own)
    tx.system.remove(NOTES)
    return bool(notes)


def start(
    tx: Transaction, backends: dict[Manager, Backend], facts: Facts, starting: list[Port], stopping: list[Port]
) -> str:
    """Returns the trial's id. A change that does not take effect is undone at once."""
    seconds = tx.options["seconds"]
    mtus = {name_of(port): interface_named(facts["interfaces"], name_of(port))["mtu"] for port in starting}
    notes: PortTrial = {"id": os.urandom(8).hex(), "ports": [p["name"] for p in starting], "mtus": mtus, "backends": {}}
    allowance = seconds + (ACTIVATION_SECONDS + _SETTLE_SECONDS) * len([*starting, *stopping])
    try:
        for name in sorted({port["backend"] for port in (*starting, *stopping)}):
            own = notes["backends"].setdefault(name, {})
            share = [[port for port in group if port["backend"] == name] for group in (starting, stopping)]
            _write(tx, notes)  # so that the next run ends this trial, wherever this one is cut off
            backends[name].begin(facts, own, share[0], share[1], allowance)
            _write(tx, notes)
            backends[name].switch(facts, own, share[0], share[1])
        _write(tx, notes)
        for port in starting:
            _read_back(tx, facts, port)
        for port in stopping:
            if all((name_of(other), other["address"]) != (name_of(port), port["address"]) for other in starting):
                _await_removal(tx, port)
        for name, own in notes["backends"].items():
            backends[name].set_deadline(own, seconds)
    except HosttuneError as error:
        _write(tx, notes)
        abandon(tx, backends)
        raise HosttuneError(f"{error}. The ports were rolled back, and nothing was saved.") from None
    return str(notes["id"])


def confirm(tx: Transaction, backends: dict[Manager, Backend], trial_id: str) -> PortTrial:
    """Cancel the rollback, and return the trial's notes."""
    notes = _read(tx)
    ours = notes.get("id") == trial_id
    if not ours or not all(backends[name].confirm(own) for name, own in notes["backends"].items()):
        if ours:
            abandon(tx, backends)
        raise HosttuneError(
            "The ports were rolled back before the controller could confirm them, and nothing was saved. If the "
            f"change did not cut the connection, raise hosttune_rollback_seconds (now {tx.options['seconds']})."
        )
    tx.system.remove(NOTES)
    return notes
