"""A plan for a terminal: each value with its reason, then what it costs and what stands in its way."""

from __future__ import annotations

from typing import cast

from ..base.common import size_text
from ..base.text import shown
from ..model.fabric import Cabling
from ..model.memory import Pages
from ..model.network import Port
from ..model.plan import Plan
from ..model.programs import Program
from .text import Screen

_MAX_VALUE = 28


def _pages(pages: Pages) -> str:
    if pages["mode"] != "set":
        return str(pages["mode"])
    nodes = ", ".join(f"{count} on node {node}" for node, count in pages["nodes"].items())
    return f"{pages['count']} x {size_text(pages['size_kb'])} at {pages['mount']}" + (f" ({nodes})" if nodes else "")


def _port(port: Port) -> str:
    where = f"{port['name']} on {port['interface'] or port['pci']}"
    if port["state"] == "absent":
        return f"{where}: absent"
    return f"{where}: {port['address'] or 'no address'}, MTU {port['mtu']}"


def _program(name: str, program: Program) -> str:
    share = [f"{program['gpu_share']} % of GPU {program['gpu']}"] if program["gpu_share"] else []
    return f"{name}: " + ", ".join([*share, f"CPU {program['cpus']}", *program["nics"]])


def _lines_of(key: str, value: object) -> list[str]:
    if value is None or value in ("", [], {}):
        return ["none"]
    if key == "hugepages":
        return [_pages(cast(Pages, value))]
    if key == "programs":
        return [shown(_program(name, program)) for name, program in cast("dict[str, Program]", value).items()]
    if key == "cabling":
        return [cast(Cabling, value)["shape"]]
    if key == "ports" and isinstance(value, list):
        return [shown(_port(port)) for port in value]
    return [shown(value)]


def render(plan: Plan, screen: Screen) -> list[str]:
    """A value that is too long for its column has its reason under it."""
    values = {key: _lines_of(key, dict(plan)[key]) for key in plan["reasons"]}
    indent = max(map(len, values)) + 2
    short = {key: texts[0] for key, texts in values.items() if len(texts) == 1 and len(texts[0]) <= _MAX_VALUE}
    column = max(map(len, short.values())) + 2
    lines = [screen.paint("SETTING".ljust(indent) + "VALUE".ljust(column) + "WHY", "dim")]
    for key, texts in values.items():
        lead = key.ljust(indent)
        for text in () if key in short else texts:
            lines += screen.hang(lead, indent, text, "bold")
            lead = " " * indent
        lead += screen.paint(short.get(key, "").ljust(column), "bold")
        lines += screen.hang(lead, indent + column, shown(plan["reasons"][key]))
    remarks = [("cost", "bold", plan["cost"]["text"]), *(("note", "cyan", note) for note in plan["notes"])]
    if not plan["recognised"]:
        remarks.append(("note", "cyan", "a run changes this host only if hosttune_profile names a profile"))
    running = dict.fromkeys([*plan["busy"], *(user for users in plan["work"].values() for user in users)])
    remarks += [
        ("busy", "yellow", f"{user}; what would disturb that waits, unless hosttune_disrupt") for user in running
    ]
    way = "it will be moved to a backup" if plan["take_over"] else "remove it, or set hosttune_take_over=true"
    remarks += [("conflict", "red", f"{conflict['what']} {conflict['problem']}; {way}") for conflict in plan["clashes"]]
    for section in plan["concerns"].values():
        remarks += [("stop", "red", text) for text in section.get("obstacles", ()) if section["mode"] != "none"]
    lines.append("")
    width = max(len(label) for label, _style, _text in remarks) + 3
    for label, style, text in remarks:
        lines += screen.hang(screen.paint(f"{label}:".ljust(width), style), width, shown(text))
    return lines
