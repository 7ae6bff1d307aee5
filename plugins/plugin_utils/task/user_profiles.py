"""The profile files that hosttune_profile_paths names."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import ClassVar

import yaml

from ...module_utils.base import limits
from ...module_utils.base.common import Json
from ...module_utils.model.profile import Profile
from ...module_utils.pipeline import profile
from . import catalog

_ENDINGS = (".yml", ".yaml")


class _Loader(yaml.SafeLoader):
    """Leaves every scalar as text for our parsers, so that a PCI address or a device id needs no quotes."""

    yaml_implicit_resolvers: ClassVar[dict[str, list[tuple[str, re.Pattern[str]]]]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        seen = set()
        for key, _value in node.value:
            if str(key.value) in seen:
                raise ValueError(f"line {key.start_mark.line + 1}: {key.value} is there twice; merge the two")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _files(given: str, directories: Sequence[Path]) -> list[Path]:
    places = dict.fromkeys(directory / os.path.expanduser(given) for directory in directories)
    path = next((place for place in places if place.exists()), None)
    if path is None:
        raise ValueError(f"there is no such file or directory on the controller (tried {', '.join(map(str, places))})")
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if file.suffix.lower() in _ENDINGS and file.name[0] != ".")
    if not found:
        raise ValueError(f"{path} has no .yml or .yaml file; add a profile, or take the directory off the list")
    return found


def _read(file: Path) -> Json:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.MAX_TEXT + 1)
        if len(data) > limits.MAX_TEXT:
            raise ValueError(limits.TOO_LONG)
        loaded = yaml.load(data, _Loader)
        limits.check(loaded)
        return profile.parse(loaded)
    except yaml.reader.ReaderError as error:
        raise ValueError(f"it is not UTF-8 text (at position {error.position}); save it as UTF-8") from None
    except (yaml.YAMLError, RecursionError) as error:
        pasted = "; it has no-break spaces, so make those plain ones" if "\u00a0".encode() in file.read_bytes() else ""
        raise ValueError(f"it is not valid YAML: {' '.join(str(error).split())}{pasted}") from None


def _name(file: Path, taken: dict[str, Path]) -> str:
    name = profile.name(file.stem)
    if not re.fullmatch(r"[a-z0-9_]+", name) or name == "auto":
        raise ValueError(f"{file.stem!r} cannot be a profile's name; name the file with letters, digits and _")
    if name in catalog.profiles():
        raise ValueError(f"hosttune has a profile {name}; rename the file, and write `extends: {name}` in it")
    if name in taken:
        raise ValueError(f"{taken[name]} has the same name; rename one of them")
    return name


def _resolve(name: str, own: Json, known: Json, children: tuple[str, ...] = ()) -> Json:
    if name not in known:
        parent = own[name].get("extends", "generic")
        if parent in (name, *children):
            raise ValueError(f"extends={parent!r}: the profiles extend each other in a circle; extend one of ours")
        if parent not in known and parent not in own:
            names = ", ".join(other for other in {**known, **own} if other != name)
            raise ValueError(f"extends={parent!r}: no sound profile has that name; write one of {names}")
        known[name] = profile.extend(_resolve(parent, own, known, (name, *children)), dict(own[name], name=name))
    resolved: Json = known[name]
    return resolved


def load(paths: Sequence[str], directories: Sequence[Path]) -> tuple[dict[str, Profile], list[str]]:
    """Our profiles with the user's sound ones, and every problem. A relative path is looked for in each directory."""
    problems: list[str] = []

    def refuse(where: object, error: Exception) -> None:
        output = f"{error.strerror}; make it readable" if isinstance(error, OSError) else str(error)
        problems.extend(f"hosttune_profile_paths: {where}: {line}" for line in output.split("\n"))

    files: dict[str, Path] = {}
    for given in paths:
        try:
            files.update({os.path.realpath(file): file for file in _files(given, directories)})
        except (ValueError, OSError) as error:
            refuse(given, error)
    sources: dict[str, Path] = {}
    own = {}
    for file in files.values():
        try:
            name = _name(file, sources)
            sources[name] = file
            own[name] = _read(file)
        except (ValueError, OSError) as error:
            refuse(file, error)
    known: Json = dict(catalog.profiles())
    for name in own:
        try:
            _resolve(name, own, known)
        except ValueError as error:
            refuse(sources[name], error)
    return {**catalog.profiles(), **{name: known[name] for name in sorted(own) if name in known}}, problems
