"""Ports as NetworkManager profiles, changed under a checkpoint.

A change is tried as a new profile in memory, so the saved one stays untouched until the trial is confirmed.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from functools import cached_property
from uuid import uuid4

from ...base.common import HosttuneError
from ...facts.network.configuration import NETWORKD_DIRECTORY
from ...facts.network.port_config import NM, OURS, PRIORITY
from ...model.facts import Facts
from ...model.network import BackendNotes, Port, name_of
from ...model.request import OwnedFile
from . import port_state
from .writer import ACTIVATION_SECONDS, Backend, neighbour_command, owned_file

_SERVICE = "org.freedesktop.NetworkManager"
_CALL = ("busctl", "call", _SERVICE, "/org/freedesktop/NetworkManager", _SERVICE)
_DELETE_NEW_CONNECTIONS = "2"


def settings(port: Port, autoconnect: bool = True) -> list[str]:
    """nmcli's arguments for a port. Each property is named, so that they also undo an edit."""
    found = {
        "connection.id": OURS + port["name"],
        "connection.interface-name": name_of(port),
        "connection.autoconnect": "yes" if autoconnect else "no",
        "connection.autoconnect-priority": str(PRIORITY),
        "connection.permissions": "",
        "802-3-ethernet.mtu": str(port["mtu"]),
        "match.path": port.get("path") or "",
    }
    own = port["address"] and ("ipv6" if ":" in port["address"] else "ipv4")
    routes = ", ".join(" ".join(str(word) for word in (r["to"], r["via"], r["metric"]) if word) for r in port["routes"])
    for family, idle in (("ipv4", "disabled"), ("ipv6", "link-local" if port["mtu"] >= 1280 else "disabled")):
        found[family + ".method"] = "manual" if family == own else idle
        found[family + ".gateway"] = ""
        found[family + ".addresses"] = (port["address"] or "") if family == own else ""
        found[family + ".routes"] = routes if family == own else ""
    return [word for pair in found.items() for word in pair]


class NetworkManager(Backend):
    """Profiles are written through nmcli, since Ubuntu keeps them in netplan and Debian in keyfiles.

    They are never deleted through it: on Ubuntu that rewrites every file in /etc/netplan, and may remove some.
    """

    def _table(self, fields: str, *what: str) -> list[list[str]]:
        out = self.tx.run(["nmcli", "--terse", "--escape", "no", "--fields", fields, *what]).out
        return [line.split(":", fields.count(",")) for line in out.splitlines()]

    @cached_property
    def _devices(self) -> dict[str, dict[str, str]]:
        rows = self._table("STATE,DBUS-PATH,CON-UUID,DEVICE", "device", "status")
        return {row[3]: {"state": row[0], "path": row[1], "uuid": row[2]} for row in rows if len(row) == 4}

    @cached_property
    def _loaded(self) -> list[list[str]]:
        return self._table("UUID,FILENAME,NAME", "connection", "show")

    def _uuids(self, facts: Facts, port: Port) -> set[str]:
        """The UUIDs of a port's profiles, including one whose file is gone and one that was renamed."""
        loaded = {row[0] for row in self._loaded if row[2:] == [OURS + port["name"]]}
        saved = port_state.applied(facts).get(port["name"])
        recorded = saved.get("uuid") if saved else None
        return {*loaded, *(profile["uuid"] for profile in port_state.profiles(facts, port["name"])), recorded or ""} - {
            ""
        }

    def _add(self, port: Port, saved: bool) -> str:
        uuid = str(uuid4())
        add = ["nmcli", "connection", "add", "save", "yes" if saved else "no", "type", "ethernet"]
        self.tx.run([*add, "connection.uuid", uuid, *settings(port, autoconnect=saved)])
        return uuid

    def load(self, files: Iterable[str]) -> None:
        """Read these keyfiles again, and forget those that are gone. A reload would take up other people's edits."""
        keyfiles = sorted({file for file in files if "/NetworkManager/" in file})
        if keyfiles:
            self.tx.run(["nmcli", "connection", "load", *keyfiles])

    def _delete(self, facts: Facts, port: Port, keep: str = "") -> None:
        profiles = [profile for profile in port_state.profiles(facts, port["name"]) if profile["uuid"] != keep]
        files = {file for profile in profiles for file in (profile["file"], profile.get("stored")) if file}
        doomed = self._uuids(facts, port) - {keep} if facts["network"][NM] else set()
        files |= {row[1] for row in self._loaded if row[0] in doomed and row[1]} if doomed else set()
        for profile in profiles:
            if profile["saved"] and port_state.was_edited(facts, profile):
                self.tx.save_copy(profile["stored"] or profile["file"], "edited")
        for file in sorted(files):
            self.tx.system.remove(file)
        if doomed:
            self.load(files)
            del self._loaded
            left = sorted(row[0] for row in self._loaded if row[0] in doomed)
            if left:
                raise HosttuneError(f"NetworkManager still has the profile {left[0]} of the port {port['name']}")

    def is_active(self, facts: Facts, port: Port) -> bool:
        device = self._devices.get(name_of(port), {})
        if device.get("state") == "unmanaged":
            raise HosttuneError(
                f"hosttune_ports={port['name']!r}: NetworkManager is told to leave {port['interface']} alone, and "
                "systemd-networkd does not manage it; take it out of unmanaged-devices, or run "
                f"`nmcli device set {port['interface']} managed yes`"
            )
        own = {profile["uuid"] for profile in port_state.profiles(facts, port["name"])}
        return bool(device.get("uuid")) and (device["uuid"] in own or device["uuid"] in self._uuids(facts, port))

    def begin(
        self, facts: Facts, trial: BackendNotes, starting: list[Port], stopping: list[Port], seconds: int
    ) -> None:
        names = {name_of(port) for port in (*starting, *stopping)}
        paths = sorted(self._devices[name]["path"] for name in names if name in self._devices)
        arguments = ["aouu", str(len(paths)), *paths, str(seconds), _DELETE_NEW_CONNECTIONS]
        made = self.tx.system.run([*_CALL, "CheckpointCreate", *arguments])
        if made.rc:
            raise HosttuneError(
                f"NetworkManager made no checkpoint for {', '.join(sorted(names))} ({made.err.strip()}). If they are "
                f"under one from a run that was cut off, it ends within {seconds} s: run again then"
            )
        trial["checkpoint"] = made.out.split('"')[1]

    def switch(self, facts: Facts, trial: BackendNotes, starting: list[Port], stopping: list[Port]) -> None:
        for port in stopping:
            uuid = self._devices.get(name_of(port), {}).get("uuid")
            if uuid in self._uuids(facts, port):
                self.tx.run(["nmcli", "connection", "down", "uuid", str(uuid)])
        for port in starting:
            saved = port_state.sound_profile(facts, port)
            if saved and not set(port_state.differences(port, port_state.configured_values(facts, port))) - {
                "neighbours"
            }:
                uuid = saved["uuid"]
                self.tx.system.run(["nmcli", "connection", "load", saved["file"]])
            else:
                uuid = trial.setdefault("profiles", {})[port["name"]] = self._add(port, saved=False)
            up = ["connection", "up", "uuid", uuid, "ifname", name_of(port)]
            self.tx.run(["nmcli", "--wait", str(ACTIVATION_SECONDS), *up])

    def set_deadline(self, trial: BackendNotes, seconds: int) -> None:
        self.tx.run([*_CALL, "CheckpointAdjustRollbackTimeout", "ou", trial["checkpoint"], str(seconds)])

    def roll_back(self, trial: BackendNotes) -> None:
        if "checkpoint" in trial and self.tx.system.run([*_CALL, "CheckpointRollback", "o", trial["checkpoint"]]).rc:
            # A NetworkManager that restarts loses the checkpoint, but not the profiles that were on trial.
            for uuid in trial.get("profiles", {}).values():
                self.tx.system.run(["nmcli", "connection", "delete", "uuid", uuid])

    def confirm(self, trial: BackendNotes) -> bool:
        return self.tx.system.run([*_CALL, "CheckpointDestroy", "o", trial["checkpoint"]]).rc == 0

    def save(self, facts: Facts, trial: BackendNotes, port: Port) -> str:
        uuid = trial.get("profiles", {}).get(port["name"])
        if not uuid and port_state.has_link(facts, port) and self.is_active(facts, port):
            uuid = self._devices[name_of(port)]["uuid"]  # right while it runs, wrong on disk: it stays up
        if uuid:
            self.tx.run(["nmcli", "connection", "modify", "uuid", uuid, *settings(port)])
        uuid = uuid or self._add(port, saved=True)
        self._delete(facts, port, keep=uuid)
        return uuid

    def remove(self, facts: Facts, port: Port) -> None:
        self._delete(facts, port)

    def _in_netplan(self, uuid: str | None) -> bool:
        return self.tx.host.exists(f"/etc/netplan/90-NM-{uuid}.yaml")

    def files(self, port: Port) -> list[OwnedFile]:
        files = []
        uuid = port.get("uuid")
        if port.get("path") and port_state.follows_probe_order(port["interface"]) and self._in_netplan(uuid):
            # netplan makes a .link file that gives the MTU to whichever device has the name.
            path = f"{NETWORKD_DIRECTORY}/10-netplan-NM-{uuid}.link.d/{OURS}device.conf"
            files.append(owned_file(path, ["[Match]", f"Path={port['path']}"], 0o644))
        if not port["neighbours"]:
            return files
        lines = ["#!/bin/sh", f'[ "$2" = up ] && [ "$CONNECTION_ID" = {shlex.quote(OURS + port["name"])} ] || exit 0']
        lines += [shlex.join(neighbour_command(name_of(port), neighbour)) for neighbour in port["neighbours"]]
        return [*files, owned_file(port_state.neighbour_file(port["name"], NM), lines, 0o755)]
