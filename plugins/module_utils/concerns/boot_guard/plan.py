"""The trial boot, and the variables of reboots and of retune.yml."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ...base import values
from ...base.common import KEEP, NONE
from ...boot import boot_state, loaders, own_values
from ...boot.loaders import unsupported
from ...core.draft import Draft
from ...core.variable import Settable, Variable
from ...model import kernel_cmdline
from ...model.facts import Facts
from ..cmdline.model import Options as CmdlineOptions
from .model import GuardSetting, Options

BOOT_GUARD: Variable[Settable[bool]] = Variable(
    "boot_guard",
    values.boolean,
    True,
    "Keep the last good boot in GRUB's menu, and return to it when a new kernel, initrd or command line fails twice.",
    ("boot_guard", "cmdline"),
)
BOOT_DEADLINE: Variable[int] = Variable(
    "boot_deadline",
    values.integer(20, 86400),
    300,
    "The seconds that a boot on trial gets to be reachable as before and to have its drivers.",
    ("boot_guard", "cmdline"),
    setting=False,
)
VARIABLES = (
    BOOT_GUARD,
    BOOT_DEADLINE,
)


def revert_blockers(facts: Facts, concerns: Sequence[str]) -> list[str]:
    """Why restoring these concerns would leave the host with a boot that is known to fail."""
    guard, ours = facts["boot"]["guard"], kernel_cmdline.recorded(facts["record"]) if "cmdline" in concerns else []
    ours += own_values.variables(concerns)
    staying = [word for word in guard.get("suspects", ()) if word not in ours] if guard else []
    return [boot_state.still_needed(staying)] if staying and "boot_guard" in concerns else []


def plan(draft: Draft) -> None:
    """Guard every host that has a loader for it."""
    facts, asked = draft.facts, draft.get(BOOT_GUARD)
    boot, cmdline = facts["boot"], draft.plan["concerns"]["cmdline"]
    blockers = unsupported(facts)
    if not blockers and not loaders.named(boot["loader"]).keeps_fallback:
        blockers = [f"hosttune_boot_guard=True: {boot['cannot_count']}; unset it"]
    if asked is not True:
        draft.concern("boot_guard", {"guard": KEEP if asked == KEEP else NONE})
        return
    if blockers and not draft.explicit(BOOT_GUARD):
        # A host whose menu is damaged needs the last good boot that it has.
        draft.concern("boot_guard", {"guard": KEEP if "boot_guard" in facts["record"]["concerns"] else NONE})
        return
    guard = GuardSetting(deadline=draft.get(BOOT_DEADLINE), counting=not boot["cannot_count"])
    section = draft.concern("boot_guard", {"guard": guard})
    section["obstacles"] = blockers
    section["options"] = Options(via=facts["management"])
    cast(CmdlineOptions, cmdline["options"])["guarded"] = True
    if boot["cannot_count"]:
        draft.note(f"{boot['cannot_count']}: the last good boot is in the menu, but has to be chosen by hand")
    # Such a file would drop the guard's arguments too, and the guard comes first.
    for source in boot["sources"]:
        if source["overwrites"]:
            draft.plan["clashes"] = [
                conflict for conflict in draft.plan["clashes"] if conflict["what"] != source["path"]
            ]
            draft.conflict(
                "boot_guard", source["path"], "is read after hosttune's drop-in and overwrites the kernel command line"
            )
