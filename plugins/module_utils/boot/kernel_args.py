"""Boot arguments as people type them."""

from __future__ import annotations

import re

from ..base import values
from ..base.allow_list import REFERENCE
from ..model import kernel_cmdline

_TOKEN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]*(=[A-Za-z0-9_.,:;=/+@%^~!*\[\]-]*)?")
_SHELLS = re.compile(r"(.*/)?(a|ba|da|fi|k|mk|t?c|z)?sh|(.*/)?(busybox|sulogin)")
_GUARD_UNITS = re.compile(r"hosttune-boot-(deadline|confirm)(\.service)?")


def _never_ends(token: str) -> bool:
    """Whether a boot with this argument waits at the console, with no deadline to end it."""
    name, value = kernel_cmdline.key(token), token.partition("=")[2]
    if name in ("init", "rdinit"):
        return bool(_SHELLS.fullmatch(value))
    return name in ("break", "rd.break")


def parse(value: object) -> list[str]:
    """A list, or text with spaces between the arguments. Commas belong to an argument."""
    value = values.structure(value)
    tokens, errors = [], []
    for item in value if isinstance(value, (list, tuple)) else [value]:
        if not isinstance(item, str):
            errors.append(f'{item!r} is not text; write each argument in quotes, such as "iommu=pt"')
        else:
            tokens += re.findall(r"[^ \t]+", str(values.clean(item)))
    if sum(len(token) + 1 for token in tokens) > kernel_cmdline.MAX_LENGTH:
        raise ValueError(f"it is longer than the kernel's limit of {kernel_cmdline.MAX_LENGTH} characters; shorten it")
    for token in tokens:
        if not _TOKEN.fullmatch(REFERENCE.sub("hidden", token)):
            errors.append(
                f"{token!r} is no kernel argument; write KEY or KEY=VALUE with letters, digits and _.,:;=/+@%^~!*[]- "
                "(no quotes, $, brackets or line breaks)"
            )
        elif kernel_cmdline.key(token) in ("BOOT_IMAGE", kernel_cmdline.TRIAL, kernel_cmdline.FALLBACK):
            errors.append(f"{token!r} is set by the boot loader; leave it out")
        elif token == kernel_cmdline.NO_VALUES:
            errors.append(f"{token!r} is for one boot from the console; remove your values from the inventory instead")
        elif _never_ends(token):
            errors.append(
                f"{token!r} stops every boot at a shell on the console, before the network and the boot deadline; "
                "leave it out, and type it into the boot menu when you need it"
            )
        elif kernel_cmdline.key(token) == "systemd.mask" and _GUARD_UNITS.fullmatch(token.partition("=")[2]):
            errors.append(f"{token!r} keeps a boot on trial from ending; leave it out, or set hosttune_boot_guard=none")
    if errors:
        raise ValueError("\n".join(errors))
    return tokens


_release = values.text(r"[0-9][\w.+~-]*", 'write a kernel release in quotes, such as "6.17.0-1014"')
parse_quirks = values.list_of(
    values.mapping(
        {
            "kernels": values.list_of(values.text(r"[\w.+~*?\[\]!-]+", 'write a pattern such as "7.0.*-nvidia"')),
            "from": _release,
            "before": _release,
            "args": parse,
            "page_sizes": values.list_of(values.size_kb),
            "why": values.text(r"[^\0\n]+", "write one line of text"),
        },
        ("why",),
    )
)
