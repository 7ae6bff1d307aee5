"""What the play around a task asks for: its tags, its strategy and its hosts."""

from __future__ import annotations

from collections.abc import Sequence

from ansible.plugins.loader import strategy_loader
from ansible.plugins.strategy import linear

from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.plan import Plan
from ...module_utils.pipeline.concerns import BY_NAME, ROLES
from .target import Target

_STEPS = ("reboot", "link_test")


def would_run(target: Target, tags: Sequence[str]) -> bool:
    """Whether --tags and --skip-tags select a task with these tags."""
    return target.action.tags_select(tags, target.task_vars)


def selected(target: Target) -> list[str]:
    """The roles that --tags and --skip-tags leave in. The command goes with any tag of ours, and with no other."""
    tags = {name: [name] for name in (*ROLES, *_STEPS)}
    tags["boot_guard"].append("cmdline")
    chosen = {name for name, own in tags.items() if would_run(target, own)}
    ours = chosen or "always" in target.task_vars.get("ansible_run_tags", ())
    if ours and would_run(target, ["command", "always"]):
        chosen.add("command")
    return [name for name in tags if name in chosen]


def lacks_boot_guard(target: Target, plan: Plan, concerns: Sequence[str]) -> bool:
    """Whether the tags select values that can break the next boot, and leave the guard out without naming it."""
    risky = any(BY_NAME[name].changes_boot and plan["concerns"][name]["wanted"] for name in concerns)
    named = "boot_guard" in (*concerns, *target.task_vars.get("ansible_skip_tags", ()))
    return risky and bool(plan["concerns"]["boot_guard"]["wanted"]) and not named


def in_lockstep(target: Target) -> bool:
    """Whether every host of the batch ends a task before any starts the next."""
    return issubclass(strategy_loader.get(target.action.strategy, class_only=True), linear.StrategyModule)


def need_lockstep(target: Target, what: str) -> None:
    """Refuse a step in which hosts wait for each other under a strategy in which they do not."""
    if not in_lockstep(target):
        fix = "set `strategy: linear` on the play, or run hosttune.gpu.link_test afterwards"
        raise Refusal([f"strategy={target.action.strategy!r}: {what} needs all hosts at the same task; {fix}"])


def refuse_late_hosts(target: Target) -> None:
    """A play chooses its hosts before it knows the inventory's variables, so there this one would limit nothing."""
    key = "hosttune_hosts"
    if target.task_vars.get(key) is None or key in target.action.extra_vars:
        return
    if key in target.task_vars["hostvars"][target.name]:
        fix = "in the inventory it cannot choose the hosts; give it with -e, or in the vars of import_playbook"
        raise Refusal([problem_text("hosts", target.variables[key], fix)])
