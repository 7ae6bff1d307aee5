"""The ports of the whole inventory: no two hosts may have one address, or one number in a subnet.

Every host asks, so the inventory is read once for each play, into one index.
"""

from __future__ import annotations

import fcntl
import ipaddress
import json
from contextlib import suppress
from typing import NamedTuple, TypedDict

from ansible.errors import AnsibleError

from ...module_utils.concerns.network import port_syntax
from ...module_utils.core.variable import problem_text
from ...module_utils.model.fabric import Cabling
from ...module_utils.model.network import JUMBO, Port, WantedPort
from ...module_utils.model.plan import Plan
from ..task.host_run import run_directory
from ..task.inventory_host import InventoryHost
from ..task.plain import plain
from . import auto

_INPUTS = ("hosttune_ports", "hosttune_host_number")


class Entry(TypedDict):
    """A host's addressed port. `number` is the host's, where the address comes from it."""

    host: str
    name: str
    address: str
    mtu: int
    number: int | None


class Peers(NamedTuple):
    """By a port's name: the others in its subnet, from the next address onwards, and why it seems mistyped."""

    by_port: dict[str, list[Entry]]
    astray: dict[str, str]


def _entry(host: str, port: Port | WantedPort, address: str, number: int | None) -> Entry:
    numbered = number if "subnet" in port else None
    return {"host": host, "name": port["name"], "address": address, "mtu": port.get("mtu", JUMBO), "number": numbered}


def declared_ports(target: InventoryHost, host: str) -> list[tuple[WantedPort, str, int | None]]:
    """Any host's addressed ports, each with its address and the host's number.

    Errors in them are left to that host's own plan.
    """

    with suppress(AnsibleError, ValueError, KeyError):
        variables = target.task_vars["hostvars"][host]
        ports = port_syntax.ports(plain(variables["hosttune_ports"]))
        number = plain(variables["hosttune_host_number"]) if "hosttune_host_number" in variables else None
        number = None if number is None else port_syntax.host_number(number)
        addresses = [(port, port_syntax.port_address(port, number)) for port in ports]
        return [(port, address, number) for port, address in addresses if address]
    return []


def _keys(entry: Entry) -> dict[str, str]:
    address = ipaddress.ip_interface(entry["address"])
    subnet = address.network
    keys = {"address": f"address-{address.ip}", "subnet": f"subnet-{subnet}", "name": f"name-{entry['name']}"}
    return keys if entry["number"] is None else dict(keys, number=f"number-{entry['number']}-{subnet}")


def hosts(target: InventoryHost) -> list[str]:
    """`-e` reaches every host of the inventory, but is meant for those of this run."""
    extra = target.action.extra_vars
    if any(name in extra for name in _INPUTS):
        return list(target.task_vars["ansible_play_hosts_all"])
    return list(target.task_vars["groups"]["all"])


Index = dict[str, list[Entry]]  # by each of an entry's keys


def _index(target: InventoryHost, own: list[Entry]) -> Index:
    """Variables of a play or a role are not in the inventory, so a host also enters what its own plan has."""
    with open(run_directory() / f"hosttune-ports-{target.action.play_id}", "a+", encoding="utf-8") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        index: Index = json.loads(stream.read() or "{}")
        listed = [] if index else map(str, hosts(target))
        new = [_entry(host, *port) for host in listed for port in declared_ports(target, host)]
        new += [entry for entry in own if entry not in new and entry not in index.get(_keys(entry)["address"], ())]
        for entry in new:
            for key in _keys(entry).values():
                index.setdefault(key, []).append(entry)
        if new:
            stream.truncate(0)
            json.dump(index, stream)
    return index


def _own(target: InventoryHost, plan: Plan) -> list[Entry]:
    return [_entry(target.name, p, p["address"], plan["host_number"]) for p in plan["ports"] if p["address"]]


def _others(target: InventoryHost, entries: list[Entry]) -> str:
    names = sorted({entry["host"] for entry in entries} - {target.name})
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def problems(target: InventoryHost, plan: Plan) -> list[str]:
    """A line for each address or host number that another host of the inventory has too."""
    # Clusters that were numbered apart may share a subnet, and no cable joins them.
    cabled = {port["name"] for port in auto.ports(plan.get("cabling"))}
    own = [entry for entry in _own(target, plan) if entry["name"] not in cabled]
    if not own:
        return []
    found = []
    index = _index(target, own)
    for entry in own:
        keys = _keys(entry)
        same_number = _others(target, index[keys["number"]]) if "number" in keys else ""
        same_address = _others(target, index[keys["address"]])
        if same_number:
            error = f"it is also the number of {same_number}; give each host its own"
            found.append(problem_text("host_number", entry["number"], error))
        elif same_address:
            error = f"{entry['address']} is also an address of {same_address}; give each port its own"
            found.append(problem_text("ports", entry["name"], error))
    return list(dict.fromkeys(found))


def _cabled_peers(cabling: Cabling, own: Entry) -> list[Entry] | None:
    """The peers of a cabled port, from the host's recorded cluster.

    That includes hosts that are down, and no other cluster's.
    """
    cable = next((c for c in cabling["cables"] if any(end["address"] == own["address"] for end in c)), None)
    subnet = ipaddress.ip_interface(own["address"]).network
    if cable is None:
        return None
    return [
        Entry(host=end["host"], name=auto.port_name(end), address=end["address"], mtu=JUMBO, number=None)
        for end in cable
        if end["address"] and ipaddress.ip_interface(end["address"]).network == subnet
    ]


def _astray(target: InventoryHost, index: Index, entry: Entry) -> str | None:
    """A port that is alone in its subnet, where others of its name are in another, is most likely mistyped."""
    namesakes = [other for other in index[_keys(entry)["name"]] if other["host"] != target.name]
    if not namesakes:
        return None
    subnet, other = ipaddress.ip_interface(entry["address"]).network, namesakes[0]
    return f"no other host has an address in {subnet}, and {other['host']} {other['name']} has {other['address']}"


def peers(target: InventoryHost, plan: Plan) -> Peers:
    """Who is at the other end of each of this host's ports."""
    found, cabling = Peers({}, {}), plan.get("cabling")
    # A port with routes or static neighbours names its far end itself, as for a camera.
    self_reported = {port["name"] for port in plan["ports"] if port["routes"] or port["neighbours"]}
    own = _own(target, plan)
    index = _index(target, own) if own else {}
    for entry in own:
        here = ipaddress.ip_interface(entry["address"]).ip
        others = (cabling and _cabled_peers(cabling, entry)) or index[_keys(entry)["subnet"]]
        ring = {ipaddress.ip_interface(other["address"]).ip: other for other in others if other["host"] != target.name}
        found.by_port[entry["name"]] = [ring[ip] for ip in sorted(ring, key=lambda ip: (int(ip) < int(here), int(ip)))]
        if not ring and entry["name"] not in self_reported and not cabling and (why := _astray(target, index, entry)):
            found.astray[entry["name"]] = why
    return found
