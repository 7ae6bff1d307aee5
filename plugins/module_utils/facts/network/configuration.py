"""What configures ports on disk: NetworkManager's profiles, netplan's files and systemd-networkd's.

Only names, addresses, routes and MTUs are taken from these files, which may hold secrets.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from ...base.common import BANNER
from ...model.network import Configuration, Connection, Manager, Port, PortConfig, name_of
from ...system.host import Host
from ..services import UNITS
from . import netplan_files, netplan_generator, networkd_files, networkmanager_files
from .networkmanager_files import SAVED_PROFILES, VOLATILE_PROFILES, parse_profile
from .port_config import NETWORKD, NM, OUR_NETWORK_FILES, OURS, PRIORITY

NETWORKD_DIRECTORY = networkd_files.DIRECTORY
_OUR_NETPLAN_FILES = f"/etc/netplan/90-{OURS}"
_NOT_A_BACKUP = r"(?!.*(?:~|\.(?:nmmeta|bak|tmp|orig|rej|swp|pem|der|rpmnew|dpkg-\w+))$)[^.].*"
_UNITS: dict[Manager, str] = {NM: "NetworkManager.service", NETWORKD: "systemd-networkd.service"}
# With this Ubuntu's NetworkManager leaves wired ports alone, unless netplan hides it.
_WIRED_OFF = "NetworkManager/conf.d/10-globally-managed-devices.conf"


def _port_of(profile: Connection, saved: dict[str, Port]) -> str | None:
    """The port whose profile this is. One that was renamed is known by its UUID.

    A name like ours is not enough: a user may well call a VLAN on the port tx hosttune-tx.100.
    """
    for name, port in saved.items():
        if profile["uuid"] and profile["uuid"] == port.get("uuid"):
            return name
    name = profile["id"].removeprefix(OURS)
    marked = name in saved or (profile["wired"] and "." not in name)
    return name if profile["id"].startswith(OURS) and marked else None


def _adopt_renamed(profiles: list[Connection], saved: dict[str, Port]) -> None:
    """Release 1.0.0 recorded no UUID, so a profile of its that was renamed is known by what it sets."""
    missing = set(saved) - {profile["port"] for profile in profiles}
    for name in sorted(missing):
        port = saved[name]
        marks = (None, PRIORITY, [port["interface"]], [port["address"]] if port["address"] else [])
        alike = [p for p in profiles if (p["port"], p["priority"], p["names"], p["addresses"]) == marks]
        if port["backend"] == NM and "uuid" not in port and len(alike) == 1:
            alike[0]["port"] = name


def _stored_profile(definition: netplan_files.Definition, generated: Connection | None) -> Connection:
    """A profile that Ubuntu keeps in netplan. The next boot follows that file, and not the keyfile made from it."""
    uuid = os.path.basename(definition.file).removeprefix("90-NM-").removesuffix(".yaml")
    profile = generated or parse_profile(f"[connection]\nuuid={uuid}\nautoconnect=false", definition.file)
    if definition.passed("connection.autoconnect") == "false" or definition.passed("connection.permissions"):
        profile["autoconnect"] = False
    if re.fullmatch(r"-?[0-9]{1,4}", priority := definition.passed("connection.autoconnect-priority")):
        profile["priority"] = int(priority)
    profile["id"] = "".join(netplan_files.words(definition.profile.get("name"))) or profile["id"]
    profile["addresses"] = netplan_files.words(definition.whole.get("addresses"))
    mtu = "".join(netplan_files.words(definition.whole.get("mtu")))
    profile["mtu"] = int(mtu) if mtu.isdecimal() else profile["mtu"]
    profile["names"] = (
        netplan_files.words(netplan_files.mapping(definition.whole.get("match")).get("name")) or profile["names"]
    )
    return {**profile, "stored": definition.file, "saved": True, "wired": True}


def _profiles(
    keyfiles: dict[str, bytes], hierarchy: netplan_files.Hierarchy, saved: dict[str, Port]
) -> list[Connection]:
    """Every profile, each with the `port` that it is ours for, or None."""
    found = [parse_profile(data.decode(errors="replace"), file) for file, data in keyfiles.items()]
    generated = {f"/etc/netplan/90-NM-{p['uuid']}.yaml": p for p in found if "/netplan-" in p["file"]}
    for definition in hierarchy.definitions:
        if definition.file.startswith("/etc/netplan/90-NM-") and definition.kind == "ethernets":
            keyfile = generated.get(definition.file)
            found = [p for p in found if p is not keyfile] + [_stored_profile(definition, keyfile)]
    for profile in found:
        profile["port"] = _port_of(profile, saved)
    _adopt_renamed(found, saved)
    return found


def _tie_vlans(configs: list[PortConfig], profiles: list[Connection]) -> None:
    """A VLAN whose parent is a profile's UUID, and not an interface, comes up only with that profile."""
    files = {profile["uuid"]: profile["stored"] or profile["file"] for profile in profiles}
    for vlan in profiles:
        for config in configs if vlan["parent"] in files and vlan["autoconnect"] else ():
            if config["file"] == files[vlan["parent"] or ""]:
                config["firm"] = True
                config["needed_by"].append(vlan["id"])


def _running(host: Host, unit: str) -> bool:
    return host.link(f"/run/systemd/units/invocation:{unit}.service") is not None


def _switched_off(host: Host) -> dict[Manager, str]:
    """netplan enables networkd by itself, so only NetworkManager can be disabled."""
    found = {name: "masked" for name, unit in _UNITS.items() if host.resolve(f"{UNITS}/{unit}") == "/dev/null"}
    enabled = any(
        host.link(f"{UNITS}/{directory}/{_UNITS[NM]}") for directory in host.list(UNITS) if ".wants" in directory
    )
    if host.exists(f"/lib/systemd/system/{_UNITS[NM]}") and not enabled:
        found.setdefault(NM, "disabled")
    return found


def _wired_enabled_by(
    host: Host, hierarchy: netplan_files.Hierarchy, theirs: list[netplan_files.Definition]
) -> list[str]:
    if not host.exists(f"/usr/lib/{_WIRED_OFF}") or host.exists(f"/etc/{_WIRED_OFF}"):
        return []
    files = {file for file, backend in hierarchy.renderers.items() if backend == NM}
    return sorted(files | {definition.file for definition in theirs if definition.backend == NM})


def read(host: Host, saved: dict[str, Port] | None = None) -> Configuration:
    """`profiles` are hosttune's own, `claims` everyone else's, `unread` the files that need root, and `broken` the
    netplan files that are not understood. `saved` is the state file's ports.
    """
    unread: list[str] = []

    def contents(paths: Iterable[str]) -> dict[str, bytes]:
        found = {path: host.read(path) for path in paths}
        unread.extend(path for path, data in found.items() if data is None and host.exists(path))
        return {path: data for path, data in found.items() if data is not None}

    def listed(directory: str, pattern: str) -> list[str]:
        return [f"{directory}/{name}" for name in host.list(directory) if re.fullmatch(pattern, name)]

    has_netplan = host.exists("/usr/sbin/netplan")
    files = contents(netplan_generator.paths(host))
    hierarchy = netplan_files.read(files)
    # A file of ours that is damaged is drift, which a run fixes.
    broken = [error for error in hierarchy.errors if not error["file"].startswith(_OUR_NETPLAN_FILES)]
    if not broken and not unread:
        damaged = {error["file"] for error in hierarchy.errors}
        error = netplan_generator.parse_error(host, {file: data for file, data in files.items() if file not in damaged})
        broken = [error] if error and not error["file"].startswith(_OUR_NETPLAN_FILES) else []

    keyfiles = contents([*listed(SAVED_PROFILES, _NOT_A_BACKUP), *listed(VOLATILE_PROFILES, _NOT_A_BACKUP)])
    profiles = _profiles(keyfiles, hierarchy, saved or {})
    ours = [profile for profile in profiles if profile["port"]]
    stored = {profile["stored"] for profile in ours}
    own = [d for d in hierarchy.definitions if d.file in stored or d.file.startswith(_OUR_NETPLAN_FILES)]
    theirs = [definition for definition in hierarchy.definitions if definition not in own]
    found = [
        networkmanager_files.config_of(profile["file"], profile)
        for profile in profiles
        if not profile["port"] and profile["file"].startswith(SAVED_PROFILES)
    ]

    def drop_ins(file: str) -> dict[str, str]:
        found = contents(listed(file + ".d", r"[^.].*\.conf"))
        return {path: data.decode(errors="replace") for path, data in found.items()}

    for config in netplan_files.configs(hierarchy, theirs):
        more = networkd_files.stacked(
            "\n".join(drop_ins(f"{NETWORKD_DIRECTORY}/10-netplan-{config['id']}.network").values())
        )
        if config["backend"] == NETWORKD and config["yields"]:
            config["stacked"] += more
            config["needed_by"] += [line.partition("=")[2] for line in more]
        found.append(config)
    networkd = _running(host, "systemd-networkd")
    for file, data in contents(listed(NETWORKD_DIRECTORY, r"[^.].*\.network") if networkd else ()).items():
        found.append(
            networkd_files.config_of(file, "\n".join([data.decode(errors="replace"), *drop_ins(file).values()]))
        )
    for name, port in (saved or {}).items():
        for file, text in drop_ins(f"{NETWORKD_DIRECTORY}/{OUR_NETWORK_FILES}{name}.network").items():
            if BANNER not in text and port["backend"] == NETWORKD:
                found.append(networkd_files.drop_in_config(file, text, name_of(port)))
    configs = [config for config in found if config]
    _tie_vlans(configs, profiles)
    # For a file of ours, someone else's that names its definition or its UUID, and would fail without it.
    built_on = {mine["file"]: other["file"] for mine in ours for other in profiles if other["parent"] == mine["uuid"]}
    built_on.update({mine.file: other.file for mine in own for other in theirs if mine.id in other.lower})
    unread += [f for f in (SAVED_PROFILES, VOLATILE_PROFILES) if host.exists(f) and not host.exists(f + "/.")]
    return {
        "networkmanager": _running(host, "NetworkManager"),
        "networkd": networkd,
        "netplan": has_netplan,
        "ethtool": any(host.exists(directory + "/ethtool") for directory in ("/usr/sbin", "/sbin", "/usr/bin")),
        "profiles": ours,
        "claims": configs,
        "unread": unread,
        "broken": broken if has_netplan else [],
        "renderers": hierarchy.renderers,
        "device_rules": networkmanager_files.device_rules(host),
        "built_on": built_on,
        "switched_off": _switched_off(host),
        "wired_enabled_by": _wired_enabled_by(host, hierarchy, theirs),
    }
