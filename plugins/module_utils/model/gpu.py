"""GPUs and their driver."""

from __future__ import annotations

from typing import Literal, TypedDict


class Sample(TypedDict):
    """One look at a GPU's load. `throttle` holds the driver's reasons for a lowered clock."""

    utilization: int | None
    sm_mhz: int | None
    pcie_gen: int | None
    throttle: list[str] | None


class RemappedRows(TypedDict):
    """Rows of the GPU's memory that spare ones stand in for."""

    count: int
    pending: bool
    failed: bool


class NvmlLoad(TypedDict, total=False):
    """What snapshots of release 1.0 lack. `utilization` is in percent; `samples` are taken only of a suspect GPU."""

    utilization: int | None
    pcie_gen: int | None
    pcie_max_gen: int | None
    throttle: list[str] | None
    power_w: int | None
    celsius: int | None
    firmware: str | None
    mig_devices: list[str]
    compute_mode: int | None
    ecc_uncorrected: int | None
    remapped_rows: RemappedRows | None
    samples: list[Sample]


class NvmlGpu(NvmlLoad):
    """What NVML tells of one GPU. None is "not supported"."""

    index: int
    name: str | None
    cuda_arch: str | None
    persistence: bool | None
    mig: bool
    memory: int | None
    bar1: int | None
    sm_mhz: int | None
    sm_max_mhz: int | None
    memory_mhz: int | None
    memory_max_mhz: int | None


class CudaGpu(TypedDict):
    """What the CUDA driver tells of one GPU."""

    integrated: bool | None
    gpudirect: bool | None
    dma_buf: bool | None


# Why a library gave no answer. The first two say nothing about the driver's health.
DriverFailure = Literal["not asked", "no pynvml", "hung", "version mismatch", "failed"]


class NvmlAnswer(TypedDict, total=False):
    """Either `gpus`, by PCI address, or `error`. `lost` has the driver's words for each GPU that it cannot reach."""

    version: str | None
    lost: list[str]
    gpus: dict[str, NvmlGpu]
    error: str
    failure: DriverFailure


class CudaAnswer(TypedDict, total=False):
    """Either `gpus`, by PCI address, or `error`."""

    gpus: dict[str, CudaGpu]
    error: str
    failure: DriverFailure


class Answers(TypedDict):
    """What the driver's two libraries answered."""

    nvml: NvmlAnswer
    cuda: CudaAnswer


class Gpu(TypedDict):
    """An Orin's own GPU has no address."""

    address: str | None
    index: int | None
    model: str
    integrated: bool
    mode: str
    numa_node: int | None
    driver: str | None
    cuda_arch: str | None
    bar1: int | None
    bar1_min: int | None
    nvml: NvmlGpu | None
    cuda: CudaGpu | None


class Peermem(TypedDict):
    """Whether nvidia_peermem is on disk, and whether ib_core has the hook that it needs."""

    installed: bool
    hook: bool


class Nvidia(TypedDict):
    """The driver. `clock_lock` is the lock that it accepted from hosttune in this boot."""

    loaded: bool
    version: str | None
    open: bool | None
    lost: list[str]
    nvml_error: str | None
    cuda_error: str | None
    peermem_loaded: bool
    peermem: Peermem | None
    clock_lock: str | None


def label(gpu: Gpu) -> str:
    """What a result calls it."""
    return gpu["address"] or gpu["model"]
