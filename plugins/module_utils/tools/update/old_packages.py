"""Keep the old packages, so that they can be restored without a network; and restore them."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...base.common import HosttuneError, memory_text
from ...model.update import PackageChange, Update
from ...store import state, updates
from ...system import apt
from ...system.apt import Package
from ...system.system import System

_RESERVE_KB = 128 << 10  # beside the largest old package


def to_keep(packages: Mapping[str, Package], changes: Sequence[PackageChange], kernel: str | None) -> dict[str, str]:
    """What the changes replace, and the running kernel with its modules, which `apt autoremove` may take later."""
    changed = {change["name"] for change in changes if change["old"]}
    running = {
        name
        for name in packages
        if re.fullmatch(rf"linux-(image|modules|objects|signatures)-(.*-)?{re.escape(kernel or '')}", name)
    }
    return {name: packages[name].version for name in sorted(changed | running)}


def _reserve_kb(packages: Mapping[str, Package], kept: Iterable[str]) -> int:
    return _RESERVE_KB + max((packages[name].size_kb for name in kept), default=0)


def lack_of_room(
    system: System, packages: Mapping[str, Package], kept: Iterable[str], new_kb: tuple[int, int]
) -> list[str]:
    """The file systems that cannot hold the old packages, the new ones, and the reserve for a restore."""
    download_kb, installed_kb = new_kb
    initrds = [
        os.path.getsize(system.path(f"/boot/{name}"))
        for name in system.host.list("/boot")
        if name.startswith("initrd.img-")
    ]
    needs = {
        state.DIRECTORY: sum(packages[name].size_kb for name in kept) + _reserve_kb(packages, kept),
        "/var/cache/apt": download_kb,
        "/usr": installed_kb,
        "/boot": 2 * max(initrds, default=0) >> 10,
    }
    by_device: dict[int, list[str]] = {}
    for path in needs:
        by_device.setdefault(os.stat(system.path(path)).st_dev, []).append(path)
    errors = []
    for paths in by_device.values():
        needed_kb, free_kb = sum(needs[path] for path in paths), shutil.disk_usage(system.path(paths[0])).free >> 10
        if needed_kb > free_kb:
            errors.append(
                f"{paths[0]} has {memory_text(free_kb)} free, "
                f"and the update, with a copy of the old packages, needs {memory_text(needed_kb)}"
            )
    return errors


def _leave_out(tree: Path, conffiles: Sequence[str]) -> None:
    """dpkg would take the owner's edit for the package's own text, and the next update would overwrite it."""
    listed = tree / "DEBIAN/conffiles"
    listed.write_text("".join(f"{path}\n" for path in listed.read_text().splitlines() if path not in conffiles))
    for path in conffiles:
        (tree / path.lstrip("/")).unlink(missing_ok=True)


def repack(system: System, name: str, directory: str) -> None:
    """Make a package of what is installed, in this directory."""
    with tempfile.TemporaryDirectory(dir=directory) as scratch:
        done = system.run(["env", f"--chdir={scratch}", "dpkg-repack", "--generate", name], apt.WORK_SECONDS)
        # A file that dpkg was told to leave out, such as a manual page, is missing from the old package too.
        errors = [line for line in done.err.splitlines() if "error" in line.lower() and "cannot find file" not in line]
        tree = next((control.parents[1] for control in Path(scratch).glob("*/DEBIAN/control")), None)
        if tree and all("encountered in processing" in line for line in errors):
            if edited := apt.edited_conffiles(system, name):
                _leave_out(tree, edited)
            done = system.run(["dpkg-deb", "-Zgzip", "-z1", "--build", str(tree), directory], apt.WORK_SECONDS)
            if done.rc == 0:
                return
    raise HosttuneError(f"{name} could not be repacked: {apt.error_text(done)}")


def keep(system: System, update: Update, packages: Mapping[str, Package]) -> None:
    """Repack the old packages from what is installed, since the archive drops old builds."""
    directory = updates.packages_of(update)
    system.make_directory(updates.DIRECTORY)
    system.make_directory(directory, 0o700)
    for name in update["kept"]:
        repack(system, name, system.path(directory))
    if absent := missing(system, update):
        raise HosttuneError(f"{', '.join(absent)} was repacked, and is not in {directory}")
    with system.replacing(updates.RESERVE, 0o600) as reserve:
        os.posix_fallocate(reserve.fileno(), 0, _reserve_kb(packages, update["kept"]) << 10)
    system.run(["sync", "--file-system", system.path(directory)], apt.WORK_SECONDS)


def _file_of(system: System, update: Update, package: str) -> str | None:
    name, _colon, architecture = package.partition(":")
    directory = updates.packages_of(update)
    files = [
        file
        for file in system.host.list(directory)
        if file.startswith(f"{name}_") and file.endswith(f"{architecture}.deb")
    ]
    if not architecture and len(files) > 1:
        foreign = tuple(f"_{other.partition(':')[2]}.deb" for other in update["kept"] if other.startswith(f"{name}:"))
        files = [file for file in files if not file.endswith(foreign)]
    return system.path(f"{directory}/{files[0]}") if files else None


def missing(system: System, update: Update) -> list[str]:
    """The old packages that a restore would need, and that are not on the disk."""
    return [name for name in update["kept"] if not _file_of(system, update, name)]


def _not_as_before(update: Update, packages: Mapping[str, Package]) -> list[str]:
    as_before = {
        name for name, package in packages.items() if package.whole and package.version == update["kept"].get(name)
    }
    return [name for name in update["kept"] if name not in as_before]


def collateral(system: System, update: Update) -> list[str]:
    """The other packages that a restore would break, because they have come to depend on the new ones."""
    packages = apt.installed(system)
    files = [_file_of(system, update, name) or name for name in _not_as_before(update, packages)]
    removals = [f"{name}-" for name in update["added"] if name in packages]
    flags = ("--allow-downgrades", "--ignore-hold", "--allow-change-held-packages")
    changes = apt.simulate(system, *flags, "install", *files, *removals)
    return [change["name"] for change in changes if change["name"] not in (*update["kept"], *update["added"])]


def restore(system: System, update: Update) -> list[str]:
    """Bring the old set back, from whatever state dpkg was left in. Returns what still differs.

    apt refuses a half-installed system, so this calls dpkg itself. Every step can be done again after a power cut.
    """
    with apt.locked(system):
        if added := [name for name in update["added"] if name in apt.installed(system)]:
            apt.dpkg(system, "--force-depends", "--force-remove-reinstreq", "--remove", *added)
        for _pass in range(2):  # one package may have to wait until another that it conflicts with is replaced
            files = [_file_of(system, update, name) or name for name in _not_as_before(update, apt.installed(system))]
            if files:
                apt.dpkg(
                    system,
                    "--force-overwrite",
                    "--force-breaks",
                    "--force-depends",
                    "--force-hold",
                    "--install",
                    *files,
                )
        done = apt.dpkg(system, "--configure", "--pending")
    packages = apt.installed(system)
    if not all(package.whole for package in packages.values()):  # the rest of a dist-upgrade, from apt's cache
        done = apt.get(system, "--fix-broken", "--no-remove", "install")
        packages = apt.installed(system)
    apt.mark(system, "auto", (name for name in update["automatic"] if name in update["kept"]))
    apt.mark(system, "hold", (name for name in update["held"] if name in packages))
    wrong = {*_not_as_before(update, packages), *(set(update["added"]) & set(packages))}
    wrong |= {name for name, package in packages.items() if not package.whole}
    return [f"{', '.join(sorted(wrong))} could not be restored: {apt.error_text(done)}"] if wrong else []
