"""As much YAML as netplan files use, for hosts where only the standard library may be assumed.

Every scalar stays text. Anchors, tags and multi-line scalars raise ValueError.
"""

from __future__ import annotations

import re
from typing import Any

_TOKEN = re.compile(
    r"""(?P<skip>\s+|\#[^\n]*|^(?:---|\.\.\.)(?=\s))
      | (?P<mark>[\[\]{},]|-(?=\s)|:(?=[\s\[\]{},])|(?<=["']):)
      | "(?P<double>(?:[^"\\\n]|\\.)*)" | '(?P<single>(?:[^'\n]|'')*)'
      | (?P<plain>[^\s\[\]{},&*!|>"']
                  (?:[^\s\[\]{},:]|:(?![\s\[\]{},])|[ ]+(?=[^\s\#\[\]{},:]|:[^\s\[\]{},]))*)""",
    re.VERBOSE | re.MULTILINE,
)
_END = ("end", "", -1, -1)


class _Reader:
    """Tokens are (mark or "text", text, line, column)."""

    def __init__(self, text: str) -> None:
        self.tokens = []
        at = line = line_start = 0
        while at < len(text):
            match = _TOKEN.match(text, at)
            if not match:
                raise ValueError(f"line {line + 1} uses YAML that hosttune does not read")
            kind = match.lastgroup or "skip"
            if kind != "skip":
                word = match[kind].replace("''", "'") if kind == "single" else match[kind]
                self.tokens.append((word if kind == "mark" else "text", word, line, at - line_start))
            elif "\n" in match[0]:
                line, line_start = line + match[0].count("\n"), at + match[0].rindex("\n") + 1
            at = match.end()
        self.tokens.reverse()

    def peek(self, ahead: int = 0) -> tuple[str, str, int, int]:
        return self.tokens[-1 - ahead] if ahead < len(self.tokens) else _END

    def take(self, kind: str) -> str:
        if self.peek()[0] != kind:
            raise ValueError(f"line {self.peek()[2] + 1} is not YAML that hosttune reads")
        return self.tokens.pop()[1]

    def flow(self) -> Any:
        opening = self.peek()[0]
        if opening not in ("[", "{"):
            return self.take("text")
        self.take(opening)
        closing = "]" if opening == "[" else "}"
        items: list[Any] = []
        while self.peek()[0] != closing:
            item = self.flow() if opening == "[" else self.take("text")
            if opening == "{":
                self.take(":")
                item = (item, None if self.peek()[0] in (",", "}") else self.flow())
            items.append(item)
            if self.peek()[0] != closing:
                self.take(",")
        self.take(closing)
        return items if opening == "[" else dict(items)

    def block(self) -> Any:
        column = self.peek()[3]
        if self.peek()[0] == "-":
            items = []
            while self.peek()[0] == "-" and self.peek()[3] == column:
                self.take("-")
                items.append(self.block() if self.peek()[3] > column else None)
            return items
        if self.peek()[0] != "text" or self.peek(1)[0] != ":":
            return self.flow()
        mapping = {}
        while self.peek()[0] == "text" and self.peek()[3] == column:
            key = self.take("text")
            self.take(":")
            kind, start = self.peek()[0], self.peek()[3]
            mapping[key] = self.block() if start > column or (kind == "-" and start == column) else None
        return mapping


def load(text: str) -> Any:
    """Mappings, lists and text; None for an empty file."""
    reader = _Reader(text.lstrip("\ufeff") + "\n")
    try:
        document = reader.block() if reader.tokens else None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if reader.tokens:
        raise ValueError(f"line {reader.peek()[2] + 1} is not YAML that hosttune reads")
    return document
