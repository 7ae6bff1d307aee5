"""NetworkManager's keyfiles, and the devices that its configuration tells it to leave alone."""

from __future__ import annotations

import re

from ...base.ini import sections
from ...model.network import Connection, DeviceRule, PortConfig, Route
from ...system.host import Host
from .matching import is_bound
from .port_config import NM, PRIORITY, new_config

SAVED_PROFILES = "/etc/NetworkManager/system-connections"
VOLATILE_PROFILES = "/run/NetworkManager/system-connections"
_SNIPPETS = ("/usr/lib/NetworkManager/conf.d", "/run/NetworkManager/conf.d", "/etc/NetworkManager/conf.d")
_MAIN = "/etc/NetworkManager/NetworkManager.conf"
_FROM_NETPLAN = _SNIPPETS[1] + "/netplan.conf"  # its sources are checked instead


# What hosttune writes into a profile, and what NetworkManager or netplan add by themselves.
_USUAL = re.compile(
    r"connection\.(id|uuid|type|interface-name|autoconnect|autoconnect-priority|timestamp)|match\.path"
    r"|(802-3-)?ethernet\.(mtu|wake-on-lan)|ipv[46]\.(method|address(es)?\d*|routes?\d*|addr-gen-mode|ip6-privacy)"
)


def _numbered(keys: dict[str, dict[str, str]], word: str) -> list[list[str]]:
    rows = [(key, value) for family in ("ipv4", "ipv6") for key, value in keys.get(family, {}).items()]
    return [value.rstrip(";").split(",") for key, value in rows if re.fullmatch(word + r"\d*", key) and value]


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.split("[;,]", text) if item.strip()]


def parse_profile(text: str, file: str = "") -> Connection:
    """The parts of a keyfile that hosttune sets."""
    keys = sections(text)
    connection, wired = keys.get("connection", {}), keys.get("ethernet") or keys.get("802-3-ethernet", {})
    routes: list[Route] = []
    for row in _numbered(keys, "routes?"):
        to, via, metric = [*row, "", ""][:3]
        hop = None if via in ("", "0.0.0.0", "::") else via
        routes.append({"to": to, "via": hop, "metric": int(metric) if metric.isdecimal() else None})
    priority, match = connection.get("autoconnect-priority", ""), keys.get("match", {})
    addresses = _numbered(keys, "address(es)?")
    named = [f"{section}.{key}" for section, pairs in keys.items() for key, value in pairs.items() if value]
    return {
        "id": connection.get("id", ""),
        "uuid": connection.get("uuid", ""),
        "file": file,
        "stored": None,
        "saved": file.startswith("/etc/"),
        "port": None,
        "wired": connection.get("type") in ("ethernet", "802-3-ethernet"),
        "names": _items(connection.get("interface-name") or match.get("interface-name", "")),
        "mac": wired.get("mac-address", "").lower() or None,
        "drivers": _items(match.get("driver", "")),
        "paths": _items(match.get("path", "")),
        "parent": keys.get("vlan", {}).get("parent"),
        # One that belongs to a user starts only while that user is logged in.
        "autoconnect": connection.get("autoconnect") not in ("false", "0") and not connection.get("permissions"),
        "priority": int(priority) if re.fullmatch(r"-?[0-9]{1,4}", priority) else 0,
        "member": "master" in connection or "controller" in connection,
        "mtu": int(wired["mtu"]) if wired.get("mtu", "").isdecimal() else None,
        "dhcp": keys.get("ipv4", {}).get("method", "auto") == "auto",
        "gateway": any(len(row) > 1 for row in addresses)
        or any("gateway" in keys.get(f, {}) for f in ("ipv4", "ipv6")),
        "addresses": [row[0] for row in addresses],
        "routes": routes,
        "extras": [name for name in named if not _USUAL.fullmatch(name)],
    }


def config_of(file: str, profile: Connection) -> PortConfig | None:
    """None for a profile that no port would start with."""
    config = new_config(file, profile["id"], NM)
    config["names"], config["mac"] = profile["names"], profile["mac"]
    config["drivers"], config["paths"] = profile["drivers"], profile["paths"]
    if not profile["wired"]:
        config["kind"] = "virtual"
        return config if profile["names"] and profile["autoconnect"] else None
    static = bool(profile["addresses"] or profile["member"])
    config["firm"] = (is_bound(config) and static) or profile["priority"] >= PRIORITY
    return config if profile["autoconnect"] else None


def device_rules(host: Host) -> list[DeviceRule]:
    """`unmanaged-devices`, which nothing overrules, and then the [device] sections, those of later files first."""
    by_name = {
        name: f"{directory}/{name}"
        for directory in _SNIPPETS
        for name in host.list(directory)
        if name.endswith(".conf")
    }
    ordered = [
        [path for _name, path in sorted(by_name.items()) if path.startswith(directory)] for directory in _SNIPPETS
    ]
    listed: dict[str, str] = {}
    rules: list[DeviceRule] = []
    for file in (*ordered[0], *ordered[1], _MAIN, *ordered[2]):
        keys = sections(host.text(file) or "") if file != _FROM_NETPLAN else {}
        if keys.get(".config", {}).get("enable") in ("false", "no"):
            continue
        for key, value in keys.get("keyfile", {}).items():
            if key == "unmanaged-devices-":
                listed = {item: source for item, source in listed.items() if item not in _items(value)}
            elif key in ("unmanaged-devices", "unmanaged-devices+"):
                listed = {**(listed if key.endswith("+") else {}), **dict.fromkeys(_items(value), file)}
        rules[:0] = [
            DeviceRule(
                file=file,
                devices=_items(section.get("match-device", "*")),
                managed=section["managed"].lower() in ("1", "true", "yes", "on"),
            )
            for name, section in sorted(keys.items(), key=lambda item: item[0] == "device")
            if name.startswith("device") and "managed" in section
        ]
    exceptions = [item for item in listed if item.startswith("except:")]
    sources = {file for item, file in listed.items() if item not in exceptions} or set(listed.values())
    strict = [
        DeviceRule(file=file, devices=[i for i in listed if listed[i] == file or i in exceptions], managed=False)
        for file in sorted(sources)
    ]
    return strict + rules
