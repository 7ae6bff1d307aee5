"""The state record and the command on the host."""

from __future__ import annotations

from collections.abc import Iterator

from .. import state
from ..common import Json
from .result import on_disk, result

CHECKS = {"state": "the state record, and owned files that no other check covers"}


def check(facts: Json, plan: Json) -> Iterator[Json]:
    """Broken files are added by the audit itself, for every concern."""
    if facts["record_error"]:
        yield result("state", state.PATH, "blocked", facts["record_error"], "see docs/state.md")
    elif not facts["record"]["concerns"]:
        yield result("state", state.PATH, "skipped", "hosttune has not tuned this host")
    elif not on_disk(facts, "command").faults:
        yield result("state", state.PATH, "ok")
