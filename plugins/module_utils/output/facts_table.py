"""A host's facts for a terminal. `--json` has the rest."""

from __future__ import annotations

from ..base import cpulist
from ..base.common import memory_text, size_text
from ..base.text import shown
from ..concerns.governor import VIEW as GOVERNOR_VIEW
from ..facts.pci import link_text
from ..model.facts import Facts
from ..model.gpu import Gpu
from ..model.hardware import Nic
from ..model.network import interface_named
from .text import Screen


def _cpus(facts: Facts) -> str:
    cpus = facts["cpus"]
    if not cpus["list"]:
        return "unknown"
    fast = [cpu["id"] for cpu in cpus["list"] if cpu["class"] == "fast"]
    parts = [f"{len(cpus['list'])} online ({cpus['online']})"]
    parts += [f"fast {cpulist.render(fast)}"] if len(fast) < len(cpus["list"]) else []
    parts += ["SMT"] if cpus["smt"] else []
    parts += [f"{name} {cpus[name]}" for name in ("offline", "isolated") if cpus[name]]
    return "; ".join(parts)


def _summary(facts: Facts) -> list[tuple[str, object]]:
    memory = facts["memory"]
    pools = [f"{pool['total']} x {size_text(pool['size_kb'])}" for pool in memory["pools"]]
    governors = [f"{name} on {cpus}" for name, cpus in GOVERNOR_VIEW.facts(facts)["policies"].items()]
    management, boot = facts.get("management"), facts.get("boot") or {}
    rows = [
        ("host", facts["hostname"]),
        ("platform", facts["platform"]),
        ("system", facts["os"]["name"]),
        ("kernel", facts["kernel"]["release"]),
        ("cmdline", facts["kernel"]["cmdline"]),
        ("boot loader", boot.get("loader")),
        ("Secure Boot", facts["secure_boot"]),
        ("lockdown", facts["lockdown"]),
        ("CPUs", _cpus(facts)),
        ("governor", ", ".join(governors) or "no cpufreq"),
        ("memory", memory["total_kb"] and memory_text(memory["total_kb"])),
        ("hugepages", ", ".join(pools) or None),
        ("management port", management.get("interface") if isinstance(management, dict) else management),
        ("GPU mode", facts["gpu_mode"]),
    ]
    return [(name, "unknown" if value is None else value) for name, value in rows]


def _gpu(facts: Facts, gpu: Gpu) -> tuple[object, ...]:
    kind = "integrated" if gpu["integrated"] else link_text(facts["pci"][gpu["address"] or ""]["link"])
    return gpu["address"] or "SoC", gpu["model"], gpu["cuda_arch"], gpu["mode"], gpu["numa_node"], kind, gpu["driver"]


def _nic(facts: Facts, nic: Nic) -> tuple[object, ...]:
    port = interface_named(facts["interfaces"], nic["interface"])
    rdma = [device["name"] for device in facts.get("rdma") or () if device["pci"] == nic["address"]]
    pcie = (nic["numa_node"], link_text(facts["pci"][nic["address"]]["link"]), nic["mrrs"], nic["mps"])
    return nic["address"], nic["interface"], *pcie, rdma, port.get("carrier"), port.get("mtu"), port.get("addresses")


def render(facts: Facts, screen: Screen) -> list[str]:
    """The host, then a table each for NUMA nodes, GPUs and NICs."""
    nodes = [(node["id"], node["memory_kb"] and memory_text(node["memory_kb"]), node["cpus"]) for node in facts["numa"]]
    gpus = [_gpu(facts, gpu) for gpu in facts["gpus"]]
    nics = [_nic(facts, nic) for nic in facts["nics"]]
    lines = screen.table((), _summary(facts))
    if len(nodes) > 1:
        lines += ["", *screen.table(("NODE", "MEMORY", "CPUS"), nodes)]
    header: tuple[str, ...] = ("GPU", "MODEL", "ARCH", "MODE", "NODE", "LINK", "DRIVER")
    lines += ["", *(screen.table(header, gpus) if gpus else ["No NVIDIA GPU was found."])]
    header = ("NIC", "INTERFACE", "NODE", "LINK", "MRRS", "MPS", "RDMA", "CABLE", "MTU", "ADDRESSES")
    absent = "No ConnectX or BlueField was found."
    absent += " This host takes its NIC off the PCI bus while no cable is plugged in." if facts["nic_hotplug"] else ""
    lines += ["", *(screen.table(header, nics) if nics else [absent])]
    if facts["record_error"]:
        lines += ["", shown(facts["record_error"])]
    if not facts["privileged"]:
        lines += ["", "Read without root, which hides MRRS, MPS and the boot configuration."]
    return lines
