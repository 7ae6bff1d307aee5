"""The cluster of a host whose addresses are typed into hosttune_ports. Ports in one subnet are on one cable."""

from __future__ import annotations

import fcntl
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from ipaddress import ip_address

from ansible.errors import AnsibleError

from ...module_utils.concerns.fabric import layout
from ...module_utils.model.fabric import Cable, Cabling, End, Member
from ..task.host_run import run_directory
from ..task.inventory_host import InventoryHost
from ..task.plain import plain
from . import cables, port_index
from .cables import Cluster

MOST_HOSTS = 64  # each host records its whole cluster


def _ends(target: InventoryHost, host: str) -> list[End]:
    """A port with routes or static neighbours leads to a LAN or a sensor."""
    return [
        End(host=host, port=port["name"], interface=port.get("interface") or port["pci"], address=address)
        for port, address, _number in port_index.declared_ports(target, host)
        if port["state"] == "present" and not port.get("routes") and not port.get("neighbours")
    ]


def _is_direct(subnet: Cable) -> bool:
    return len(cables.hosts_of(subnet)) == 2


def _shape(hosts: list[str], subnets: list[Cable]) -> Cluster:
    """Subnets that join the same hosts count as one cable. Where some join all, the others are left out."""
    if common := [subnet for subnet in subnets if len(cables.hosts_of(subnet)) == len(hosts)]:
        return Cluster("pair" if len(hosts) == 2 else "switch", hosts, common)
    joined = dict.fromkeys(tuple(cables.hosts_of(subnet)) for subnet in subnets)
    merged = [
        [End(host=host, port=str(n), interface="", address=None) for host in ends] for n, ends in enumerate(joined)
    ]
    return cables.clusters(merged, hosts)[0]._replace(cables=subnets)


def clusters(ends: Sequence[End], addresses: Mapping[str, str | None]) -> dict[str, Cabling]:
    """By host. `addresses` has each host's management address, in the inventory's order."""
    by_subnet: dict[str | None, Cable] = {}
    for end in ends:
        by_subnet.setdefault(layout.subnet_of(end), []).append(end)
    subnets = [cable for _subnet, cable in sorted(by_subnet.items()) if 1 < len(cables.hosts_of(cable)) <= MOST_HOSTS]
    subnets = [cable for cable in subnets if len({end["address"] for end in cable}) == len(cable)]
    # Hosts with a cable of their own use that. A wider subnet that they are on as well is a LAN, or for storage.
    cabled = {end["host"] for cable in subnets if _is_direct(cable) for end in cable}
    subnets = [cable for cable in subnets if _is_direct(cable) or cabled.isdisjoint(cables.hosts_of(cable))]
    found = {}
    for group in (group for group in cables.clusters(subnets, list(addresses)) if len(group.hosts) <= MOST_HOSTS):
        shape, hosts, used = _shape([host for host in addresses if host in group.hosts], group.cables)
        members = [Member(name=host, address=addresses[host]) for host in hosts]
        found.update({host: Cabling(host=host, serial=0, shape=shape, hosts=members, cables=used) for host in hosts})
    return found


def _management_address(target: InventoryHost, host: str) -> str | None:
    with suppress(AnsibleError, KeyError, ValueError):
        address = ip_address(str(plain(target.task_vars["hostvars"][host]["ansible_host"])))
        return None if address.is_loopback else str(address)
    return None


def cluster_of(target: InventoryHost) -> Cabling | None:
    """From the whole inventory, so that --limit changes nothing.

    The play's first task to ask works out all clusters.
    """
    with open(run_directory() / f"hosttune-declared-{target.action.play_id}", "a+", encoding="utf-8") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        found: dict[str, Cabling] | None = json.loads(stream.read() or "null")
        if found is None:
            hosts = [str(host) for host in port_index.hosts(target)]
            ends = [end for host in hosts for end in _ends(target, host)]
            found = clusters(ends, {host: _management_address(target, host) for host in hosts})
            json.dump(found, stream)
    return found.get(target.name)
