"""Processes that hold a GPU or an RDMA device."""

from __future__ import annotations

import re

from ..common import Json
from ..host import Host
from .nvml import CHILD_NAME

_DEVICE = re.compile(r"/dev/(nvidia[0-9]+|infiniband/uverbs[0-9]+|nvgpu/.*|nvhost-gpu)")

# Daemons and the desktop hold a device from boot on; they are no one's job. Names as in /proc/PID/comm.
_RESIDENTS = re.compile(
    r"nvidia-persiste|nvidia-powerd|nv-hostengine|nv-fabricmanage|nvidia-smi|dcgm-exporter|nvidia-device-p|nvidia-imex"
    r"|Xorg|Xwayland|gnome-.*|mutter.*|kwin_.*|xdg-desktop-por|gsd-.*|rdma-ndd|ibacm|opensm|dashboard-.*"
)


def _open_files(host: Host, pid: str) -> set[str]:
    folder = f"/proc/{pid}/fd"
    return {host.link(f"{folder}/{fd}") or "" for fd in host.list(folder)}


def _only_draws(host: Host, pid: str, files: set[str]) -> bool:
    """A program of a desktop session that uses neither CUDA nor RDMA, such as a browser."""
    computes = any(file.startswith(("/dev/nvidia-uvm", "/dev/infiniband/")) for file in files)
    return not computes and "/user@" in (host.text(f"/proc/{pid}/cgroup") or "")


def _jobs(host: Host) -> list[Json]:
    if not any(name.startswith(("nvidia", "infiniband", "nvgpu", "nvhost")) for name in host.list("/dev")):
        return []
    jobs = []
    for pid in filter(str.isdigit, host.list("/proc")):
        files = _open_files(host, pid)
        held = sorted(filter(_DEVICE.fullmatch, files))
        name = host.text(f"/proc/{pid}/comm") or "" if held else ""
        if held and name != CHILD_NAME and not _RESIDENTS.fullmatch(name) and not _only_draws(host, pid, files):
            jobs.append({"pid": int(pid), "name": name, "device": held[0]})
    return jobs


def read(host: Host, facts: Json) -> Json:
    """Without root only the user's own processes are seen."""
    return {"jobs": host.answer("jobs", lambda: _jobs(host))}
