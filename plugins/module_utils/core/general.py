"""The variables that belong to no single concern."""

from __future__ import annotations

from ..base import values
from .variable import Variable


def _paths(value: object) -> list[str]:
    """A path may hold spaces, so only commas divide text."""
    listed = values.structure(value)
    if isinstance(listed, str):
        listed = [piece for piece in listed.split(",") if piece.strip()]
    return list(values.list_of(values.text(r"[^\0\n]+", "write the path of a file or a directory"))(listed))


DEFAULT_ROLLBACK_SECONDS = 90

ENABLED: Variable[bool] = Variable(
    "enabled",
    values.boolean,
    True,
    "false skips the host in every playbook and role, revert.yml too. It is not connected to, and stays as it is.",
    setting=False,
    of_the_run=True,
)
PROFILE: Variable[str] = Variable(
    "profile",
    values.text(r"[A-Za-z0-9_ -]+", "write auto or a profile's name, such as dgx_spark"),
    "auto",
    "The platform's profile: auto, dgx_spark, igx_orin, rtx_pro_6000, generic or one of your own. "
    "A host that no profile recognises is changed only when this names one.",
    setting=False,
)
PROFILE_PATHS: Variable[list[str] | None] = Variable(
    "profile_paths",
    _paths,
    None,
    "Your own profiles on the controller, as a list of YAML files or of directories with such files. A relative path "
    "is looked for in the working directory, beside the inventory, and beside the playbook.",
    setting=False,
    when_off="",
    of_the_run=True,
)
HOSTS: Variable[list[str]] = Variable(
    "hosts",
    values.list_of(values.text(r"[^\0\n]+", "write a group's name, or any pattern that `hosts:` takes")),
    "all",
    "The hosts that the playbooks run on. Set it with -e, or in the vars of import_playbook.",
    ("playbooks",),
    setting=False,
    of_the_run=True,
)
WORKLOAD: Variable[str] = Variable(
    "workload",
    values.Choice("packet", "inference"),
    "packet",
    "packet is the whole recipe. inference isolates no cores and reserves no pages, and keeps the rest.",
    setting=False,
)
TAKE_OVER: Variable[bool] = Variable(
    "take_over",
    values.boolean,
    False,
    "Move a conflicting GRUB drop-in, netplan file or profile to a backup instead of refusing. A revert restores it.",
    setting=False,
    of_the_run=True,
)
DISRUPT_ALLOWED: Variable[bool] = Variable(
    "disrupt",
    values.boolean,
    False,
    "Change and reboot even where that takes memory, a core, a link or a GPU from running work.",
    setting=False,
    of_the_run=True,
)
RETRY_VALUES: Variable[bool] = Variable(
    "retry_values",
    values.boolean,
    False,
    "Try a sysctl or sysfs value again that has cut the host off, or crashed it.",
    setting=False,
    of_the_run=True,
)
INSTALL_PACKAGES: Variable[bool] = Variable(
    "install_packages",
    values.boolean,
    False,
    "Install with apt what a setting needs, such as linuxptp, instead of refusing. A revert leaves it installed.",
    setting=False,
    of_the_run=True,
)
SNAPSHOT_ROOT: Variable[str | None] = Variable(
    "root",
    values.text(r"[^\0\n]+", "write the path of a snapshot"),
    None,
    "Read this snapshot (a directory or an archive on the host) instead of the host. Nothing can be applied to it.",
    setting=False,
    of_the_run=True,
)
FAIL_ON_DRIFT: Variable[bool] = Variable(
    "fail_on_drift",
    values.boolean,
    False,
    "Make the audit playbook fail for a host with a drift, pending or blocked result.",
    ("audit",),
    setting=False,
    of_the_run=True,
)
REPORT: Variable[str | None] = Variable(
    "report",
    values.text(r"[^\0\n]+", "write the path of an HTML file"),
    None,
    "Where on the controller the audit playbook writes the HTML report; the JSON goes beside it.",
    ("audit",),
    setting=False,
    when_off="",
    of_the_run=True,
)
ROLLBACK_SECONDS: Variable[int] = Variable(
    "rollback_seconds",
    values.integer(10, 3600),
    DEFAULT_ROLLBACK_SECONDS,
    "A changed port, sysctl or sysfs value is rolled back after this long, unless the controller has connected afresh.",
    setting=False,
)
# RETRY_VALUES and ROLLBACK_SECONDS are listed by the concerns that use them.
VARIABLES = (
    ENABLED,
    PROFILE,
    PROFILE_PATHS,
    HOSTS,
    WORKLOAD,
    TAKE_OVER,
    DISRUPT_ALLOWED,
    INSTALL_PACKAGES,
    SNAPSHOT_ROOT,
    FAIL_ON_DRIFT,
    REPORT,
)
