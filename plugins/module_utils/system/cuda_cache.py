"""What cuInit answered in this boot. Starting CUDA takes longer than all the rest of a check, and wakes the GPU."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from ..base import paths
from ..model.gpu import CudaAnswer
from .host import Host

FORMAT = 1
# Only root can write in /run, and a boot empties it.
PATH = "/run/hosttune-cuda.json"
_DRIVER = "/proc/driver/nvidia"
# The first is made anew when the module is loaded again, and the second when a library is installed.
_STAMPED = ("/sys/module/nvidia", "/etc/ld.so.cache")


def _stamp(path: str) -> list[int] | None:
    with suppress(OSError):
        found = os.stat(path)
        return [found.st_ino, found.st_mtime_ns if found.st_size else 0]  # sysfs makes up its times
    return None


def _key(host: Host) -> list[object]:
    """All that the answer depends on. None of these reads waits for a driver that hangs."""
    layouts = [host.list(f"{_DRIVER}/capabilities/{name}/mig") for name in host.list(_DRIVER + "/capabilities")]
    return [
        FORMAT,
        host.text("/proc/sys/kernel/random/boot_id"),
        host.text(_DRIVER + "/version"),
        host.list(_DRIVER + "/gpus"),
        layouts,
        [_stamp(path) for path in _STAMPED],
    ]


def load(host: Host) -> CudaAnswer | None:
    """The cached answer, if root or this user wrote it, for this boot, this driver and these GPUs."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        found = os.lstat(PATH)
        if found.st_uid in (0, os.geteuid()) and not found.st_mode & 0o022:
            with open(PATH, "rb") as stream:
                stored = json.load(stream)
            if stored["key"] == _key(host):
                return {"gpus": dict(stored["gpus"])}
    return None


def save(host: Host, answer: CudaAnswer) -> None:
    """Cache an answer, while CUDA still holds the driver.

    One that lacks a GPU, as inside a job's cgroup, is not cached.
    """
    gpus = answer.get("gpus")
    if not gpus or set(map(str.lower, host.list(_DRIVER + "/gpus"))) - set(gpus):
        return
    with suppress(OSError):  # without root, or with /run full, the next check asks again
        paths.write(PATH, json.dumps({"key": _key(host), "gpus": gpus}).encode(), 0o644)
