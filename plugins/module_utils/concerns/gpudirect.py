"""Whether a NIC can reach each GPU's memory: support, dma-buf or peermem, and BAR1."""

from __future__ import annotations

from collections.abc import Iterator

from ..base.common import memory_text
from ..core.concern import Concern
from ..core.gpu_results import HOST_PINNED, each_gpu, unanswered
from ..core.result import Sides, compare, result, unmanaged
from ..model.facts import Facts
from ..model.gpu import Gpu, label
from ..model.plan import Plan
from ..model.result import Result
from .gpu.model import VIEW as GPU_VIEW

CHECKS = {
    "gpudirect": "GPUDirect RDMA support of each GPU",
    "peermem": "dma-buf, or else nvidia_peermem",
    "bar1": "BAR1 size of each GPU",
}


def _gpudirect(facts: Facts, gpu: Gpu) -> Result:
    if not gpu["cuda"] or gpu["cuda"]["gpudirect"] is None:
        return unanswered(facts, "gpudirect", gpu, "cuda")
    if gpu["cuda"]["gpudirect"]:
        return result("gpudirect", label(gpu), "ok", wanted="supported", live="supported")
    reason, fix = "the driver offers no GPUDirect RDMA on it", "use host_pinned memory, or a professional GPU"
    return result("gpudirect", label(gpu), "advice", reason, fix, wanted="supported", live="not supported")


def _peermem(facts: Facts, gpu: Gpu) -> Result:
    address, driver, wanted = label(gpu), facts["nvidia"], "dma-buf or peermem"
    if gpu["cuda"] and gpu["cuda"]["dma_buf"]:
        return result("peermem", address, "ok", "nvidia_peermem is not needed", wanted=wanted, live="dma-buf")
    if driver["peermem_loaded"]:
        return result("peermem", address, "ok", wanted=wanted, live="peermem")
    if not gpu["cuda"]:
        return unanswered(facts, "peermem", gpu, "cuda")
    if not facts["nics"]:
        return result("peermem", address, "skipped", "there is no ConnectX or BlueField to reach")
    module = driver["peermem"]
    if not module or not module["installed"]:
        why = "is not installed"
    else:
        why = "is not loaded" if module["hook"] else "cannot load without OFED's ib_core"
    fix = "install the open kernel module for dma-buf (kernel 5.12, CUDA 11.7), or DOCA-OFED and then the driver again"
    reason = f"there is no dma-buf, and nvidia_peermem {why}"
    return result("peermem", address, "advice", reason, fix, wanted=wanted, live="neither")


def _managed_peermem(facts: Facts, plan: Plan) -> Result | None:
    """The module's own result, where it is hosttune's to load or to restore."""
    other = unmanaged(facts, plan, "gpu", "peermem", "peermem")
    if other or not facts["nvidia"]["loaded"]:
        return other if other and other["status"] == "drift" else None
    configured = "loaded" if "peermem" in GPU_VIEW.applied(facts) else None
    live = "loaded" if facts["nvidia"]["peermem_loaded"] else "not loaded"
    return compare(
        facts, "gpu", "peermem", "nvidia_peermem", wanted="loaded", configured=configured, live=live, errors=()
    )


def _bar1(facts: Facts, gpu: Gpu) -> Result:
    if not gpu["bar1"] or not gpu["bar1_min"]:
        return result("bar1", label(gpu), "unknown", "neither sysfs nor NVML shows it", "look at lspci -vv")
    values: Sides = {"wanted": f"at least {memory_text(gpu['bar1_min'] >> 10)}", "live": memory_text(gpu["bar1"] >> 10)}
    if gpu["bar1"] >= gpu["bar1_min"]:
        return result("bar1", label(gpu), "ok", **values)
    fix = "turn on Resizable BAR and Above 4G Decoding in the firmware setup, or use NVIDIA's display mode selector"
    return result("bar1", label(gpu), "advice", "a NIC reaches only this much of the GPU's memory", fix, **values)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Each GPU is checked alone."""
    managed = _managed_peermem(facts, plan)
    for name, check_gpu in (("gpudirect", _gpudirect), ("peermem", _peermem), ("bar1", _bar1)):
        yield from [managed] if managed and name == "peermem" else each_gpu(facts, plan, name, check_gpu, HOST_PINNED)


CONCERN = Concern("gpudirect", needs=("gpu",), checks=CHECKS, aliases={"bar1-size": "bar1"}, check=check)
