"""The declared ports: their addresses, and what stands in their way."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import cast

from ...base import values
from ...base.common import KEEP, NONE
from ...core.draft import Draft
from ...core.general import ROLLBACK_SECONDS
from ...core.variable import Settable, Variable, problem_text
from ...facts.network import matching
from ...facts.network.port_config import NETWORKD, NM
from ...model.facts import Facts
from ...model.network import JUMBO, Port, WantedPort, interface_named, name_of
from . import conflicts, port_state, port_syntax
from .model import Options

_CONNECTX_MAX_MTU = 9978

PORTS: Variable[Settable[list[WantedPort]]] = Variable(
    "ports",
    port_syntax.ports,
    None,
    "The ports to configure: a list of {name, interface or pci, address or subnet, mtu (9000), "
    "routes: [{to, via, metric}], neighbours: [{address, mac}], state}. Only state: absent removes one.",
    ("network", "link_test", "app_env"),
)
HOST_NUMBER: Variable[int | None] = Variable(
    "host_number",
    port_syntax.host_number,
    None,
    "This host's number in the subnet of each port that has one: 7 in 192.168.100.0/24 is 192.168.100.7/24.",
    ("network", "link_test"),
    setting=False,
)
LINK_TEST: Variable[bool] = Variable(
    "link_test",
    values.boolean,
    False,
    "End site.yml with full-size, unfragmented pings between the declared ports, and ib_write_bw where it exists.",
    ("link_test",),
    setting=False,
    of_the_run=True,
)
FABRIC_PORTS: Variable[list[WantedPort] | None] = Variable(
    "fabric_ports",
    port_syntax.ports,
    None,
    "The cabled ports, as the discover playbook writes them out. They are added to hosttune_ports.",
    ("network", "link_test", "app_env"),
    setting=False,
)
VARIABLES = (
    PORTS,
    HOST_NUMBER,
    LINK_TEST,
    FABRIC_PORTS,
)


def _wanted(draft: Draft, port: WantedPort) -> WantedPort:
    """Only what the inventory gives, so that it stays the same when a NIC leaves the bus."""
    if port["state"] == port_state.ABSENT:
        port = cast(
            WantedPort, {key: value for key, value in port.items() if key in ("name", "state", "interface", "pci")}
        )
    try:
        address = port_syntax.port_address(port, draft.get(HOST_NUMBER))
    except ValueError as error:
        address = None
        draft.refuse(HOST_NUMBER, draft.get(HOST_NUMBER), str(error))
    return cast(WantedPort, {"mtu": JUMBO, "routes": [], "neighbours": [], **dict(port), "address": address})


def _device_errors(draft: Draft, port: Port) -> Iterator[str]:
    facts, name = draft.facts, name_of(port)
    live = facts["interfaces"].get(name)
    nic = next((nic for nic in facts["nics"] if nic["address"] == port["pci"]), None)
    if live and port["pci"] and live["pci"] not in (None, port["pci"]):
        yield f"{name} is at {live['pci']}, not at {port['pci']}; keep only one of interface and pci"
    if (live and live["infiniband"]) or (nic and nic["infiniband"]):
        yield f"{name or port['pci']} is in InfiniBand mode; `hosttune check link-layer` shows how to change that"
    if live and live["master"] and name not in facts["management"]["interfaces"]:
        yield f"{name} is a member of {live['master']}; take it out of that first, or choose another port"
    if nic and port["mtu"] > _CONNECTX_MAX_MTU:
        yield f"mtu={port['mtu']} is more than a ConnectX can carry; write at most {_CONNECTX_MAX_MTU}"
    expected = {*draft.profile.get("interfaces", {}), *(name_of(p) for p in port_state.applied(facts).values())}
    if facts["network"]["names"] and not live and name not in (*facts["network"]["names"], *expected):
        if nic:
            yield f"{port['pci']} has no network interface; load its driver, or name the interface"
        elif name or not draft.profile.get("nic_hotplug"):
            known = sorted({*facts["interfaces"], *expected})
            near = f"did you mean {values.nearest(name, known)}? It has" if name and known else "choose from"
            yield f"this host has no port {name or port['pci']}; {near} {', '.join(known)}"
        else:
            yield f"no NIC is known at {port['pci']}; write one of {', '.join(draft.profile['interfaces'].values())}"


def _management_errors(facts: Facts, port: Port) -> Iterator[str]:
    admin = facts["management"]
    if port["interface"] in admin["interfaces"]:
        beneath = "" if port["interface"] == admin["interface"] else f"part of {admin['interface']}, "
        yield (
            f"{port['interface']} is {beneath}the management port ({admin['how']}); "
            "choose another port, or connect through another"
        )
        return
    taken = [text for name in admin["interfaces"] for text in interface_named(facts["interfaces"], name)["addresses"]]
    guarded = [ipaddress.ip_interface(text).network for text in (*taken, admin["client"]) if text]
    for text in filter(None, (port["address"], *(route["to"] for route in port["routes"]))):
        network = ipaddress.ip_interface(text).network
        hit = next((other for other in guarded if other.version == network.version and other.overlaps(network)), None)
        if hit:
            yield f"{text} overlaps {hit}, which the management port {admin['interface']} needs; choose another subnet"


def _duplicates(declared: list[Port], others: list[Port]) -> Iterator[str]:
    """`others` were applied earlier and are no longer listed: they stay up, and keep their device and address."""
    seen: dict[tuple[str, str], Port] = {}
    for port in (*others, *declared):
        keys = {"name": port["name"]}
        if port["state"] == port_state.PRESENT:
            keys.update(
                device=port["interface"] or port["pci"] or "", address=(port["address"] or "").partition("/")[0]
            )
        for kind, key in keys.items():
            first = seen.setdefault((kind, key), port)
            if key and first is not port:
                left = f"add {{name: {first['name']}, state: absent}} to remove the earlier port"
                fix = left if first in others else f"give each port its own {kind}"
                yield f"the ports {first['name']} and {port['name']} have the same {kind}, {key}; {fix}"


def _foreign_addresses(facts: Facts, port: Port, managed: set[str | None]) -> Iterator[str]:
    ip = (port["address"] or "").partition("/")[0]
    for name, live in facts["interfaces"].items():
        if name not in managed and any(text.partition("/")[0] == ip for text in live["addresses"]):
            yield f"{name} has the address {ip} already; choose another, or declare {name} as well"


def _manager_blockers(facts: Facts, present: list[Port]) -> Iterator[str]:
    network = facts["network"]
    for broken in network["broken"] if present else ():
        yield f"{broken['file']} is not understood ({broken['problem']}); {matching.FIX_NETPLAN}"
    for port in present:
        ignoring = matching.unmanaged_by(facts, port["interface"]) if port["backend"] == NM else None
        user = port_state.user_of(facts, port["name"]) if port["backend"] == NM else None
        if not network[port["backend"]]:
            error = "neither NetworkManager nor systemd-networkd is running; start the one that this host uses"
        elif port["backend"] in network["switched_off"]:
            error = "{}; {}".format(*port_state.manager_off(facts, port))
        elif port["backend"] == NETWORKD and not network["netplan"]:
            error = "systemd-networkd manages it, and netplan is missing; install netplan.io"
        elif ignoring:
            error = f"{ignoring} tells NetworkManager to leave {port['interface']} alone; {matching.FIX_UNMANAGED}"
        elif user and set(port_state.differences(port, port_state.configured_values(facts, port))) - {"neighbours"}:
            error = (
                f"a change replaces its profile, on which {user} is built; make {port['interface']} the parent there"
            )
        else:
            continue
        yield problem_text("ports", port["name"], error)


def _asked(draft: Draft) -> list[WantedPort] | str | None:
    """The user's own ports come first, and one of them may take a cabled port's name."""
    own, cabled = draft.get(PORTS), draft.get(FABRIC_PORTS)
    if not cabled or own in (KEEP, NONE):
        return cast("list[WantedPort] | str | None", own)
    names = {port["name"] for port in own or ()}
    return [*(own or ()), *(port for port in cabled if port["name"] not in names)]


def plan(draft: Draft) -> None:
    """Plan the listed ports. Those of earlier runs stay until they are listed as absent, or the role is reverted."""
    facts, asked = draft.facts, _asked(draft)
    known = draft.profile.get("interfaces", {})
    before = port_state.applied(facts)
    wanted = [_wanted(draft, port) for port in asked] if isinstance(asked, list) else []
    declared = [port_state.locate(facts, port, known) for port in wanted]
    present = [port for port in declared if port["state"] == port_state.PRESENT]
    others = [port for name, port in before.items() if name not in {port["name"] for port in wanted}]
    managed = {port["interface"] for port in (*declared, *before.values())}
    for port in declared:
        if port["state"] == port_state.PRESENT:
            errors = [*_device_errors(draft, port), *_management_errors(facts, port)]
            errors += _foreign_addresses(facts, port, managed)
        else:
            errors = list(_management_errors(facts, port)) if port["name"] in before else []
        for error in errors:
            draft.refuse(PORTS, port["name"], error)
    for error in _duplicates(declared, others):
        draft.refuse(PORTS, [port["name"] for port in declared], error)

    draft.plan["host_number"] = draft.get(HOST_NUMBER)
    if asked == KEEP:
        draft.state("ports", others, "set to keep: as the last run left them")
    else:
        reason = (
            draft.source(PORTS if draft.get(PORTS) else FABRIC_PORTS) if asked else "none is declared in hosttune_ports"
        )
        numbered = any("subnet" in port for port in wanted)
        draft.state("ports", declared, reason + (f", as host number {draft.get(HOST_NUMBER)}" if numbered else ""))
    for name in [port["name"] for port in others if asked not in (KEEP, NONE)]:
        draft.note(f"the port {name} is no longer in hosttune_ports and is left up; state: absent removes it")
    # With nothing left to remove, a list of absent ports wants nothing.
    idle = not present and not before and not any(port_state.profiles(facts, port["name"]) for port in declared)
    setting = asked if asked in (KEEP, NONE) else None if idle else wanted
    section = draft.concern("network", {"ports": setting})
    verdict = conflicts.resolve(draft, present)
    section["options"] = Options(known=known, seconds=draft.get(ROLLBACK_SECONDS), outrank=verdict.outranked)
    section["obstacles"] = [*verdict.blockers, *_manager_blockers(facts, present)]
