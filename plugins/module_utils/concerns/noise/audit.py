"""What may still disturb the isolated CPUs."""

from __future__ import annotations

from collections.abc import Iterator

from ...base import cpulist
from ...boot import postponed
from ...boot.postponed import on_fallback
from ...core.result import AS_ROOT, RUN_SITE, Finding, compare, on_disk, result, unmanaged
from ...facts.overrides import as_file_error
from ...model.facts import Facts
from ...model.kernel_cmdline import release_order
from ...model.plan import Plan
from ...model.result import Result
from ..governor import VIEW as GOVERNOR_VIEW
from . import interrupts
from .model import VIEW
from .plan import affinity_override, shown

CHECKS = {
    "irq": "interrupts on the isolated CPUs, and irqbalance",
    "workqueue": "the CPUs of unbound kernel workqueues",
    "systemd-affinity": "the CPUs of systemd and its services",
    "idle": "the optional limit on idle states",
    "rt-throttling": "the optional end to real-time throttling",
    "managers": "TuneD, power-profiles-daemon, kubelet or Slurm working against the tuning",
}
_SETTINGS = {
    "irq": "irq_affinity",
    "workqueue": "workqueue_affinity",
    "systemd-affinity": "systemd_affinity",
    "idle": "idle_latency",
    "rt-throttling": "rt_throttling",
}
_PROFILES = "power-profiles-daemon.service"
_TUNERS = {"tuned.service": "TuneD", "tlp.service": "TLP", "auto-cpufreq.service": "auto-cpufreq"}


def _online(facts: Facts, cpus: str | None) -> str | None:
    online = set(cpulist.read(facts["cpus"]["online"]))
    return None if cpus is None else cpulist.render(set(cpulist.read(cpus)) & online)


def _live(facts: Facts, name: str, wanted: dict[str, str]) -> str | None:
    noise = VIEW.facts(facts)
    if name == "irq":
        strays = interrupts.strays(facts, set(cpulist.read(wanted["isolated"])))
        default = _online(facts, noise["irq_default"])
        return strays if strays and default == shown(wanted) else default
    if name == "idle":
        isolated = set(cpulist.read(wanted["isolated"]))
        return ", ".join(value for value, cpus in noise["idle"].items() if isolated & set(cpulist.read(cpus))) or None
    if name == "rt-throttling":
        return noise["rt_runtime"] and ("off" if noise["rt_runtime"] == "-1" else "on")
    return _online(facts, noise["workqueue" if name == "workqueue" else "systemd"])


def _with_fair_server(facts: Facts, found: Result) -> Result:
    """Check the fair server too. From kernel 6.12 the sysctl alone no longer ends real-time throttling."""
    runs, takes = VIEW.facts(facts)["fair_server"], "takes up to 50 ms a second from a real-time thread"
    if runs:
        return Finding("drift", f"the fair server still {takes}", RUN_SITE).about({**found, "live": "on"})
    if runs is False or release_order(facts["kernel"]["release"] or "") < release_order("6.12"):
        return found
    if facts["lockdown"] not in (None, "none"):
        reason = f"kernel lockdown forbids turning off the fair server, which {takes}"
        fix = "turn Secure Boot off in the firmware setup, or unset hosttune_rt_throttling"
        return Finding("blocked", reason, fix).about({**found, "live": "on"})
    reason = f"debugfs does not show the fair server, which {takes}"
    return Finding("unknown", reason, f"{AS_ROOT}, with /sys/kernel/debug mounted").about({**found, "live": None})


def _with_cpusets(facts: Facts, found: Result) -> Result:
    """Before kernel 6.2 a process loses its affinity as it enters a cpuset, and each service enters its own."""
    resets = VIEW.facts(facts)["cpusets"] and release_order(facts["kernel"]["release"] or "") < release_order("6.2")
    if not resets or found["configured"] != found["wanted"]:
        return found
    reason = (
        "a container runtime has turned cpusets on, and this kernel then resets every service's affinity; "
        "isolcpus still keeps them off the isolated CPUs"
    )
    return Finding("ok", reason).about(found)


def _owner(path: str, managed: list[str]) -> str:
    """The one check that reports a broken file, since the unit and its script serve several."""
    own = "systemd-affinity" if "/system.conf.d/" in path else "irq"
    return own if own in managed else managed[0]


def _managers(facts: Facts, plan: Plan) -> Iterator[Result]:
    isolated = set(cpulist.read(plan["isolated_cpus"]))
    for unit, name in _TUNERS.items():
        if unit in facts["services"]["enabled"]:
            reason = f"{name} sets governors and affinities too, and the later one wins"
            yield result("managers", unit, "advice", reason, f"systemctl disable --now {unit}, or use keep for these")
    # It sets governors only with intel_pstate and amd-pstate, which offer just these two.
    if _PROFILES in facts["services"]["enabled"] and GOVERNOR_VIEW.facts(facts)["available"] == [
        "performance",
        "powersave",
    ]:
        reason = "it may set the governor again whenever it starts or the power profile changes"
        yield result("managers", _PROFILES, "advice", reason, f"systemctl mask --now {_PROFILES}")
    keys = {"kubelet": "reservedSystemCPUs in the kubelet's configuration", "slurm": "the node's CpuSpecList"}
    for name, reserved in VIEW.facts(facts)["schedulers"].items():
        # Slurm numbers CPUs its own way, so only the count can be compared.
        spared = cpulist.read(reserved)
        if (len(spared) < len(isolated)) if name == "slurm" else (isolated - set(spared)):
            reason = f"{name} would hand the isolated CPUs {plan['isolated_cpus']} to ordinary jobs"
            yield result("managers", name, "advice", reason, f"add them to {keys[name]}")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check each setting, then look for conflicts."""
    disk, section = on_disk(facts, "noise"), plan["concerns"]["noise"]
    others = {name: unmanaged(facts, plan, "noise", name, setting) for name, setting in _SETTINGS.items()}
    managed = [name for name, other in others.items() if other is None]
    yield from filter(None, others.values())
    by_cmdline = "the kernel command line" if facts["cpus"]["isolated"] and not disk.managed else ""
    for name in managed:
        wanted = section["wanted"][_SETTINGS[name]]
        override = affinity_override(facts, wanted["housekeeping"]) if name == "systemd-affinity" else None
        errors = [error for error in disk.errors if _owner(error["path"], managed) == name]
        found = compare(
            facts,
            "noise",
            name,
            "host",
            wanted=shown(wanted),
            configured=shown(VIEW.applied(facts).get(_SETTINGS[name])),
            live=_live(facts, name, wanted),
            errors=[as_file_error(override)] if override else errors,
            conflict=", ".join(facts["services"]["setters"]["irq"] if name == "irq" else ()) or by_cmdline,
        )
        if name == "systemd-affinity" and disk.managed and not override:
            found = _with_cpusets(facts, found)
        if name == "rt-throttling" and found["status"] == "ok":
            found = _with_fair_server(facts, found)
        yield on_fallback(found) if postponed.noise(facts["kernel"]["cmdline"], section["wanted"]) else found
    if "irq" in managed:
        yield from interrupts.fixed(facts, set(cpulist.read(section["wanted"]["irq_affinity"]["isolated"])))
    yield from list(_managers(facts, plan)) or [result("managers", "host", "ok", live="none in the way")]
