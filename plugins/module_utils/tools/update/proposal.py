"""What an update would install: the newest set, or exactly the versions that a canary has proved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...base.common import HosttuneError
from ...model.update import PackageChange, Proposal, Update, change_text, in_set, needs_a_boot
from ...store import state
from ...system import apt
from ...system.apt import Package
from ...system.host import Host
from ...system.system import System


class Held(HosttuneError):
    """The owner's holds leave no way. That is their wish, and no failure."""


def own_holds(host: Host) -> list[str]:
    """The packages that hosttune_update_hold holds, and their owner did not."""
    entry = state.parse(host.read(state.PATH))["concerns"].get("updates")
    originals = entry["originals"]["live"].get("update_hold", {}) if entry else {}
    return sorted(name for name, was_held in originals.items() if not was_held)


def _newest(
    system: System,
    packages: Mapping[str, Package],
    theirs: set[str],
    lists: list[str],
    past_holds: list[str],
    whole: bool,
) -> list[str]:
    """apt's arguments for the newest versions. They name each, so that the install does what was shown."""
    # apt never removes a package that is named, and a new driver has to remove the old kernel's module.
    free = [name for name in packages if name not in theirs and (whole or in_set(name))]
    roots = apt.upgradable(system, free, lists)
    # dist-upgrade cannot tell the owner's holds from ours.
    mixed_holds = theirs and past_holds
    asked = ["dist-upgrade"] if whole and not mixed_holds else ["install", "--only-upgrade", *roots]
    changes = apt.simulate(system, *lists, *past_holds, *asked) if roots else []
    return [f"{c['name']}={c['new']}" if c["new"] else f"{c['name']}-" for c in changes]


def _proved(
    system: System, packages: Mapping[str, Package], theirs: set[str], options: list[str], proved: Mapping[str, str]
) -> list[str]:
    """apt's arguments for the canary's versions. A package that is newer here is left as it is."""
    wanted = {
        name: version
        for name, version in proved.items()
        if name in packages
        and name not in theirs
        and packages[name].version != version
        and system.run(["dpkg", "--compare-versions", packages[name].version, "lt", version]).rc == 0
    }
    # For what these need in turn, apt would choose the newest version.
    with apt.preferring(proved) as pins:
        asked = ["--ignore-hold", "--allow-change-held-packages", "install", *_named(system, wanted, options)]
        first = apt.simulate(system, *options, *pins, *asked) if wanted else []
    wanted.update({c["name"]: proved[c["name"]] for c in first if c["new"] and c["name"] in proved})
    return _named(system, wanted, options)


def _named(system: System, versions: Mapping[str, str], options: list[str]) -> list[str]:
    for name, version in versions.items():
        if not apt.may_install(system, name, version, options):
            raise HosttuneError(
                f"{name} {version}, which the canary proved, is no longer to be had here, or a pin forbids it"
            )
    return [f"{name}={version}" for name, version in versions.items()]


def propose(system: System, lists: list[str], whole: bool, proved: Mapping[str, str] | None) -> Proposal:
    """`lists` are apt's options that name its package lists. With `whole` it is a dist-upgrade.

    Raises where the owner's holds or the canary's versions leave no way.
    """
    packages, ours = apt.installed(system), own_holds(system.host)
    theirs = {name for name, package in packages.items() if package.held and name not in ours}
    past_holds = ["--ignore-hold", "--allow-change-held-packages"] if ours else []
    if proved is None:
        try:
            named = _newest(system, packages, theirs, lists, past_holds, whole)
        except HosttuneError:
            if held := sorted(filter(in_set, theirs)):
                raise Held(f"{', '.join(held)} is on hold, and the rest of the set cannot change alone") from None
            raise
    else:
        named = _proved(system, packages, theirs, lists, proved)
    changes = apt.simulate(system, *lists, *past_holds, "install", *named) if named else []
    for change in changes:
        if change["name"] in theirs:
            raise Held(f"{change['name']} is on hold, and would have to change: hold the whole set, or unhold it")
        if (
            proved is not None
            and change["new"]
            and in_set(change["name"])
            and proved.get(change["name"]) != change["new"]
        ):
            raise HosttuneError(
                f"the canary has not proved {change_text(change)}: update this host in a run of its own"
            )
    versions = {name: package.version for name, package in packages.items() if in_set(name)}
    after = {**versions, **{change["name"]: change["new"] for change in changes}}
    return Proposal(
        arguments=[*past_holds, "install", *named],
        changes=changes,
        versions={name: version for name, version in after.items() if version},
    )


def rejection(updates: Sequence[Update], changes: Sequence[PackageChange]) -> Update | None:
    """An earlier update that failed with versions that are all among these."""
    coming = {(change["name"], change["new"]) for change in changes}
    for update in reversed(updates):
        tried = {(c["name"], c["new"]) for c in update["proposal"]["changes"] if c["new"] and needs_a_boot(c["name"])}
        if tried and tried <= coming and (update["rejected"] or update["phase"] == "confirmed"):
            return update if update["rejected"] else None
    return None
