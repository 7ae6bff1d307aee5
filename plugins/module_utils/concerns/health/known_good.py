"""A host against how it was when it was last good."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from ...core.result import Finding, merged, result
from ...facts.pci import link_text
from ...model.facts import Facts
from ...model.gpu import Gpu
from ...model.hardware import Nic
from ...model.history import Condition, Device, HistoryNews, KnownGood
from ...model.network import interface_named
from ...model.plan import Plan
from ...model.result import Result
from ..nic_hotplug import nic_may_leave
from .gpu import driver_error
from .model import VIEW

CHECKS = {"known-good": "GPUs and NICs that worked when the host was last tuned, and links that have become slow"}
# A finding of one of these says beside it what has changed, and keeps the host from counting as good.
SYMPTOMS = ("driver", "gpu-load", "xid", "devices", "pcie-link", "link-speed", "known-good")
_OF_A_BOOT = ("boot", "kernel", "cmdline", "update", "cuda")
ACCEPT = "if that is meant, run `sudo hosttune history --accept`"


def _gpu(facts: Facts, gpu: Gpu) -> Device:
    unasked = not gpu["nvml"] and facts["nvidia"]["loaded"] and not driver_error(facts)
    firmware = gpu["nvml"].get("firmware") if gpu["nvml"] else None
    return Device(
        kind="GPU",
        name=gpu["model"],
        works=None if unasked else bool(gpu["nvml"]),
        firmware=firmware,
        pcie=None,
        speed_mbps=None,
    )


def _nic(facts: Facts, nic: Nic) -> Device:
    address, live = nic["address"], interface_named(facts["interfaces"], nic["interface"])
    return Device(
        kind="NIC",
        name=nic["interface"] or address,
        works=bool(nic["driver"]) and VIEW.facts(facts)["devices"][address]["answers"],
        firmware=VIEW.facts(facts)["nic_firmware"].get(address),
        pcie=link_text(facts["pci"][address]["link"]),
        speed_mbps=live["speed"] if live["carrier"] else None,
    )


def condition(facts: Facts) -> Condition:
    """The host as it is. A GPU's PCIe link follows its load, and is left out."""
    devices = {gpu["address"]: _gpu(facts, gpu) for gpu in facts["gpus"] if gpu["address"]}
    devices.update({nic["address"]: _nic(facts, nic) for nic in facts["nics"]})
    return {"kernel": facts["kernel"]["release"], "driver": facts["nvidia"]["version"], "devices": devices}


def differences(good: Condition, now: Condition) -> list[str]:
    """Of what is known both then and now."""
    pairs: list[tuple[str, object, object]] = [
        ("kernel", good["kernel"], now["kernel"]),
        ("driver", good["driver"], now["driver"]),
    ]
    for address in sorted(set(good["devices"]) & set(now["devices"])):
        was, device = good["devices"][address], now["devices"][address]
        speeds = [f"{side['speed_mbps'] / 1000:g} Gb/s" if side["speed_mbps"] else None for side in (was, device)]
        pairs.append((f"{device['kind']} firmware", was["firmware"], device["firmware"]))
        pairs += [
            (f"PCIe link of {device['name']}", was["pcie"], device["pcie"]),
            (f"speed of {device['name']}", speeds[0], speeds[1]),
        ]
    return list(dict.fromkeys(f"{what} {was} -> {new}" for what, was, new in pairs if was and new and was != new))


def news(facts: Facts, results: list[Result]) -> HistoryNews:
    """The condition to record as good, if a tuned host has no symptom and has changed. Absent devices stay in it."""
    good, now = VIEW.facts(facts)["history"]["known_good"], condition(facts)
    troubled = any(e["check"] in SYMPTOMS and e["status"] in ("blocked", "advice") for e in results)
    troubled = troubled or any(
        e["status"] == "drift" or (e["status"] == "blocked" and e["check"] in _OF_A_BOOT) for e in results
    )
    # A first record is worth having in any case: one host's link may never have been faster.
    if not facts["record"]["concerns"] or VIEW.facts(facts)["history_error"] or (troubled and good):
        return {}
    for address, was in good["devices"].items() if good else ():
        seen = {key: value for key, value in now["devices"].get(address, {}).items() if value is not None}
        now["devices"][address] = cast(Device, {**was, **seen})
    now["driver"] = now["driver"] or (good["driver"] if good else None)
    return {} if good and all(dict(good)[key] == value for key, value in now.items()) else {"known_good": now}


def with_changes(facts: Facts, results: list[Result]) -> list[Result]:
    """Say beside each symptom what differs from the last good condition."""
    good = VIEW.facts(facts)["history"]["known_good"]
    changed = "; ".join(differences(good, condition(facts))) if good else ""
    for entry in results if good and changed else ():
        if good and entry["check"] in SYMPTOMS and entry["status"] in ("blocked", "advice"):
            entry["reason"] += f". Changed since it was good on {good['time'][:10]}: {changed}"
    return results


def _lost(facts: Facts, plan: Plan, good: KnownGood) -> Iterator[Result]:
    now, cures = condition(facts)["devices"], plan["traits"]["health"]
    for address, was in good["devices"].items():
        device, health = now.get(address), VIEW.facts(facts)["devices"].get(address)
        unplugged = was["kind"] == "NIC" and not device and nic_may_leave(facts, plan)
        reported = (health and not health["answers"]) or (device and was["kind"] == "GPU" and driver_error(facts))
        if was["works"] and not unplugged and not reported and (not device or device["works"] is False):
            reason = f"this {was['kind']} worked on {good['time'][:10]}, and " + (
                "has no driver now" if device else "is off the PCI bus now"
            )
            cure = cures["gpu_cure" if was["kind"] == "GPU" else "nic_cure"]
            fix = f"install its driver for kernel {facts['kernel']['release']}" if device else cure
            yield result("known-good", address, "blocked", reason, f"{fix}; {ACCEPT}")


def check(facts: Facts, plan: Plan) -> Iterator[Result]:
    """A Spark's NIC that has left the bus is waiting for a cable, which another check tells."""
    stored, error = VIEW.facts(facts)["history"], VIEW.facts(facts)["history_error"]
    if error or not stored["known_good"] or not facts["pci_readable"]:
        finding = (
            Finding("unknown", error, "see docs/state.md in the collection")
            if error
            else Finding("skipped", "no good condition is recorded yet")
        )
        yield finding.of("known-good", "host")
        return
    found = merged(_lost(facts, plan, stored["known_good"]))
    for link, rate in stored["rates"].items():
        if rate["gbps"] < rate["best_gbps"] / 2:
            best = f"{rate['best_gbps']:.3g} on {rate['best_time'][:10]}"
            reason = f"it moved {rate['gbps']:.3g} Gb/s on {rate['time'][:10]}, and {best}"
            found.append(
                result("known-good", link, "advice", reason, f"reboot both ends, and test the link again; {ACCEPT}")
            )
    changed = "; ".join(differences(stored["known_good"], condition(facts)))
    yield from found or [result("known-good", "host", "ok", changed and f"changed since: {changed}")]
