"""`hosttune_fabric: auto` as plain variables: the plan sees ports and a cabling that a user could have typed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import cast

from ...module_utils.base import values
from ...module_utils.base.common import KEEP, NONE
from ...module_utils.concerns.fabric.audit import RENUMBER
from ...module_utils.concerns.network import port_state
from ...module_utils.core.result import result
from ...module_utils.model.fabric import CableFinding, Cabling, End
from ...module_utils.model.facts import Facts
from ...module_utils.model.result import Result
from ...module_utils.pipeline import schema
from .cables import sockets_of

OURS = "fabric-"  # how the names of its ports begin
TypedPort = dict[str, str]


def recorded(facts: Facts) -> Cabling | None:
    """The cabling that the host was last given."""
    typed = (facts["record"].get("variables") or {}).get("hosttune_cabling")
    return cast("Cabling | None", schema.parse({"hosttune_cabling": typed})[0].get("cabling"))


def port_name(end: End) -> str:
    """The name of a cabled function's port."""
    return OURS + re.sub(r"[^A-Za-z0-9-]", "_", end["interface"])


def ports(cabling: Cabling | None) -> list[TypedPort]:
    """Those of the cabling's own host, as hosttune_ports takes them."""
    ends = [end for cable in cabling["cables"] for end in cable if end["host"] == cabling["host"]] if cabling else []
    return [
        {"name": port_name(end), "interface": end["interface"], "address": end["address"]}
        for end in ends
        if end["address"]
    ]


def _as_list(typed: object) -> list[object]:
    with suppress(ValueError):  # the plan names the error
        typed = values.structure(typed)
    return [] if typed is None else list(typed) if isinstance(typed, list) else [typed]


def _names(typed: list[object]) -> set[str]:
    return {str(port.get("name")) for port in typed if isinstance(port, Mapping)}


def with_fabric(variables: Mapping[str, object], facts: Facts, cabling: Cabling | None) -> dict[str, object]:
    """Add the cabled ports to the user's own, and remove those whose cable is now elsewhere."""
    declared = variables.get("hosttune_ports")
    if values.is_off(declared) or (isinstance(declared, str) and str(values.clean(declared)).lower() in (KEEP, NONE)):
        return {**variables, "hosttune_cabling": cabling}
    own = _as_list(declared)
    listed = [*own, *(port for port in ports(cabling) if port["name"] not in _names(own))]
    # One that was removed stays listed as absent, or the run after that would have a new list to record.
    earlier = _names(_as_list((facts["record"].get("variables") or {}).get("hosttune_ports")))
    gone = sorted(name for name in {*port_state.applied(facts), *earlier} - _names(listed) if name.startswith(OURS))
    listed += [{"name": name, "state": "absent"} for name in gone]
    return {**variables, "hosttune_ports": listed or None, "hosttune_cabling": cabling}


def _moves(wanted: Cabling, finding: CableFinding) -> Iterator[Result]:
    """A host that does not answer is not a moved cable. One that answers where it did not before is."""
    host = wanted["host"]
    before = {mine: sockets for sockets in map(sockets_of, wanted["cables"]) for mine in sockets if mine[0] == host}
    for sockets in map(sockets_of, finding["heard"]):
        for mine in (socket for socket in sockets if socket[0] == host):
            if set(sockets) <= set(before.get(mine, ())):
                continue
            was, now = (
                ", ".join(" ".join(socket) for socket in side if socket != mine) or "nothing"
                for side in (before.get(mine, ()), sockets)
            )
            reason = f"it now leads to {now}, and was addressed for {was}"
            yield result("cabling", mine[1], "drift", reason, RENUMBER, wanted=was, live=now)


def results(wanted: Cabling | None, finding: CableFinding) -> list[Result]:
    """What the other ends showed, against the cabling that the host was addressed for."""
    moves = list(_moves(wanted, finding)) if wanted else []
    fix = "the playbook hosttune.gpu.discover shows all cables"
    return moves + [
        result("cabling", "host", "blocked" if text in finding["miswired"] else "advice", text, fix)
        for text in finding["oddities"]
    ]
