"""The cpufreq governor of every CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypedDict

from ..base import cpulist, values
from ..base.common import KEEP, NONE
from ..core.concern import Concern, View
from ..core.draft import Draft
from ..core.result import check_setting, result
from ..core.setting import Setting, SettingsHandler
from ..core.transaction import NoOptions
from ..core.variable import Variable
from ..facts.cpus import CPU, numbered
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..system.host import Host

GOVERNOR: Variable[str] = Variable(
    "governor",
    values.text(r"[A-Za-z][A-Za-z0-9_-]{0,14}", "write a governor's name, such as performance"),
    "performance",
    "The cpufreq governor of every CPU, live and at every boot.",
    ("governor",),
)
VARIABLES = (GOVERNOR,)
CHECKS = {"governor": "the cpufreq governor of every CPU"}
# These are often modules, which the kernel lists only once they are loaded, and loads on demand.
_LOADABLE = ("conservative", "ondemand", "powersave", "userspace")
_KNOWN_CONFLICTS = {
    f"{name}.service"
    for name in (
        "nv-cpu-governor",
        "nvpower",
        "nvpmodel",
        "ondemand",
        "cpufrequtils",
        "cpupower",
        "tlp",
        "tuned",
        "power-profiles-daemon",
    )
}


class Conflict(TypedDict):
    """A service that sets the same thing."""

    unit: str


class Cpufreq(TypedDict):
    """`policies` maps a governor to the CPUs that run it."""

    policies: dict[str, str]
    available: list[str]
    rivals: list[Conflict]


class GovernorSetting(TypedDict):
    """Our unit runs `after` the others that set a governor."""

    name: str
    after: list[str]


class Wanted(TypedDict, total=False):
    """The settings, as the plan and the state file hold them."""

    governor: GovernorSetting


VIEW: View[Cpufreq, Wanted] = View("governor")


def _files(host: Host) -> dict[int, str]:
    """The governor's file for each online CPU that has one."""
    online = cpulist.read(host.text(CPU + "/online")) or numbered(host, CPU, "cpu")
    paths = {cpu: f"{CPU}/cpu{cpu}/cpufreq/scaling_governor" for cpu in online}
    return {cpu: path for cpu, path in paths.items() if host.exists(path)}


def read(host: Host, facts: Facts, named: Named) -> Cpufreq:
    """The governor of each CPU, and the other services that set one."""
    files, services = _files(host), facts["services"]
    policies: dict[str, list[int]] = {}
    for cpu, path in files.items():
        policies.setdefault(host.text(path) or "unknown", []).append(cpu)
    first = next(iter(files.values()), "").replace("scaling_governor", "scaling_available_governors")
    conflicts = sorted({*services["setters"]["governor"], *(_KNOWN_CONFLICTS & set(services["enabled"]))})
    return {
        "policies": {name: cpulist.render(cpus) for name, cpus in policies.items()},
        "available": sorted((host.text(first) or "").split()) if first else [],
        "rivals": [{"unit": unit} for unit in conflicts],
    }


def plan(draft: Draft) -> None:
    """Plan one governor for all CPUs, on a host that has cpufreq."""
    cpufreq = VIEW.facts(draft.facts)
    governor: str | None = draft.get(GOVERNOR).lower()
    why = draft.source(GOVERNOR)
    offered = cpufreq["available"]
    fixed_set = offered == ["performance", "powersave"]
    if governor not in (KEEP, NONE) and not cpufreq["policies"]:
        governor, why = None, "does not apply: the host has no cpufreq"
    elif governor not in (KEEP, NONE, *offered) and offered and (fixed_set or governor not in _LOADABLE):
        draft.refuse(GOVERNOR, governor, f"the kernel does not offer it; choose from {', '.join(offered)}")
    draft.state("governor", governor, why)
    after = sorted({*draft.profile.get("governor_after", ()), *(conflict["unit"] for conflict in cpufreq["rivals"])})
    setting = governor if governor in (KEEP, NONE, None) else {"name": governor, "after": after}
    # A kernel that lost cpufreq is no reason to remove the unit that the next one needs.
    draft.concern("governor", {"governor": KEEP if setting is None else setting})


class Governor(Setting[Wanted]):
    takes = ()
    name, unit, summary = "governor", "hosttune-governor.service", "CPU governor"

    def targets(self) -> dict[str, Live]:
        return dict.fromkeys(_files(self.host).values(), self.tx.wanted["governor"]["name"])


class GovernorHandler(SettingsHandler[Wanted, NoOptions]):
    SETTINGS = (Governor,)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """One line, however many CPUs there are."""
    policies = VIEW.facts(facts)["policies"]
    if not facts["cpus"]["list"]:
        yield result("governor", "cpus", "unknown", "the CPUs could not be read", "check the host itself")
    elif not policies:
        yield result("governor", "cpus", "skipped", "does not apply: the host has no cpufreq")
    else:
        mixed = ", ".join(f"{name} on {cpus}" for name, cpus in policies.items())
        live = {"cpus": mixed if len(policies) > 1 else None if "unknown" in policies else min(policies)}
        conflict = ", ".join(conflict["unit"] for conflict in VIEW.facts(facts)["rivals"])
        yield from check_setting(
            facts, plan, "governor", "governor", lambda wanted: {"cpus": wanted["name"]}, live, conflict
        )


CONCERN = Concern(
    "governor",
    role="Set the CPU governor",
    variables=VARIABLES,
    checks=CHECKS,
    aliases={"cpu-freq": "governor"},
    read=read,
    plan=plan,
    handler=GovernorHandler,
    check=check,
)
