"""The last good boot, a boot that was rejected, and the installed kernels."""

from __future__ import annotations

from collections.abc import Iterator

from ..boot import deadline, loaders
from ..boot.boot_state import NOT_LOADED
from ..boot.entry import describe
from ..core.concern import Concern
from ..core.result import AS_ROOT, REBOOT, RUN_SITE, Finding, broken_files, on_disk, result, unmanaged, waits_for_reboot
from ..model import kernel_cmdline
from ..model.boot import Guard, MissingModule, Rejection
from ..model.facts import Facts
from ..model.plan import Plan
from ..model.result import Result
from . import quirks
from .boot_guard.model import VIEW as BOOT_GUARD_VIEW

CHECKS = {
    "boot": "the last good boot, whether the host runs on it because another was rejected, and a running deadline",
    "kernel": "the kernel that boots next: its modules, and the quirks of every installed kernel",
}
RETRY = (
    "fix the inventory or the kernel and run hosttune.gpu.site; to try the same boot again, add "
    "hosttune_retry_boot=true or run `sudo hosttune boot --retry`"
)


def rejection_cause(facts: Facts, rejected: Rejection) -> str:
    """Why the rejected default entry failed. GRUB leaves no word of why it could not load a kernel."""
    why = rejected["why"]
    if facts["boot"]["unsigned"] and not facts["boot"]["once"]:
        return "its kernel has no signature, and Secure Boot is on"
    return f"{why}; Secure Boot may not trust its signature" if why == NOT_LOADED and facts["secure_boot"] else why


def rejection_text(facts: Facts) -> str | None:
    """What was tried, and why it failed."""
    guard = facts["boot"]["guard"]
    if not guard or not (rejected := guard["rejected"]):
        return None
    return f"a new boot, {describe(rejected)}, was tried and rejected: {rejection_cause(facts, rejected)}"


def _modules_text(missing: list[MissingModule]) -> list[str]:
    return [f"the module {entry['module']}, which {entry['for']} uses" for entry in missing]


def missing_text(facts: Facts) -> str | None:
    """What the next boot would have to do without."""
    boot = facts["boot"]
    parts = _modules_text(boot["missing_modules"]) + boot["missing_files"]
    parts += ["a signature, which Secure Boot asks for"] if boot["unsigned"] else []
    return f"kernel {boot['kernel']} lacks {' and '.join(parts)}" if parts else None


def _weakness(guard: Guard) -> tuple[str, str] | None:
    """Why an intact guard would still not do its whole job, and the fix. An old snapshot may lack some of the keys."""
    good = f"the last good kernel, {guard['good']['release']}," if guard["good"] else "the last good kernel"
    if guard.get("counts_in_grubenv"):
        return "an earlier release set the guard up, and on Ubuntu it may fail to count a boot that dies", RUN_SITE
    if guard.get("uncounted"):
        return "the next boot has changed unnoticed, and is put on trial only by an orderly shutdown", RUN_SITE
    if guard["attempts_left"] == "0":
        return "this boot has used the last attempt, and is not confirmed", "see `journalctl -u hosttune-boot-confirm`"
    if guard.get("fallback_lacks"):
        lacks = " and ".join(_modules_text(guard["fallback_lacks"]))
        return f"{good} lacks {lacks}", "install that for it, or reboot into a kernel that has it"
    if guard.get("needs_gone"):
        reason = f"a boot on trial would be rejected if it were like this one: {'; '.join(guard['needs_gone'])}"
        return reason, "bring that back; if it is meant to be gone, run `sudo hosttune boot --retry`"
    if guard.get("fallback_behind"):
        return f"{good} is not the newest good one, which could not be copied", "make room in /boot, and reboot"
    return None


def _guard(facts: Facts, plan: Plan) -> Finding:
    boot, disk = facts["boot"], on_disk(facts, "boot_guard")
    guard, rejected = boot["guard"], rejection_text(facts)
    if not disk.managed:
        return Finding(
            "drift", "no last good boot is kept, so a bad kernel or command line would strand the host", RUN_SITE
        )
    if guard and guard.get("obstacles"):
        return Finding("blocked", "; ".join(guard["obstacles"]), "fix that, or set hosttune_boot_guard=none")
    if disk.errors:
        return broken_files(disk.errors)
    if guard and guard["faults"]:
        return Finding("drift", "; ".join(guard["faults"]), RUN_SITE)
    if rejected:
        because = "the host runs on its last good boot, because " if boot["on_fallback"] else ""
        return Finding("blocked", because + rejected, RETRY)
    if boot["on_fallback"]:
        return waits_for_reboot("the host runs on its last good boot, not on its default entry")
    if guard is None:
        return Finding("unknown", "the boot loader's menu could not be read", AS_ROOT)
    if BOOT_GUARD_VIEW.applied(facts) != BOOT_GUARD_VIEW.planned(plan):
        return Finding(
            "drift", "the guard was set up for another deadline, or for /boot on another kind of volume", RUN_SITE
        )
    if boot["cannot_count"]:
        return Finding(
            "advice", boot["cannot_count"], "put /boot on a plain partition, or have a console at hand for reboots"
        )
    if weakness := _weakness(guard):
        return Finding("advice", *weakness)
    return Finding("ok", "" if guard["confirmed"] else "the next boot is on trial", "")


def _boot(facts: Facts, plan: Plan) -> Result:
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
    finding, good = _guard(facts, plan), boot["guard"]["good"] if boot["guard"] else None
    values = result(
        "boot",
        "host",
        finding.status,
        wanted="a last good boot",
        configured=good and good["release"],
        live="fallback" if boot["on_fallback"] else "default entry",
        concern="boot_guard",
    )
    return finding.about(values)


def _deadline(facts: Facts) -> Iterator[Result]:
    running, guard = facts["boot"]["deadline"], facts["boot"]["guard"]
    if not running:
        return
    if guard and guard["doubts"]:
        fix = "bring that back; if it is meant to be gone, run `sudo hosttune boot --retry`"
        yield result("boot", "deadline", "blocked", f"{guard['doubts']}, so {deadline.describe(running)}", fix)
    else:
        yield result("boot", "deadline", "advice", deadline.describe(running), "see `sudo hosttune boot`")


def _check_kernel(facts: Facts) -> Finding:
    boot = facts["boot"]
    new = boot["kernel"] != facts["kernel"]["release"]
    if not boot["next"]:
        if facts["live"] and not loaders.named(boot["loader"]).supported:
            return Finding("skipped", "the host boots with neither GRUB nor extlinux")
        fix = AS_ROOT if facts["live"] and not facts["privileged"] else "check the host itself"
        return Finding("unknown", "the boot loader's menu could not be read", fix)
    if missing := missing_text(facts):
        what = f"what is missing for that kernel (its modules package, or `sudo dkms autoinstall -k {boot['kernel']}`)"
        what = "that kernel's signed package" if boot["unsigned"] else what
        return Finding("blocked" if new else "advice", missing, f"install {what}, or remove it")
    if new and rejection_text(facts):
        return Finding("blocked", f"the boot with kernel {boot['kernel']} was rejected", "see `sudo hosttune boot`")
    return waits_for_reboot(f"kernel {boot['kernel']} boots next") if new else Finding("ok")


def _next_kernel(facts: Facts) -> Result:
    finding, running = _check_kernel(facts), facts["kernel"]["release"]
    coming = facts["boot"]["kernel"] if facts["boot"]["next"] else None
    return finding.about(result("kernel", "next", finding.status, wanted=coming, configured=coming, live=running))


def _quirks(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check kernels that were installed after the last run. On a tuned host, a planned quirk is the check cmdline's."""
    boot, section = facts["boot"], plan["concerns"]["cmdline"]
    tuned = bool(facts["record"]["concerns"])
    planned = kernel_cmdline.planned(section["wanted"]) if tuned else []
    how = "hosttune.gpu.retune" if tuned else "`hosttune tune`"
    for release in boot["kernels"]:
        args = boot["lines"].get(release) or (boot["default"]["args"] if boot["default"] else [])
        for quirk in plan["quirks"]:
            needed = quirk.get("args", []) if quirks.applies(quirk, release) else []
            if kernel_cmdline.lacking(needed, args) and kernel_cmdline.lacking(needed, planned):
                is_next = release == boot["kernel"]
                yield result(
                    "kernel",
                    release,
                    "drift" if is_next else "advice",
                    f"it needs {' '.join(needed)}, as {quirk['why']}",
                    f"run {how} before the next reboot" if is_next else f"run {how} once it is the default",
                    wanted=" ".join(needed),
                    configured=" ".join(kernel_cmdline.about(args, map(kernel_cmdline.key, needed))) or "none",
                    concern="cmdline" if is_next else None,
                )


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """Check the guard and the kernels."""
    yield _boot(facts, plan)
    yield from _deadline(facts)
    yield _next_kernel(facts)
    yield from _quirks(facts, plan)


CONCERN = Concern("boot_checks", needs=("boot_guard", "cmdline", "quirks"), checks=CHECKS, check=check)
