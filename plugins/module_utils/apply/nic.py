"""Ring sizes and pause frames, live. A udev rule sets them on each NIC that appears later."""

from __future__ import annotations

from collections.abc import Iterator

from ..common import HosttuneError, Json
from ..facts import netlink, pci
from .driver import Driver

_OPTIONS = {"rings": "--set-ring", "pause": "--pause"}


def _words(ways: Json) -> list[str]:
    spelt = {way: ("on" if value else "off") if isinstance(value, bool) else str(value) for way, value in ways.items()}
    return [word for way in sorted(spelt) for word in (way, spelt[way])]


class Nic(Driver):
    """Originals are kept by PCI address and direction, as in `0000:01:00.0 rx`."""

    def _targets(self, setting: str) -> Iterator[tuple[str, str, Json, Json]]:
        """Address, interface, the live values, and the wanted ones; a NIC with no such setting is passed over."""
        wanted = self.tx.wanted.get(setting)
        for nic in pci.read(self.tx.host)["nics"]:
            address = nic["address"]
            live = netlink.tuning(nic["interface"])[setting] if nic["interface"] else None
            chosen = wanted and address in (wanted["only"] or [address]) and address not in wanted["spare"]
            if live:
                yield address, nic["interface"], live, wanted["ways"] if wanted and chosen else {}

    def _set(self, setting: str, interface: str, live: Json, ways: Json) -> None:
        tx = self.tx
        if tx.change(f"{setting} of {interface}", " ".join(_words({w: live[w] for w in ways})), " ".join(_words(ways))):
            said = tx.system.run(["ethtool", _OPTIONS[setting], interface, *_words(ways)]).err.strip()
            now = netlink.tuning(interface)[setting] or {}
            if any(now.get(way) != value for way, value in ways.items()):
                raise HosttuneError(f"hosttune_{setting}: {interface} did not take {' '.join(_words(ways))}. {said}")

    def _converge(self, setting: str) -> None:
        tx = self.tx
        waiting = False
        for address, interface, live, wanted in self._targets(setting):
            for way, value in wanted.items():
                tx.remember(setting, f"{address} {way}", live[way], live[way] != value)
            originals = tx.originals(setting)
            back = {way: originals[f"{address} {way}"] for way in ("rx", "tx") if f"{address} {way}" in originals}
            ways = {way: value for way, value in {**back, **wanted}.items() if live[way] != value}
            if ways and tx.busy:
                waiting = True
                continue
            if ways:
                self._set(setting, interface, live, ways)
            for way in set(back) - set(wanted):
                tx.forget(setting, f"{address} {way}")
        if waiting:
            tx.notes.append(f"{setting} left as they are: {tx.busy[0]}; hosttune_disrupt=true overrides that")
            if self.releases(setting) and setting in tx.previous:
                tx.wanted = {**tx.wanted, setting: tx.previous[setting]}  # the originals outlast a deferred revert

    def after(self) -> None:
        for setting in _OPTIONS:
            if self.manages(setting) or (self.releases(setting) and self.tx.originals(setting)):
                self._converge(setting)
