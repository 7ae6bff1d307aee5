"""systemd-networkd's own files and drop-ins."""

from __future__ import annotations

import os

from ...base.ini import ini
from ...model.network import PortConfig
from .port_config import NETWORKD, OUR_NETWORK_FILES, new_config

DIRECTORY = "/etc/systemd/network"
_STACKED = ("VLAN", "MACVLAN", "MACVTAP", "IPVLAN", "IPVTAP", "VXLAN", "Tunnel", "MACsec", "Xfrm", "IPoIB")
# With one of these a drop-in for our file changes what the port comes up with.
_DECISIVE = {
    "Match": None,
    "Link": ("MTUBytes", "Unmanaged", "ActivationPolicy"),
    "Network": ("Address", "DHCP", "Bond", "Bridge", "VRF"),
}


def _patterns(words: list[str]) -> list[str]:
    """For systemd one ! inverts the whole list."""
    return ["!" + word.lstrip("!") for word in words] if words and words[0].startswith("!") else words


def stacked(text: str) -> list[str]:
    """The lines that put devices on top of a port."""
    network = ini(text).get("Network", {})
    return [f"{key}={name}" for key in _STACKED for name in network.get(key, ()) if name]


def config_of(file: str, text: str) -> PortConfig | None:
    """None for a file that is for no Ethernet port."""
    keys = ini(text)
    match = {key: words for key, values in keys.get("Match", {}).items() if (words := " ".join(values).split())}
    network, config = keys.get("Network", {}), new_config(file, "", NETWORKD)
    other_type = match.get("Type", ["ether"])[0][:1] != "!" and "ether" not in match.get("Type", ["ether"])
    if not match or other_type or match.get("Kind", ["!"])[0][:1] != "!":
        return None
    config["names"], config["drivers"], config["paths"] = (
        _patterns(match.get(k, [])) for k in ("Name", "Driver", "Path")
    )
    config["mac"] = " ".join(match.get("MACAddress") or match.get("PermanentMACAddress", ())).lower() or None
    first = os.path.basename(file)[: len(OUR_NETWORK_FILES)] <= OUR_NETWORK_FILES
    if not first and keys.get("Link", {}).get("Unmanaged", [""])[-1] in ("yes", "true"):
        return None
    config["yields"] = not first and not any(key in network for key in ("Bond", "Bridge", "VRF"))
    config["firm"] = not config["yields"] or "Address" in keys or "Address" in network
    config["stacked"] = stacked(text)
    config["needed_by"] = [line.partition("=")[2] for line in config["stacked"]]
    return config


def drop_in_config(file: str, text: str, interface: str) -> PortConfig | None:
    """Someone else's drop-in for the file that netplan makes for a port of ours."""
    keys = ini(text)
    if not any(name in keys and (own is None or set(own) & set(keys[name])) for name, own in _DECISIVE.items()):
        return None
    config = new_config(file, "", NETWORKD)
    config["names"] = [interface]
    config["needed_by"] = [line.partition("=")[2] for line in stacked(text)]
    return config
