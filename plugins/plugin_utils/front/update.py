"""`hosttune update`: a front to update.yml."""

from __future__ import annotations

import argparse

from ...module_utils.base.common import HosttuneError
from ...module_utils.cli.context import Context
from ...module_utils.concerns.reboot import REBOOT_ALLOWED, RETRY_BOOT
from ...module_utils.concerns.updates import DIST_UPGRADE, FIRMWARE, UNDO
from ...module_utils.core.general import INSTALL_PACKAGES
from ...module_utils.output.text import emit_lines
from ..fleet import retune
from . import inventory, playbooks, questions

NAME = "update"
HELP = "update the kernel and the driver of this machine or the hosts named, and restore them if they fail"
EXAMPLES: tuple[str, ...] = (
    "hosttune update --check",
    "hosttune update spark-1 spark-2 --yes --reboot",
    "hosttune update --undo",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    playbooks.add_common_options(parser)
    parser.add_argument(
        "--reboot", action=argparse.BooleanOptionalAction, help="allow the reboot, which a driver needs"
    )
    parser.add_argument("--all", action="store_true", help="do a whole dist-upgrade; the rest of it cannot be restored")
    parser.add_argument("--firmware", action="store_true", help="end with fwupd's updates, which cannot be undone")
    parser.add_argument("--retry", action="store_true", help="try versions again that were rejected")
    parser.add_argument("--undo", action="store_true", help="go back to the kernel and driver before the last update")


def _variables(args: argparse.Namespace) -> dict[str, object]:
    """A flag that is not given leaves the inventory's value. Keeping the old packages needs dpkg-repack."""
    flags = {DIST_UPGRADE: args.all, FIRMWARE: args.firmware, RETRY_BOOT: args.retry, UNDO: args.undo}
    return {INSTALL_PACKAGES.key: True, **{variable.key: True for variable, given in flags.items() if given}}


def run(context: Context) -> int:
    """Exit 0 once updated, and 1 where a host failed or waits, or the update was declined."""
    args, hosts = context.args, inventory.parse_hosts(context.args.hosts)
    if unknown := [host.name for host in hosts if inventory.saved_text(host) is None]:
        fix = "run `hosttune tune` first, or the playbook hosttune.gpu.update with your own inventory"
        raise HosttuneError(f"{inventory.directory()} does not have {', '.join(unknown)}: {fix}")
    with playbooks.opened(args, hosts, {}) as runner:
        planned = runner.roll_out("update", _variables(args), "--check")
        due = [name for name, row in planned.rows.items() if row["state"] == retune.DUE]
        if args.check or not due:
            return int(not planned.ok)
        if not questions.confirm("Go back?" if args.undo else "Install this?", args.yes):
            emit_lines(["Nothing was changed." if questions.at_terminal() else "Nothing was changed: add --yes."])
            return 1
        allowed = questions.confirm(f"A driver needs a reboot. Allow one of {', '.join(due)}?", args.reboot)
        done = runner.roll_out("update", {**_variables(args), REBOOT_ALLOWED.key: allowed})
        for name, row in done.rows.items():
            if allowed and row.get("reboot_by_hand"):
                return int(not runner.offer_local_reboot(name, args.reboot) or not done.ok)
        return int(not done.ok or any(row["state"] in (retune.WAITS, retune.HELD) for row in done.rows.values()))
