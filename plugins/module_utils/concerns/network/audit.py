"""Declared ports against the plan, and the other ConnectX ports against the recipe."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ...base.common import KEEP, NONE
from ...core.result import AS_ROOT, DISRUPT, RUN_SITE, Finding, Sides, result
from ...facts.network import matching
from ...facts.network.port_config import NM
from ...model.facts import Facts
from ...model.hardware import Nic
from ...model.network import JUMBO, Port, interface_named, name_of
from ...model.plan import Plan
from ...model.result import Result, Waits
from ..nic_hotplug import nic_may_leave
from . import port_state
from .model import Options

CHECKS = {
    "address": "each declared port is up with its address, now and after the next boot",
    "mtu": "the MTU of each declared port and of each other ConnectX port with a cable",
    "routes": "a declared port's routes",
    "neighbours": "a declared port's static neighbours",
    "cable": "a ConnectX that left the PCI bus, and declared ports without a link",
    "port-functions": "both PCI functions of a cabled Spark port have an address",
    "port-config": "netplan files and profiles that compete for a declared port, or are not understood",
}

_USER_SPACE_DRIVERS = ("vfio-pci", "mlx5_vfio_pci", "uio_pci_generic", "igb_uio", "pci-stub")


def declared(facts: Facts, plan: Plan) -> list[Port]:
    """The ports that are checked, with their interfaces."""
    section = plan["concerns"]["network"]
    listed = section["wanted"].get("ports", []) if section["mode"] != KEEP else []
    return [port_state.locate(facts, port, cast(Options, section["options"])["known"]) for port in listed]


def _change(plan: Plan, check: str, subject: str, reason: str, disruptive: bool, values: Sides) -> Result:
    if disruptive and plan["busy"]:
        reason = f"{reason}; it waits because {plan['busy'][0]}"
        return result(check, subject, "pending", reason, DISRUPT, concern="network", waits="job", **values)
    return result(check, subject, "drift", reason, RUN_SITE, concern="network", **values)


def _reason(facts: Facts, port: Port, key: str, values: Sides, live_wrong: bool) -> str:
    errors = port_state.file_errors(facts, port["name"])
    if port["name"] not in port_state.applied(facts):
        return "it is not set yet" if live_wrong else "it is right now, but hosttune has not saved it"
    if values["configured"] is None:
        profile = f"the profile hosttune-{port['name']} is missing, unsaved, doubled, renamed or edited"
        return "; ".join(errors) or port_state.boot_risk(facts, port) or profile
    if values["configured"] != values["wanted"]:
        return "it is not set yet" if live_wrong else "the next boot would bring another value"
    return "the port is down" if values["live"] == "down" else "it was changed after hosttune set it"


def _port(facts: Facts, plan: Plan, port: Port) -> Iterator[Result]:
    subject = port["interface"] or port["pci"] or port["name"]
    ignoring = matching.unmanaged_by(facts, port["interface"]) if port["backend"] == NM else None
    if ignoring or port["backend"] in facts["network"]["switched_off"]:
        reason = f"{ignoring} tells NetworkManager to leave it alone, so the next boot would not bring it up"
        reason, fix = (reason, matching.FIX_UNMANAGED) if ignoring else port_state.manager_off(facts, port)
        values: Sides = {"wanted": port["address"] or "none", "live": port_state.live_values(facts, port)["address"]}
        yield result("address", subject, "drift", reason, fix, concern="network", **values)
        return
    wanted, saved, live = (
        port_state.wanted_values(port),
        port_state.configured_values(facts, port),
        port_state.live_values(facts, port),
    )
    linked = port_state.has_link(facts, port)
    wrong = [key for key in port_state.differences(port, live) if linked and live[key] is not None]
    former = port_state.applied(facts).get(port["name"])
    gentle = {"neighbours"} if port["backend"] == NM else set()
    disruptive = linked and bool(
        set(wrong) - gentle or port_state.wanted_values(former or port) != wanted or not former
    )
    for key in wanted:
        values = {"wanted": wanted[key], "configured": saved[key], "live": live[key] if linked else None}
        if key in ("routes", "neighbours") and wanted[key] == "none" and saved[key] in ("none", None):
            continue
        # What is missing as a whole is reported once, as the address; routes and neighbours go with the address.
        unsaved = saved[key] != wanted[key] and (key == "address" or saved["address"] is not None)
        own_cause = key == "address" or (key == "mtu" and live["address"] != "down") or "address" not in wrong
        live_wrong = key in wrong and own_cause
        if not port["interface"]:
            yield result(key, subject, "skipped", "its NIC is not on the PCI bus", **values)
        elif live_wrong or (unsaved and (facts["live"] or former)):
            yield _change(plan, key, subject, _reason(facts, port, key, values, live_wrong), disruptive, values)
        elif not linked and facts["network"]["names"]:
            yield result(key, subject, "skipped", "the port has no link", **values)
        elif key in wrong:
            yield result(key, subject, "skipped", "the port lacks its address", **values)
        elif values["live"] is None:
            yield result(key, subject, "unknown", "the snapshot does not hold it", "check the host itself", **values)
        elif key == "address" and facts["network"]["unread"]:
            yield result(
                key, subject, "unknown", "it is right now; what is saved needs root to read", AS_ROOT, **values
            )
        else:
            yield result(key, subject, "ok", concern="network", **values)


def _leftovers(facts: Facts, plan: Plan, listed: list[Port]) -> Iterator[Result]:
    """Ports that hosttune saved once, and that the plan no longer wants."""
    section = plan["concerns"]["network"]
    states = {port["name"]: port["state"] for port in listed}
    for name, port in port_state.applied(facts).items():
        values: Sides = {"configured": port["address"], "live": port_state.live_values(facts, port)["address"]}
        if states.get(name) == port_state.ABSENT or section["mode"] == NONE:
            reason, linked = (
                f"the port {name} is no longer wanted, and not removed yet",
                port_state.has_link(facts, port),
            )
            yield _change(plan, "address", name_of(port), reason, linked, {**values, "wanted": "absent"})
        elif name not in states and section["mode"] != KEEP:
            fix = f"list it in hosttune_ports again, or as {{name: {name}, state: absent}} to remove it"
            reason = f"the port {name} is no longer in the inventory, and is left up"
            yield result("address", name_of(port), "advice", reason, fix, **values)
        elif name not in states:
            yield result("address", name_of(port), "skipped", "set to keep, so it is left as it is", **values)


def _without_interface(nic: Nic) -> tuple[str, str]:
    """Why a NIC that is on the bus has no interface, and the fix."""
    if not nic["driver"]:
        return f"no driver is bound to {nic['address']}", "load the NIC's driver: modprobe mlx5_core"
    if nic["driver"] in _USER_SPACE_DRIVERS:
        return f"{nic['address']} is bound to {nic['driver']}", "bind it to mlx5_core, which DPDK needs as well"
    reason = f"the interface of {nic['address']} is not in this network namespace"
    return reason, "end the container that has it, or move it back: ip -n NAMESPACE link set NAME netns 1"


def _cables(facts: Facts, plan: Plan, present: list[Port]) -> Iterator[Result]:
    if not facts["network"]["names"] and not facts["nics"]:
        yield result("cable", "host", "unknown", "the network interfaces could not be read", "check the host itself")
        return
    waiting = [port for port in present if not port_state.has_link(facts, port)]
    on_bus = {nic["address"]: nic for nic in facts["nics"]}
    missing = [port for port in waiting if port["interface"] not in facts["interfaces"]]
    for port in (port for port in missing if port["pci"] in on_bus):
        reason, fix = _without_interface(on_bus[port["pci"] or ""])
        yield result("cable", port["interface"] or port["pci"] or "", "blocked", reason, fix, concern="network")
    gone = [port for port in missing if port["pci"] not in on_bus]
    hotplug = nic_may_leave(facts, plan)
    why = "the ConnectX is off the PCI bus" + (", as on a Spark without a cable" if hotplug else "")
    if gone:
        reason = f"{why}; waiting for it: {', '.join(port['name'] for port in gone)}"
        fix = "plug in a cable" if hotplug else "see that the NIC is in lspci, and that its driver is loaded"
        yield result("cable", "ConnectX", "pending", reason, fix, concern="network", waits="cable")
    elif not facts["nics"]:
        yield result("cable", "ConnectX", "skipped", why if hotplug else "the host has no ConnectX or BlueField")
    sockets: dict[str, list[str]] = {}
    labels = {nic["interface"]: nic["port"] for nic in facts["nics"] if hotplug}
    for port in waiting:
        if port not in missing:
            sockets.setdefault(labels.get(port["interface"]) or name_of(port), []).append(name_of(port))
    for names in sockets.values():
        fix = "plug in a cable, and check the other end"
        yield result("cable", ", ".join(names), "pending", "there is no link", fix, concern="network", waits="cable")
    if facts["nics"] and not waiting:
        cabled = [name for nic in facts["nics"] if (name := nic["interface"]) and facts["interfaces"][name]["carrier"]]
        reason = "" if cabled else "no port has a link, and none is declared"
        yield result("cable", "ConnectX", "ok" if cabled else "skipped", reason, live=", ".join(cabled) or None)


def _functions(facts: Facts, plan: Plan, present: list[Port]) -> Iterator[tuple[Result, list[str]]]:
    """A result for each cabled port that is in use, with its idle functions."""
    sockets: dict[str, list[str]] = {}
    for nic in facts["nics"] if plan["traits"]["shared_ports"] else ():
        if (
            nic["port"]
            and nic["interface"]
            and facts["interfaces"][nic["interface"]]["carrier"]
            and facts["network"]["addresses_known"]
        ):
            sockets.setdefault(nic["port"], []).append(nic["interface"])
    planned = {port["interface"] for port in present}
    for label, names in sorted(sockets.items()):
        used = [
            n for n in names if n in planned or facts["interfaces"][n]["addresses"] or facts["interfaces"][n]["master"]
        ]
        idle = [name for name in names if name not in used]
        values: Sides = {"wanted": ", ".join(names), "live": ", ".join(used)}
        if used and idle:
            reason = f"only {used[0]} is configured, and one function carries about half of the port's rate"
            fix = f"add {idle[0]} to hosttune_ports, in a subnet of its own"
            yield result("port-functions", label, "advice", reason, fix, **values), idle
        elif used:
            yield result("port-functions", label, "ok", **values), []


def _other_mtus(facts: Facts, reported: set[str]) -> Iterator[Result]:
    for nic in facts["nics"]:
        name, live = nic["interface"] or "", interface_named(facts["interfaces"], nic["interface"])
        values: Sides = {"wanted": JUMBO, "live": live["mtu"]}
        if name in reported or (not name and nic["address"] in reported):
            continue
        if live["mtu"] is None:
            reason, fix = ("its MTU could not be read", "check the host itself") if name else _without_interface(nic)
            yield result("mtu", name or nic["address"], "unknown", reason, fix, **values)
        elif name in facts["management"]["interfaces"]:
            yield result("mtu", name, "skipped", "it is the management port", **values)
        elif live["infiniband"] or nic["infiniband"]:
            yield result("mtu", name, "skipped", "it is in InfiniBand mode", **values)
        elif live["mtu"] >= JUMBO:
            yield result("mtu", name, "ok", "not managed by hosttune", **values)
        elif live["carrier"] is False:
            yield result("mtu", name, "skipped", "it has no cable, and is not declared", **values)
        else:
            fix = "if it is used, add it to hosttune_ports: {name: NAME, interface: INTERFACE, address: ADDRESS/24}"
            yield result("mtu", name, "advice", "it has no jumbo frames, and is not declared", fix, **values)


def _conflicts(facts: Facts, plan: Plan, present: list[Port]) -> Iterator[Result]:
    files: dict[str, list[str]] = {}
    for port in present:
        for file in {config["file"] for config in port_state.conflicts(facts, port)}:
            files.setdefault(file, []).append(name_of(port))
    movable = {conflict["what"] for conflict in plan["clashes"]}
    for file, names in sorted(files.items()):
        fix = f"remove it, or {RUN_SITE} with hosttune_take_over=true" if file in movable else "take the port out of it"
        waits: Waits | None = "job" if plan["busy"] and plan["take_over"] else None
        reason = f"it also configures {', '.join(names)}"
        yield result("port-config", file, "pending" if waits else "drift", reason, fix, concern="network", waits=waits)
    broken = facts["network"]["broken"] if present else []
    for error in broken:
        reason = f"it is not understood ({error['problem']}), so the next boot may bring up no port that netplan has"
        yield result("port-config", error["file"], "drift", reason, matching.FIX_NETPLAN, concern="network")
    if present and not files and not broken:
        unread = facts["network"]["unread"]
        finding = Finding("unknown", f"{unread[0]} could not be read", AS_ROOT) if unread else Finding("ok")
        yield finding.of("port-config", "host")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check the ports. Every check gives a result, if only to say why it does not apply."""
    listed = declared(facts, plan)
    present = [port for port in listed if port["state"] == port_state.PRESENT]
    functions = list(_functions(facts, plan, present))
    managed = [*present, *port_state.applied(facts).values()]
    reported = {name or "" for port in managed for name in (port["interface"], port.get("pci"))}
    reported |= {name for _entry, idle in functions for name in idle}
    results = [entry for port in present for entry in _port(facts, plan, port)]
    results += [
        *_leftovers(facts, plan, listed),
        *_cables(facts, plan, present),
        *(entry for entry, _idle in functions),
    ]
    results += [*_other_mtus(facts, reported), *_conflicts(facts, plan, present)]
    yield from results
    silent = {"address": "no port is declared", "mtu": "no port is there to check"}
    silent["port-functions"] = "no cabled Spark port is configured"
    for name, why in silent.items():
        if not any(entry["check"] == name for entry in results):
            yield result(name, "host", "skipped", why)
