"""Someone else's configuration for ports, in one shape whatever file it comes from."""

from __future__ import annotations

from typing import Final

from ...model.network import Manager, PortConfig

OURS = "hosttune-"
PRIORITY = 500  # of our profiles; NetworkManager's default is 0, and 999 the most
NM: Final = "networkmanager"
NETWORKD: Final = "networkd"
# networkd gives a port to the first file that matches it, and netplan's names for ours begin like this.
OUR_NETWORK_FILES = f"10-netplan-0-{OURS}"


def new_config(file: str, name: str, backend: Manager | None) -> PortConfig:
    """A firm one for every port, for the caller to narrow."""
    return PortConfig(
        file=file,
        id=name,
        backend=backend,
        kind="port",
        names=[],
        mac=None,
        drivers=[],
        paths=[],
        firm=True,
        yields=False,
        stacked=[],
        needed_by=[],
    )
