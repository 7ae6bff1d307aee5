"""Memory and cores that a program cannot get."""

from __future__ import annotations

from collections.abc import Iterator

from ...base.common import DROP_CACHES, NONE, memory_text
from ...core.result import Finding, result
from ...model import kernel_cmdline
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result
from ..memory_guard import plan as memory_guard
from ..memory_guard.model import VIEW as MEMORY_GUARD_VIEW
from .model import VIEW

_LEAST_IN_LARGE_BLOCKS = 5  # percent
CHECKS = {
    "memory": "page cache that hides memory from CUDA, and shared memory that is running out",
    "fragmentation": "plenty of free memory in no large block, which makes a model load slowly",
    "memlock": "a running RDMA program whose limit on locked memory is too low",
    "withheld": "cores and pages that someone else's kernel command line withholds from inference",
}


def _memory(facts: Facts, plan: Plan) -> Finding:
    use, limits = VIEW.facts(facts)["memory"], plan["traits"]["health"]
    if not (plan["traits"]["unified_memory"] or any(gpu["integrated"] for gpu in facts["gpus"])):
        return Finding("skipped", "no GPU shares the host's memory")
    if use is None:
        return Finding("skipped", "the kernel does not tell how much is available")
    stalled, swapped = use["stalled_percent"] or 0, use["swap_total_kb"] - use["swap_free_kb"]
    if (
        use["available_kb"] * 100 < use["total_kb"] * limits["low_memory_percent"]
        or stalled >= limits["stalled_percent"]
    ):
        evidence = [f"{memory_text(use['available_kb'])} of {memory_text(use['total_kb'])} is available"]
        evidence += [f"{memory_text(swapped)} is in swap"] if swapped else []
        evidence += [f"all tasks waited for memory for {stalled:g} % of the last minute"] if stalled else []
        fix = "give the model less memory or end a program"
        if memory_guard.applies(facts, plan) and not MEMORY_GUARD_VIEW.planned(plan):
            fix += "; hosttune_memory_guard=true ends a process that would take the rest"
        return Finding("advice", f"the memory that the GPU shares is running out: {', '.join(evidence)}", fix)
    cached = use["available_kb"] - use["free_kb"]
    # A model that is loaded has what it needs.
    if cached * 100 >= use["total_kb"] * limits["cache_percent"] and not any(
        "nvidia" in job["device"] for job in facts["jobs"] or ()
    ):
        reason = (
            f"the page cache hides {memory_text(cached)} from CUDA, which sees {memory_text(use['free_kb'])} free "
            "and may refuse a model"
        )
        return Finding("advice", reason, f"run `{DROP_CACHES}`, then start the program as usual")
    return Finding("ok", f"{memory_text(use['available_kb'])} of {memory_text(use['total_kb'])} is available")


def _fragmentation(facts: Facts) -> Finding:
    """With little free, all of it is in small pieces on any host."""
    use, large = VIEW.facts(facts)["memory"], VIEW.facts(facts)["large_blocks_percent"]
    if use is None or large is None:
        return Finding("skipped", "the kernel does not tell the sizes of free blocks")
    if use["free_kb"] * 4 < use["total_kb"] or large >= _LEAST_IN_LARGE_BLOCKS:
        return Finding("ok")
    reason = f"{memory_text(use['free_kb'])} is free, and {large} % of that in blocks of 2 MiB or more"
    return Finding("advice", reason, "run `sudo sysctl vm.compact_memory=1` while no program works, or reboot")


def _memlock(facts: Facts, plan: Plan) -> Iterator[Result]:
    low = [
        limit
        for limit in VIEW.facts(facts)["lock_limits"]
        if limit["bytes"] >> 20 < plan["traits"]["health"]["memlock_mib"]
    ]
    if not facts["rdma"] or not low:
        yield (Finding("ok") if facts["rdma"] else Finding("skipped", "there is no RDMA device")).of("memlock", "host")
        return
    fix = "add its user to hosttune_users; a container needs --ulimit memlock=-1, and a unit LimitMEMLOCK=infinity"
    for limit in low:
        yield result(
            "memlock",
            limit["who"],
            "advice",
            "RDMA cannot register more memory than it may lock",
            fix,
            live=f"{limit['bytes'] >> 10} KiB",
        )


def _withheld(facts: Facts, plan: Plan) -> Finding:
    """Cores and pages that someone else's kernel arguments withhold. Ours are left to the check cmdline."""
    if plan["workload"] != "inference":
        return Finding("skipped", "the workload is not inference")
    boot, ours = facts["boot"], kernel_cmdline.recorded(facts["record"])
    args = boot["default"]["args"] if boot["default"] else kernel_cmdline.lasting(facts["kernel"]["cmdline"] or "")
    theirs = {
        kernel_cmdline.key(token): token for token in args if token not in ours and token not in plan["kernel_args"]
    }
    pages_kb = sum(pool["size_kb"] * pool["total"] for pool in facts["memory"]["pools"])
    taken = {}
    if "isolcpus" in theirs and facts["cpus"]["isolated"] and plan["isolation"] == NONE:
        taken[theirs["isolcpus"]] = f"CPU {facts['cpus']['isolated']}"
    if "hugepages" in theirs and pages_kb and plan["hugepages"]["mode"] == NONE:
        taken[theirs["hugepages"]] = memory_text(pages_kb)
    if not taken:
        return Finding("ok")
    files = " and ".join(source["path"] for source in boot["sources"] if set(source["args"]) & set(taken))
    reason = f"the kernel command line withholds {' and '.join(taken.values())} from the model, with {' '.join(taken)}"
    return Finding(
        "advice", reason, f"take that out of {files or 'the kernel command line'}, run `sudo update-grub` and reboot"
    )


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """MemFree says little: a healthy server keeps it near zero, and lives with little more available."""
    yield _memory(facts, plan).of("memory", "host")
    yield _fragmentation(facts).of("fragmentation", "host")
    yield from _memlock(facts, plan)
    yield _withheld(facts, plan).of("withheld", "host")
