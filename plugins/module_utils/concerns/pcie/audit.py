"""Each NIC's read request and payload sizes, links, and what Secure Boot forbids."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.result import AS_ROOT, Finding, Sides, broken_files, compare, merged, on_disk, result, unmanaged
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result
from ...system import pcie_config
from ..nic_hotplug import nic_may_leave
from .model import VIEW

CHECKS = {
    "mrrs": "PCIe Max Read Request Size of each chosen NIC",
    "mps": "PCIe Max Payload Size, against the most that the path allows",
    "pcie-link": "PCIe link width and speed of each GPU and NIC",
    "secure-boot": "Secure Boot and kernel lockdown",
}

_SHORT = "PCI configuration space could not be read in full, which takes root"


def _no_nic(facts: Facts, plan: Plan, check: str) -> Result:
    if not facts["pci_readable"]:
        return result(check, "nics", "unknown", "the PCI bus could not be read", "check the host itself")
    if nic_may_leave(facts, plan):
        return result(check, "nics", "skipped", "the ConnectX is off the bus, as it is without a cable")
    return result(check, "nics", "skipped", "no ConnectX or BlueField is present")


def _locked(plan: Plan, cause: str) -> Finding:
    if plan["workload"] == "inference" and not plan["concerns"]["pcie"]["explicit"]:
        return Finding("skipped", f"{cause}, and inference reaches its full rate without it")
    return Finding("blocked", cause, pcie_config.UNLOCK)


def _mrrs(facts: Facts, plan: Plan) -> list[Result]:
    if other := unmanaged(facts, plan, "pcie", "mrrs", "mrrs"):
        return [other]
    wanted, disk = VIEW.planned(plan), on_disk(facts, "pcie")
    size = wanted["mrrs"]
    if disk.errors:
        return [broken_files(disk.errors).of("mrrs", "nics", "pcie", wanted=size)]
    each: list[Result] = []
    shared: list[Result] = []
    conflict, locked = ", ".join(facts["services"]["setters"]["mrrs"]), pcie_config.locked(facts["lockdown"])
    for address, live in ((nic["address"], nic["mrrs"]) for nic in facts["nics"]):
        if address not in wanted.get("nics", [address]):
            continue
        configured = VIEW.applied(facts).get("mrrs") if address in VIEW.applied(facts).get("nics", [address]) else None
        sides: Sides = {"wanted": size, "configured": configured, "live": live}
        found = compare(facts, "pcie", "mrrs", address, conflict=conflict, unread=_SHORT, **sides)
        if locked and live not in (None, size):
            found = _locked(plan, locked).about(found)
        (shared if found["status"] in ("blocked", "unknown", "skipped") else each).append(found)
    return each + merged(shared) or [_no_nic(facts, plan, "mrrs")]


def _mps(facts: Facts, address: str) -> Result:
    device = facts["pci"][address]
    limits = {hop: facts["pci"][hop]["mps_max"] or 0 for hop in (address, *device["bridges"])}
    if device["mps"] is None or 0 in limits.values():
        return result("mps", address, "unknown", _SHORT, AS_ROOT)
    narrowest = min(limits, key=lambda hop: limits[hop])
    values: Sides = {"wanted": limits[narrowest], "live": device["mps"]}
    if device["mps"] >= limits[narrowest]:
        return result("mps", address, "ok", "" if narrowest == address else f"{narrowest} allows no more", **values)
    fix = "raise Max Payload Size in the firmware setup"
    return result("mps", address, "advice", "every device on the path allows more", fix, **values)


def _link(facts: Facts, plan: Plan, address: str, integrated: bool) -> Result:
    if integrated:
        return result("pcie-link", address, "skipped", "an integrated GPU does not use its PCIe link for data")
    device = facts["pci"][address]
    link = device["link"]
    if link["speed"] is None or link["width"] is None or link["max_speed"] is None or link["max_width"] is None:
        return result("pcie-link", address, "unknown", "the kernel does not show this link", "look at lspci -vv")
    slot = facts["pci"][device["bridges"][-1]]["link"]["max_speed"] if device["bridges"] else None
    # A GPU slows its link when it is idle, so it is checked by what its slot can do.
    speed = min(slot or link["max_speed"], link["max_speed"]) if device["kind"] == "gpu" else link["speed"]
    values: Sides = {
        "wanted": f"{link['max_speed']:g} GT/s x{link['max_width']}",
        "live": f"{link['speed']:g} GT/s x{link['width']}",
    }
    if link["width"] >= link["max_width"] and speed >= link["max_speed"]:
        reason = "a GPU slows its link when it is idle" if link["speed"] < speed else ""
        return result("pcie-link", address, "ok", reason, **values)
    fix = "reseat the card, move it to a wider or faster slot, or check the slot's bifurcation in the firmware setup"
    if device["kind"] == "nic" and plan["traits"]["shared_ports"]:
        fix = plan["traits"]["health"]["nic_cure"]
    return result("pcie-link", address, "advice", "the link runs below what the card can do", fix, **values)


def _secure_boot(facts: Facts) -> Result:
    """Report Secure Boot and lockdown. A setting that lockdown forbids is reported by its own check."""
    if facts["lockdown"] is None and facts["secure_boot"] is None:
        return result("secure-boot", "host", "unknown", "the kernel shows neither state", "run mokutil --sb-state")
    state = {True: "on", False: "off", None: "unknown"}[facts["secure_boot"]]
    reason = "lockdown forbids changing MRRS" if pcie_config.locked(facts["lockdown"]) else ""
    return result("secure-boot", "host", "ok", reason, live=f"{state}, lockdown {facts['lockdown'] or 'none'}")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check the chosen NICs, and every GPU's link."""
    nics = [nic["address"] for nic in facts["nics"] if nic["address"] in plan["nics"]]
    yield from _mrrs(facts, plan)
    yield from merged(_mps(facts, address) for address in nics) or [_no_nic(facts, plan, "mps")]
    links = [_link(facts, plan, address, False) for address in nics]
    links += [
        _link(facts, plan, at, gpu["integrated"])
        for gpu in facts["gpus"]
        if (at := gpu["address"] or "") in facts["pci"]
    ]
    yield from merged(links) or [_no_nic(facts, plan, "pcie-link")]
    yield _secure_boot(facts)
