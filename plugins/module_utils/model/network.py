"""Interfaces, their configuration, and the ports that a user declares."""

from __future__ import annotations

from typing import Literal, TypedDict, Union

Manager = Literal["networkmanager", "networkd"]


class Route(TypedDict):
    """Without `via` it is a route on the link."""

    to: str
    via: str | None
    metric: int | None


class Neighbour(TypedDict):
    """A permanent ARP or NDP entry."""

    address: str
    mac: str


class Tuning(TypedDict, total=False):
    """By direction, `rx` and `tx`; `rings` also has `rx_max` and `tx_max`. None for what the driver does not have."""

    rings: dict[str, int] | None
    pause: dict[str, bool] | None
    pause_frames: dict[str, int] | None


class Ownership(TypedDict):
    """What the managers have done with an interface. `profile` is the UUID that is active on it."""

    profile: str | None
    nm_unmanaged: bool
    permanent_mac: str | None
    networkd_file: str | None


class Interface(Tuning, Ownership):
    """Only that of a ConnectX has the keys of Tuning. `carrier` is None while it is down."""

    pci: str | None
    driver: str | None
    mac: str | None
    mtu: int | None
    up: bool | None
    carrier: bool | None
    speed: int | None  # in Mb/s
    infiniband: bool
    master: str | None
    lower: list[str]  # all that lie beneath a bond, a bridge or a VLAN
    addresses: list[str]
    leased: list[str]  # those of the addresses that DHCP or a router gave
    routes: list[Route]
    neighbours: list[Neighbour]


class Management(TypedDict):
    """`interfaces` includes those beneath a bond, bridge or VLAN. `client` is where SSH comes from."""

    interface: str | None
    interfaces: list[str]
    address: str | None
    client: str | None
    how: str


class PortConfig(TypedDict):
    """Someone else's configuration for the interfaces that fit all of `names`, `mac`, `drivers` and `paths`."""

    file: str
    id: str
    backend: Manager | None
    kind: Literal["port", "virtual"]  # a virtual device is made by this configuration: a bond, a bridge, a VLAN
    names: list[str]
    mac: str | None
    drivers: list[str]
    paths: list[str]
    firm: bool  # it does more than ask for DHCP or an MTU, so it is not outranked unasked
    yields: bool  # networkd would use our file in its place, and nothing else would break
    stacked: list[str]  # networkd's lines for the devices on top of the port, such as VLAN=storage
    needed_by: list[str]  # what else would break without its file


class Connection(TypedDict):
    """A NetworkManager profile, as the next boot will have it."""

    id: str
    uuid: str
    file: str
    stored: str | None  # the netplan file that `file` is made from, on Ubuntu
    saved: bool
    port: str | None  # the declared port whose profile it is
    wired: bool
    names: list[str]
    mac: str | None
    drivers: list[str]
    paths: list[str]
    parent: str | None
    autoconnect: bool
    priority: int
    member: bool
    mtu: int | None
    dhcp: bool
    gateway: bool
    addresses: list[str]
    routes: list[Route]
    extras: list[str]  # the names of its settings that hosttune never writes, such as ipv4.dns


class BrokenFile(TypedDict):
    """A file that is not understood. The problem never quotes it, since it may hold secrets."""

    file: str
    problem: str


class DeviceRule(TypedDict):
    """`devices` is a list in NetworkManager's syntax. The first rule that fits a device decides."""

    file: str
    devices: list[str]
    managed: bool


class Configuration(TypedDict):
    """What configures ports on disk. The first four say whether a manager runs, and whether a tool is installed."""

    networkmanager: bool
    networkd: bool
    netplan: bool
    ethtool: bool
    profiles: list[Connection]  # hosttune's own
    claims: list[PortConfig]  # everyone else's
    unread: list[str]  # the files that need root
    broken: list[BrokenFile]
    renderers: dict[str, Manager]  # the netplan files that choose the manager for the whole host, in netplan's order
    device_rules: list[DeviceRule]
    built_on: dict[str, str]  # for a file of ours, someone else's that would fail without it
    switched_off: dict[Manager, str]  # masked or disabled, so that the next boot does not start it
    wired_enabled_by: list[str]  # without any of these netplan files, NetworkManager manages no wired port


class Network(Configuration):
    """`names` has every interface, also those that the facts say no more about."""

    names: list[str]
    addresses_known: bool


class _Numbered(TypedDict, total=False):
    subnet: str


class _Device(TypedDict, total=False):
    interface: str
    pci: str


class _Recorded(TypedDict, total=False):
    uuid: str
    outranks: list[str]  # the files that a take-over has left in place


class PortSettings(_Numbered):
    """What a port is to have."""

    name: str
    state: Literal["present", "absent"]
    address: str | None
    mtu: int
    routes: list[Route]
    neighbours: list[Neighbour]


class WantedPort(PortSettings, _Device):
    """Only what the inventory gives, so that it stays the same when a NIC leaves the bus."""


class Port(PortSettings, _Recorded):
    """A port on this host. `interface` is None while its NIC is gone and its name is not known."""

    interface: str | None
    pci: str | None
    backend: Manager
    path: str | None  # udev's, where the port is tied to its device as well as to the name
    stacked: list[str]  # networkd's lines for the VLANs on it


class Tables(TypedDict, total=False):
    """What the kernel tells through `ip`, each by interface. A snapshot by release 1.0 lacks `leased`."""

    addresses: dict[str, list[str]]
    leased: dict[str, list[str]]
    routes: dict[str, list[Route]]
    neighbours: dict[str, list[Neighbour]]


class LinkState(TypedDict):
    """What is static on an interface. What DHCP or a router gave it is left alone."""

    mtu: int
    addresses: list[str]
    routes: list[Route]
    neighbours: list[Neighbour]


class BackendNotes(TypedDict, total=False):
    """What a manager's backend keeps between the task that tries a change and the one that confirms it."""

    checkpoint: str
    profiles: dict[str, str]  # the UUID on trial, by port
    links: dict[str, LinkState]  # as they were, by interface


class PortTrial(TypedDict, total=False):
    """A change that waits to be confirmed. `mtus` are the former ones."""

    id: str
    ports: list[str]
    mtus: dict[str, int | None]
    backends: dict[Manager, BackendNotes]


PortValues = dict[str, Union[str, int, None]]  # address, mtu, routes and neighbours, as they are compared and shown


def no_interface() -> Interface:
    """Stands for an interface that is not there, so that its keys can be read."""
    return {
        "pci": None,
        "driver": None,
        "mac": None,
        "mtu": None,
        "up": None,
        "carrier": None,
        "speed": None,
        "infiniband": False,
        "master": None,
        "lower": [],
        "addresses": [],
        "leased": [],
        "routes": [],
        "neighbours": [],
        "profile": None,
        "nm_unmanaged": False,
        "permanent_mac": None,
        "networkd_file": None,
    }


def interface_named(interfaces: dict[str, Interface], name: str | None) -> Interface:
    """The interface, or `no_interface`."""
    return interfaces.get(name or "") or no_interface()


def name_of(port: Port) -> str:
    """The port's interface; empty while that is not known."""
    return port["interface"] or ""


def carriers(interfaces: dict[str, Interface], name: str | None) -> list[str]:
    """The interfaces whose addresses a port's traffic has: itself, and each bond, bridge or VLAN on it."""
    return [top for top, live in interfaces.items() if name in (top, *live["lower"])]


JUMBO = 9000
