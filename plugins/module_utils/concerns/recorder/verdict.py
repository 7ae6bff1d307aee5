"""From the evidence to a cause. No I/O."""

from __future__ import annotations

import operator
import time
from typing import NamedTuple

from ...base.common import memory_text
from ...facts.kernel_log import CRITICAL_HEAT, FATAL_PCIE, GPU_OUT_OF_MEMORY, OUT_OF_MEMORY
from ...model.facts import Facts
from ...model.profile import Limits
from ...model.recording import Cause, Explanation, Reading, Stop
from ..health import xids
from ..health.devices import COOLING
from ..health.gpu import SEVERAL_CARDS

_LAST_SAMPLES = 6  # half a minute
_EVENT_SAMPLES = 24
_HOT_GPU_CELSIUS = 90
_RECORD = "set hosttune_recorder=true, so that the next one can be explained"


class _Sign(NamedTuple):
    cause: Cause
    verdict: str
    evidence: list[str]
    cure: str


def _mib(mib: int) -> str:
    return memory_text(mib << 10)


def _memory(readings: list[Reading], events: set[str], limits: Limits) -> _Sign | None:
    """A full server that lives steadily on 2 % is healthy. It takes less than that, a fall, or tasks that wait."""
    last, evidence = readings[-_LAST_SAMPLES:], []
    if last:
        left, most = last[-1]["available_mib"], max(one["available_mib"] for one in readings)
        levels = [one["available_mib"] for one in last]
        sudden = 3 * left < max(levels[-4:])
        steady = all(map(operator.gt, levels, levels[1:])) and left < 2 * (levels[0] - left)  # a minute was left
        low = left * 100 < last[-1]["total_mib"] * limits["low_memory_percent"]
        if low or sudden or steady:
            evidence.append(f"available memory fell from {_mib(most)} to {_mib(left)}")
        if (stalled := max(one["stalled"] for one in last[-3:])) >= limits["stalled_percent"]:
            evidence.append(f"all tasks waited for memory for {stalled} % of the time, with {_mib(left)} available")
    evidence += [f"the kernel logged: {kind}" for kind in (OUT_OF_MEMORY, GPU_OUT_OF_MEMORY) if kind in events]
    if not evidence:
        return None
    largest = next((one["largest"] for one in reversed(readings) if one.get("largest")), [])
    evidence += (
        [f"the largest processes: {', '.join(f'{name} {_mib(mib)}' for name, mib in largest[:3])}"] if largest else []
    )
    cure = (
        "give the model less memory, as with vLLM's --gpu-memory-utilization; "
        "hosttune_memory_guard=true ends such a load in time"
    )
    return _Sign("memory", "it ran out of memory", evidence, cure)


def _heat(readings: list[Reading], events: set[str], limits: Limits) -> _Sign | None:
    last = readings[-_LAST_SAMPLES:]
    board = max((one.get("board_celsius", 0) for one in last), default=0)
    gpu = max((gpu["celsius"] or 0 for one in last for gpu in one.get("gpus", ()) if gpu["hot"]), default=0)
    evidence = [f"the board was at {board} °C"] if board >= limits["hot_celsius"] else []
    evidence += [f"heat throttled the GPU, at {gpu} °C"] if gpu >= _HOT_GPU_CELSIUS else []
    evidence += [f"the kernel logged: {CRITICAL_HEAT}"] if CRITICAL_HEAT in events else []
    return _Sign("heat", "it was too hot", evidence, COOLING) if evidence else None


def _device(events: set[str]) -> _Sign | None:
    numbers = sorted(
        number for kind in events if kind.startswith("Xid ") and xids.stops_the_gpu(number := int(kind[4:]))
    )
    evidence = [f"the driver logged Xid {n}" + (f": {xids.MEANINGS[n]}" if n in xids.MEANINGS else "") for n in numbers]
    evidence += [f"the kernel logged a {FATAL_PCIE}"] if FATAL_PCIE in events else []
    cure = f"if it comes back, {xids.CURES['ask support']}"
    return _Sign("device", "a GPU or a PCIe link failed", evidence, cure) if evidence else None


def _signs(stop: Stop, limits: Limits) -> list[_Sign]:
    """The likeliest cause first. A panic comes last, since any of the others can end in one."""
    readings = [one for one in stop["readings"] if "available_mib" in one]
    events = {*stop["events"], *(kind for one in stop["readings"][-_EVENT_SAMPLES:] for kind in one.get("events", ()))}
    cure = f"the dump is in /sys/fs/pstore, /var/lib/systemd/pstore or /var/crash; {xids.CURES['ask support']}"
    panic = _Sign("panic", "the kernel panicked", [f"it recorded: {stop['panic']}"], cure) if stop["panic"] else None
    return list(
        filter(None, (_heat(readings, events, limits), _device(events), _memory(readings, events, limits), panic))
    )


def _without_signs(stop: Stop, ended: bool, cards: int) -> _Sign:
    last = next((one for one in reversed(stop["readings"]) if "available_mib" in one), None)
    if last is None:
        what = "it ended in a crash, a freeze or a power cut, and the evidence does not tell which"
        return _Sign(
            "unknown", what if ended else "the evidence does not tell", ["nothing was recorded of that time"], _RECORD
        )
    evidence = [f"{_mib(last['available_mib'])} was available, and no task waited for long"]
    evidence += [f"the board was at {last['board_celsius']} °C"] if "board_celsius" in last else []
    if not ended:
        return _Sign("none", "nothing stands out in the recording", evidence, "see `sudo hosttune check`")
    loaded = any((gpu["busy"] or 0) >= 50 for gpu in last.get("gpus", ()))
    cure = "check the power supply, its cable and the socket; a host that stayed on and did not answer had hung"
    cure += f"; {SEVERAL_CARDS}" if cards > 1 and loaded else ""
    return _Sign("sudden", "it stopped without warning: a loss of power, or a hard hang", evidence, cure)


def explain(stop: Stop, facts: Facts, limits: Limits, ended: bool = True) -> Explanation:
    """`ended` is false for a moment at which the host only slowed."""
    cards = len(facts["gpus"])
    first, *others = _signs(stop, limits) or [_without_signs(stop, ended, cards)]
    if first.cause == "sudden" and not facts["privileged"]:
        first = _Sign(
            "unknown", "it stopped, and only root can read a panic's dump", first.evidence, "run this with sudo"
        )
    verdict = ", and ".join(sign.verdict for sign in (first, *others))
    evidence = [line for sign in (first, *others) for line in sign.evidence]
    cure = first.cure + (f"; {SEVERAL_CARDS}" if first.cause == "device" and cards > 1 else "")
    return Explanation(time=stop["time"], cause=first.cause, verdict=verdict, evidence=evidence, cure=cure)


def when(seconds: int | None) -> str:
    """A time as messages give it."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds)) if seconds else "an unknown time"
