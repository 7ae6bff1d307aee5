"""Persistence mode and clocks."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..model.facts import Facts
from ..model.gpu import Gpu, label
from ..model.plan import Plan
from ..model.result import Result
from ..plan.gpu import above_lock
from .result import RUN_SITE, Sides, compare, merged, on_disk, result, unmanaged

CHECKS = {"persistence": "persistence mode of each GPU", "gpu-clocks": "SM and memory clocks, and the optional lock"}

# Boost clocks lie well below the nominal maximum: a healthy RTX A6000 shows 1920 of 2100 MHz.
_SM_MARGIN_MHZ = 500
_DAEMON = "nvidia-persistenced.service"


def unanswered(facts: Facts, name: str, gpu: Gpu, library: str) -> Result:
    """The result of a check whose library, nvml or cuda, did not answer."""
    reason = (
        facts["nvidia"]["nvml_error" if library == "nvml" else "cuda_error"] or "the driver did not answer for this GPU"
    )
    fix = "install or repair the NVIDIA driver, until nvidia-smi works"
    if "pynvml" in reason:
        fix = f"pip install nvidia-ml-py on the controller, and {RUN_SITE}"
    return result(name, label(gpu), "unknown", reason, fix)


def each_gpu(
    facts: Facts, plan: Plan, name: str, judge: Callable[[Facts, Gpu], Result], if_integrated: str = ""
) -> list[Result]:
    """Judge every GPU; with `if_integrated`, that is why an integrated one is skipped."""
    if not facts["gpus"] and plan["traits"]["unified_memory"] and if_integrated:
        return [result(name, "host", "skipped", if_integrated)]
    if not facts["gpus"] and not facts["pci_readable"]:
        return [result(name, "host", "unknown", "the PCI bus could not be read", "check the host itself")]
    return merged(
        result(name, label(gpu), "skipped", if_integrated or "nvpmodel manages this GPU")
        if not gpu["address"] or (gpu["integrated"] and if_integrated)
        else judge(facts, gpu)
        for gpu in facts["gpus"]
    ) or [result(name, "host", "skipped", "no GPU")]


def _persistence(facts: Facts, gpu: Gpu) -> Result:
    if not gpu["nvml"]:
        return unanswered(facts, "persistence", gpu, "nvml")
    if gpu["nvml"]["persistence"] is None:
        return result("persistence", label(gpu), "skipped", "the GPU has no persistence mode")
    configured = "on" if "gpu_persistence" in on_disk(facts, "gpu").wanted else None
    live = "on" if gpu["nvml"]["persistence"] else "off"
    rival = _DAEMON if _DAEMON in facts["services"]["enabled"] else ""
    return compare(facts, "gpu", "persistence", label(gpu), wanted="on", configured=configured, live=live, rival=rival)


def _locked_clocks(facts: Facts, gpu: Gpu, lock: object) -> Result:
    stamp, recorded = facts["nvidia"]["clock_lock"], on_disk(facts, "gpu").wanted.get("gpu_clocks")
    if not gpu["nvml"] and stamp != str(lock) and recorded == lock:
        return unanswered(facts, "gpu-clocks", gpu, "nvml")
    live = f"{gpu['nvml']['sm_mhz']} MHz" if gpu["nvml"] and above_lock(gpu, lock) else stamp or "not locked"
    rival = ", ".join(facts["services"]["setters"]["gpu-clocks"])
    values: Sides = {"wanted": str(lock), "configured": recorded and str(recorded), "live": live}
    found = compare(facts, "gpu", "gpu-clocks", label(gpu), faults=(), rival=rival, **values)
    if found["status"] == "ok":
        now = f"; the SM clock is {gpu['nvml']['sm_mhz']} MHz" if gpu["nvml"] else ""
        found["reason"] = f"the driver accepted the lock in this boot, and cannot read one back{now}"
    return found


def _free_clocks(facts: Facts, gpu: Gpu) -> Result:
    if not gpu["nvml"]:
        return unanswered(facts, "gpu-clocks", gpu, "nvml")
    nvml = gpu["nvml"]
    sm, sm_max, memory, memory_max = nvml["sm_mhz"], nvml["sm_max_mhz"], nvml["memory_mhz"], nvml["memory_max_mhz"]
    if sm is None or sm_max is None:
        return result("gpu-clocks", label(gpu), "skipped", "the GPU does not report its clocks")
    has_memory = memory is not None and memory_max is not None
    live = f"SM {sm} of {sm_max} MHz" + (f", memory {memory} of {memory_max} MHz" if has_memory else "")
    if sm >= sm_max - _SM_MARGIN_MHZ and (memory is None or memory >= (memory_max or 0) * 0.99):
        return result("gpu-clocks", label(gpu), "ok", live=live)
    if (nvml.get("utilization") or 0) >= 50:
        return result("gpu-clocks", label(gpu), "skipped", "it is busy, so the check gpu-load judges it", live=live)
    if gpu["integrated"]:
        return result("gpu-clocks", label(gpu), "skipped", "it idles low by design; a lock is opt-in", live=live)
    reason = "the clocks follow the load, and rise only after work arrives"
    return result("gpu-clocks", label(gpu), "advice", reason, "set hosttune_gpu_clocks, if cooling allows", live=live)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Without a driver both are unknown."""
    loaded = facts["nvidia"]["loaded"]
    other = unmanaged(facts, plan, "gpu", "persistence", "gpu_persistence") if loaded else None
    yield from [other] if other else each_gpu(facts, plan, "persistence", _persistence)
    other = unmanaged(facts, plan, "gpu", "gpu-clocks", "gpu_clocks")
    if other and other["status"] == "drift":
        yield other
    elif other or not loaded:
        yield from each_gpu(facts, plan, "gpu-clocks", _free_clocks)
    else:
        lock = plan["concerns"]["gpu"]["wanted"]["gpu_clocks"]
        yield from each_gpu(facts, plan, "gpu-clocks", lambda facts, gpu: _locked_clocks(facts, gpu, lock))
