"""The cables between hosts."""

from __future__ import annotations

from typing import Literal, TypedDict

Shape = Literal["pair", "ring", "chain", "switch", "other"]


class Function(TypedDict):
    """A PCI function of a ConnectX. `port` is the socket that it shares with its twin, such as p0."""

    interface: str
    pci: str
    port: str
    carrier: bool


class Heard(TypedDict):
    """A function of this host, `on`, received the beacon of the run's host number `host`, from its `interface`."""

    on: str
    host: int
    interface: str


class Listening(TypedDict):
    """What one host's beacon found."""

    functions: list[Function]
    heard: list[Heard]


class End(TypedDict):
    """A function on a cable. A function whose address the user gives has none here."""

    host: str
    port: str
    interface: str
    address: str | None


Cable = list[End]  # every function that hears the others: those of two ports, or all those on a switch


class Member(TypedDict):
    """A host of a cluster, and the address of its management port."""

    name: str
    address: str | None


class Cabling(TypedDict):
    """The cluster that `host` is in. `hosts` is in the order of the ranks; a higher `serial` is a later finding."""

    host: str
    serial: int
    shape: Shape
    hosts: list[Member]
    cables: list[Cable]


class Survey(TypedDict):
    """What a run has learnt of a host in order to number its cables."""

    pools: list[str]
    networks: list[str]  # those that the host uses or routes to, apart from the fabric's
    declared: list[str]  # the interfaces that hosttune_ports addresses
    address: str | None
    before: Cabling | None
    ready: float  # the controller's monotonic time from which its ports have had time to link
    listening: Listening | None


class CableFinding(TypedDict):
    """What the beacons of all hosts showed about one. `cabling` is what it is to have from now on.

    `unheard` are hosts that the run left out, and that its new cables may lead to.
    """

    cabling: Cabling | None
    unheard: list[str]
    heard: list[Cable]
    oddities: list[str]
    miswired: list[str]  # those of them with which the cluster cannot work


class Server(TypedDict):
    """perftest, waiting at an address. Without `pid`, `why_not` says why.

    `gbps` is what its function can carry, and `link_gbps` the speed of the port that it may share with another.
    """

    address: str
    tcp_port: int
    pid: int | None
    why_not: str
    gbps: float | None
    link_gbps: float | None
    writes: int


class Pair(TypedDict):
    """One direction of a link: from `host`'s declared `port` to `peer`, which is `peer_host` and its port's name."""

    host: str
    port: str
    interface: str  # empty where only the host knows it
    source: str
    peer: str
    peer_host: str
    to: str
    mtu: int
    cable: str  # the same for the functions of one physical port
    timed: bool  # among many peers, the rate is measured to one


class Probe(Pair):
    """Without `server` only pings are sent."""

    server: Server | None


Verdict = Literal["ok", "failed", "slow", "unmeasured", "untested"]


class _Rate(TypedDict, total=False):
    gbps: float
    cable_gbps: float
    floor: float


class LinkResult(_Rate):
    """`ok` is false for the verdicts failed and slow. `floor` is the least `cable_gbps` that passes.

    That is the sum of the `gbps` of the functions that were loaded together.
    """

    ok: bool
    verdict: Verdict
    detail: str


class TestedLink(Pair, LinkResult):
    """A pair with its outcome."""


class Shares(TypedDict):
    """How much of a port's speed a healthy cable moves, and how much of its PCIe links, in percent."""

    link: int
    pcie: int


class LinkTest(TypedDict):
    """What the stages of one host's link test share. `servers` is by host: a neighbour may serve for this one."""

    pairs: list[Pair]
    shares: Shares
    servers: dict[str, list[Server]]
    links: list[TestedLink]
    before: list[TestedLink]  # as they were before a reboot


class Link(TypedDict):
    """A declared port as it runs, for comparing peers and drawing them. `socket` is the physical port."""

    name: str
    interface: str | None
    socket: str | None
    address: str | None
    mtu: int | None
    speed: int | None  # in Mb/s
    carrier: bool | None


class AddressedFunction(TypedDict):
    """A ConnectX interface as it runs, with the MAC addresses of those that it has talked to."""

    interface: str
    mac: str | None
    addresses: list[str]
    neighbours: list[str]


class SshIdentity(TypedDict):
    """What a host tells the others: its user's public key, its own, and where its connections come from."""

    key: str
    host_key: str
    addresses: list[str]
