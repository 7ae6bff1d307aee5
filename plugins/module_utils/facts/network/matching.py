"""Which of other people's configuration applies to an interface."""

from __future__ import annotations

from fnmatch import fnmatchcase

from ...model.facts import Facts
from ...model.network import Interface, Manager, PortConfig, interface_named
from .port_config import NETWORKD, NM

FIX_NETPLAN = "fix or remove it, until `netplan get` runs without an error"
FIX_UNMANAGED = "take the port out of that list, and run `systemctl reload NetworkManager`"


def _fits(patterns: list[str], *values: str) -> bool:
    """Patterns as systemd and NetworkManager write them: one of the plain ones fits, and none that begins with !."""
    wanted = [pattern.lstrip("|&") for pattern in patterns if not pattern.startswith("!")]
    barred = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
    hit = [any(fnmatchcase(value, pattern) for pattern in group for value in values) for group in (wanted, barred)]
    return (hit[0] or not wanted) and not hit[1]


def covers(config: PortConfig, name: str, live: Interface) -> bool:
    """Whether a configuration applies to an interface. `live` is blank for one that is not there."""
    if config["mac"]:
        macs = {live["mac"], live["permanent_mac"]} - {None}
        if macs & set(config["mac"].split()):
            return True
        # Without the permanent address, the name that it gives decides.
        return name in config["names"] and not live["permanent_mac"] and (not macs or bool(live["master"]))
    path = f"pci-{live.get('pci')}"
    paths = [
        pattern[pattern.find("pci-") :] if pattern.startswith("platform-") else pattern for pattern in config["paths"]
    ]
    return _fits(config["names"], name) and _fits(config["drivers"], live["driver"] or "") and _fits(paths, path)


def is_bound(config: PortConfig) -> bool:
    """Whether it is for certain ports, and not for any."""
    return bool(config["names"] or config["mac"] or config["drivers"] or config["paths"])


def covering(facts: Facts, name: str) -> list[PortConfig]:
    """The configurations that apply to an interface."""
    return [
        config
        for config in facts["network"]["claims"]
        if covers(config, name, interface_named(facts["interfaces"], name))
    ]


def conflicts(facts: Facts, name: str, backend: Manager) -> list[PortConfig]:
    """The configurations that conflict with ours: static ones, and the other manager's.

    A profile for any port does not.
    """
    configs = [
        config for config in covering(facts, name) if is_bound(config) or config["backend"] != NM or backend == NM
    ]
    return [config for config in configs if config["firm"] or config["backend"] != backend]


def stacked(facts: Facts, name: str) -> list[str]:
    """networkd reads only one file for a port, so ours must name the VLANs that the outranked ones do."""
    return sorted(
        {line for config in covering(facts, name) if config["backend"] == NETWORKD for line in config["stacked"]}
    )


def _is_device(item: str, name: str, live: Interface) -> bool:
    kind, _colon, value = item.partition(":")
    mac = live["permanent_mac"] or live["mac"]
    if kind == "interface-name":
        return name == value[1:] if value.startswith("=") else fnmatchcase(name, value.removeprefix("~"))
    if kind in ("type", "driver"):
        return value.partition("/")[0] == ("ethernet" if kind == "type" else live["driver"])
    return item in ("*", name) or item.removeprefix("mac:").lower() == mac


def unmanaged_by(facts: Facts, name: str | None) -> str | None:
    """The file that tells NetworkManager to leave an interface alone."""
    live = interface_named(facts["interfaces"], name)
    for rule in facts["network"]["device_rules"] if name else ():
        excepted = [item.removeprefix("except:") for item in rule["devices"] if item.startswith("except:")]
        listed = [item for item in rule["devices"] if not item.startswith("except:")] or (["*"] if excepted else [])
        hit = [any(_is_device(item, str(name), live) for item in items) for items in (listed, excepted)]
        if hit[0] and not hit[1]:
            return None if rule["managed"] else str(rule["file"])
    return None
