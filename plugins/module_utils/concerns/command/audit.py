"""The state file and the command on the host."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ...base.allow_list import SECRET
from ...core.result import AS_ROOT, RUN_SITE, on_disk, result
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result
from ...store import state

CHECKS = {"state": "the state file, roles that contradict each other, and owned files that no other check covers"}


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Broken files are added by the audit itself, for every concern."""
    if facts["record_error"]:
        yield result("state", state.PATH, "blocked", facts["record_error"], "see docs/state.md in the collection")
    elif not facts["record"]["concerns"]:
        yield result("state", state.PATH, "skipped", "hosttune has not tuned this host", RUN_SITE)
    elif not on_disk(facts, "command").errors:
        yield result("state", state.PATH, "ok")
    if not facts["secrets_compared"] and SECRET in json.dumps(facts["record"]):
        fix = AS_ROOT if facts["live"] and not facts["privileged"] else "check the host itself, as root"
        yield result("state", "secrets", "unknown", "the values that may be secret were not compared", fix)
