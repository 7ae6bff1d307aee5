"""What the play around a task asks for: its tags, its strategy and its hosts."""

from __future__ import annotations

from collections.abc import Sequence

from ansible.plugins.loader import strategy_loader
from ansible.plugins.strategy import linear

from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.plan import Plan
from ...module_utils.pipeline.concerns import BY_NAME, ROLES
from .target import Target


def would_run(target: Target, tags: Sequence[str]) -> bool:
    """Whether --tags and --skip-tags select a task with these tags."""
    return target.action.tags_select(tags, target.task_vars)


def selected(target: Target, more: Sequence[str]) -> list[str]:
    """The roles that --tags and --skip-tags leave in, among the concerns' and `more`."""
    tags = {name: [name, *BY_NAME[name].tags] for name in ROLES}
    tags.update({name: [name] for name in more})
    chosen = {name for name, own in tags.items() if would_run(target, own)}
    if chosen or "always" in target.task_vars.get("ansible_run_tags", ()):
        chosen |= {name for name in ROLES if BY_NAME[name].always and would_run(target, [name, "always"])}
    return [name for name in tags if name in chosen]


def missing_guards(target: Target, plan: Plan, concerns: Sequence[str]) -> list[str]:
    """The boot guard, where the tags select values that can break the next boot and leave it out without naming it."""
    wanted = [name for name in ROLES if plan["concerns"][name]["wanted"]]
    if not any(BY_NAME[name].changes_boot for name in wanted if name in concerns):
        return []
    named = (*concerns, *target.task_vars.get("ansible_skip_tags", ()))
    return [name for name in wanted if BY_NAME[name].guards_boot and name not in named]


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
