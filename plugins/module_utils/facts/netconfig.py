"""What configures ports on disk: NetworkManager's profiles, netplan's files and systemd-networkd's.

Only names, addresses, routes and MTUs are taken from these files, which may hold secrets.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from ..common import Json
from ..host import Host

OURS = "hosttune-"
PRIORITY = 500  # of our profiles; NetworkManager's default is 0, and 999 the most
NM, NETWORKD = "networkmanager", "networkd"
NETPLAN_FOLDERS = ("/lib/netplan", "/etc/netplan", "/run/netplan")
SAVED_PROFILES = "/etc/NetworkManager/system-connections"
VOLATILE_PROFILES = "/run/NetworkManager/system-connections"
NETWORKD_FOLDER = "/etc/systemd/network"


def sections(text: str) -> dict[str, dict[str, str]]:
    """An INI file. Sections with one name are merged, and the last value of a key counts."""
    found: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for line in map(str.strip, text.split("\n")):
        if line.startswith("[") and line.endswith("]"):
            current = found.setdefault(line[1:-1], {})
        elif "=" in line and not line.startswith(("#", ";")):
            key, value = line.split("=", 1)
            current[key.strip()] = value.strip()
    return found


def _claim(file: str, name: str, backend: str | None, **more: Any) -> Json:
    """Someone else's configuration. A `firm` one does more than ask for DHCP, and so cannot simply be outranked."""
    return {"file": file, "id": name, "backend": backend, "names": [], "mac": None, "drivers": [], "firm": True, **more}


def _numbered(keys: dict[str, dict[str, str]], word: str) -> list[list[str]]:
    rows = [(key, value) for family in ("ipv4", "ipv6") for key, value in keys.get(family, {}).items()]
    return [value.rstrip(";").split(",") for key, value in rows if re.fullmatch(word + r"\d*", key) and value]


def parse_profile(text: str) -> Json:
    """The parts of a keyfile that hosttune sets."""
    keys = sections(text)
    connection, wired = keys.get("connection", {}), keys.get("ethernet") or keys.get("802-3-ethernet", {})
    routes = []
    for row in _numbered(keys, "routes?"):
        to, via, metric = [*row, "", ""][:3]
        hop = None if via in ("", "0.0.0.0", "::") else via
        routes.append({"to": to, "via": hop, "metric": int(metric) if metric.isdecimal() else None})
    priority = connection.get("autoconnect-priority", "")
    names = connection.get("interface-name") or keys.get("match", {}).get("interface-name", "")
    addresses = _numbered(keys, "address(es)?")
    return {
        "id": connection.get("id", ""),
        "uuid": connection.get("uuid", ""),
        "wired": connection.get("type") in ("ethernet", "802-3-ethernet"),
        "names": [name for name in names.split(";") if name],
        "mac": wired.get("mac-address", "").lower() or None,
        "autoconnect": connection.get("autoconnect") not in ("false", "0"),
        "priority": int(priority) if re.fullmatch(r"-?[0-9]{1,4}", priority) else 0,
        "member": "master" in connection or "controller" in connection,
        "mtu": int(wired["mtu"]) if wired.get("mtu", "").isdecimal() else None,
        "dhcp": keys.get("ipv4", {}).get("method", "auto") == "auto",
        "gateway": any(len(row) > 1 for row in addresses)
        or any("gateway" in keys.get(f, {}) for f in ("ipv4", "ipv6")),
        "addresses": [row[0] for row in addresses],
        "routes": routes,
    }


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _words(value: Any) -> list[str]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, str)]


def _netplan_claims(file: str, network: Json, renderer: Any) -> Iterator[Json]:
    for kind in ("ethernets", "bonds", "bridges", "vlans", "wifis", "tunnels", "vrfs", "modems"):
        group = _mapping(network.get(kind))
        for name, entry in group.items():
            if name == "renderer":
                continue
            entry = _mapping(entry)
            backend = (
                NM if (entry.get("renderer") or group.get("renderer") or renderer) == "NetworkManager" else NETWORKD
            )
            if kind != "ethernets":
                yield _claim(file, name, backend, names=[name, *_words(entry.get("interfaces"))])
                continue
            match = _mapping(entry.get("match"))
            extra = _mapping(_mapping(entry.get("networkmanager")).get("passthrough"))
            dormant = extra.get("connection.autoconnect") == "false"
            names = _words(entry.get("set-name")) + _words(match.get("name")) if "match" in entry else [name]
            yield _claim(
                file,
                name,
                backend,
                names=names,
                mac=next(iter(_words(match.get("macaddress"))), "").lower() or None,
                drivers=_words(match.get("driver")),
                firm=not dormant and any(entry.get(key) for key in ("addresses", "mtu", "routes")),
            )


def netplan_claims(files: dict[str, str]) -> list[Json]:
    """What these files define. Of one that cannot be parsed, every word is taken for an interface's name."""
    from .plain_yaml import load

    claims, networks, renderer = [], {}, None
    for file in sorted(files, key=lambda path: path.rpartition("/")[2]):
        try:
            networks[file] = _mapping(_mapping(load(files[file])).get("network"))
            renderer = networks[file].get("renderer") or renderer
        except ValueError:
            words = re.findall(r"\b(?:en|eth|ib|bond|br|wl)[\w.-]*\d\b", re.sub(r"#.*", "", files[file]))
            claims += [_claim(file, word, None, names=[word]) for word in dict.fromkeys(words)]
    return claims + [claim for file, network in networks.items() for claim in _netplan_claims(file, network, renderer)]


def _networkd_claim(file: str, text: str) -> list[Json]:
    keys = sections(text)
    match, network = keys.get("Match", {}), keys.get("Network", {})
    names, drivers = match.get("Name", "").split(), match.get("Driver", "").split()
    mac = (match.get("MACAddress") or match.get("PermanentMACAddress", "")).lower() or None
    # networkd takes the first file that matches, and netplan names ours 10-netplan-0-hosttune-*.
    first = file.rpartition("/")[2] < "10-netplan-0"
    firm = first or "Address" in keys or any(key in network for key in ("Address", "Bond", "Bridge"))
    if not (names or drivers or mac) or keys.get("Link", {}).get("Unmanaged") in ("yes", "true"):
        return []
    return [_claim(file, "", NETWORKD, names=names, mac=mac, drivers=drivers, firm=firm)]


def _running(host: Host, unit: str) -> bool:
    return host.link(f"/run/systemd/units/invocation:{unit}.service") is not None


def read(host: Host) -> Json:
    """`profiles` are hosttune's own, `claims` everyone else's, and `unread` the files that need root."""
    unread: list[str] = []

    def texts(folders: tuple[str, ...], pattern: str) -> dict[str, str]:
        names = [(folder, name) for folder in folders for name in host.list(folder) if re.fullmatch(pattern, name)]
        found = {f"{folder}/{name}": host.text(f"{folder}/{name}") for folder, name in names}
        unread.extend(path for path, text in found.items() if text is None and host.exists(path))
        return {path: text for path, text in found.items() if text}

    profiles, claims = [], []
    backups = r"(?!.*(?:~|\.(?:nmmeta|bak|tmp|orig|rej|swp|pem|der|rpmnew|dpkg-\w+))$)[^.].*"
    for file, text in texts((SAVED_PROFILES, VOLATILE_PROFILES), backups).items():
        profile = parse_profile(text)
        saved = file.startswith("/etc/")
        if profile["id"].startswith(OURS):
            # Ubuntu keeps a saved profile in netplan, and generates the keyfile from it.
            in_netplan = "/netplan-" in file and host.exists(f"/etc/netplan/90-NM-{profile['uuid']}.yaml")
            profiles.append(dict(profile, file=file, saved=saved or in_netplan))
        elif saved and profile["wired"] and profile["autoconnect"] and (profile["names"] or profile["mac"]):
            firm = bool(profile["addresses"] or profile["member"] or profile["priority"] >= PRIORITY)
            claims.append(_claim(file, profile["id"], NM, names=profile["names"], mac=profile["mac"], firm=firm))
    own = {f"/etc/netplan/90-NM-{profile['uuid']}.yaml" for profile in profiles}
    netplan = texts(NETPLAN_FOLDERS, r"(?!90-hosttune-)[^.].*\.yaml")
    netplan = {file: text for file, text in netplan.items() if file not in own}
    claims += netplan_claims(netplan) if netplan else []
    networkd = _running(host, "systemd-networkd")
    for file, text in texts((NETWORKD_FOLDER,) if networkd else (), r"[^.].*\.network").items():
        claims += _networkd_claim(file, text)
    unread += [f for f in (SAVED_PROFILES, VOLATILE_PROFILES) if host.exists(f) and not host.exists(f + "/.")]
    return {
        NM: _running(host, "NetworkManager"),
        NETWORKD: networkd,
        "netplan": host.exists("/usr/sbin/netplan"),
        "ethtool": any(host.exists(folder + "/ethtool") for folder in ("/usr/sbin", "/sbin", "/usr/bin")),
        "profiles": profiles,
        "claims": claims,
        "unread": unread,
    }
