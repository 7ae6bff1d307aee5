"""What the boot guard remembers, beside its copies in /boot. See docs/boot.md."""

from __future__ import annotations

import json
import os

from ..common import Json
from ..host import Host
from .entry import FOLDER, digest, files_mark, identity, stamp

PATH = FOLDER + "/ledger.json"
COMMANDS = FOLDER + "/good.cfg"
APT_KEEP = "/etc/apt/apt.conf.d/90hosttune-fallback"

# In grubenv: the attempts that a boot on trial has left, and the generation of grub.cfg that they were set for.
TRIES, SEEN_MENU = "hosttune_tries", "hosttune_menu"


def read(host: Host) -> Json:
    """A damaged ledger stands as an empty one: the next run then starts again from the running boot."""
    empty: Json = {"good": {}, "confirmed": "", "needs": {}, "trial": {}, "rejected": []}
    try:
        found = json.loads(host.read(PATH) or b"")
        return {key: found[key] for key in empty} if all(type(found[k]) is type(v) for k, v in empty.items()) else empty
    except (ValueError, KeyError, TypeError):
        return empty


def rejection(ledger: Json, boot: str) -> Json | None:
    """What is remembered of a boot that failed."""
    return next((entry for entry in ledger["rejected"] if entry["id"] == boot), None)


def suspects(host: Host, ledger: Json, entry: Json) -> list[str]:
    """What an entry shares with a rejected boot and not with the last good one: its kernel's path, or arguments."""
    good, mark, boot = ledger["good"], files_mark(host, entry), identity(host, entry)
    failed = [other for other in ledger["rejected"] if other.get("files") == mark]
    if not good or not failed or boot == ledger["confirmed"]:
        return []
    if mark != good.get("files"):
        return [entry["kernel"]]
    added = {token for other in failed for token in other["args"]} - set(good["args"])
    return [token for token in entry["args"] if token in added] or (
        [entry["kernel"]] if rejection(ledger, boot) else []
    )


def still_needed(suspect: list[str]) -> str:
    """Why the guard is not removed."""
    return (
        f"The last good boot is still needed: the default entry has {' '.join(suspect)}, as a boot that was rejected "
        "had. Remove that kernel or those arguments first; or, if they were not the cause, run "
        "`hosttune boot --retry` on the host and reboot."
    )


def fallback_faults(host: Host, ledger: Json) -> list[str]:
    """Why the last good boot might not boot."""
    good = ledger["good"]
    if not good:
        return [f"{FOLDER} holds no last good boot"]
    changed = [name for name, mark in good["stamps"].items() if stamp(host, f"{FOLDER}/{name}") != mark]
    faults = [f"{FOLDER}/{name} is missing or was changed" for name in changed]
    if digest(host.read(COMMANDS)) != good["commands"]:
        faults.append(f"{COMMANDS} is missing or was edited")
    if not host.exists(f"/lib/modules/{good['release']}/modules.dep"):
        faults.append(f"the modules of the last good kernel, {good['release']}, are gone")
    if host.exists(os.path.dirname(APT_KEEP)) and not host.exists(APT_KEEP):
        faults.append(f"{APT_KEEP} is missing")
    return faults
