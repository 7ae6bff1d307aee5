"""Parsers for values as people type them. Each raises ValueError with the fault and the fix."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from . import cpulist

Parser = Callable[[Any], Any]

MAX_TEXT = 1 << 20
_UNITS_KB = {"k": 1, "m": 1 << 10, "g": 1 << 20}


def clean(value: object) -> object:
    """Drop the padding, carriage return and byte order mark that editors and vaults leave on text."""
    return value.strip("\ufeff \t\r\n\u00a0") if isinstance(value, str) else value


def like(word: str, known: list[str], least: float = 0.5) -> str | None:
    """The nearest known word, if it is near enough to have been meant."""
    from difflib import get_close_matches  # here, since most runs have no misspelt word

    return next(iter(get_close_matches(word.lower(), known, 1, least)), None)


def nearest(word: str, known: list[str]) -> str:
    """The known word that is most like a misspelt one."""
    return like(word, known, 0) or known[0]


def boolean(value: object) -> bool:
    """true, yes, on, 1 and their opposites."""
    word = str(clean(value)).lower()
    if word in ("true", "yes", "y", "on", "1"):
        return True
    if word in ("false", "no", "n", "off", "0"):
        return False
    raise ValueError("it is neither true nor false; write true or false")


def integer(low: int, high: int) -> Parser:
    """A whole number within bounds, typed as a number or as text."""

    def parse(value: object) -> int:
        match = re.fullmatch(r"([+-]?[0-9]{1,18})(\.0)?", str(clean(value)))
        if not match or not low <= int(match[1]) <= high:
            raise ValueError(f"write a whole number from {low} to {high}")
        return int(match[1])

    return parse


def choice(*words: str) -> Parser:
    """One of a few words, in any case, with hyphens for underscores."""

    def parse(value: object) -> str:
        word = str(clean(value)).lower().replace("-", "_").replace(" ", "_")
        for known in words:
            if word == known.replace("-", "_"):
                return known
        near = like(word, list(words))
        raise ValueError(f"write one of {', '.join(words)}" + (f" (the nearest is {near})" if near else ""))

    return parse


def text(pattern: str, fix: str) -> Parser:
    """Text that matches a pattern as a whole."""

    def parse(value: object) -> str:
        if isinstance(value, (bool, float)):
            raise ValueError(f"YAML did not read this as text, so put it in quotes; {fix}")
        if not isinstance(value, (str, int)) or not re.fullmatch(pattern, str(clean(value)), re.ASCII):
            raise ValueError(fix)
        return str(clean(value))

    return parse


def size_kb(value: object) -> int:
    """1G, 1GB, 1g, 1 GiB, 2048kB: always powers of two, as for the kernel."""
    match = re.fullmatch(r"([0-9]{1,12})\s*([kmg])(?:i?b)?", str(clean(value)).lower())
    if not match or not int(match[1]):
        raise ValueError("write a size with its unit, such as 1G or 2M")
    return int(match[1]) * _UNITS_KB[match[2]]


def structure(value: object) -> object:
    """Open a list or a mapping that an INI file or `-e` left as text."""
    value = clean(value)
    if isinstance(value, str) and value[:1] in ("[", "{"):
        if len(value) > MAX_TEXT:
            raise ValueError(f"it is longer than the limit of {MAX_TEXT} characters; shorten it")
        import ast

        for load in (json.loads, ast.literal_eval):
            try:
                return load(value)
            except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                continue
        raise ValueError("it is no valid list or mapping; write it as JSON, or in a YAML file")
    return value


def cpus(value: object) -> str:
    """A CPU list, as text, a number or a list of both. Returns the kernel's notation."""
    value = clean(value)
    if isinstance(value, str):
        value = re.sub(r"['\"]", "", value[1:-1]) if value[:1] + value[-1:] == "[]" else value
    pieces = value if isinstance(value, (list, tuple)) else [value]
    try:
        chosen = cpulist.parse(",".join(str(piece) for piece in pieces))
        if not chosen:
            raise ValueError("it is empty")
    except ValueError as error:
        raise ValueError(f'{error}; write a CPU list such as "16-19" or "2,4-7", or none') from None
    return cpulist.render(chosen)


def pci_address(value: object) -> str:
    """A PCI address in any case, with or without its domain."""
    if isinstance(value, (int, float)):
        raise ValueError('YAML read this PCI address as a number; put it in quotes: "0000:01:00.0"')
    match = re.fullmatch(r"(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[01][0-9a-f]\.[0-7])", str(clean(value)).lower())
    if not match:
        raise ValueError('write a PCI address in quotes, such as "0000:01:00.0"')
    return f"{int(match[1] or '0', 16):04x}:{match[2]}"


def mac_address(value: object) -> str:
    """A MAC address with colons or hyphens."""
    if isinstance(value, (int, float)):
        raise ValueError('YAML read this MAC address as a number; put it in quotes: "02:00:00:00:00:01"')
    address = str(clean(value)).lower().replace("-", ":")
    if not re.fullmatch(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", address):
        raise ValueError('write a MAC address in quotes, such as "02:00:00:00:00:01"')
    return address


interface_name = text(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,14}", "write an interface name such as enp1s0f0np0")


def list_of(item: Parser) -> Parser:
    """A list; one item alone, or text with commas or spaces between items, will do. Names every bad item."""

    def parse(value: object) -> list[object]:
        value = structure(value)
        if isinstance(value, str):
            value = [piece for piece in re.split(r"[,\s]+", value) if piece]
        parsed, faults = [], []
        for index, entry in enumerate(value if isinstance(value, (list, tuple)) else [value], 1):
            try:
                parsed.append(item(entry))
            except ValueError as error:
                shown = "" if isinstance(entry, Mapping) else f" ({entry!r})"
                faults += [f"item {index}{shown}: {line}" for line in str(error).split("\n")]
        if faults:
            raise ValueError("\n".join(faults))
        return parsed

    return parse


def mapping(fields: Mapping[str, Parser], required: tuple[str, ...] = ()) -> Parser:
    """A mapping with known keys; null is unset. Names every bad key, one to a line."""

    def parse(value: object) -> dict[str, object]:
        value = structure(value)
        if not isinstance(value, Mapping):
            raise ValueError(f"write a mapping with the keys {', '.join(fields)}")
        parsed = {}
        faults = [f"{key} is missing; add it" for key in required if value.get(key) is None]
        for key, entry in value.items():
            if key not in fields:
                near = like(str(key), list(fields))
                hint = f"did you mean {near}?" if near else f"the keys are {', '.join(fields)}"
                faults.append(f"{key} is not a known key; {hint}")
            elif entry is not None:
                try:
                    parsed[key] = fields[key](entry)
                except ValueError as error:
                    faults += [f"{key}={entry!r}: {line}" for line in str(error).split("\n")]
        if faults:
            raise ValueError("\n".join(faults))
        return parsed

    return parse


def table(key: Parser, entry: Parser, example: str = "") -> Parser:
    """A mapping with keys of the user's choice; null is unset. Names every bad key, one to a line."""

    def parse(value: object) -> dict[str, object]:
        value = structure(value)
        if not isinstance(value, Mapping):
            raise ValueError("write a mapping" + (f" such as {example}" if example else ""))
        parsed, faults = {}, []
        for left, right in value.items():
            try:
                name = key(left)
                if name in parsed:
                    raise ValueError(f"it is another spelling of {name}; keep one")
                if right is not None:
                    parsed[name] = entry(right)
            except ValueError as error:
                faults += [f"{left}: {line}" for line in str(error).split("\n")]
        if faults:
            raise ValueError("\n".join(faults))
        return parsed

    return parse


def kernel_value(value: object) -> str:
    """What a file in /sys or /proc takes: a number, a word, or several with spaces between."""
    if isinstance(value, (list, tuple)):
        return " ".join(map(kernel_value, value))
    if isinstance(value, bool):
        return str(int(value))
    words = str(clean(value)).replace("\t", " ")
    if not isinstance(value, (str, int)) or not words or not words.isprintable() or words.endswith("\\"):
        raise ValueError("write a whole number or one line of text, in quotes")
    return " ".join(words.split())


user_name = text(r"[A-Za-z_][A-Za-z0-9_.@-]{0,63}", "write the name of a user, such as radio")
