"""The user's own sysctls."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import TypedDict

from ..base import allow_list, free_text, values
from ..base.allow_list import Hide
from ..base.common import memory_text
from ..base.masking import masked
from ..boot.entry import VALUES
from ..boot.own_value_settings import OwnValues, OwnValuesHandler, with_waiting
from ..boot.own_values import withheld
from ..core.concern import Concern, MaskedReads, View
from ..core.draft import Draft
from ..core.general import RETRY_VALUES, ROLLBACK_SECONDS
from ..core.live_trial import TrialOptions
from ..core.result import Finding, check_setting
from ..core.variable import Settable, Variable
from ..model.facts import Facts, Named
from ..model.plan import Plan
from ..model.record import Live
from ..model.result import Result
from ..model.work import Resource
from ..system.host import Host

# A unit makes this link at boot, to the saved values or to those of the last good boot.
LINK = "/run/sysctl.d/99-zz-hosttune.conf"
FILE = VALUES + "/sysctl"
# Of two files with one name, systemd-sysctl reads only that in the earlier directory.
_DIRECTORIES = ("/etc/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d", "/lib/sysctl.d")
_SWAP = str.maketrans("./", "/.")
_REFUSED = {
    "vm.nr_hugepages": "the role hugepages sets it; use hosttune_hugepages",
    "vm.nr_hugepages_mempolicy": "the role hugepages sets it; use hosttune_hugepages_per_node",
    "kernel.sched_rt_runtime_us": "the role noise sets it; use hosttune_rt_throttling",
    "vm.drop_caches": "it is an action and no setting; run `sysctl vm.drop_caches=3` when you need it",
    "kernel.modules_disabled": "it cannot be undone, and a boot with it may load no driver; leave it out",
}
# What a live change to these takes from running programs. The first pattern that matches counts.
_TAKES: dict[str, tuple[Resource, ...]] = {
    r"vm\.(swappiness|dirty\w+|max_map_count|vfs_cache_pressure|stat_interval|compaction_proactiveness)": (),
    r"vm\..*": ("memory",),
    r"net\.\w+\.conf\..*": ("link",),
    r"kernel\.(sched_\w+|\w*cpumask)": ("core",),
}
_word = values.text(r"[a-z]+([./][A-Za-z0-9_@:+-]+)+", "write a key such as net.core.rmem_max, without wildcards")


def _dotted(key: str) -> str:
    """A key may be written with slashes. With dots, a slash stands for a dot in a name: conf.eth0/100.forwarding."""
    return key.translate(_SWAP) if re.match(r"[^./]*/", key) else key


def _key(value: object) -> str:
    key = _dotted(_word(value))
    if key in _REFUSED:
        raise ValueError(_REFUSED[key])
    return key


SYSCTL: Variable[Settable[dict[str, str]]] = Variable(
    "sysctl",
    values.table(_key, values.kernel_value, "{net.core.rmem_max: 31326208}"),
    None,
    "Your own sysctls, as a mapping, live and at every boot.",
    ("sysctl",),
    names=list,
    free_text=free_text.KERNEL_VALUES,
)
VARIABLES = (SYSCTL,)
CHECKS = {"sysctl": "your own sysctls, and later files that override them"}


class Sysctls(TypedDict):
    """Only the keys that are named. `later` has the file and value that win over ours at boot."""

    values: dict[str, str | None]
    absent: list[str]
    later: dict[str, list[str]]
    withheld: str | None  # why the running boot goes without the saved values


class Wanted(TypedDict, total=False):
    """The settings, as the plan and the state file hold them."""

    sysctl: dict[str, str]


VIEW: View[Sysctls, Wanted] = View("sysctl")


def path_of(key: str) -> str:
    """The kernel's file."""
    return "/proc/sys/" + key.translate(_SWAP)


def _value(host: Host, key: str) -> str | None:
    text = host.text(path_of(key))
    return None if text is None else " ".join(text.split())


def _later(host: Host, keys: set[str]) -> dict[str, list[str]]:
    files = {name: f"{directory}/{name}" for directory in reversed(_DIRECTORIES) for name in host.list(directory)}
    found = {}
    for name in sorted(name for name in files if name.endswith(".conf") and name > LINK.rpartition("/")[2]):
        for key, value in re.findall(r"(?m)^[ \t]*-?([^#;\s=]+)[ \t]*=(.*)$", host.text(files[name]) or ""):
            if _dotted(key) in keys:
                found[_dotted(key)] = [files[name], " ".join(value.split())]
    return found


def read(host: Host, facts: Facts, named: Named) -> Sysctls:
    """Those that the inventory names, and those of the last run."""
    keys = sorted({*named.get("sysctl", ()), *VIEW.applied(facts).get("sysctl", ())})
    return {
        "values": {key: _value(host, key) for key in keys},
        "absent": [key for key in keys if host.live and not host.exists(path_of(key))],
        "later": host.answer("later sysctls", lambda: _later(host, set(keys))) if keys else {},
        "withheld": withheld(host, "sysctl"),
    }


def _overrides(facts: Facts, wanted: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """By key, the error and the fix."""
    return {
        key: (f"{file} is read after hosttune's file, and sets {key} to {value}", f"remove that line from {file}")
        for key, (file, value) in VIEW.facts(facts)["later"].items()
        if wanted.get(key, value) != value
    }


def _fatal(facts: Facts, key: str, value: str) -> str | None:
    """What is known to lose this host. Any other value is tried."""
    management, total_kb = facts["management"], facts["memory"]["total_kb"]
    ports = ("all", *management["interfaces"])
    if key.endswith(".disable_ipv6") and value != "0" and ":" in (management["address"] or ""):
        return "the host is managed over IPv6; connect over IPv4, or leave it out"
    if value == "8" and path_of(key) in (f"/proc/sys/net/ipv4/conf/{port}/arp_ignore" for port in ports):
        return "with 8 the management port answers no ARP request; write 1 or 2, or name another port"
    if key == "vm.min_free_kbytes" and value.isdecimal() and total_kb and int(value) > total_kb // 2:
        return f"it is in KiB, and would keep {memory_text(int(value))} of {memory_text(total_kb)} free; write far less"
    return None


def _memory_taken_kb(facts: Facts, key: str, value: str) -> int:
    """What a change keeps from programs. Where that hangs on what they have mapped, it is taken to be half of all."""
    live = VIEW.facts(facts)["values"].get(key) or "0"
    if live == value or not (value.isdecimal() and live.isdecimal()):
        return 0
    total_kb, more = facts["memory"]["total_kb"] or 0, max(int(value) - int(live), 0)
    if re.fullmatch(r"vm\.(min_free|\w+_reserve)_kbytes", key):
        return more
    if key == "vm.watermark_scale_factor":
        return 2 * total_kb * more // 10_000
    strict = (key, value) == ("vm.overcommit_memory", "2") or key in ("vm.overcommit_ratio", "vm.overcommit_kbytes")
    return total_kb // 2 if strict else 0


def _takes(key: str) -> tuple[Resource, ...]:
    return next((taken for pattern, taken in _TAKES.items() if re.fullmatch(pattern, key)), ())


def plan(draft: Draft) -> None:
    """A key of a port that is off the bus is set when the port returns: udev has systemd-sysctl do that."""
    facts, asked = draft.facts, draft.get(SYSCTL)
    wanted = asked if isinstance(asked, dict) else {}
    known = {*draft.profile.get("interfaces", ()), *facts["record"].get("interfaces", ())}
    absent = set(VIEW.facts(facts)["absent"])
    for key in wanted:
        parts = set(path_of(key).split("/"))
        if key in absent and not parts & known and key not in VIEW.applied(draft.facts).get("sysctl", ()):
            draft.refuse(SYSCTL, key, "the kernel has no such key; see `sysctl -a`, or load its module at boot")
        elif fatal := _fatal(facts, key, wanted[key]):
            draft.refuse(SYSCTL, key, fatal)
    draft.takes_kb += sum(_memory_taken_kb(facts, key, value) for key, value in wanted.items())
    section = draft.simple(SYSCTL, wanted, f"live, and in {FILE}")
    section["options"] = TrialOptions(via=facts["management"])
    section["obstacles"] = ["; ".join(override) for override in _overrides(facts, wanted).values()]


class Sysctl(OwnValues):
    name = "sysctl"
    hint = "Write the value as `sysctl` shows it."

    @staticmethod
    def by_subject(setting: Mapping[str, Live]) -> Mapping[str, Live]:
        return setting

    def taken_by(self, subject: str, value: Live) -> tuple[Resource, ...]:
        return _takes(subject)

    def path(self, subject: str) -> str:
        return path_of(subject)

    def read_value(self, subject: str) -> str | None:
        return _value(self.host, subject)


class SysctlHandler(OwnValuesHandler):
    SETTINGS = (Sysctl,)

    def after(self) -> None:
        """udev has systemd-sysctl set the keys of a port that appears later in this boot."""
        tx = self.tx
        super().after()
        if not tx.check and not tx.wanted:
            tx.system.remove(LINK)
        elif not tx.check and not withheld(tx.host, tx.concern):
            tx.system.make_directory(LINK.rpartition("/")[0])
            tx.system.symlink(LINK, FILE)


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """One result for each key."""
    overrides = _overrides(facts, VIEW.planned(plan).get("sysctl", {}))
    results = check_setting(facts, plan, "sysctl", "sysctl", dict, VIEW.facts(facts)["values"])
    for entry in with_waiting(results, plan, VIEW.facts(facts)["withheld"], _takes):
        yield Finding("drift", *overrides[entry["subject"]]).about(entry) if entry["subject"] in overrides else entry


def mask(facts: Facts, hide: Hide) -> MaskedReads:
    """Hide the values that may be secret, the kernel's and those in later files."""
    found = VIEW.facts(facts)
    found["values"] = masked(found["values"], allow_list.kernel_value, hide)
    for key, later in found["later"].items():
        later[1] = allow_list.kernel_value(key, later[1], hide)
    files = {path_of(key): value for key, value in found["values"].items()}
    return MaskedReads(files, {"later sysctls": found["later"]})


CONCERN = Concern(
    "sysctl",
    role="Set your own sysctls",
    variables=(*VARIABLES, RETRY_VALUES, ROLLBACK_SECONDS),
    checks=CHECKS,
    read=read,
    plan=plan,
    handler=SysctlHandler,
    check=check,
    changes_boot=True,
    own_values=True,
    mask=mask,
)
