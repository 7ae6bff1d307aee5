"""Other people's files that are moved to a backup for ports. Each returns with the last port that it competed for."""

from __future__ import annotations

from ...core.transaction import Transaction
from ...facts.network import matching
from ...model.facts import Facts
from ...model.network import Port, name_of
from . import port_state
from .rehearsal import refusal


class PortBackups:
    """`tx.data["aside"]` has, for each file, the `interfaces` that it configures and the `ids` that it defines."""

    def __init__(self, tx: Transaction) -> None:
        self.tx = tx

    def holds_for(self, port: Port) -> bool:
        """Whether a file for this port's interface is in a backup."""
        return any(name_of(port) in entry["interfaces"] for entry in self.tx.data.get("aside", {}).values())

    def _refused(self, files: list[str]) -> list[str]:
        """The files that stay in their backup, as netplan would refuse its whole configuration with them."""
        tx, originals = self.tx, self.tx.entry["originals"]["files"]
        copies = {file: original.get("copy") for file in files if (original := originals.get(file))}
        back = {file: tx.host.read(copy) for file, copy in copies.items() if copy and file.endswith(".yaml")}
        why = None if tx.check else refusal(tx.system, {f: d for f, d in back.items() if not tx.host.exists(f)})
        for file in back if why else ():
            tx.leave(file, f"with it, {why}", f"fix that in the other files or in {copies[file]}, and run again")
        return list(back) if why else []

    def swap(self, facts: Facts, settled: list[Port], saved: list[Port]) -> tuple[list[str], list[str]]:
        """Back up the files that conflict with the settled ports, and restore those that conflict with no saved port.

        Returns the files that moved, and the netplan definitions that came or went. What a file defines for other
        ports is not among those, and so runs on until the next boot.
        """
        tx, live = self.tx, facts["interfaces"]
        backups = tx.data.setdefault("aside", {})
        leaving: dict[str, set[str]] = {}
        ids: list[str] = []
        for port in settled:
            for config in (config for config in port_state.conflicts(facts, port) if config["file"] in tx.take_over):
                leaving.setdefault(config["file"], set()).add(name_of(port))
                ids += [config["id"]] if config["file"].endswith(".yaml") else []
        for file, names in leaving.items():
            configs = [config for config in facts["network"]["claims"] if config["file"] == file]
            names |= {name for name in live if any(matching.covers(c, name, live[name]) for c in configs)}
            names |= {name for config in configs for name in config["names"]}
            backups[file] = {"interfaces": sorted(names), "ids": [config["id"] for config in configs]}
            tx.back_up(file)
        in_use = {name_of(port) for port in saved}
        returning = [file for file, entry in backups.items() if not in_use & set(entry["interfaces"])]
        for file in self._refused(returning):
            returning.remove(file)
        for file in returning:
            if file in tx.entry["originals"]["files"]:
                tx.restore(file)
            ids += backups[file]["ids"] if file.endswith(".yaml") else []
            del backups[file]
        return [*leaving, *returning], list(dict.fromkeys(ids))
