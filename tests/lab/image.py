"""Builds the guests' disk image from Debian's packages."""

from __future__ import annotations

import functools
import os
import shutil
import subprocess
import time
from collections import deque
from pathlib import Path

from . import qemu, slots
from .cache import CACHE, LabError, cached, digest, say

HERE = Path(__file__).parent
SCRIPTS = HERE / "guest"
PROGRESS = ("I: ", "Building", "update-initramfs", "Fetched")


def _as_root(what: str, command: list[str | Path]) -> None:
    """Run a build step, showing its milestones, and the end of its output if it fails."""
    say(what)
    if os.geteuid():
        if not shutil.which("sudo"):
            raise LabError(f"{command[0]} needs root, for chroot, and sudo is not installed")
        say(f"this needs sudo, for chroot; it writes only to {CACHE} and a temporary folder")
        command = ["sudo", "--preserve-env=HOSTTUNE_LAB_MIRROR", *command]
    began = time.monotonic()
    tail: deque[str] = deque(maxlen=40)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as step:
        for line in step.stdout or ():
            tail.append(line)
            if line.startswith(PROGRESS):
                say(f"  {time.monotonic() - began:3.0f} s  {line.strip()[:100]}")
    if step.returncode:
        raise LabError(f"failed while {what}:\n{''.join(tail)}")


def _bootstrap(folder: Path) -> None:
    _as_root("fetching and unpacking Debian 12 (about 400 MB, once)", [SCRIPTS / "bootstrap", folder])


def _first_boot(folder: Path) -> None:
    say("booting once to install GRUB")
    line = "root=/dev/vda1 rw console=ttyS0 quiet panic=1 mitigations=off norandmaps init=/opt/lab/first-boot"
    command = [*qemu.DIE_WITH_PARENT, *qemu.machine("plain", 1, 512), *qemu.backends("disk.raw", "raw")]
    command += ["-no-reboot", "-kernel", "vmlinuz", "-initrd", "initrd", "-append", line]
    with slots.take(1, queue=False)[0]:
        subprocess.run(command, cwd=folder, check=True, timeout=600)
    console = (folder / "console.log").read_text(errors="replace")
    if "lab: GRUB is installed" not in console:
        raise LabError(f"the first boot did not install GRUB:\n{console[-3000:]}")


def _build(folder: Path) -> None:
    for tool in ("mmdebstrap", "qemu-system-x86_64", "qemu-img", "ssh-keygen"):
        if not shutil.which(tool):
            raise LabError(f"{tool} is not installed: run `make packages`")
    root = cached(CACHE / f"debian-{digest(SCRIPTS / 'bootstrap')}", _bootstrap)
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", folder / "key"], check=True)
    _as_root("making the disk", [SCRIPTS / "make-disk", root / "root.tar", folder])
    _first_boot(folder)


@functools.cache
def image() -> Path:
    """The folder with disk.raw and the SSH key that opens it."""
    return cached(CACHE / f"image-{digest(SCRIPTS, HERE / 'twin')}", _build)
