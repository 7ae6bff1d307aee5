"""QEMU's command line and its monitor."""

from __future__ import annotations

import json
import os
import socket
import time
from pathlib import Path
from typing import Any

from .cache import LabError

SMBIOS = {
    "spark": "manufacturer=NVIDIA,product=NVIDIA_DGX_Spark,family=DGX Spark",
    "plain": "manufacturer=Lab,product=Workstation,family=Workstation",
}
# Ends the command when the thread that started it ends.
DIE_WITH_PARENT = ["setpriv", "--pdeathsig", "KILL"]


def machine(identity: str, cpus: int, memory: int) -> list[str]:
    """The hardware. A saved state fits only the machine that it came from."""
    if os.environ.get("HOSTTUNE_LAB_KVM") == "1":
        processor = ["-accel", "kvm", "-cpu", "host"]
    else:
        processor = ["-accel", "tcg", "-cpu", "qemu64,+pdpe1gb"]
    return [
        "qemu-system-x86_64",
        *("-nodefaults", "-display", "none", "-machine", "pc,usb=off,smm=off,vmport=off"),
        *processor,
        *("-smp", str(cpus), "-m", str(memory)),
        *("-smbios", f"type=1,{SMBIOS[identity]}"),
        *("-device", "virtio-blk-pci,drive=disk,num-queues=1"),
        *("-device", "virtio-net-pci,netdev=management,romfile="),
        *("-device", "virtio-rng-pci"),
        *("-device", "i6300esb", "-action", "watchdog=reset"),
        *("-serial", "chardev:console"),
    ]


def backends(disk: str, disk_format: str, port: int | None = None) -> list[str]:
    """What the hardware is plugged into, relative to QEMU's working folder."""
    forward = f",hostfwd=tcp:127.0.0.1:{port}-:22" if port else ""
    return [
        *("-drive", f"id=disk,if=none,file={disk},format={disk_format},cache=unsafe"),
        *("-netdev", f"user,id=management,restrict=on,ipv6=off{forward}"),
        *("-chardev", "file,id=console,path=console.log,append=on"),
        *("-qmp", "unix:qmp,server=on,wait=off"),
    ]


def monitor(folder: Path, command: str, arguments: dict[str, Any] | None = None) -> Any:
    """Run one QMP command and return its answer."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(120)
        connection.connect(str(folder / "qmp"))
        with connection.makefile("rw") as stream:
            stream.readline()
            for request in ({"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments or {}}):
                print(json.dumps(request), file=stream, flush=True)
                answer = next((reply for reply in map(json.loads, stream) if "event" not in reply), None)
                if answer is None or "error" in answer:
                    raise LabError(f"QEMU did not carry out {command}: {answer}")
    return answer["return"] if answer else None


def save_memory(folder: Path, name: str) -> None:
    """Pause the guest, flush its disk and write its memory and devices to a file in its folder."""
    monitor(folder, "stop")
    monitor(folder, "migrate-set-parameters", {"max-bandwidth": 1 << 40})
    monitor(folder, "migrate", {"uri": f"exec:cat >{name}"})
    while (status := monitor(folder, "query-migrate"))["status"] != "completed":
        if status["status"] == "failed":
            raise LabError(f"QEMU could not save the guest: {status}")
        time.sleep(0.1)
