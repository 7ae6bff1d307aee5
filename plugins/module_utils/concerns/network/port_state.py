"""A declared port against the facts. The plan, the audit and the role all check it here, so they cannot disagree."""

from __future__ import annotations

import re
from typing import Final, cast

from ...facts.network import matching
from ...facts.network.configuration import NETWORKD_DIRECTORY
from ...facts.network.port_config import NETWORKD, NM, OURS, PRIORITY
from ...facts.network.ports import saved_ports
from ...model.facts import Facts
from ...model.network import (
    Connection,
    Manager,
    Neighbour,
    Port,
    PortConfig,
    PortValues,
    Route,
    WantedPort,
    interface_named,
    name_of,
)

PRESENT: Final = "present"
ABSENT: Final = "absent"


def netplan_id(name: str) -> str:
    """The port's id in netplan.

    The 0 makes networkd prefer it to a catch-all, such as an installer's DHCP for every port.
    """
    return f"0-{OURS}{name}"


def netplan_file(name: str) -> str:
    """Where a port that systemd-networkd manages is saved."""
    return f"/etc/netplan/90-{OURS}{name}.yaml"


def neighbour_file(name: str, backend: str) -> str:
    """Neither a NetworkManager profile nor netplan can hold static neighbours, so they get a file of their own."""
    if backend == NM:
        return f"/etc/NetworkManager/dispatcher.d/90-{OURS}{name}.sh"
    return f"{NETWORKD_DIRECTORY}/10-netplan-{netplan_id(name)}.network.d/{OURS}neighbours.conf"


def device_files(name: str) -> tuple[str, str]:
    """Drop-ins for the .network and the .link file that netplan makes, with what netplan cannot say."""
    stem = f"{NETWORKD_DIRECTORY}/10-netplan-{netplan_id(name)}"
    return f"{stem}.network.d/{OURS}device.conf", f"{stem}.link.d/{OURS}device.conf"


def applied(facts: Facts) -> dict[str, Port]:
    """The ports that hosttune has saved on this host, by name, each with its `interface` and `backend`."""
    return saved_ports(facts)


def follows_probe_order(name: str | None) -> bool:
    """Whether the next boot may give this name to another device."""
    return bool(re.fullmatch(r"eth\d+", name or ""))


def lost_its_name(facts: Facts, saved: Port) -> bool:
    """Whether a saved port's name now belongs to another device, to which our configuration does not apply."""
    live = facts["interfaces"].get(name_of(saved))
    return bool(saved.get("path") and live and live["pci"] != saved["pci"])


def _backend(facts: Facts, name: str | None) -> Manager:
    """networkd, if it runs and has the port or NetworkManager leaves the port alone; else NetworkManager."""
    network, live = facts["network"], interface_named(facts["interfaces"], name)
    if not (network[NETWORKD] and network[NM] and name):
        return NETWORKD if network[NETWORKD] and not network[NM] else NM
    configured = any(config["backend"] == NETWORKD for config in matching.covering(facts, name))
    left = live["nm_unmanaged"] or matching.unmanaged_by(facts, name)
    return NETWORKD if live["networkd_file"] or configured or left else NM


def locate(facts: Facts, port: WantedPort, known: dict[str, str]) -> Port:
    """The port with its `interface`, `pci` and `backend`. `known` has the names of NICs that may be off the bus.

    `path` ties it to its device as well as to the name, and `stacked` has networkd's lines for the VLANs on it.
    """
    name, pci = port.get("interface"), port.get("pci")
    before = applied(facts)
    there = {interface: entry["pci"] for interface, entry in facts["interfaces"].items()}
    # What is there now counts for more than what was, or what the platform usually has.
    for names in (there, known, {name_of(p): p.get("pci") for p in before.values()}):
        name = name or next((interface for interface, address in names.items() if pci and address == pci), None)
        pci = pci or names.get(name or "")
    earlier = before.get(port["name"])
    if port["state"] == ABSENT and earlier:
        name, pci = None if lost_its_name(facts, earlier) else earlier["interface"], earlier.get("pci")
    backend = _backend(facts, name)
    if earlier and earlier["interface"] == name and facts["network"][earlier["backend"]]:
        backend = earlier["backend"]
    # udev's ID_PATH begins with the PCIe controller on a platform with a device tree.
    path = f"*pci-{pci}" if pci and (port.get("pci") or follows_probe_order(name)) else None
    stacked = matching.stacked(facts, name) if name and backend == NETWORKD else []
    return cast(Port, dict(port, interface=name, pci=pci, backend=backend, path=path, stacked=stacked))


def has_link(facts: Facts, port: Port) -> bool:
    """Whether it can be activated. One that someone took down may well have a cable."""
    live = facts["interfaces"].get(name_of(port))
    return live["carrier"] is not False if live else port["interface"] in facts["network"]["names"]


def conflicts(facts: Facts, port: Port) -> list[PortConfig]:
    """Configuration that would win over the port's, or fight it, less what a take-over has left outranked."""
    found = matching.conflicts(facts, port["interface"], port["backend"]) if port["interface"] else []
    saved = applied(facts).get(port["name"])
    outranked = saved.get("outranks", []) if saved else []
    return [config for config in found if not (config["file"] in outranked and config["yields"])]


def profiles(facts: Facts, name: str) -> list[Connection]:
    """Our NetworkManager profiles for a port: one, unless a run was interrupted or someone made a copy."""
    return [profile for profile in facts["network"]["profiles"] if profile["port"] == name]


def user_of(facts: Facts, name: str) -> str | None:
    """Someone else's file that is built on the port's netplan definition or profile, and would fail without it."""
    files = [netplan_file(name), *(file for p in profiles(facts, name) for file in (p["stored"], p["file"]) if file)]
    return next(filter(None, map(facts["network"]["built_on"].get, files)), None)


def file_errors(facts: Facts, name: str) -> list[str]:
    """The port's own files that were edited or removed."""
    paths = (netplan_file(name), neighbour_file(name, NM), neighbour_file(name, NETWORKD), *device_files(name))
    return [error["text"] for error in facts["_file_errors"].get("network", ()) if error["path"] in paths]


def boot_risk(facts: Facts, port: Port) -> str | None:
    """What would go wrong at the next boot although the port's own values are saved."""
    before = applied(facts).get(port["name"])
    if port["backend"] == NM and not facts["network"]["unread"]:
        tied = all(profile["paths"] == [port["path"]] for profile in profiles(facts, port["name"]))
    else:
        tied = bool(before and before.get("path") == port["path"])
    if port["path"] and follows_probe_order(port["interface"]) and not tied:
        return f"it is saved by the name {port['interface']} alone, which the next boot may give to another port"
    lost = [line.partition("=")[2] for line in port["stacked"] if not before or line not in before.get("stacked", ())]
    return (
        f"the next boot would not bring up {', '.join(lost)} on it" if lost and not facts["network"]["unread"] else None
    )


def sound_profile(facts: Facts, port: Port) -> Connection | None:
    """The port's one profile, if the next boot starts it there, before any other, and with nothing but our values."""
    found = profiles(facts, port["name"])
    if len(found) != 1 or boot_risk(facts, port):
        return None
    profile = found[0]
    starts = profile["saved"] and profile["autoconnect"] and profile["priority"] >= PRIORITY
    plain = profile["id"] == OURS + port["name"] and not (profile["dhcp"] or profile["gateway"] or profile["member"])
    here = profile["names"] == [port["interface"]] and profile["paths"] in ([], [f"*pci-{port['pci']}"])
    return profile if starts and plain and here else None


def was_edited(facts: Facts, profile: Connection) -> bool:
    """Whether one of our profiles holds something that a run did not put there."""
    saved = applied(facts).get(profile["port"] or "")
    same = not saved or (profile["addresses"], profile["mtu"]) == (list(filter(None, [saved["address"]])), saved["mtu"])
    return bool(profile["extras"]) or not same or profile["priority"] != PRIORITY


def _configured(facts: Facts, port: Port) -> PortValues | None:
    """What the next boot gives the port; None where we give it nothing."""
    before = applied(facts).get(port["name"])
    if port["backend"] == NM and not facts["network"]["unread"]:
        profile = sound_profile(facts, port)
        neighbours = before["neighbours"] if before else []
        return profile and _values(", ".join(profile["addresses"]), profile["mtu"], profile["routes"], neighbours)
    broken = any(error["path"] == netplan_file(port["name"]) for error in facts["_file_errors"].get("network", ()))
    if not before or broken or (before["interface"], before["backend"]) != (port["interface"], port["backend"]):
        return None
    moved = before.get("path") and before["pci"] != port["pci"]
    return None if moved or boot_risk(facts, port) else wanted_values(before)


def route_text(route: Route) -> str:
    """As `ip route` would show it."""
    via, metric = route["via"], route["metric"]
    return route["to"] + (f" via {via}" if via else "") + (f" metric {metric}" if metric is not None else "")


def neighbour_text(neighbour: Neighbour) -> str:
    """As `ip neighbour` would show it."""
    return f"{neighbour['address']} lladdr {neighbour['mac']}"


def _values(address: str | None, mtu: int | None, routes: list[Route], neighbours: list[Neighbour]) -> PortValues:
    return {
        "address": address or "none",
        "mtu": mtu,
        "routes": ", ".join(sorted(map(route_text, routes))) or "none",
        "neighbours": ", ".join(sorted(map(neighbour_text, neighbours))) or "none",
    }


def wanted_values(port: Port) -> PortValues:
    """The port's settings in the form in which they are compared and shown."""
    return _values(port["address"], port["mtu"], port["routes"], port["neighbours"])


def configured_values(facts: Facts, port: Port) -> PortValues:
    """The port's saved settings, in the same form; all None where nothing is saved."""
    values = _configured(facts, port)
    if values is None:
        return dict.fromkeys(("address", "mtu", "routes", "neighbours"))
    return dict(values, neighbours=None) if file_errors(facts, port["name"]) else values


def live_values(facts: Facts, port: Port) -> PortValues:
    """The port's live settings, in the same form. Addresses, routes and neighbours that others added are left out."""
    live = facts["interfaces"].get(name_of(port))
    if live is None or not facts["network"]["addresses_known"]:
        return {"address": None, "mtu": live["mtu"] if live else None, "routes": None, "neighbours": None}
    address = port["address"] if port["address"] in live["addresses"] else ", ".join(live["addresses"])
    routes = [
        route
        for route in port["routes"]
        if any(now == dict(route, metric=route["metric"] or now["metric"]) for now in live["routes"])
    ]
    neighbours = [neighbour for neighbour in port["neighbours"] if neighbour in live["neighbours"]]
    shown = address if port["address"] else None
    values = _values(shown, live["mtu"], routes, neighbours)
    return dict(values, address="down") if live["up"] is False else values


def differences(port: Port, values: PortValues) -> list[str]:
    """The settings in which configured or live values are not the wanted ones."""
    return [key for key, wanted in wanted_values(port).items() if values[key] != wanted]


def manager_off(facts: Facts, port: Port) -> tuple[str, str]:
    """The error and the fix, for a port whose manager is in `switched_off`."""
    unit, how = (
        "NetworkManager" if port["backend"] == NM else "systemd-networkd",
        facts["network"]["switched_off"][port["backend"]],
    )
    fix = f"run `systemctl {'unmask' if how == 'masked' else 'enable'} {unit}`"
    return f"{unit} is {how}, so the next boot would not bring the port up", fix
