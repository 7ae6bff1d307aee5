"""The runs that changed a host, what it was like when it was last good, and its measured rates. See docs/state.md."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import cast

from ..base.common import VERSION
from ..base.shape import fits, keys_of
from ..model.history import Device, Event, History, HistoryNews, KnownGood, Rate, Run
from ..model.request import Lease
from ..system.host import Host
from ..system.system import System
from . import state

FORMAT = 1
PATH = state.DIRECTORY + "/history.json"
MOST_RUNS, MOST_CHANGES, MOST_RATES, MOST_EVENTS = 50, 30, 64, 100


def _now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


_GOOD = {**keys_of(KnownGood), "devices": {"*": keys_of(Device)}}
_HISTORY = {"runs": [keys_of(Run)], "rates": {"*": keys_of(Rate)}, "known_good": (_GOOD, type(None))}


def load(host: Host) -> tuple[History, str | None]:
    """One that cannot be read stands as an empty one, with the reason."""
    empty, data = History(format=FORMAT, runs=[], known_good=None, rates={}), host.read(PATH)
    if data is None:
        return empty, None
    with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
        stored: History = json.loads(data)
        if stored["format"] > FORMAT:
            return empty, f"{PATH} has format {stored['format']}, from a newer hosttune; upgrade the collection"
        if fits(stored, _HISTORY):
            return stored, None
    return empty, f"{PATH} is damaged; move it away to start afresh"


def _update(system: System, change: Callable[[History], None]) -> None:
    """No run fails for its history, and a file that was not understood is never replaced."""
    stored, error = load(system.host)
    if not error and system.host.exists(state.PATH):
        change(stored)
        with suppress(OSError):
            system.write(PATH, json.dumps(stored, indent=1).encode() + b"\n")


def add_changes(system: System, run: Lease, concern: str, changes: list[str], values: Sequence[list[str]] = ()) -> None:
    """Note what one step of a run has changed."""

    def change(stored: History) -> None:
        if not stored["runs"] or stored["runs"][-1]["id"] != run["id"]:
            new = Run(id=run["id"], who=run.get("who", ""), time=_now(), version=VERSION, changes={})
            stored["runs"] = [*stored["runs"], new][-MOST_RUNS:]
        reported = [*stored["runs"][-1]["changes"].get(concern, ()), *changes]
        more = [f"and {len(reported) - MOST_CHANGES} more"] if len(reported) > MOST_CHANGES else []
        stored["runs"][-1]["changes"][concern] = reported[:MOST_CHANGES] + more
        stored["runs"][-1]["values"] = [*stored["runs"][-1].get("values", ()), *values][:MOST_CHANGES]

    _update(system, change)


def _append_event(stored: History, kind: str, text: str) -> None:
    stored["events"] = [*stored.get("events", ()), Event(time=_now(), kind=kind, text=text)][-MOST_EVENTS:]


def add_event(system: System, kind: str, text: str) -> None:
    """Note an update or the like."""
    _update(system, lambda stored: _append_event(stored, kind, text))


def add_boot(system: System, kernel: str | None, on_fallback: bool) -> None:
    """Note this boot, with the kernel of the one before it if that was another."""

    def change(stored: History) -> None:
        before = stored.get("booted") or (stored["known_good"]["kernel"] if stored["known_good"] else None)
        text = f"kernel {before} -> {kernel}" if before and before != kernel else f"kernel {kernel}"
        _append_event(stored, "fallback" if on_fallback else "boot", text)
        stored["booted"] = kernel

    _update(system, change)


def remember(system: System, news: HistoryNews) -> None:
    """Add to the history. A link keeps its best rate beside its latest."""

    def change(stored: History) -> None:
        if "known_good" in news:
            stored["known_good"] = cast(KnownGood, {**news["known_good"], "time": _now()})
        for link in news.get("forget_rates", ()):
            stored["rates"].pop(link, None)
        for link, gbps in news.get("rates", {}).items():
            was = stored["rates"].pop(link, None)
            best = (was["best_gbps"], was["best_time"]) if was and was["best_gbps"] > gbps else (gbps, _now())
            stored["rates"][link] = Rate(gbps=gbps, time=_now(), best_gbps=best[0], best_time=best[1])
        stored["rates"] = dict(list(stored["rates"].items())[-MOST_RATES:])

    _update(system, change)
