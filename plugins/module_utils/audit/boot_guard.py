"""The last good boot, a boot that was rejected, and the installed kernels."""

from __future__ import annotations

from collections.abc import Iterator

from ..boot import line
from ..boot.entry import describe
from ..common import Json
from ..plan import quirks
from .cmdline import REBOOT
from .result import AS_ROOT, RUN_SITE, on_disk, result, unmanaged

CHECKS = {
    "boot": "the last good boot, and whether the host runs on it because another was rejected",
    "kernel": "the kernel that boots next: its modules, and the quirks of every installed kernel",
}
RETRY = (
    "mend the inventory or the kernel and run site.yml; to try the same boot again, add hosttune_retry_boot=true "
    "or run `hosttune boot --retry`"
)


def rejection_text(facts: Json) -> str | None:
    """What was tried, and why it failed."""
    rejected = (facts["boot"]["guard"] or {}).get("rejected")
    return f"{describe(rejected)} was tried and rejected: {rejected['why']}" if rejected else None


def missing_text(facts: Json) -> str | None:
    """What the next boot would have to do without."""
    boot = facts["boot"]
    parts = [f"the module {entry['module']}, which {entry['for']} uses" for entry in boot["missing_modules"]]
    parts += boot["missing_files"]
    return f"kernel {boot['kernel']} lacks {' and '.join(parts)}" if parts else None


def _guard(facts: Json, plan: Json) -> tuple[str, str, str]:
    boot, disk = facts["boot"], on_disk(facts, "boot_guard")
    guard, rejected = boot["guard"], rejection_text(facts)
    if not disk.managed:
        return "drift", "no last good boot is kept, so a bad kernel or boot line would strand the host", RUN_SITE
    if disk.faults or (guard and guard["faults"]):
        return "drift", "; ".join(disk.faults or guard["faults"]), RUN_SITE
    if rejected:
        return "blocked", ("the host runs on its last good boot; " if boot["on_fallback"] else "") + rejected, RETRY
    if boot["on_fallback"]:
        return "pending", "the host runs on its last good boot, not on its default entry", REBOOT
    if guard is None:
        return "unknown", "GRUB's menu could not be read", AS_ROOT
    if disk.wanted != plan["concerns"]["boot_guard"]["wanted"]:
        return "drift", "the guard was set up for another deadline, or for /boot on another kind of volume", RUN_SITE
    if boot["cannot_count"]:
        return "advice", boot["cannot_count"], "put /boot on a plain partition, or have a console at hand for reboots"
    return "ok", "" if guard["confirmed"] else "the next boot is on trial", ""


def _boot(facts: Json, plan: Json) -> Json:
    boot = facts["boot"]
    if boot["loader"] is None and not boot["on_fallback"]:
        return result(
            "boot", "host", "skipped" if facts["live"] else "unknown", "no boot loader was found", "see /boot"
        )
    skipped = unmanaged(facts, plan, "boot_guard", "boot", "guard", boot["cannot_count"] or "")
    if skipped and not boot["on_fallback"]:
        return skipped
    if skipped:
        return result("boot", "host", "advice", rejection_text(facts) or "the host runs on its last good boot", REBOOT)
    status, reason, fix = _guard(facts, plan)
    good = (boot["guard"] or {}).get("good")
    return result(
        "boot",
        "host",
        status,
        reason,
        fix,
        wanted="a last good boot",
        configured=good and good["release"],
        live="fallback" if boot["on_fallback"] else "default entry",
        concern="boot_guard",
        waits="reboot" if status == "pending" else None,
    )


def _next_kernel(facts: Json) -> Json:
    boot, running = facts["boot"], facts["kernel"]["release"]
    missing, status, reason, fix = missing_text(facts), "ok", "", ""
    if not boot["next"]:
        status, reason = "unknown", "the boot loader's menu could not be read"
        fix = AS_ROOT if facts["live"] and not facts["privileged"] else "check the host itself"
        if boot["loader"] not in ("grub", "extlinux") and facts["live"]:
            status, reason, fix = "skipped", "the host boots with neither GRUB nor extlinux", ""
    elif missing:
        status, reason = "advice" if boot["kernel"] == running else "blocked", missing
        fix = "install what is missing for that kernel (its modules package, or `dkms autoinstall -k`), or remove it"
    elif boot["kernel"] != running and rejection_text(facts):
        status, reason, fix = "blocked", f"the boot with kernel {boot['kernel']} was rejected", "see `hosttune boot`"
    elif boot["kernel"] != running:
        status, reason, fix = "pending", f"kernel {boot['kernel']} boots next", REBOOT
    configured = boot["kernel"] if boot["next"] else None
    waits = "reboot" if status == "pending" else None
    return result(
        "kernel", "next", status, reason, fix, wanted=configured, configured=configured, live=running, waits=waits
    )


def _quirks(facts: Json, plan: Json) -> Iterator[Json]:
    """A kernel that came after the last run. One whose quirk is planned is the cmdline check's business."""
    boot, section = facts["boot"], plan["concerns"]["cmdline"]
    planned = line.planned(section["wanted"])
    for release in boot["kernels"]:
        args = boot["lines"].get(release) or (boot["default"] or {}).get("args", [])
        for quirk in plan["quirks"]:
            needed = quirk.get("args", []) if quirks.applies(quirk, release) else []
            if line.lacking(needed, args) and line.lacking(needed, planned):
                is_next = release == boot["kernel"]
                yield result(
                    "kernel",
                    release,
                    "drift" if is_next else "advice",
                    f"it needs {' '.join(needed)}, as {quirk['why']}",
                    "run retune.yml before the next reboot" if is_next else "run retune.yml once it is the default",
                    wanted=" ".join(needed),
                    configured=" ".join(line.about(args, map(line.key, needed))) or "none",
                    concern="cmdline" if is_next else None,
                )


def check(facts: Json, plan: Json) -> Iterator[Json]:
    """Judge the guard and the kernels."""
    yield _boot(facts, plan)
    yield _next_kernel(facts)
    yield from _quirks(facts, plan)
