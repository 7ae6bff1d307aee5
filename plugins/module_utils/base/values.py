"""Parsers for values as people type them. Each raises ValueError with the error and the fix."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from . import cpulist, limits

Parser = Callable[[Any], Any]

_UNITS_KB = {"k": 1, "m": 1 << 10, "g": 1 << 20}
_OFF = ("false", "no", "off")
# Names under which a value is a hexadecimal mask. YAML reads 00010 as 8 and 0x10 as 16, which are other CPUs there.
CPU_MASK = r"(?i).*([rx]ps_cpus|xps_rxqs|smp_affinity|(cpu|core|affinity|rps_default)_?(mask|bitmap))"


def clean(value: object) -> object:
    """Drop the padding, carriage return and byte order mark that editors and vaults leave on text."""
    return value.strip("\ufeff \t\r\n\u00a0") if isinstance(value, str) else value


def like(word: str, known: list[str], least: float = 0.5) -> str | None:
    """The nearest known word, if it is near enough to have been meant."""

    return next(iter(get_close_matches(word.lower(), known, 1, least)), None)


def nearest(word: str, known: list[str]) -> str:
    """The known word that is most like a misspelt one."""
    return like(word, known, 0) or known[0]


def refuse_all(errors: list[str]) -> None:
    """Raise ValueError with a line for each error, if there is any."""
    left_out = len(errors) - limits.MAX_ERRORS
    if errors:
        raise ValueError("\n".join(errors[: limits.MAX_ERRORS] + ([f"and {left_out} more"] if left_out > 0 else [])))


def as_text(value: object) -> str:
    """A value as text. Only strings and integers are accepted: for other types YAML has lost what was typed."""
    if value is None:
        raise ValueError("it has no value; write one, in quotes if it is null or ~, or leave the entry out")
    if isinstance(value, bool):
        raise ValueError("YAML read this as true or false, not as text, so put it in quotes")
    if isinstance(value, (Mapping, list, tuple)):
        raise ValueError("it is a list or a mapping, not text; put it in quotes")
    if not isinstance(value, (str, int)):
        raise ValueError("YAML did not read this as text, so put it in quotes")
    return str(clean(value))


def is_off(value: object) -> bool:
    """false, no or off, which YAML makes a boolean, and which -e leaves as text."""
    return isinstance(value, (bool, str)) and str(clean(value)).lower() in _OFF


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


class Choice:
    """One of a few words, in any case, with hyphens for underscores."""

    def __init__(self, *words: str) -> None:
        self.words = list(words)

    def __call__(self, value: object) -> str:
        word = str(clean(value)).lower().replace("-", "_").replace(" ", "_")
        for known in self.words:
            if word == known.replace("-", "_"):
                return known
        near = like(word, self.words)
        raise ValueError(f"write one of {', '.join(self.words)}" + (f" (the nearest is {near})" if near else ""))


def text(pattern: str, fix: str) -> Parser:
    """Text that matches a pattern as a whole."""

    def parse(value: object) -> str:
        if value is None or isinstance(value, (Mapping, list, tuple)):
            raise ValueError(fix)
        try:
            word = as_text(value)
        except ValueError as error:
            raise ValueError(f"{error}; {fix}") from None
        if not re.fullmatch(pattern, word, re.ASCII):
            raise ValueError(fix)
        return word

    return parse


def size_kb(value: object) -> int:
    """1G, 1GB, 1g, 1 GiB, 2048kB: always powers of two, as for the kernel."""
    match = re.fullmatch(r"([0-9]{1,12})\s*([kmg])(?:i?b)?", str(clean(value)).lower())
    if not match or not int(match[1]):
        raise ValueError("write a size with its unit, such as 1G or 2M")
    return int(match[1]) * _UNITS_KB[match[2]]


def _pairs_once(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = {}
    for key, entry in pairs:
        if key in found:
            raise ValueError(f"{key} is there twice; keep one")
        found[key] = entry
    return found


def _literal(text: str) -> object:

    try:
        return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        raise ValueError("it is no valid list or mapping; write it as JSON, or in a YAML file") from None


def structure(value: object) -> object:
    """Parse a list or a mapping that an INI file or `-e` left as text."""
    value = clean(value)
    if not isinstance(value, str) or value[:1] not in ("[", "{"):
        return value
    if len(value) > limits.MAX_TEXT:
        raise ValueError(limits.TOO_LONG)
    if value.count(",") > limits.MAX_VALUES:
        raise ValueError(limits.TOO_MANY)
    try:
        opened = json.loads(value, object_pairs_hook=_pairs_once)
    except RecursionError:
        raise ValueError(limits.TOO_DEEP) from None
    except json.JSONDecodeError:
        opened = _literal(value)
    limits.check(opened)
    return opened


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


def _quoted(lead: str, value: object) -> str:
    """A scalar value, quoted for an error message. A list or a mapping is left out, as the error names the bad part."""
    return "" if isinstance(value, (Mapping, list, tuple)) else lead.format(f"{value!r:.120}")


def list_of(item: Parser, shown: bool = True) -> Parser:
    """A list; one item alone, or text with commas or spaces between items, will do. Names every bad item.

    Without `shown` an error does not quote the item, which may be secret.
    """

    def parse(value: object) -> list[object]:
        value = structure(value)
        if isinstance(value, str):
            value = [piece for piece in re.split(r"[,\s]+", value) if piece]
        parsed, errors = [], []
        for index, entry in enumerate(value if isinstance(value, (list, tuple)) else [value], 1):
            try:
                if entry is None:
                    raise ValueError("it is empty; fill it in, or leave it out")
                parsed.append(item(entry))
            except ValueError as error:
                where = f"item {index}" + (_quoted(" ({})", entry) if shown else "")
                errors += [f"{where}: {line}" for line in str(error).split("\n")]
        refuse_all(errors)
        return parsed

    return parse


def mapping(fields: Mapping[str, Parser], required: tuple[str, ...] = (), shown: bool = True) -> Parser:
    """A mapping with known keys; null is unset. Names every bad key, one to a line, and with `shown` its value."""

    def parse(value: object) -> dict[str, object]:
        value = {} if value is None else structure(value)
        if not isinstance(value, Mapping):
            raise ValueError(f"write a mapping with the keys {', '.join(fields)}")
        parsed = {}
        errors = [f"{key} is missing; add it" for key in required if value.get(key) is None]
        for key, entry in value.items():
            if key not in fields:
                near = like(str(key), list(fields))
                hint = f"did you mean {near}?" if near else f"the keys are {', '.join(fields)}"
                errors.append(f"{key} is not a known key; {hint}")
            elif entry is not None:
                try:
                    parsed[key] = fields[key](entry)
                except ValueError as error:
                    where = key + (_quoted("={}", entry) if shown else "")
                    errors += [f"{where}: {line}" for line in str(error).split("\n")]
        refuse_all(errors)
        return parsed

    return parse


def table(key: Parser, entry: Parser, example: str = "") -> Parser:
    """A mapping with keys of the user's choice, of which none is dropped. Names every bad key, one to a line."""

    def parse(value: object) -> dict[str, object]:
        value = structure(value)
        if not isinstance(value, Mapping):
            raise ValueError("write a mapping" + (f" such as {example}" if example else ""))
        parsed, errors = {}, []
        for left, right in value.items():
            try:
                if not isinstance(left, str):
                    raise ValueError("YAML did not read this key as text, so put it in quotes")
                name = key(left)
                if name in parsed:
                    raise ValueError(f"it is another spelling of {name}; keep one")
                if isinstance(right, int) and re.fullmatch(CPU_MASK, name):
                    raise ValueError('YAML read this hexadecimal mask as a number, so put it in quotes: "00010"')
                parsed[name] = entry(right)
            except ValueError as error:
                errors += [f"{left}: {line}" for line in str(error).split("\n")]
        refuse_all(errors)
        return parsed

    return parse


def kernel_value(value: object) -> str:
    """What a file in /sys or /proc takes: a number, a word, or several with spaces between."""
    if isinstance(value, bool):
        raise ValueError('YAML read this as true or false; put a word such as "on" in quotes, or write 1 or 0')
    parts = value if isinstance(value, (list, tuple)) else [value]
    words = " ".join(map(as_text, parts)).replace("\t", " ")
    if not words.strip() or not words.isprintable() or words.endswith("\\"):
        raise ValueError("write a whole number or one line of text, in quotes")
    return " ".join(words.split())


def env_value(value: object) -> str:
    """An environment variable's value: one line of text, or a list that is joined with commas."""
    line = ",".join(map(as_text, value if isinstance(value, (list, tuple)) else [value]))
    if not line.isprintable():
        raise ValueError("write one line of text, in quotes")
    return line


user_name = text(r"[A-Za-z_][A-Za-z0-9_.@-]{0,63}", "write the name of a user, such as radio")
