"""Ask NVML and the CUDA driver, each in a child process with a time-out. No CUDA context is created."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import time
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..common import Json
from ..host import Host

TIMEOUT = 15.0
CHILD_NAME = "hosttune-nvml"
_CUDA_ATTRIBUTES = {"integrated": 18, "gpudirect": 116, "dma_buf": 124}


def _address(bus_id: str | bytes) -> str:
    domain, _colon, rest = (bus_id.decode() if isinstance(bus_id, bytes) else bus_id).lower().partition(":")
    return f"{int(domain, 16):04x}:{rest}"


def _ask_nvml(source: str) -> Json:
    nvml: Any = types.ModuleType("pynvml")
    sys.modules["pynvml"] = nvml
    exec(compile(source, "pynvml.py", "exec"), nvml.__dict__)  # pylint: disable=exec-used
    nvml.nvmlInit()

    def ask(name: str, *args: Any) -> Any:
        try:
            answer = getattr(nvml, name)(*args)
        except (nvml.NVMLError, AttributeError):
            return None
        return answer.decode() if isinstance(answer, bytes) else answer

    gpus = {}
    for index in range(nvml.nvmlDeviceGetCount()):
        handle = ask("nvmlDeviceGetHandleByIndex", index)
        pci = ask("nvmlDeviceGetPciInfo", handle) if handle is not None else None
        if pci is None:
            continue
        capability = ask("nvmlDeviceGetCudaComputeCapability", handle)
        persistence = ask("nvmlDeviceGetPersistenceMode", handle)
        gpus[_address(pci.busId)] = {
            "index": index,
            "name": ask("nvmlDeviceGetName", handle),
            "cuda_arch": f"sm_{capability[0]}{capability[1]}" if capability else None,
            "persistence": None if persistence is None else bool(persistence),
            "mig": bool((ask("nvmlDeviceGetMigMode", handle) or [0])[0]),
            "memory": getattr(ask("nvmlDeviceGetMemoryInfo", handle), "total", None),
            "bar1": getattr(ask("nvmlDeviceGetBAR1MemoryInfo", handle), "bar1Total", None),
            "sm_mhz": ask("nvmlDeviceGetClockInfo", handle, nvml.NVML_CLOCK_SM),
            "sm_max_mhz": ask("nvmlDeviceGetMaxClockInfo", handle, nvml.NVML_CLOCK_SM),
            "memory_mhz": ask("nvmlDeviceGetClockInfo", handle, nvml.NVML_CLOCK_MEM),
            "memory_max_mhz": ask("nvmlDeviceGetMaxClockInfo", handle, nvml.NVML_CLOCK_MEM),
        }
    return {"version": ask("nvmlSystemGetDriverVersion"), "gpus": gpus}


def _ask_cuda() -> Json:
    import ctypes

    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    cuda = ctypes.CDLL("libcuda.so.1")
    status = cuda.cuInit(0)
    if status:
        raise OSError(f"cuInit failed with error {status}")
    count, device, value = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    bus_id = ctypes.create_string_buffer(32)
    cuda.cuDeviceGetCount(ctypes.byref(count))
    gpus = {}
    for index in range(count.value):
        if cuda.cuDeviceGet(ctypes.byref(device), index) or cuda.cuDeviceGetPCIBusId(bus_id, 32, device):
            continue
        gpus[_address(bus_id.value)] = {
            name: None if cuda.cuDeviceGetAttribute(ctypes.byref(value), number, device) else bool(value.value)
            for name, number in _CUDA_ATTRIBUTES.items()
        }
    return {"gpus": gpus}


class _Child:
    """A question that runs beside the other readers."""

    def __init__(self, what: str, question: Callable[[], Json]) -> None:
        self.what = what
        self.deadline = time.monotonic() + TIMEOUT
        self.pipe, writer = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                self._serve(question, writer)
            finally:
                os._exit(0)
        os.close(writer)

    def _serve(self, question: Callable[[], Json], writer: int) -> None:
        # A child that hangs in the driver must not hold the SSH session's streams open.
        null = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        with suppress(OSError), open("/proc/self/comm", "w", encoding="ascii") as comm:
            comm.write(CHILD_NAME)
        try:
            answer = question()
        except Exception as error:  # whatever a driver's library raises costs only its own checks
            answer = {"error": f"{self.what} failed: {error}"}
        os.write(writer, json.dumps(answer).encode() + b"\n")

    def answer(self) -> Json:
        data = b""
        while not data.endswith(b"\n"):
            if not select.select([self.pipe], [], [], max(self.deadline - time.monotonic(), 0))[0]:
                return {"error": f"{self.what} gave no answer in {TIMEOUT:g} s; the driver may be hung"}
            chunk = os.read(self.pipe, 1 << 16)
            if not chunk:
                return {"error": f"{self.what} crashed"}
            data += chunk
        answer: Json = json.loads(data)
        return answer

    def close(self) -> None:
        """Not waited for: closing a GPU takes the driver a while, and a hung one forever."""
        os.close(self.pipe)
        with suppress(OSError):
            os.kill(self.pid, signal.SIGKILL)
            os.waitpid(self.pid, os.WNOHANG)


def driver_loaded(host: Host) -> bool:
    """Whether NVIDIA's kernel driver is there."""
    return host.exists("/proc/driver/nvidia/version") or host.exists("/dev/nvidiactl")


def _start(source: str | None, cuda: bool) -> dict[str, _Child]:
    children = {"cuda": _Child("the CUDA driver", _ask_cuda)} if cuda else {}
    if source:
        children["nvml"] = _Child("NVML", lambda: _ask_nvml(source))
    return children


_head_start: list[dict[str, _Child]] = []


def start_early(source: Callable[[], str | None]) -> None:
    """Ask this machine's driver now, for the next `asking`: cuInit takes longer than all the rest of a check."""
    if driver_loaded(Host()):
        _head_start.append(_start(source(), cuda=True))


@contextmanager
def asking(host: Host, source: str | None, cuda: bool) -> Iterator[Callable[[], Json]]:
    """Start asking. Yields a function that waits for `nvml` and `cuda`, each with `gpus` or an `error`."""
    children: dict[str, _Child] = {}
    excuses = {"nvml": "pynvml is missing: install nvidia-ml-py beside Ansible", "cuda": "CUDA was not asked"}
    if not driver_loaded(host):
        excuses = dict.fromkeys(excuses, "no NVIDIA driver is loaded")
    elif not host.live:
        excuses = dict.fromkeys(excuses, "the snapshot holds no answers from the driver")
    else:
        children = _head_start.pop() if _head_start else _start(source, cuda)

    def collect() -> Json:
        return {name: children[name].answer() if name in children else {"error": why} for name, why in excuses.items()}

    try:
        yield lambda: host.answer("nvml", collect)
    finally:
        for child in children.values():
            child.close()
