"""QEMU's command line and its monitor."""

from __future__ import annotations

import json
import os
import platform
import socket
import time
from pathlib import Path
from typing import Any, NamedTuple

from .cache import LabError


class Board(NamedTuple):
    program: str
    options: tuple[str, ...]
    cpu: str


BOARDS = {
    "amd64": Board(
        "qemu-system-x86_64",
        ("-machine", "pc,usb=off,smm=off,vmport=off"),
        "qemu64,+pdpe1gb,+ssse3,+sse4.1,+sse4.2,+popcnt",  # DPDK needs SSE4.2
    ),
    "arm64": Board("qemu-system-aarch64", ("-machine", "virt,gic-version=3"), "neoverse-n1"),
}
NATIVE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
SMBIOS = {
    "spark": "manufacturer=NVIDIA,product=NVIDIA_DGX_Spark,family=DGX Spark",
    "plain": "manufacturer=Lab,product=Workstation,family=Workstation",
}
# Ends the command when the thread that started it ends.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


def default_arch() -> str:
    """That of a guest which names none."""
    arch = os.environ.get("HOSTTUNE_LAB_ARCH") or NATIVE
    if arch not in BOARDS:
        raise LabError(f"HOSTTUNE_LAB_ARCH is {arch!r}: use one of {', '.join(BOARDS)}")
    return arch


def machine(identity: str, cpus: int, memory: int, arch: str, nodes: int = 1, parallel: bool = False) -> list[str]:
    """The hardware. A saved state fits only the machine that it came from."""
    board = BOARDS[arch]
    if os.environ.get("HOSTTUNE_LAB_KVM") == "1" and arch == NATIVE:
        processor = ["-accel", "kvm", "-cpu", "host"]
    elif arch == "amd64" and not parallel:
        # With a thread for each vCPU, QEMU can go on running code that another vCPU has since rewritten.
        # On x86 Linux patches itself through a breakpoint, at each boot too, and then hits that breakpoint for ever.
        processor = ["-accel", "tcg,thread=single", "-cpu", board.cpu]
    else:
        processor = ["-accel", "tcg", "-cpu", board.cpu]
    return [
        board.program,
        *("-nodefaults", "-display", "none", *board.options),
        *processor,
        *_topology(cpus, memory, nodes),
        *("-smbios", f"type=1,{SMBIOS[identity]}"),
        *("-device", "virtio-blk-pci,drive=disk,num-queues=1"),
        *("-device", "virtio-net-pci,netdev=management,romfile="),
        *("-device", "virtio-rng-pci"),
        *("-device", "i6300esb", "-action", "watchdog=reset"),
        *("-serial", "chardev:console"),
    ]


def _topology(cpus: int, memory: int, nodes: int) -> list[str]:
    """Each NUMA node is a socket with an equal share of the CPUs and the memory."""
    if nodes == 1:
        return ["-smp", str(cpus), "-m", str(memory)]
    cores = cpus // nodes
    words = ["-smp", f"{cpus},sockets={nodes},cores={cores}", "-m", str(memory)]
    for node in range(nodes):
        words += ["-object", f"memory-backend-ram,id=node{node},size={memory // nodes}M"]
        words += ["-numa", f"node,memdev=node{node},cpus={node * cores}-{(node + 1) * cores - 1}"]
    return words


def uefi(secure_boot: bool) -> list[str]:
    """The arm64 firmware, from the link `image`. What a guest writes to its variables is saved with its memory."""
    return [
        *("-drive", "if=pflash,format=raw,readonly=on,file=image/code.fd"),
        *("-drive", f"if=pflash,format=raw,snapshot=on,file=image/{'secure' if secure_boot else 'open'}.fd"),
        *("-boot", "menu=on,splash-time=0", "-global", "virtio-blk-pci.bootindex=0"),
    ]


def wires() -> list[str]:
    """A device for each of the twin's ports, whose frames go to a socket in the working directory: see cabling.py."""
    words = []
    for port in (0, 1):
        ends = f"local.type=unix,local.path=wire{port},remote.type=unix,remote.path=panel{port}"
        words += ["-netdev", f"dgram,id=wire{port},{ends}"]
        words += ["-device", f"virtio-net-pci,netdev=wire{port},mac=02:ca:b1:e0:00:0{port},romfile="]
    return words


def backends(disk: str, disk_format: str, port: int | None = None) -> list[str]:
    """What the hardware is plugged into, relative to QEMU's working directory."""
    forward = f",hostfwd=tcp:127.0.0.1:{port}-:22" if port else ""
    return [
        *("-drive", f"id=disk,if=none,file={disk},format={disk_format},cache=unsafe"),
        *("-netdev", f"user,id=management,restrict=on,ipv6=off{forward}"),
        *("-chardev", "file,id=console,path=console.log,append=on"),
        *("-qmp", "unix:qmp,server=on,wait=off"),
    ]


def monitor(directory: Path, command: str, arguments: dict[str, Any] | None = None) -> Any:
    """Run one QMP command and return its answer."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(str(directory / "qmp"))
        with connection.makefile("rw") as stream:
            stream.readline()
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments or {}}):
                print(json.dumps(request), file=stream, flush=True)
                answer = next((reply for reply in map(json.loads, stream) if "event" not in reply), None)
                if answer is None or "error" in answer:
                    raise LabError(f"QEMU did not carry out {command}: {answer}")
    return answer["return"] if answer else None


def save_memory(directory: Path, name: str) -> None:
    """Pause the guest, flush its disk and write its memory and devices to a file in its directory."""
    monitor(directory, "stop")
    monitor(directory, "migrate-set-parameters", {"max-bandwidth": 1 << 40})
    monitor(directory, "migrate", {"uri": f"exec:cat >{name}"})
    while (status := monitor(directory, "query-migrate"))["status"] != "completed":
        if status["status"] == "failed":
            raise LabError(f"QEMU could not save the guest: {status}")
        time.sleep(0.1)
