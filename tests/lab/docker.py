"""Real Docker on an amd64 guest. Its containers have no bridge, since the guest's kernel has no NAT."""

from __future__ import annotations

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from .building import step, step_as_root
from .cache import CACHE, cached, digest
from .guest import Guest
from .image import debian

IMAGE = "lab"  # busybox, with sh, sleep, mknod and cat; and chrt
NCCL_IMAGE = "lab-nccl"  # the guest's Python, and a mock of NCCL and CUDA
SCRIPT = Path(__file__).with_name("variants") / "docker"
SETTINGS = {"bridge": "none", "iptables": False, "ip-forward": False, "storage-driver": "vfs"}


def _pack(directory: Path) -> None:
    step_as_root("fetching Debian 12's Docker (once)", [SCRIPT, debian(), directory])


def install(guest: Guest) -> None:
    """Start dockerd, now and at every boot, and give it IMAGE."""
    guest.put("/run/docker.tar", cached(CACHE / f"docker-{digest(SCRIPT)}", _pack) / "docker.tar")
    guest.put("/etc/docker/daemon.json", json.dumps(SETTINGS))
    guest.run("tar -xC / -f /run/docker.tar && rm /run/docker.tar && groupadd --system docker")
    guest.run("systemctl enable --now docker.service")
    guest.run("cp -L --parents /usr/bin/chrt /lib/x86_64-linux-gnu/libc.so.6 /lib64/ld-linux* /opt/lab/container")
    guest.run(f"tar -cC /opt/lab/container . | docker import - {IMAGE}")


def add_nccl_image(guest: Guest) -> None:
    """Give dockerd NCCL_IMAGE."""
    root, libraries = "/run/image", "usr/lib/x86_64-linux-gnu"
    python = "/usr/bin/python3 /usr/lib/python3.11/lib-dynload/_ctypes.*"
    guest.run(f"mkdir -p {root}/{libraries} && cp -r --parents /usr/lib/python3.11 {root}")
    guest.run(
        f"cp -L --parents /usr/bin/python3 $(ldd {python} | grep -o ' /lib[^ ]*' | sort -u) /lib64/ld-linux* {root}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-O2", "-o", f"{scratch}/so", SCRIPT.with_name("mock_nccl.c")], check=True
        )
        for name in ("libnccl.so.2", "libcuda.so.1"):
            guest.put(f"{root}/{libraries}/{name}", Path(scratch, "so").read_bytes())
    guest.run(f"tar -cC {root} . | docker import - {NCCL_IMAGE} && rm -r {root}")


def _fetch_newer(directory: Path) -> None:
    packages = ["docker-compose=2.*", "runc>=1.3.1"]
    step(
        "fetching Compose and runc (once)",
        ["micromamba", "create", "-yq", "-p", directory / "env", "-c", "conda-forge", *packages],
    )
    (compose,) = {path.resolve() for path in (directory / "env").rglob("docker-compose") if path.is_file()}
    with tarfile.open(directory / "newer.tar", "w", dereference=True) as archive:
        archive.add(compose, "usr/local/lib/docker/cli-plugins/docker-compose")
        archive.add(directory / "env/bin/runc", "usr/local/bin/runc")
        archive.add(directory / "env/lib/libseccomp.so.2", "usr/local/lib/libseccomp.so.2")
    shutil.rmtree(directory / "env")


def install_newer(guest: Guest) -> bool:
    """Add Compose v2, and a runc whose containers do not inherit systemd's affinity. False without micromamba."""
    if not shutil.which("micromamba"):
        return False
    guest.put("/run/newer.tar", cached(CACHE / "docker-newer", _fetch_newer) / "newer.tar")
    guest.run("tar -xC / -f /run/newer.tar && rm /run/newer.tar && ldconfig")
    return True
