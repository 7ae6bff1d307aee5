"""The controller's side of a reboot: what the inventory asks for, and the wait until one boot has settled."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ansible.errors import AnsibleError

from ...module_utils.base.common import HosttuneError
from ...module_utils.boot import startup
from ...module_utils.concerns.boot_checks import RETRY, rejection_text
from ...module_utils.concerns.reboot import (
    AFTER_REBOOT,
    BEFORE_REBOOT,
    REBOOT_ALLOWED,
    REBOOT_TIMEOUT,
    REBOOT_UNGUARDED,
    RETRY_BOOT,
)
from ...module_utils.concerns.updates import VIEW as UPDATES_VIEW
from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.facts import Facts
from ...module_utils.store import updates
from ..fleet.reboot_rules import Wishes
from ..task.ansible_api import Action
from ..task.reconnect import is_local
from .target import Target

BOOT_ID = "/proc/sys/kernel/random/boot_id"
POLL_SECONDS = 3
REMINDER_SECONDS = 60
# Once the boot is checked, a unit that never finishes starting does not hold the run for longer than this.
SETTLE_SECONDS = 180
FLASH_SECONDS = 1200  # a capsule takes 8 to 15 minutes

_LOOK = (
    f"timeout 10 systemctl is-system-running --wait >/dev/null; {' '.join(startup.LIST_JOBS)}; "
    f"cat {BOOT_ID}; systemctl is-active {updates.UNIT}; systemctl is-system-running; "
    "systemctl is-active hosttune-boot-confirm.service hosttune-boot-deadline.service"
)


class _Boot(NamedTuple):
    """A boot, with the states of the update's unit, of the system, and of the guard's two units."""

    id: str
    update: str
    system: str
    confirm: str
    deadline: str
    progress: startup.Progress


def _is_controller(action: Action, facts: Facts) -> bool:
    """The same kernel means the same machine, over SSH and from a container too."""
    with suppress(OSError):
        if Path(BOOT_ID).read_text("ascii").strip() == facts["kernel"]["boot_id"]:
            return True
    return is_local(action)


def wishes(target: Target, facts: Facts, drains: bool) -> Wishes:
    """What the inventory allows for this host."""
    return Wishes(
        reboot=target.option(REBOOT_ALLOWED),
        retry=target.option(RETRY_BOOT),
        unguarded=target.option(REBOOT_UNGUARDED),
        is_controller=_is_controller(target.action, facts),
        drains=drains,
    )


def task_files(target: Target) -> dict[str, str]:
    """The user's task files, looked for in the working directory and then beside the inventory."""
    found, problems = {}, []
    for variable in (BEFORE_REBOOT, AFTER_REBOOT):
        name, given = variable.name, target.option(variable)
        if given is None:
            continue
        directories = (Path.cwd(), Path(str(target.task_vars.get("inventory_dir") or ".")))
        paths = [path for directory in directories if (path := directory / Path(given).expanduser()).is_file()]
        if paths:
            found[name] = str(paths[0].resolve())
        else:
            problems.append(
                problem_text(name, given, "there is no such file; give its path from the working directory")
            )
    if problems:
        raise Refusal(problems)
    return found


def _look(action: Action) -> _Boot | None:
    """The host's boot and its state, read over a new connection: an old one may hang after a reboot."""
    with suppress(AnsibleError, OSError):
        action.connection.reset()
    try:
        output = str(action.run_shell(_LOOK)["stdout"])
    except (AnsibleError, OSError):
        return None
    words = output.split()[-5:]
    if len(words) < 5:
        return None
    return _Boot(words[0], words[1], words[2], words[3], words[4], startup.progress(output))


def _awaited(seen: _Boot | None, boot_id: str) -> str:
    if seen is None:
        return "the host to answer"
    if seen.id == boot_id:
        return "the host to shut down"
    if seen.update == "active":
        return "the update to prove itself, or to be restored"
    on_trial = seen.deadline == "active" or seen.confirm == "activating"
    return "the new boot to prove itself" if on_trial else "its services to start"


def _reboot_and_wait(target: Target, boot_id: str, timeout: int, flashing: bool) -> None:
    """Return once a later boot is confirmed, or is one that needs no confirming."""
    action = target.action
    with suppress(AnsibleError):  # the connection may end before the answer comes
        done = action.run_shell("systemctl reboot", as_root=True)
        if done["rc"] == 1:
            raise HosttuneError(f"`systemctl reboot` failed: {(done['stderr'] or done['stdout']).strip()}")
    end = time.monotonic() + timeout
    checked: dict[str, float] = {}
    seen, printed, printed_at = None, "", 0.0
    while time.monotonic() < end:
        time.sleep(POLL_SECONDS)
        seen = _look(action)
        if _awaited(seen, boot_id) != printed or time.monotonic() > printed_at + REMINDER_SECONDS:
            printed, printed_at = _awaited(seen, boot_id), time.monotonic()
            target.say(f"waiting for {printed} ({timeout - (end - printed_at):.0f} s of at most {timeout})")
        if seen and seen.update == "active":
            end = time.monotonic() + timeout  # it has time limits of its own, and may reboot again
            continue
        if seen is None or seen.id == boot_id or seen.deadline == "active" or seen.confirm == "activating":
            continue
        waited = time.monotonic() - checked.setdefault(seen.id, time.monotonic())
        patience = startup.SPLASH_SECONDS if seen.progress is startup.Progress.SPLASH else SETTLE_SECONDS
        if seen.system in ("running", "degraded") or (seen.system == "starting" and waited > patience):
            return
    if seen and seen.id != boot_id and seen.deadline == "active":
        raise HosttuneError(
            f"The host is up, but its boot is not confirmed after hosttune_reboot_timeout={timeout} s. "
            "`sudo hosttune boot` on the host says what it lacks, and what its deadline waits for."
        )
    if flashing:
        raise HosttuneError(
            f"The host has not come back within {timeout} s, and had firmware to flash. "
            "Leave its power on, and look at its console."
        )
    raise HosttuneError(
        f"The host has not come back within hosttune_reboot_timeout={timeout} s. Cut its power: after two attempts "
        "it takes its last good boot. docs/recovery.md has the steps for a console."
    )


def facts_after_flashing(target: Target) -> Facts:
    """Read the host, once no NIC is being flashed or that has taken too long."""
    facts, end = target.read_facts(), time.monotonic() + FLASH_SECONDS
    while (flasher := UPDATES_VIEW.facts(facts)["nic_flasher"]) and time.monotonic() < end:
        target.say(f"waiting for {flasher}, which may be flashing a NIC")
        time.sleep(15)
        facts = target.read_facts()
    return facts


def reboot(target: Target, facts: Facts, why: str) -> Facts:
    """Reboot, and read the host once its boot has settled."""
    target.say(f"rebooting, because {why}")
    if "boot_guard" in facts["record"]["concerns"]:
        section = {"wanted": {}, "options": {"via": facts["management"]}}
        target.apply("boot_guard", section, operation="retry" if target.option(RETRY_BOOT) else "prepare")
    target.run.facts = None
    flashing = bool(UPDATES_VIEW.facts(facts)["capsules"])
    timeout = target.option(REBOOT_TIMEOUT) + (FLASH_SECONDS if flashing else 0)
    _reboot_and_wait(target, facts["kernel"]["boot_id"] or "", timeout, flashing)
    target.run.reboot = {"rebooted": True, "why_not": None, "by_hand": False}
    target.action.forget_remote_tmp()
    return target.read_facts()


def refuse_fallback(facts: Facts) -> None:
    """Raise for a host that came back on its last good boot."""
    if facts["boot"]["on_fallback"]:
        tried = rejection_text(facts) or "its default entry did not boot"
        raise HosttuneError(f"The host came back on its last good boot, because {tried}. To go on, {RETRY}.")
