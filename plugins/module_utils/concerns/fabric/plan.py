"""The variables that describe a cluster."""

from __future__ import annotations

import ipaddress

from ...base import values
from ...core.draft import Draft
from ...core.variable import Variable
from ...model.fabric import Cabling
from ..network import port_syntax

_ROLES = ("network", "link_test", "app_env")
_NAME = values.text(r"[^\s\0]{1,253}", "write the host's name as the inventory has it")


def _pool(value: object) -> str:
    fix = "write an IPv4 network that holds at least one /24, such as 10.213.0.0/16"
    try:
        network = ipaddress.IPv4Network(str(values.clean(value)))
    except ValueError:
        raise ValueError(fix) from None
    if not 8 <= network.prefixlen <= 24:
        raise ValueError(fix)
    port_syntax.address(f"{network[1]}/24")
    return str(network)


def _management_address(value: object) -> str:
    try:
        return str(ipaddress.ip_address(str(values.clean(value))))
    except ValueError:
        raise ValueError("write the address of the host's management port, such as 192.0.2.11") from None


def _with_address(fields: dict[str, values.Parser], address: values.Parser) -> values.Parser:
    parse = values.mapping({**fields, "address": address}, tuple(fields))
    return lambda value: {"address": None, **parse(value)}


_END = _with_address({"host": _NAME, "port": _NAME, "interface": values.interface_name}, port_syntax.address)
_FIELDS: dict[str, values.Parser] = {
    "host": _NAME,
    "serial": values.integer(0, 2**32),
    "shape": values.Choice("pair", "ring", "chain", "switch", "other"),
    "hosts": values.list_of(_with_address({"name": _NAME}, _management_address)),
    "cables": values.list_of(values.list_of(_END)),
}

FABRIC: Variable[str] = Variable(
    "fabric",
    values.Choice("auto", "manual"),
    "manual",
    "auto finds the cables between the hosts of the run, and gives every cabled ConnectX function an address. "
    "manual leaves the addresses to hosttune_ports.",
    _ROLES,
    setting=False,
    when_off="manual",
)
FABRIC_POOL: Variable[list[str]] = Variable(
    "fabric_pool",
    values.list_of(_pool),
    "10.213.0.0/16,172.29.0.0/16,192.168.128.0/17",
    "Where a new cable's /24 subnets come from: the first that overlap no network of the hosts.",
    _ROLES,
    setting=False,
)
FABRIC_FOLDER: Variable[str | None] = Variable(
    "fabric_folder",
    values.text(r"[^\0\n]+", "write the path of a directory, such as host_vars"),
    None,
    "A directory on the controller where the discover playbook writes each host's hosttune_fabric_ports and "
    "hosttune_cabling, as HOST/fabric.yml.",
    ("discover",),
    setting=False,
    when_off="",
    of_the_run=True,
)
CABLING: Variable[Cabling | None] = Variable(
    "cabling",
    values.mapping(_FIELDS, tuple(_FIELDS)),
    None,
    "The host's cluster: its shape, ranks and cables. hosttune_fabric=auto fills it in, and the discover playbook "
    "writes it out.",
    _ROLES,
    setting=False,
)
_DECLARED_END = _with_address({"host": _NAME, "port": _NAME, "interface": _NAME}, port_syntax.address)
PEERS: Variable[Cabling | None] = Variable(
    "peers",
    values.mapping({**_FIELDS, "cables": values.list_of(values.list_of(_DECLARED_END))}, tuple(_FIELDS)),
    None,
    "Like hosttune_cabling, for a cluster that hosttune_ports addresses. "
    "A run fills it in from the inventory's subnets.",
    _ROLES,
    setting=False,
)
COLLECTIVE_IMAGE: Variable[str | None] = Variable(
    "collective_image",
    values.text(r"[A-Za-z0-9][\w./:@-]{0,254}", "write an image's name, such as vllm/vllm-openai:latest"),
    None,
    "The container image in which collective_test.yml runs. It has to be on each host, and to have python3.",
    ("collective_test",),
    setting=False,
    when_off="",
    of_the_run=True,
)
COLLECTIVE_LIBRARY: Variable[str | None] = Variable(
    "collective_library",
    values.text(r"/[^\0\n]+", "write the whole path of a libnccl.so.2"),
    None,
    "The libnccl that collective_test.yml loads. Default: that of python3's PyTorch, else the system's.",
    ("collective_test",),
    setting=False,
    when_off="",
    of_the_run=True,
)
COLLECTIVE_FLOOR: Variable[int | None] = Variable(
    "collective_floor",
    values.integer(0, 10000),
    None,
    "The least bus bandwidth that passes collective_test.yml, in GB/s. Default: the profile's, for the cabling.",
    ("collective_test",),
    setting=False,
    of_the_run=True,
)
VARIABLES = (
    PEERS,
    COLLECTIVE_IMAGE,
    COLLECTIVE_LIBRARY,
    COLLECTIVE_FLOOR,
    FABRIC,
    FABRIC_POOL,
    FABRIC_FOLDER,
    CABLING,
)


def _is_whole(draft: Draft, variable: Variable[Cabling | None], cabling: Cabling, fix: str) -> bool:
    names = [member["name"] for member in cabling["hosts"]]
    strangers = {cabling["host"], *(end["host"] for cable in cabling["cables"] for end in cable)} - set(names)
    if strangers:
        draft.refuse(variable, names, f"its hosts do not include {', '.join(sorted(strangers))}; {fix}")
    return not strangers


def plan(draft: Draft) -> None:
    """The addresses themselves come as ports."""
    for variable, fix in ((CABLING, "have the playbook hosttune.gpu.discover write it again"), (PEERS, "unset it")):
        cabling = draft.get(variable)
        if cabling and _is_whole(draft, variable, cabling, fix):
            names = ", ".join(member["name"] for member in cabling["hosts"])
            draft.state(variable.name, cabling, f"a {cabling['shape']} of {names}")
