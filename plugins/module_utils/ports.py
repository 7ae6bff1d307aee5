"""A declared port against the facts. The plan, the audit and the role all judge it here, so they cannot disagree."""

from __future__ import annotations

from fnmatch import fnmatchcase

from .common import Json
from .facts.netconfig import NETWORKD, NETWORKD_FOLDER, NM, OURS

PRESENT, ABSENT = "present", "absent"


def netplan_id(name: str) -> str:
    """The 0 makes networkd prefer it to a catch-all, such as an installer's DHCP for every port."""
    return f"0-{OURS}{name}"


def netplan_file(name: str) -> str:
    """Where a port that systemd-networkd manages is saved."""
    return f"/etc/netplan/90-{OURS}{name}.yaml"


def neighbour_file(name: str, backend: str) -> str:
    """Neither a NetworkManager profile nor netplan can hold static neighbours, so they get a file of their own."""
    if backend == NM:
        return f"/etc/NetworkManager/dispatcher.d/90-{OURS}{name}.sh"
    return f"{NETWORKD_FOLDER}/10-netplan-{netplan_id(name)}.network.d/{OURS}neighbours.conf"


def applied(facts: Json) -> Json:
    """The ports that hosttune has saved on this host, by name, each with its `interface` and `backend`."""
    ports: Json = facts["record"]["concerns"].get("network", {}).get("data", {}).get("ports", {})
    return ports


def locate(facts: Json, port: Json, known: dict[str, str]) -> Json:
    """The port with its `interface`, `pci` and `backend`. `known` has the names of NICs that may be off the bus."""
    name, pci = port.get("interface"), port.get("pci")
    before = applied(facts)
    there = {interface: entry["pci"] for interface, entry in facts["interfaces"].items()}
    # What is there now counts for more than what was, or what the platform usually has.
    for names in (there, known, {p["interface"]: p.get("pci") for p in before.values()}):
        name = name or next((interface for interface, address in names.items() if pci and address == pci), None)
        pci = pci or names.get(name or "")
    earlier = before.get(port["name"], {})
    if port["state"] == ABSENT and earlier:
        name, pci = earlier["interface"], earlier.get("pci")
    network = facts["network"]
    taken = network[NETWORKD] and facts["interfaces"].get(name, {}).get("networkd_file")
    backend = NETWORKD if taken or (network[NETWORKD] and not network[NM]) else NM
    if earlier.get("interface") == name and earlier and network[earlier["backend"]]:
        backend = earlier["backend"]
    return dict(port, interface=name, pci=pci, backend=backend)


def has_link(facts: Json, port: Json) -> bool:
    """Whether it can be activated. One that someone took down may well have a cable."""
    live = facts["interfaces"].get(port["interface"])
    return live["carrier"] is not False if live else port["interface"] in facts["network"]["names"]


def covers(claim: Json, name: str, live: Json) -> bool:
    """Whether someone else's configuration applies to an interface."""
    named = any(fnmatchcase(name, pattern) for pattern in claim["names"])
    if claim["mac"]:
        return named if live.get("mac") is None else claim["mac"] == live["mac"]
    driven = any(fnmatchcase(live.get("driver") or "", pattern) for pattern in claim["drivers"])
    return (named or not claim["names"]) and (driven or not claim["drivers"])


def rivals(facts: Json, port: Json) -> list[Json]:
    """Configuration that would win over the port's, or fight it. Plain DHCP from the same manager is outranked."""
    live = facts["interfaces"].get(port["interface"], {})
    claims = [c for c in facts["network"]["claims"] if port["interface"] and covers(c, port["interface"], live)]
    return [claim for claim in claims if claim["firm"] or claim["backend"] != port["backend"]]


def profiles(facts: Json, name: str) -> list[Json]:
    """Our NetworkManager profiles for a port: one, unless a run was interrupted or someone made a copy."""
    return [profile for profile in facts["network"]["profiles"] if profile["id"] == OURS + name]


def file_faults(facts: Json, name: str) -> list[str]:
    """The port's own files that were edited or removed."""
    paths = (netplan_file(name), neighbour_file(name, NM), neighbour_file(name, NETWORKD))
    return [fault for fault in facts["faults"].get("network", ()) if fault.partition(" ")[0] in paths]


def configured(facts: Json, port: Json) -> Json | None:
    """The `addresses`, `mtu` and `routes` that the next boot gives the port; None where we give it nothing."""
    if port["backend"] == NM and not facts["network"]["unread"]:
        found = profiles(facts, port["name"])
        if len(found) != 1 or not found[0]["saved"]:
            return None
        sound = found[0]["autoconnect"] and not found[0]["dhcp"] and not found[0]["gateway"] and not found[0]["member"]
        return found[0] if sound and found[0]["names"] == [port["interface"]] else None
    before = applied(facts).get(port["name"], {})
    broken = any(fault.startswith(netplan_file(port["name"])) for fault in file_faults(facts, port["name"]))
    if broken or (before.get("interface"), before.get("backend")) != (port["interface"], port["backend"]):
        return None
    return dict(before, addresses=[before["address"]] if before["address"] else [])


def route_text(route: Json) -> str:
    """As `ip route` would show it."""
    via, metric = route["via"], route["metric"]
    return route["to"] + (f" via {via}" if via else "") + (f" metric {metric}" if metric is not None else "")


def neighbour_text(neighbour: Json) -> str:
    """As `ip neighbour` would show it."""
    return f"{neighbour['address']} lladdr {neighbour['mac']}"


def wanted_values(port: Json) -> Json:
    """The port's settings in the form in which they are compared and shown."""
    return {
        "address": port["address"] or "none",
        "mtu": port["mtu"],
        "routes": ", ".join(sorted(map(route_text, port["routes"]))) or "none",
        "neighbours": ", ".join(sorted(map(neighbour_text, port["neighbours"]))) or "none",
    }


def configured_values(facts: Json, port: Json) -> Json:
    """The same for what is saved; all None where nothing is."""
    saved = configured(facts, port)
    if saved is None:
        return dict.fromkeys(("address", "mtu", "routes", "neighbours"))
    neighbours = applied(facts).get(port["name"], {}).get("neighbours", [])
    values = wanted_values(dict(saved, address=", ".join(saved["addresses"]), neighbours=neighbours))
    return dict(values, neighbours=None) if file_faults(facts, port["name"]) else values


def live_values(facts: Json, port: Json) -> Json:
    """The same for the running kernel. Addresses, routes and neighbours that others added beside ours are theirs."""
    live = facts["interfaces"].get(port["interface"])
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
    values = wanted_values({"address": shown, "mtu": live["mtu"], "routes": routes, "neighbours": neighbours})
    return dict(values, address="down") if live["up"] is False else values


def differences(port: Json, values: Json) -> list[str]:
    """The settings in which configured or live values are not the wanted ones."""
    return [key for key, wanted in wanted_values(port).items() if values[key] != wanted]
