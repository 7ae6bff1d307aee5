"""What netplan's files define, merged as netplan merges them. PyYAML reads them, and netplan has the last word."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, Union

from ...model.network import BrokenFile, Manager, PortConfig
from .matching import is_bound
from .port_config import NETWORKD, NM, OUR_NETWORK_FILES, PRIORITY, new_config

Node = Union[str, list["Node"], dict[str, "Node"]]
Tree = dict[str, Node]

if TYPE_CHECKING:
    from yaml import nodes as yaml_nodes

_SYSTEM_PACKAGES = "/usr/lib/python3/dist-packages"
_STACKED = {"vlans": "VLAN", "tunnels": "VXLAN"}
_STATIC = ("addresses", "routes", "routing-policy", "gateway4", "gateway6")


def _yaml() -> ModuleType:
    """netplan depends on the system's PyYAML, which a Python with -S, or conda's, does not have on its path."""
    sys.path.append(_SYSTEM_PACKAGES)
    try:
        import yaml
    except ImportError:
        raise ValueError("PyYAML is missing: install python3-yaml") from None
    finally:
        sys.path.pop()
    return yaml


def _merged(first: Node | None, second: Node) -> Node:
    if isinstance(first, dict) and isinstance(second, dict):
        return {**first, **{key: _merged(first.get(key), value) for key, value in second.items()}}
    if isinstance(first, list) and isinstance(second, list):
        return first + second
    return second if second or first is None else first


def _plain(node: yaml_nodes.Node) -> Node:
    """To netplan every scalar is text, and a key that is written twice adds to the first."""
    if getattr(node, "id", "") != "mapping":
        return str(node.value) if isinstance(node.value, str) else [_plain(item) for item in node.value]
    found: Tree = {}
    for key, value in node.value:
        if key.id != "scalar" or key.value == "<<":
            raise ValueError(f"line {key.start_mark.line + 1}: netplan takes neither << nor a collection as a key")
        found[key.value] = _merged(found.get(key.value), _plain(value))
    return found


def load(data: bytes | str) -> Tree:
    """What a file has under `network`. Raises ValueError."""
    yaml = _yaml()
    try:
        # netplan too reads only the first document, with libyaml.
        node = next(yaml.compose_all(data, getattr(yaml, "CBaseLoader", yaml.BaseLoader)), None)
        document = _plain(node) if node else {}
    except yaml.MarkedYAMLError as error:
        hint = ", such as a tab" if "cannot start any token" in error.problem else ""
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"byte {error.position}: {error.reason}") from None
    except RecursionError:
        raise ValueError("an anchor holds itself, or it is nested too deeply") from None
    if document and (not isinstance(document, dict) or set(document) != {"network"}):
        raise ValueError("its one top-level key must be network")
    network = mapping(document).get("network") or {}
    if not isinstance(network, dict):
        raise ValueError("network must be a mapping")
    return network


def mapping(value: Node | None) -> Tree:
    """A value that should be a mapping."""
    return value if isinstance(value, dict) else {}


def words(value: Node | None) -> list[str]:
    """A value that should be a word or a list of them."""
    return [word for word in (value if isinstance(value, list) else [value]) if word and isinstance(word, str)]


class Definition(NamedTuple):
    """One file's part of a device's definition, and the `whole` that all files add up to."""

    file: str
    kind: str
    id: str
    part: Tree
    whole: Tree
    backend: Manager

    @property
    def profile(self) -> Tree:
        """The `uuid` and `name` under which NetworkManager knows it."""
        return mapping(self.whole.get("networkmanager"))

    def passed(self, key: str) -> str:
        """A keyfile setting that netplan only passes through."""
        return "".join(words(mapping(self.profile.get("passthrough")).get(key)))

    @property
    def lower(self) -> list[str]:
        """The ids of the definitions that it is built on."""
        return words(self.part.get("interfaces")) + words(self.part.get("link"))


class Hierarchy(NamedTuple):
    """`renderers` has the files that choose the manager for the whole host, in netplan's order."""

    definitions: list[Definition]
    renderers: dict[str, Manager]
    errors: list[BrokenFile]
    hidden: dict[str, str]  # the file that comes into force without this one


def _backend(renderer: Node | None) -> Manager:
    return NM if renderer == "NetworkManager" else NETWORKD


def read(files: Mapping[str, bytes | str]) -> Hierarchy:
    """`files` come in the order of netplan's directories."""
    by_name: dict[str, str] = {}
    hidden, errors, networks = {}, [], {}
    for file in files:
        if os.path.basename(file) in by_name:
            hidden[file] = by_name[os.path.basename(file)]
        by_name[os.path.basename(file)] = file
    for _name, file in sorted(by_name.items()):
        try:
            networks[file] = load(files[file])
        except ValueError as error:
            errors.append(BrokenFile(file=file, problem=str(error)))
    renderers = {file: _backend(network["renderer"]) for file, network in networks.items() if "renderer" in network}
    merged: Tree = {}
    for network in networks.values():
        merged = mapping(_merged(merged, network))
    definitions = []
    for file, network in networks.items():
        for kind, group in network.items():
            for name, part in mapping(group).items() if kind != "openvswitch" else ():
                whole = mapping(mapping(merged[kind]).get(name))
                renderer = whole.get("renderer") or mapping(group).get("renderer") or merged.get("renderer")
                if name != "renderer":
                    definitions.append(Definition(file, kind, name, mapping(part), whole, _backend(renderer)))
    return Hierarchy(definitions, renderers, errors, hidden)


def _bound(definition: Definition) -> PortConfig:
    config, whole = new_config(definition.file, definition.id, definition.backend), definition.whole
    if definition.kind != "ethernets":
        config["kind"] = "virtual"
        config["names"] = [definition.passed("connection.interface-name") or definition.id]
        return config
    match = mapping(whole.get("match"))
    names = words(whole.get("set-name")) + words(match.get("name")) if "match" in whole else [definition.id]
    config["names"] = names + [name for name in definition.passed("match.interface-name").split(";") if name]
    config["mac"] = (
        "".join(words(match.get("macaddress"))) or definition.passed("ethernet.mac-address")
    ).lower() or None
    config["drivers"] = words(match.get("driver"))
    config["paths"] = [path for path in definition.passed("match.path").split(";") if path]
    return config


def _profile_is_firm(definition: Definition, config: PortConfig, above: list[Definition]) -> bool:
    """Ubuntu's NetworkManager stores what netplan has no word for under `passthrough`."""
    if definition.passed("connection.autoconnect") == "false":
        return False
    priority = definition.passed("connection.autoconnect-priority")
    if priority.isdecimal() and int(priority) >= PRIORITY:
        return True
    # netplan ties a VLAN to the UUID of a parent that has a match, so it comes up only with that profile.
    tied = bool(above) and "match" in definition.whole
    member = any(definition.passed(f"connection.{key}") for key in ("master", "controller"))
    static = any(definition.part.get(key) for key in _STATIC)
    return is_bound(config) and (tied or member or static)


def configs(hierarchy: Hierarchy, definitions: list[Definition]) -> Iterator[PortConfig]:
    """One for each of these definitions, and one for each member that it takes into a bond or a bridge."""
    by_id = {definition.id: definition for definition in hierarchy.definitions}
    built_on: dict[str, list[Definition]] = {}
    for definition in hierarchy.definitions:
        for name in definition.lower:
            built_on.setdefault(name, []).append(definition)
    for definition in definitions:
        config, above = _bound(definition), built_on.get(definition.id, [])
        config["needed_by"] = [other.id for other in above] + words(hierarchy.hidden.get(definition.file))
        config["needed_by"] += [f"its set-name {name}" for name in words(definition.part.get("set-name"))]
        if f"10-netplan-{definition.id}".startswith(OUR_NETWORK_FILES):
            pass  # it amends a definition of ours, and so stays firm
        elif config["kind"] == "port" and definition.backend == NM:
            config["firm"] = _profile_is_firm(definition, config, above)
        elif config["kind"] == "port":
            config["yields"] = f"10-netplan-{definition.id}.network" > OUR_NETWORK_FILES
            config["firm"] = not config["yields"] or any(definition.part.get(key) for key in _STATIC)
            config["stacked"] = [f"{_STACKED[other.kind]}={other.id}" for other in above if other.kind in _STACKED]
        yield config
        for name in words(definition.part.get("interfaces")):
            member = _bound(by_id[name]) if name in by_id else None
            if member and member["kind"] == "port":
                member["file"], member["id"] = definition.file, definition.id
                yield member
