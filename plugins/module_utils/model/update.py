"""An update of the kernel and the driver. Its JSON is stored on hosts, in `updates/journal.json`.

While `updates/open` exists, every boot goes on with the journal's last update.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, TypedDict

from ..base.text import plural

# starting -> installing -> installed -> confirmed; from the last three also restoring -> restored or stuck.
Phase = Literal["starting", "installing", "installed", "confirmed", "restoring", "restored", "stuck", "cancelled"]


class PackageChange(TypedDict):
    """`old` is None for a package that is added, and `new` for one that is removed."""

    name: str
    old: str | None
    new: str | None


class Proposal(TypedDict):
    """What apt would do for `arguments`. `versions` are those of the whole set afterwards."""

    arguments: list[str]
    changes: list[PackageChange]
    versions: dict[str, str]


class Demands(TypedDict):
    """What the boot after an update has to show, within `seconds`. `cuda` is whether the host has CUDA."""

    cuda: bool
    command: str | None
    seconds: int


class Update(TypedDict):
    """One update. `kept` has the version of each package that was repacked, and `added` what a restore removes."""

    id: str
    phase: Phase
    boot_id: str | None  # the boot in which the phase began
    proposal: Proposal
    kept: dict[str, str]
    added: list[str]
    automatic: list[str]  # the packages that apt had marked so
    held: list[str]  # by hosttune_update_hold
    kernel: str | None  # the one that ran before
    demands: Demands
    why: str  # it was restored or cancelled
    rejected: bool  # whether the new versions were at fault
    attempts: int  # at restoring


class Journal(TypedDict):
    """`updates` has the newest last."""

    format: int
    updates: list[Update]


class Survey(TypedDict):
    """What a host answers before its turn. `errors` say why it cannot be updated.

    `rejected` is for an error that speaks against the versions, and so against updating other hosts.
    """

    proposal: Proposal
    errors: list[str]
    rejected: bool
    held: str  # why the owner's holds leave nothing to install
    last: Update | None
    firmware: list[str]


OPEN: tuple[Phase, ...] = ("starting", "installing", "installed", "restoring")

_KERNEL = re.compile(
    r"linux-(image|headers|modules|objects|signatures|tools|cloud-tools|kbuild|generic|nvidia|virtual)(-.*)?"
)
_DRIVER = re.compile(
    r"linux-(modules|objects|signatures)-nvidia-[0-9].*"
    r"|(xserver-xorg-video-|lib)?nvidia-([a-z0-9]+-)*[0-9]{3}([-.].*)?"
    r"|nvidia-(driver|open|dkms|kernel|firmware|persistenced|modprobe|utils|smi|fabricmanager|imex)(-.*)?"
    r"|libnvidia-(?!container).*|libcuda1|cuda-drivers(-.*)?|firmware-nvidia-gsp|xserver-xorg-video-nvidia"
)


def is_driver(package: str) -> bool:
    """Whether a package is the GPU's kernel module, or belongs to its driver."""
    return bool(_DRIVER.fullmatch(package.partition(":")[0]))


def in_set(package: str) -> bool:
    """Whether a package belongs to the kernel or to the GPU's driver."""
    return is_driver(package) or bool(_KERNEL.fullmatch(package.partition(":")[0]))


def needs_a_boot(package: str) -> bool:
    """Whether only a boot can prove a package. Headers and tools are in the set, and need none."""
    return is_driver(package) or package.startswith(("linux-image-", "linux-modules-"))


def is_proved_by_a_boot(changes: Sequence[PackageChange]) -> bool:
    """Whether an update has a kernel or a driver."""
    return any(needs_a_boot(change["name"]) for change in changes)


def change_text(change: PackageChange) -> str:
    """For people."""
    if change["old"] and change["new"]:
        return f"{change['name']} {change['old']} -> {change['new']}"
    return f"{change['name']} {change['new']}" if change["new"] else f"{change['name']} (removed)"


def new_kernels(changes: Sequence[PackageChange]) -> list[str]:
    """The releases of the kernels that are added."""
    added = (change["name"] for change in changes if not change["old"])
    return [image[1] for name in added if (image := re.fullmatch(r"linux-image-(?:unsigned-)?([0-9].*)", name))]


def headline(changes: Sequence[PackageChange]) -> str:
    """One short line: the new kernel and the new driver."""
    drivers = [c for c in changes if c["new"] and is_driver(c["name"]) and not c["name"].startswith("linux-")]
    parts = [f"kernel {release}" for release in new_kernels(changes)[:1]]
    parts += [f"driver {driver['old'] or 'none'} -> {driver['new']}" for driver in drivers[:1]]
    return ", ".join([*parts, plural(len(changes), "package")])
