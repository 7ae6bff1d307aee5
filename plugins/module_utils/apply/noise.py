"""Interrupts, workqueues, systemd's affinity, idle states and throttling, live."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from .. import cpulist
from ..boot import held
from ..facts import noise
from ..facts.cpus import CPU
from ..facts.noise import DEFAULT_IRQ, FIXED_IRQS
from ..model.record import Live
from ..setting import Setting, SettingsDriver

# What the unit for the last good boot leaves, by the setting that it overrules.
_FALLBACK_FILES = {
    "irq_affinity": "/run/hosttune-irqbalance",
    "systemd_affinity": "/run/systemd/system.conf.d/zz-hosttune_fallback.conf",
}


class _Quiet(Setting):
    """Set by the same unit that a boot and a new NIC run."""

    unit: ClassVar[str | None] = "hosttune-noise.service"

    def cpus(self, which: str) -> list[int]:
        return cpulist.parse(self.tx.wanted[self.name][which])

    def online(self, cpus: list[int]) -> str:
        return cpulist.render(set(cpus) & set(cpulist.read(self.host.text(CPU + "/online"))))

    def waits(self) -> str | None:
        waits = held.noise(self.host.text("/proc/cmdline"), self.tx.wanted)
        return f"the noise settings wait for the next boot: {held.WHY}" if waits else None


class Workqueues(_Quiet):
    name = "workqueue_affinity"

    def targets(self) -> dict[str, Live]:
        return {noise.WORKQUEUE: cpulist.to_mask(self.cpus("housekeeping"))}

    def holds(self, subject: str, now: Live, target: Live) -> bool:
        return self.online(cpulist.from_mask(str(now))) == self.tx.wanted[self.name]["housekeeping"]


class Interrupts(Workqueues):
    """An interrupt may be anywhere but on an isolated CPU, unless the kernel does not let it move."""

    name, summary = "irq_affinity", "the CPUs of interrupts"

    def targets(self) -> dict[str, Live]:
        each = dict.fromkeys(noise.irq_files(self.host).values(), self.tx.wanted[self.name]["housekeeping"])
        return {DEFAULT_IRQ: cpulist.to_mask(self.cpus("housekeeping")), **each}

    def holds(self, subject: str, now: Live, target: Live) -> bool:
        if subject == DEFAULT_IRQ:
            return super().holds(subject, now, target)
        stray = set(self.cpus("isolated")) & set(cpulist.read(str(now)))
        return not stray or subject.split("/")[3] in (self.host.text(FIXED_IRQS) or "").split()


class Idle(_Quiet):
    name, summary = "idle_latency", "the idle states of isolated CPUs"

    def targets(self) -> dict[str, Live]:
        return dict.fromkeys(map(noise.idle_file, self.cpus("isolated")), self.tx.wanted[self.name]["value"])

    def dropped(self, subject: str) -> bool:
        return subject not in self.targets()


class Throttling(_Quiet):
    """Lockdown forbids even reading the fair server's files, which the audit tells."""

    name, summary = "rt_throttling", "real-time throttling"

    def targets(self) -> dict[str, Live]:
        return {noise.RT_RUNTIME: "-1", **dict.fromkeys(noise.fair_server_files(self.host), "0")}


class Systemd(_Quiet):
    """A reload applies a new CPUAffinity, but does not undo one that was removed. The subject is the process id."""

    name, label, unit = "systemd_affinity", "systemd's CPUs", None

    def targets(self) -> dict[str, Live]:
        return {"1": self.online(self.cpus("housekeeping"))}

    def originals(self) -> dict[str, Live]:
        return {pid: self.online(cpulist.parse(str(cpus))) for pid, cpus in super().originals().items()}

    def read(self, subject: str) -> str | None:
        return self.online(cpulist.read(noise.systemd_cpus(self.host))) or None

    def write(self, values: Mapping[str, Live]) -> str:
        return self.tx.system.set_cpus(1, cpulist.parse(str(values["1"]))) or ""


class Noise(SettingsDriver):
    SETTINGS = (Systemd, Interrupts, Workqueues, Idle, Throttling)

    def before(self) -> None:
        tx = self.tx
        if tx.data.get("boot_id") != tx.boot_id:
            # An interrupt's number means another device after a boot.
            for path in set(tx.originals("irq_affinity")) - {DEFAULT_IRQ}:
                tx.forget("irq_affinity", path)
            tx.data["boot_id"] = tx.boot_id
        super().before()

    def after(self) -> None:
        tx = self.tx
        if not tx.check:
            if held.noise(tx.host.text("/proc/cmdline"), tx.wanted):
                self.start("hosttune-noise-fallback.service")
            for setting, path in (*_FALLBACK_FILES.items(), ("irq_affinity", FIXED_IRQS)):
                if self.releases(setting):
                    tx.system.remove(path)
            if any("irqbalance" in path for path in tx.touched):
                tx.system.run(["systemctl", "try-restart", "irqbalance.service"])
        super().after()
