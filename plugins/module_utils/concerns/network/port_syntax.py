"""`hosttune_ports` as people type it."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import cast

from ...base import values
from ...model.network import Route, WantedPort

MAX_PORTS = 256
MAX_ENTRIES = 1024


def _ip_text(value: object, fix: str) -> str:
    word = values.clean(value)
    if isinstance(word, (int, float)):
        raise ValueError(f"YAML read this as a number, so put it in quotes; {fix}")
    if not isinstance(word, str) or not re.fullmatch(r"[0-9A-Fa-f:.]{2,45}( ?/ ?[0-9.]{1,15})?", word):
        raise ValueError(fix)
    return word.replace(" ", "")


def _is_usable(ip: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    odd_v6 = isinstance(ip, ipaddress.IPv6Address) and (ip.is_link_local or ip.ipv4_mapped is not None)
    return not (ip.is_multicast or ip.is_loopback or ip.is_unspecified or ip.is_reserved or odd_v6)


def host_numbers(subnet: str) -> range:
    """The numbers that hosts can have in a subnet."""
    network = ipaddress.ip_network(subnet)
    size = network.num_addresses
    return range(size) if size <= 2 else range(1, size - 1 if network.version == 4 else size)


def address(value: object) -> str:
    """An address with its prefix length or netmask."""
    fix = "write an address with its prefix length, such as 192.168.100.1/24"
    word = _ip_text(value, fix)
    try:
        parsed = ipaddress.ip_interface(word)
    except ValueError:
        raise ValueError(fix) from None
    if "/" not in word or not parsed.network.prefixlen or not _is_usable(parsed.ip):
        raise ValueError(fix if _is_usable(parsed.ip) else f"a port cannot have this address; {fix}")
    if int(parsed.ip) - int(parsed.network.network_address) not in host_numbers(str(parsed.network)):
        raise ValueError("this is the subnet's own or its broadcast address; write a host's, or use the key subnet")
    return str(parsed)


def _plain_address(value: object) -> str:
    fix = "write a host's address without a prefix length, such as 192.168.100.2"
    word = _ip_text(value, fix)
    try:
        parsed = ipaddress.ip_address(word)
    except ValueError:
        raise ValueError(fix) from None
    if not _is_usable(parsed):
        raise ValueError(fix)
    return str(parsed)


def _network(value: object) -> str:
    fix = "write a subnet, such as 192.168.100.0/24"
    word = "0.0.0.0/0" if str(values.clean(value)).lower() == "default" else _ip_text(value, fix)
    try:
        parsed = ipaddress.ip_interface(word)
    except ValueError:
        raise ValueError(fix) from None
    if not parsed.network.prefixlen:
        raise ValueError(f"the default route belongs to the management port; {fix}")
    if parsed.ip != parsed.network.network_address:
        raise ValueError(f"this is a host's address; write its subnet, {parsed.network}")
    return str(parsed.network)


def _subnet(value: object) -> str:
    subnet = ipaddress.ip_network(_network(value))
    if subnet.num_addresses == 1 or not _is_usable(subnet[1]):
        raise ValueError("hosts cannot be numbered in it; write a subnet such as 192.168.100.0/24")
    return str(subnet)


def _entries(item: values.Parser, limit: int) -> values.Parser:
    def parse(value: object) -> list[object]:
        value = values.structure(value)
        if isinstance(value, (list, tuple)) and len(value) > limit:
            raise ValueError(f"it has {len(value)} entries, and the limit is {limit}; shorten it")
        return list(values.list_of(item)(value))

    return parse


def _route(value: object) -> Route:
    fields = {"to": _network, "via": _plain_address, "metric": values.integer(1, 2**32 - 1)}
    value = values.structure(value)
    parsed = values.mapping(fields, ("to",))(value if isinstance(value, Mapping) else {"to": value})
    return {"to": parsed["to"], "via": parsed.get("via"), "metric": parsed.get("metric")}


_NEIGHBOUR = values.mapping({"address": _plain_address, "mac": values.mac_address}, ("address", "mac"))
_PORT = values.mapping(
    {
        "name": values.text(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}", "write up to 32 letters, digits, - and _, such as tx"),
        "interface": values.interface_name,
        "pci": values.pci_address,
        "address": address,
        "subnet": _subnet,
        "mtu": values.integer(576, 65535),
        "routes": _entries(_route, MAX_ENTRIES),
        "neighbours": _entries(_NEIGHBOUR, MAX_ENTRIES),
        "state": values.Choice("present", "absent"),
    },
    ("name",),
)


def _errors(port: WantedPort) -> Iterator[str]:
    if "interface" not in port and "pci" not in port:
        yield "it names no device; add interface or pci"
    if "address" in port and "subnet" in port:
        yield "it has both address and subnet; keep one"
    own = port.get("address") or port.get("subnet")
    if not own:
        if port["routes"] or port["neighbours"]:
            yield "routes and neighbours need an address; add address or subnet"
        return
    network = ipaddress.ip_interface(own).network
    if network.version == 6 and port.get("mtu", 1280) < 1280:
        yield f"mtu={port['mtu']}: IPv6 needs at least 1280; raise it"
    targets = [route["to"] for route in port["routes"]] + [neighbour["address"] for neighbour in port["neighbours"]]
    for target in targets:
        if (":" in target) != (network.version == 6):
            yield f"{target} is not IPv{network.version}, as {own} is; use one family on a port"
    for route in port["routes"]:
        if route["via"] and ipaddress.ip_address(route["via"]) not in network:
            yield f"the route to {route['to']} goes via {route['via']}, outside {network}; name a gateway inside it"
    for target in sorted({target for target in targets if targets.count(target) > 1}):
        yield f"{target} is listed twice; keep one"


def _port(value: object) -> WantedPort:
    value = values.structure(value)
    if isinstance(value, Mapping):
        value = {"neighbours" if key == "neighbors" else key: entry for key, entry in value.items()}
    port = cast(WantedPort, {"routes": [], "neighbours": [], "state": "present", **_PORT(value)})
    errors = list(_errors(port)) if port["state"] == "present" else []
    if errors:
        raise ValueError("\n".join(f"port {port['name']}: {error}" for error in errors))
    return port


ports = _entries(_port, MAX_PORTS)
host_number = values.integer(0, 2**32)


def port_address(port: WantedPort, number: int | None) -> str | None:
    """The port's own address, or the host's number in its subnet. Raises ValueError."""
    if port["state"] != "present" or "subnet" not in port:
        return port.get("address") if port["state"] == "present" else None
    numbers = host_numbers(port["subnet"])
    if number is None or number not in numbers:
        raise ValueError(
            f"port {port['name']} takes its address from {port['subnet']}; give each host its own number "
            f"from {numbers[0]} to {numbers[-1]}"
        )
    subnet = ipaddress.ip_network(port["subnet"])
    return f"{subnet[number]}/{subnet.prefixlen}"
