"""A repository on an amd64 guest whose kernel and driver packages depend on each other as DGX OS's do.

The kernels are real. The GPU's module is an empty file, and libcuda starts where the running kernel has that of its
version.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import offline
from .guest import Guest
from .playbooks import Play, playbook

OLD, NEW, NEWER = "580.95", "580.126", "580.130"
OTHER = "lab-editor"  # a package that is no part of the set
REPOSITORY = "/opt/lab/dgx"
CONFIGURATION = "/etc/nvidia/driver.conf"
# The packages' scripts look here for a file stall-VERSION, fail-VERSION or fill-VERSION. A stall lasts as long as
# STALLED.
MISHAPS, STALLED = "/var/lib/lab", "/run/stalled"
VARIABLES = {
    "hosttune_workload": "inference",
    "hosttune_ports": None,
    "hosttune_hugepages": "none",
    "hosttune_install_packages": True,
    "hosttune_update_timeout": 20,
}
CUDA = "python3 -c \"import ctypes; exit(ctypes.CDLL('libcuda.so.1').cuInit(0))\""
_LIBCUDA = """
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>
int cuInit(int flags) {
    struct utsname system;
    char module[200];
    uname(&system);
    snprintf(module, sizeof module, "/lib/modules/%s/nvidia-VERSION", system.release);
    return access(module, F_OK) || !WORKS ? 100 : 0;
}
"""
_POSTINST = f"""#!/bin/sh
[ "$1" = configure ] || exit 0
if rm {MISHAPS}/stall-VERSION 2>/dev/null; then sync; touch {STALLED}; while [ -e {STALLED} ]; do sleep 1; done; fi
[ ! -e {MISHAPS}/fail-VERSION ]
"""
_PREINST = f"""#!/bin/sh
if rm {MISHAPS}/fill-VERSION 2>/dev/null; then fallocate -l 100G /filler; cat /dev/zero >/filler2; fi
exit 0
"""
_INDEX = (
    f"cd {REPOSITORY} && for deb in *.deb; do dpkg-deb --field $deb; "
    "printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' $deb $(stat -c %s $deb) $(sha256sum <$deb | cut -c -64); "
    "done >Packages"
)


def _deb(out: Path, name: str, version: str, depends: str = "", files: Mapping[str, str | bytes] = {}) -> None:
    control = f"Package: {name}\nVersion: {version}\nArchitecture: amd64\nMaintainer: The lab\nDescription: a mock\n"
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        for path, content in {"/DEBIAN/control": control + (depends and f"Depends: {depends}\n"), **files}.items():
            file = Path(root + path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.encode() if isinstance(content, str) else content)
            file.chmod(0o755 if path.endswith("inst") else 0o644)
        subprocess.run(["dpkg-deb", "--root-owner-group", "-Zgzip", "-b", root, out], check=True, capture_output=True)


def _libcuda(version: str, works: bool, scratch: Path) -> bytes:
    source = _LIBCUDA.replace("VERSION", version).replace("WORKS", str(int(works)))
    subprocess.run(["cc", "-shared", "-fPIC", "-o", scratch / "so", "-xc", "-"], input=source.encode(), check=True)
    return (scratch / "so").read_bytes()


def _build(out: Path, version: str, kernel: str, works: bool) -> None:
    common, module = f"nvidia-kernel-common-580 (= {version})", f"linux-modules-nvidia-580-open-{kernel}"
    own = {"/DEBIAN/postinst": _POSTINST.replace("VERSION", version), "/DEBIAN/conffiles": f"{CONFIGURATION}\n"}
    _deb(out, "nvidia-kernel-common-580", version, files={**own, CONFIGURATION: f"# {version}\n"})
    library = {"/usr/lib/x86_64-linux-gnu/libcuda.so.1": _libcuda(version, works, out)}
    _deb(
        out,
        "libnvidia-compute-580",
        version,
        common,
        {**library, "/DEBIAN/preinst": _PREINST.replace("VERSION", version)},
    )
    _deb(out, "nvidia-driver-580-open", version, f"{common}, libnvidia-compute-580 (= {version})")
    _deb(out, module, version, f"{common}, linux-image-{kernel}", {f"/lib/modules/{kernel}/nvidia-{version}": ""})
    _deb(out, "linux-modules-nvidia-580-open-nvidia-hwe-24.04", version, f"{module} (= {version})")
    _deb(out, "linux-nvidia-hwe-24.04", version, f"linux-image-{kernel}")


def second_kernel(guest: Guest) -> str:
    """Its release."""
    return guest.out("ls /opt/lab/debs").removeprefix("linux-image-").partition("_")[0]


def _add(guest: Guest, out: str) -> None:
    """Put the packages of a local directory into the repository."""
    debs = subprocess.run("tar -c *.deb", shell=True, cwd=out, check=True, capture_output=True).stdout
    guest.put("/run/debs.tar", debs)
    guest.run(f"tar -xC {REPOSITORY} -f /run/debs.tar; {_INDEX}; sync")


def publish_other(guest: Guest, version: str) -> None:
    """Put OTHER into the repository."""
    with tempfile.TemporaryDirectory() as out:
        _deb(Path(out), OTHER, version)
        _add(guest, out)


def publish(guest: Guest, version: str, new_kernel: bool = False, works: bool = True, keep: bool = False) -> None:
    """Put a driver into the repository. Unless `keep` is set the older builds go, as they do from NVIDIA's archive."""
    kernel = second_kernel(guest) if new_kernel else guest.out("uname -r")
    guest.run(f"mkdir -p {REPOSITORY} {MISHAPS}" + ("" if keep else f"; rm -f {REPOSITORY}/*"))
    if new_kernel:
        guest.run(f"ln -f /opt/lab/debs/*.deb {REPOSITORY}")
    with tempfile.TemporaryDirectory() as out:
        _build(Path(out), version, kernel, works)
        _add(guest, out)


def install(guest: Guest) -> None:
    """Give the guest the OLD set, with a configuration file that its owner has edited."""
    offline.offer(guest, "dpkg-repack")
    publish(guest, OLD)
    guest.put("/etc/apt/sources.list.d/dgx.list", f"deb [trusted=yes] file:{REPOSITORY} ./\n")
    metas = "nvidia-driver-580-open linux-nvidia-hwe-24.04 linux-modules-nvidia-580-open-nvidia-hwe-24.04"
    guest.run(f"apt-get -q update && apt-get -qy install {metas} && echo mine >>{CONFIGURATION} && sync")


def the_set(guest: Guest) -> list[str]:
    """Its packages with their versions and dpkg's wishes, once it is seen that dpkg is clean and CUDA starts."""
    guest.run(f'test -z "$(dpkg --audit)" && apt-get -q check && grep -qx mine {CONFIGURATION} && {CUDA}')
    rows = guest.out("dpkg-query -Wf '${Package} ${Version} ${Status}\\n' 'linux-*' '*nvidia*'").splitlines()
    return [row for row in rows if row.endswith(" installed")]


def update(guests: Guest | list[Guest], *args: str, **variables: Any) -> tuple[Play, dict[str, str]]:
    """Run update.yml, with the reboot allowed. Returns the play, and the result of each host in its table."""
    given = {**VARIABLES, "hosttune_reboot": True, **{f"hosttune_{name}": value for name, value in variables.items()}}
    play = playbook("playbooks/update.yml", guests, given, args, check=False, timeout=3000)
    return play, dict(re.findall(r"(?m)^(spark-\d)  +\S+ +\S+ +(.*)$", play.output.rpartition("PLAY RECAP")[0]))
