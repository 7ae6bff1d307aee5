"""Which of a step's diffs are shown."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ansible.utils.display import Display

from ...module_utils.base.common import Json

# Our own programs, scripts, units and rules. What they set has a diff of its own.
_MACHINERY = re.compile(
    r"/usr/local/|/etc/(udev|kernel|initramfs|grub\.d|profile\.d)/|/etc/hosttune/boot-|/etc/default/grub\.d/\S+_guard"
    r"|/etc/systemd/system/[^/]+$|/etc/NetworkManager/dispatcher\.d/90-hosttune-noise"
)


def shown(diffs: Iterable[Json]) -> list[Json]:
    """The settings, and with -v our own machinery too."""
    return [diff for diff in diffs if Display().verbosity or not _MACHINERY.match(diff["after_header"])]
