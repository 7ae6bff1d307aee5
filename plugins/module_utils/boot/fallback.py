"""The last good boot: private copies of its files, and the commands with which GRUB loads them."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import suppress

from ..apply.system import System
from ..common import HosttuneError, Json
from . import grub, line
from .entry import FOLDER, digest, files, files_mark, stamp
from .ledger import APT_KEEP, COMMANDS, PATH

# Left free, so that the copies never cost a later grub.cfg its room.
_SPARE = 8 << 20


def _copy_name(system: System, path: str) -> str:
    return f"{digest(path, stamp(system.host, path))}-" + re.sub(r"[^\w.-]", "_", os.path.basename(path))


def _copy(system: System, source: str, target: str) -> None:
    beside = system.path(target + ".part")
    try:
        with (
            open(system.path(source), "rb") as old,
            open(beside, "wb", opener=lambda p, f: os.open(p, f, 0o600)) as new,
        ):
            shutil.copyfileobj(old, new, 1 << 20)
            new.flush()
            os.fsync(new.fileno())
        os.rename(beside, system.path(target))
    finally:
        with suppress(FileNotFoundError):
            os.unlink(beside)
    system.sync_folder(target)


def _size(system: System, path: str) -> int | None:
    return os.path.getsize(system.path(path)) if os.path.isfile(system.path(path)) else None


def to_copy(system: System, entry: Json) -> dict[str, str]:
    """The copies that are still to be made, by their source. Raises where they do not fit."""
    copies = {path: f"{FOLDER}/{_copy_name(system, path)}" for path in files(entry)}
    copies = {path: copy for path, copy in copies.items() if _size(system, copy) != _size(system, path)}
    needed = sum(_size(system, path) or 0 for path in copies)
    free = shutil.disk_usage(system.path("/boot")).free
    if copies and needed + _SPARE > free:
        raise HosttuneError(
            f"/boot has {free >> 20} MiB free, and the last good boot needs {(needed + _SPARE >> 20) + 1} MiB; "
            "remove an old kernel, or set hosttune_boot_guard=none to go without a fallback"
        )
    return copies


def commands(good: Json) -> bytes:
    """The body of the fallback's menu entry."""
    where = {path: '"${hosttune_folder}/' + copy + '"' for path, copy in good["copies"].items()}
    cut = len(line.for_kernel(good["args"]))
    args = [*good["args"][:cut], f"{line.FALLBACK}=1", *good["args"][cut:]]
    rows = [" ".join(["linux", where[good["kernel"]], *map(grub.as_word, args)])]
    rows += [" ".join(["initrd", *(where[path] for path in good["initrds"])])] if good["initrds"] else []
    rows += [f"devicetree {where[good['devicetree']]}"] if good["devicetree"] else []
    return "".join(row + "\n" for row in rows).encode()


def apt_rule(release: str) -> bytes:
    """Keeps `apt autoremove` away from the packages that hold a kernel's modules."""
    pattern = re.sub(r"[^A-Za-z0-9-]", ".", release)
    return (
        "// Managed by hosttune: the last good boot needs these modules.\n"
        f'APT::NeverAutoRemove {{ "^linux-.*-{pattern}$"; }};\n'
    ).encode()


def keep(system: System, entry: Json) -> Json:
    """Make an entry the fallback. The old one stays whole until the new one is."""
    copies = to_copy(system, entry)
    os.makedirs(system.path(FOLDER), exist_ok=True)
    for path, copy in copies.items():
        _copy(system, path, copy)
    good = {name: entry[name] for name in ("release", "kernel", "initrds", "devicetree", "args")}
    good["copies"] = {path: _copy_name(system, path) for path in files(entry)}
    good["files"] = files_mark(system.host, entry)
    system.write(COMMANDS, commands(good))
    good["stamps"] = {name: stamp(system.host, f"{FOLDER}/{name}") for name in good["copies"].values()}
    good["commands"] = digest(commands(good))
    if system.host.exists(os.path.dirname(APT_KEEP)):
        system.write(APT_KEEP, apt_rule(good["release"]))
    return good


def sweep(system: System, good: Json) -> None:
    """Remove the copies of earlier boots."""
    for name in system.host.list(FOLDER):
        if name not in good["copies"].values() and f"{FOLDER}/{name}" not in (COMMANDS, PATH):
            system.remove(f"{FOLDER}/{name}")
