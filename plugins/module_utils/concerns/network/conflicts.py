"""What becomes of a file that also configures a declared port: it is moved to a backup, outranked, or stops the run."""

from __future__ import annotations

from typing import NamedTuple

from ...core.draft import Draft
from ...core.general import TAKE_OVER
from ...core.variable import problem_text
from ...facts.network import matching
from ...facts.network.port_config import NETWORKD
from ...model.facts import Facts
from ...model.network import Manager, Port, PortConfig, name_of
from . import port_state


class Verdict(NamedTuple):
    """`outranked` files stay where they are, and networkd uses ours in their place for the declared ports."""

    blockers: list[str]
    outranked: list[str]


def _subjects(facts: Facts, config: PortConfig) -> set[str]:
    """The interfaces that a configuration is for. One that fits none that is known stands for itself."""
    found = {name for name, live in facts["interfaces"].items() if matching.covers(config, name, live)}
    named = {name for name in config["names"] if not set(name) & set("*?[!")}
    return (found if found and config["mac"] else found | named) or {config["id"] or config["file"]}


def _renderer(renderers: dict[str, Manager], without: set[str]) -> str:
    return [NETWORKD, *(backend for file, backend in renderers.items() if file not in without)][-1]


def _needs(facts: Facts, file: str, conflict_files: set[str], spare: set[str | None]) -> tuple[list[str], list[str]]:
    """What keeps a file from being moved to a backup, and the other ports that it configures.

    `spare` ones can do without.
    """
    configs = [config for config in facts["network"]["claims"] if config["file"] == file]
    subjects = {name for config in configs for name in _subjects(facts, config)}
    vital = (subjects - spare) | {name for config in configs for name in config["needed_by"]}
    needs = sorted(vital)
    renderers = facts["network"]["renderers"]
    if file in renderers and _renderer(renderers, conflict_files) != _renderer(renderers, set()):
        needs.append("its renderer, which applies to the whole host")
    wired = facts["network"]["wired_enabled_by"]
    if file in wired and set(wired) <= conflict_files and file not in renderers:
        needs.append("its renderer, without which NetworkManager manages no wired port")
    if not file.startswith("/etc/"):
        needs.append("its directory, which is not the administrator's")
    return needs, sorted(subjects - vital)


def resolve(draft: Draft, present: list[Port]) -> Verdict:
    """Name each conflicting file once.

    One is moved to a backup only if all that it defines is known to be for ConnectX ports.
    """
    facts, verdict = draft.facts, Verdict([], [])
    admin = set(facts["management"]["interfaces"])
    files: dict[str, list[tuple[Port, PortConfig]]] = {}
    for port in (port for port in present if port["interface"] not in admin):
        conflicts = port_state.conflicts(facts, port)
        maker = next((config["file"] for config in conflicts if config["kind"] == "virtual"), None)
        if maker:
            error = f"{port['interface']} is no Ethernet port, and {maker} makes it; give it its address there"
            verdict.blockers.append(problem_text("ports", port["name"], error))
        for config in () if maker else conflicts:
            files.setdefault(config["file"], []).append((port, config))
    declared = {port["interface"] for port in present}
    spare = (declared | {nic["interface"] for nic in facts["nics"]} | set(draft.profile.get("interfaces", {}))) - admin
    for file, pairs in files.items():
        needs, subjects = _needs(facts, file, set(files), spare)
        profile = f"(the profile {pairs[0][1]['id']!r}) " if "/NetworkManager/" in file else ""
        what = f"{profile}also configures {', '.join(dict.fromkeys(name_of(port) for port, _config in pairs))}"
        yields = all(config["yields"] and port["backend"] == NETWORKD for port, config in pairs)
        if needs and yields and draft.get(TAKE_OVER):
            verdict.outranked.append(file)
            draft.note(f"{file} {what}; it stays because of {', '.join(needs)}, and hosttune's file outranks it")
        elif needs:
            bound = all(matching.is_bound(config) for _port, config in pairs)
            fix = "take the port out of it" if bound else "bind it to the interface that it is meant for"
            fix += ", or set hosttune_take_over=true to have it outranked" if yields else ""
            verdict.blockers.append(
                f"{file} {what}, and cannot be moved to a backup because of {', '.join(needs)}; {fix}"
            )
        else:
            draft.conflict("network", file, what)
            left = [name for name in subjects if name not in declared]
            if draft.get(TAKE_OVER) and left:
                draft.note(
                    f"with {file} moved to a backup, nothing configures {', '.join(left)}; add it to hosttune_ports"
                )
    return verdict
