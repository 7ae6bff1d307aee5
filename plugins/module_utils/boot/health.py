"""What a good boot has: its management port, its SSH server and its drivers."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from ..apply.system import System
from ..common import Json
from ..facts.pci import DEVICES, MELLANOX, NVIDIA

_SSH = ("ssh.service", "ssh.socket", "sshd.service", "sshd.socket")
# Bound by hand after a boot, or there only until the real driver is installed.
_PASSING = ("vfio-pci", "uio_pci_generic", "igb_uio", "pci-stub", "nouveau", "nova-core", "NovaCore", "nvidiafb")


def _ports_up(system: System) -> list[Json]:
    try:
        links = json.loads(system.run(["ip", "-json", "address", "show"], 20).out)
    except ValueError:
        return []
    return [
        {"name": link["ifname"], "mac": link.get("address")}
        for link in links
        if "LOWER_UP" in link.get("flags", ()) and any(a.get("scope") == "global" for a in link.get("addr_info", ()))
    ]


def _ssh_listens(system: System) -> bool:
    return "active" in system.run(["systemctl", "is-active", *_SSH], 20).out.split()


def routed_ports(system: System) -> list[str]:
    """The interfaces that have a default route."""
    return re.findall(r"^(\S+)\s+0{8}\s", system.host.text("/proc/net/route") or "", re.MULTILINE)


def observe(system: System, ports: Sequence[str | None]) -> Json:
    """What works now, and so has to work after a boot on trial. The first of `ports` that is up counts."""
    host, drivers = system.host, {}
    for address in host.list(DEVICES):
        vendor = host.number(f"{DEVICES}/{address}/vendor", 16)
        if vendor not in (NVIDIA, MELLANOX) or host.link(f"{DEVICES}/{address}/physfn"):
            continue
        kind = (host.number(f"{DEVICES}/{address}/class", 16) or 0) >> 16
        driver = host.link_name(f"{DEVICES}/{address}/driver")
        if driver and driver not in _PASSING and kind in (2, 3):
            drivers[address] = {"name": driver, "gpu": kind == 3}
    links = _ports_up(system)
    up = [found for port in ports for found in links if found["name"] == port]
    return {"port": up[0] if up else None, "ssh": _ssh_listens(system), "drivers": drivers}


def missing(system: System, needs: Json) -> list[str]:
    """What is not back yet. A NIC may be off the bus for want of a cable, and a new kernel may rename a port."""
    host, port, faults = system.host, needs.get("port"), []
    if port and not any(
        found["name"] == port["name"] or (port["mac"] and found["mac"] == port["mac"]) for found in _ports_up(system)
    ):
        faults.append(f"the management port {port['name']} was not up with an address")
    if needs.get("ssh") and not _ssh_listens(system):
        faults.append("sshd did not listen")
    for address, driver in needs.get("drivers", {}).items():
        expected = driver["gpu"] or host.exists(f"{DEVICES}/{address}")
        if expected and host.link_name(f"{DEVICES}/{address}/driver") not in (driver["name"], "vfio-pci"):
            faults.append(f"{driver['name']} was not bound to {address}")
    return faults
