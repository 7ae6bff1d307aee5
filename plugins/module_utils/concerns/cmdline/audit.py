"""The kernel command line: as planned, in the entry that boots, and in the running kernel."""

from __future__ import annotations

from collections.abc import Iterator

from ...base import cpulist
from ...base.common import KEEP
from ...boot.compare import as_given, leftovers
from ...core.result import AS_ROOT, RUN_SITE, Finding, broken_files, on_disk, result, waits_for_reboot
from ...model import kernel_cmdline
from ...model.boot import LineParts
from ...model.facts import Facts
from ...model.plan import Plan
from ...model.result import Result
from .model import VIEW
from .plan import blocks

CHECKS = {"cmdline": "the kernel command line: planned, in the entry that boots next, and in the running kernel"}
# What an x86 kernel keeps time with once it has found the TSC unstable.
_SPARE_CLOCKS = ("hpet", "acpi_pm", "pit", "jiffies", "refined-jiffies")


def _on_disk(facts: Facts, plan: Plan, settings: LineParts) -> str | None:
    """Why the next boot would not be as planned."""
    disk, boot = on_disk(facts, "cmdline"), facts["boot"]
    conflicts = [
        conflict for conflict in plan["clashes"] if any(conflict["what"] == s["path"] for s in boot["sources"])
    ]
    kept, entry = plan["concerns"]["cmdline"]["kept"], boot["default"]
    errors = kernel_cmdline.errors(settings, kept, entry["args"], facts["cpus"]["last"]) if entry else []
    if conflicts:
        return "; ".join(f"{conflict['what']} {conflict['problem']}" for conflict in conflicts)
    if errors:
        return f"the entry that boots next {', and '.join(errors)}"
    # GRUB expands its variables only at boot, so the entry does not show what a file adds through one.
    for source in boot["sources"]:
        if blocks(facts, plan["concerns"]["cmdline"], source):
            return f"{source['path']} also sets {' '.join(source['args'])}"
    if disk.managed and kernel_cmdline.planned(VIEW.applied(facts)) != kernel_cmdline.planned(settings):
        return "the last run wrote other arguments"
    if boot["stale"]:
        return "hosttune's label in extlinux.conf no longer follows the vendor's"
    return None


def _check(facts: Facts, plan: Plan, settings: LineParts, running: list[str] | None) -> Finding:
    boot, managed = facts["boot"], on_disk(facts, "cmdline").managed
    wanted, last = kernel_cmdline.planned(settings), facts["cpus"]["last"]
    if plan["concerns"]["cmdline"]["mode"] != KEEP:
        if broken := on_disk(facts, "cmdline").errors:
            return broken_files(broken)
        if error := _on_disk(facts, plan, settings):
            return Finding("drift", error, RUN_SITE)
    if running is None:
        return Finding("unknown", "/proc/cmdline could not be read", "check the host itself")
    errors = kernel_cmdline.errors(settings, plan["concerns"]["cmdline"]["kept"], running, last)
    left = leftovers(facts, plan["concerns"]["cmdline"], running)
    differs = f"the running kernel {', and '.join(errors)}" if errors else ""
    differs = differs or (f"the running kernel still has {' '.join(left)}" if left else "")
    if differs and not boot["default"] and not managed:
        return Finding("drift", differs, RUN_SITE)
    if differs and boot["guard"] and boot["guard"]["rejected"]:
        return Finding("blocked", f"{differs}, and the boot that has it was rejected", "see `sudo hosttune boot`")
    if differs:
        return waits_for_reboot(differs)
    if boot["once"] and boot["next"] and kernel_cmdline.lacking(wanted, boot["next"]["args"], last):
        once = f"the next boot, chosen with grub-reboot, is {boot['next']['title']!r} and is not tuned"
        return Finding("advice", once, "if that is not meant, run `sudo grub-editenv - unset next_entry`")
    if not wanted:
        return Finding("skipped", "nothing needs the kernel command line", "")
    if not boot["default"] and facts["live"] and not facts["privileged"]:
        return Finding("unknown", "the running kernel is right, but the boot loader's menu could not be read", AS_ROOT)
    return Finding(
        "ok", "" if boot["default"] else "the running kernel is right; the boot loader's menu is not known", ""
    )


def _tick(facts: Facts, asked: list[int]) -> tuple[str, str] | None:
    """Why the timer tick runs on CPUs that were given to nohz_full, now or after the next boot, and the fix."""
    cpus, build = facts["cpus"], "install a kernel built with CONFIG_NO_HZ_FULL"
    if facts["boot"]["tickless"] is False:
        return f"kernel {facts['boot']['kernel']} ignores nohz_full", build
    # Every kernel has the file `isolated`; a tree without it says nothing of the other.
    if cpus["nohz_full"] is None and cpus["isolated"] is not None:
        return f"kernel {facts['kernel']['release']} ignores nohz_full", build
    if cpus["nohz_full"] is not None and set(asked) - set(cpulist.read(cpus["nohz_full"])):
        return f"the kernel took nohz_full for {cpus['nohz_full'] or 'no CPU'}", "look in `sudo dmesg` for the cause"
    if cpus["clock"] in _SPARE_CLOCKS and "tsc" not in cpus["clocks"]:
        fix = "find the cause with `sudo dmesg | grep -i tsc`, and update the firmware"
        return f"the kernel has given up the TSC for {cpus['clock']}, and nohz_full needs a stable clock", fix
    return None


def _effect(facts: Facts, wanted: list[str]) -> Finding | None:
    """Check that the running kernel did what its arguments ask. It may accept one and ignore it."""
    meant = kernel_cmdline.meaning(wanted, facts["cpus"]["last"])
    asked, isolated = meant.get("isolcpus"), facts["cpus"]["isolated"]
    if asked and cpulist.read(asked) and isolated is not None and cpulist.read(isolated) != cpulist.read(asked):
        reason = f"the kernel was given isolcpus={asked}, and isolates {isolated or 'no CPU'}"
        return Finding("blocked", reason, "look in `sudo dmesg` for the cause; the kernel needs CONFIG_CPU_ISOLATION")
    tick = _tick(facts, cpulist.read(meant["nohz_full"])) if "nohz_full" in meant else None
    return Finding("advice", f"{tick[0]}, so isolated CPUs keep their timer tick", tick[1]) if tick else None


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """One result, however many arguments differ."""
    section, cmdline, entry = plan["concerns"]["cmdline"], facts["kernel"]["cmdline"], facts["boot"]["default"]
    running = None if cmdline is None else kernel_cmdline.lasting(cmdline)
    if section["mode"] == KEEP and not leftovers(facts, section, running or []):
        yield result("cmdline", "kernel command line", "skipped", "set to keep, so it is left as it is")
        return
    settings = {} if section["mode"] == KEEP else as_given(facts, section["wanted"])
    wanted = kernel_cmdline.planned(settings)
    finding = _check(facts, plan, settings, running)
    if finding.status == "ok":
        finding = _effect(facts, wanted) or finding
    keys = [*map(kernel_cmdline.key, wanted + facts["boot"]["retired"]), *kernel_cmdline.OWNED_KEYS]
    values = result(
        "cmdline",
        "kernel command line",
        finding.status,
        wanted=" ".join(wanted) or "none",
        configured=(" ".join(kernel_cmdline.about(entry["args"], keys)) or "none") if entry else None,
        live=None if running is None else " ".join(kernel_cmdline.about(running, keys)) or "none",
        concern="cmdline",
    )
    yield finding.about(values)
