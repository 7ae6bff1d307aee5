"""The cpufreq governor."""

from __future__ import annotations

from .. import values
from ..common import KEEP, NONE
from .draft import Draft, Variable

VARIABLES = (
    Variable(
        "governor",
        values.text(r"[A-Za-z][A-Za-z0-9_-]{0,14}", "write a governor's name, such as performance"),
        "performance",
        "The cpufreq governor of every CPU, live and at every boot.",
        ("governor",),
    ),
)

# These are often modules, which the kernel lists only once they are loaded, and loads on demand.
_LOADABLE = ("conservative", "ondemand", "powersave", "userspace")


def plan(draft: Draft) -> None:
    """Want one governor everywhere, on a host that has cpufreq."""
    cpufreq = draft.facts["governor"]
    governor, why = draft.get("governor").lower(), draft.source("governor")
    offered = cpufreq["available"]
    fixed_set = offered == ["performance", "powersave"]
    if governor not in (KEEP, NONE) and not cpufreq["policies"]:
        governor, why = None, "does not apply: the host has no cpufreq"
    elif governor not in (KEEP, NONE, *offered) and offered and (fixed_set or governor not in _LOADABLE):
        draft.refuse("governor", governor, f"the kernel does not offer it; choose from {', '.join(offered)}")
    draft.state("governor", governor, why)
    after = sorted({*draft.profile.get("governor_after", ()), *(rival["unit"] for rival in cpufreq["rivals"])})
    setting = governor if governor in (KEEP, NONE, None) else {"name": governor, "after": after}
    # A kernel that lost cpufreq is no reason to remove the unit that the next one needs.
    draft.concern("governor", {"governor": KEEP if setting is None else setting})
