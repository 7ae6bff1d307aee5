"""Where GPUs, NICs and CPUs lie from each other, and what stands between them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from ..base import cpulist
from ..core.concern import Concern
from ..core.gpu_results import HOST_PINNED
from ..core.result import AS_ROOT, merged, result
from ..facts.pci_path import PATHS, _shared, path
from ..model.facts import Facts
from ..model.gpu import Gpu, label
from ..model.plan import Plan
from ..model.result import Result

CHECKS = {
    "topo": "the path from each GPU to its nearest NIC: PIX, PXB, PHB, NODE or SYS",
    "acs": "ACS redirection on the switches between GPUs and NICs, and on AMD's root ports between GPUs",
    "iommu": "a translating IOMMU under a GPU or a NIC",
    "numa": "isolated CPUs on the NICs' NUMA nodes, and libnuma",
}

_AMD = "1022"


def _topo(facts: Facts, gpu: Gpu, nics: list[str]) -> Result:
    subject = label(gpu)
    if gpu["integrated"]:
        return result("topo", subject, "skipped", HOST_PINNED)
    if not nics or subject not in facts["pci"]:
        return result("topo", subject, "skipped", "there is no ConnectX or BlueField to reach")
    paths = {nic: path(facts, subject, nic) for nic in nics}
    nic = min(nics, key=lambda address: list(PATHS).index(paths[address]))
    good = paths[nic] in ("PIX", "PXB")
    fix = "" if good else "put the GPU and the NIC behind one PCIe switch, or at least on one NUMA node"
    reason = f"reaches {nic} through {PATHS[paths[nic]]}"
    return result("topo", subject, "ok" if good else "advice", reason, fix, wanted="PIX or PXB", live=paths[nic])


def _acs(facts: Facts, gpus: list[str], nics: list[str]) -> Result:
    between: set[str] = set()
    for a, b in (*((gpu, nic) for gpu in gpus for nic in nics), *combinations(gpus, 2)):
        first, second = facts["pci"][a], facts["pci"][b]
        shared = _shared(first, second)
        if shared:
            between.update(first["bridges"][shared:], second["bridges"][shared:])
    # AMD's root ports hang a pair of GPUs that reach each other through them: NCCL's issue 2079.
    for a, b in combinations(gpus, 2):
        roots = [bridge for gpu in (a, b) for bridge in facts["pci"][gpu]["bridges"][:1]]
        if not _shared(facts["pci"][a], facts["pci"][b]):
            between.update(root for root in roots if facts["pci"][root]["vendor"] == _AMD)
    if not between:
        return result("acs", "host", "skipped", "no PCIe switch lies between a discrete GPU and a peer")
    redirecting = sorted(bridge for bridge in between if facts["pci"][bridge]["acs_redirect"])
    if redirecting:
        reason = "these ports send peer-to-peer traffic up to the CPU, which slows or hangs it"
        fix = (
            "turn ACS off in the firmware setup, "
            "or add pci=disable_acs_redir= with these ports to the kernel command line"
        )
        return result("acs", ", ".join(redirecting), "advice", reason, fix, wanted="direct", live="redirected")
    if any(facts["pci"][bridge]["acs_redirect"] is None for bridge in between):
        return result("acs", "host", "unknown", "the switches' configuration space could not be read", AS_ROOT)
    return result("acs", "host", "ok", wanted="direct", live="direct")


def _iommu(facts: Facts, gpus: list[str], nics: list[str]) -> Result:
    if not gpus or len(gpus + nics) < 2:
        return result("iommu", "host", "skipped", "no discrete GPU has a peer")
    translated = [address for address in gpus + nics if (facts["pci"][address]["iommu"] or "").startswith("DMA")]
    if not translated:
        return result("iommu", "host", "ok", wanted="off or passthrough", live="off or passthrough")
    reason = "the IOMMU translates their DMA, which slows or hangs peer-to-peer"
    fix = "add iommu=pt (x86) or iommu.passthrough=1 (Arm) to hosttune_kernel_args, if no VM or policy needs it"
    return result(
        "iommu", ", ".join(translated), "advice", reason, fix, wanted="off or passthrough", live="translating"
    )


def _numa(facts: Facts, plan: Plan, nics: list[str]) -> Iterator[Result]:
    nodes = {cpu["node"] for cpu in facts["cpus"]["list"]}
    if not nodes:
        yield result("numa", "host", "unknown", "the CPUs could not be read", "check the host itself")
        return
    isolated = set(cpulist.read(plan["isolated_cpus"]))
    served = {cpu["node"] for cpu in facts["cpus"]["list"] if cpu["id"] in isolated}
    far = [nic for nic in nics if isolated and facts["pci"][nic]["numa_node"] in nodes - served]
    if far:
        reason = "no isolated CPU lies on their NUMA node, so every packet crosses to another"
        yield result("numa", ", ".join(far), "advice", reason, "unset hosttune_isolated_cpus, or choose CPUs there")
    else:
        yield result("numa", "host", "ok", live=f"{len(nodes)} {'nodes' if len(nodes) > 1 else 'node'} with CPUs")
    if len(nodes) > 1 and facts["memory"]["libnuma"] is False:
        yield result("numa", "libnuma", "advice", "without it programs cannot place their memory", "install libnuma1")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check the paths between devices. An integrated GPU is skipped, and a discrete one beside it is not."""
    nics = [nic["address"] for nic in facts["nics"] if nic["address"] in plan["nics"]]
    gpus = [label(gpu) for gpu in facts["gpus"] if not gpu["integrated"] and gpu["address"] in facts["pci"]]
    yield from merged(_topo(facts, gpu, nics) for gpu in facts["gpus"]) or [result("topo", "host", "skipped", "no GPU")]
    yield _acs(facts, gpus, nics)
    yield _iommu(facts, gpus, nics)
    yield from _numa(facts, plan, nics)


CONCERN = Concern("topology", checks=CHECKS, aliases={"schematic": "topo"}, check=check)
