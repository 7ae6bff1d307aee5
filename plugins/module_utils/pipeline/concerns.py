"""The list of concerns. After a change to it, run scripts/generate-docs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..concerns import (
    app_env,
    arp,
    boot_checks,
    boot_guard,
    cmdline,
    command,
    cores,
    cost,
    fabric,
    firewall,
    governor,
    gpu,
    gpudirect,
    health,
    hugepages,
    links,
    measurements,
    memory_guard,
    network,
    nic,
    nic_hotplug,
    noise,
    pcie,
    programs,
    ptp,
    quirks,
    ranks,
    rdma,
    reboot,
    recorder,
    roce,
    running,
    runtime,
    ssh,
    sysctl,
    sysfs,
    topology,
    updates,
    users,
)
from ..core.agreement import SharedValue
from ..core.concern import Concern
from ..model.plan import Section
from ..model.record import Entry

# In the order in which they are applied and shown. A revert goes backwards, but restores the last role last.
CONCERNS = (
    boot_guard.CONCERN,
    reboot.CONCERN,
    cores.CONCERN,
    quirks.CONCERN,
    cmdline.CONCERN,
    boot_checks.CONCERN,
    hugepages.CONCERN,
    pcie.CONCERN,
    topology.CONCERN,
    fabric.CONCERN,
    network.CONCERN,
    arp.CONCERN,
    firewall.CONCERN,
    nic.CONCERN,
    roce.CONCERN,
    nic_hotplug.CONCERN,
    rdma.CONCERN,
    links.CONCERN,
    governor.CONCERN,
    noise.CONCERN,
    gpu.CONCERN,
    gpudirect.CONCERN,
    sysctl.CONCERN,
    sysfs.CONCERN,
    users.CONCERN,
    ssh.CONCERN,
    programs.CONCERN,
    running.CONCERN,
    ranks.CONCERN,
    runtime.CONCERN,
    memory_guard.CONCERN,
    ptp.CONCERN,
    updates.CONCERN,
    health.CONCERN,
    recorder.CONCERN,
    app_env.CONCERN,
    measurements.CONCERN,
    command.CONCERN,
    cost.CONCERN,
)

BY_NAME = {concern.name: concern for concern in CONCERNS}
ROLES = tuple(concern.name for concern in CONCERNS if concern.role)
CHECKS = {name: subject for concern in CONCERNS for name, subject in concern.checks.items()}
ALIASES = {alias: name for concern in CONCERNS for alias, name in concern.aliases.items()}


def _after_their_needs(names: Iterable[str]) -> list[Concern]:
    ordered: dict[str, Concern] = {}
    for concern in (BY_NAME[name] for name in names):
        earlier = _after_their_needs(concern.needs) if concern.plan else []
        ordered.update({other.name: other for other in (*earlier, concern)})
    return list(ordered.values())


PLANNING_ORDER = _after_their_needs(BY_NAME)


def shared_values(sections: Mapping[str, Section | Entry]) -> list[SharedValue]:
    """The values on which these sections of a plan, or entries of the state file, must agree."""
    found = {}
    for name, section in sections.items():
        shares = BY_NAME[name].shares
        for setting, value in section["wanted"].items():
            if shares and setting not in section["kept"]:
                found.update({(name, shared.topic, shared.value): shared for shared in shares(setting, value)})
    return list(found.values())
