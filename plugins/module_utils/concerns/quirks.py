"""What a platform needs for a range of kernels. The profile's `quirks` and the inventory's are read alike."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from ..base import free_text
from ..boot import kernel_args
from ..core.concern import Concern
from ..core.draft import Draft
from ..core.variable import Settable, Variable
from ..model.boot import Quirk
from ..model.facts import Facts
from ..model.kernel_cmdline import release_order
from .health.model import VIEW as HEALTH_VIEW

KERNEL_QUIRKS: Variable[Settable[list[Quirk]]] = Variable(
    "kernel_quirks",
    kernel_args.parse_quirks,
    None,
    "Quirks beside the profile's, as a list of {kernels, from, before, args, page_sizes, why}: the kernel arguments "
    "that some kernels need, or the only page sizes that they have. none turns the profile's off too.",
    ("cmdline", "hugepages"),
    free_text=free_text.QUIRKS,
)
VARIABLES = (KERNEL_QUIRKS,)


def known(draft: Draft) -> list[Quirk]:
    """The profile's quirks, those that show by their symptom, then the inventory's."""
    given = draft.get(KERNEL_QUIRKS)
    if isinstance(given, str):
        return []
    listed: list[Quirk] = kernel_args.parse_quirks(draft.profile.get("quirks", []))
    why = "Kexec HandOver is on ({}), and RDMA then fails to pin memory while the GPU uses most of it"
    for release, evidence in handover(draft).items():
        if not any("kho=off" in quirk.get("args", ()) and applies(quirk, release) for quirk in listed):
            listed.append({"kernels": [release], "args": ["kho=off"], "why": why.format(evidence)})
    return listed + (given or [])


def handover(draft: Draft) -> dict[str, str]:
    """The installed kernels that need Kexec HandOver off.

    Turning it off hides the symptom, so the role cmdline records them.
    """
    facts = draft.facts
    entry = facts["record"]["concerns"].get("cmdline")
    found = {**(entry["data"].get("handover", {}) if entry else {}), **HEALTH_VIEW.facts(facts)["handover"]}
    installed = {*facts["boot"]["kernels"], facts["kernel"]["release"]}
    return {release: why for release, why in found.items() if release in installed and facts["gpus"]}


def applies(quirk: Quirk, release: str | None) -> bool:
    """`from` is in the range and `before` is not."""
    if release is None or not any(fnmatchcase(release, pattern) for pattern in quirk.get("kernels", ["*"])):
        return False
    order = release_order(release)
    early = "from" in quirk and order < release_order(quirk["from"])
    return not early and not ("before" in quirk and order >= release_order(quirk["before"]))


# The hugepages of an arm64 kernel follow from its base page.
_ARM64_PAGES = {
    4: [64, 2 << 10, 32 << 10, 1 << 20],
    16: [2 << 10, 32 << 10, 1 << 20],
    64: [2 << 10, 512 << 10, 16 << 20],
}


def next_page_sizes(facts: Facts, known: Sequence[Quirk] = ()) -> list[int]:
    """The hugepage sizes of the kernel that boots next, in KiB; empty where they are not known."""
    boot = facts["boot"]
    for quirk in reversed(known):
        if quirk.get("page_sizes") and applies(quirk, boot["kernel"]):
            return sorted(quirk["page_sizes"])
    if boot["kernel"] != facts["kernel"]["release"] and boot["base_page_kb"]:
        return _ARM64_PAGES[boot["base_page_kb"]]
    return [pool["size_kb"] for pool in facts["memory"]["pools"]]


CONCERN = Concern("quirks", needs=("health",), variables=VARIABLES)
