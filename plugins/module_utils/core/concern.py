"""A concern: one thing that hosttune sets or checks. docs/contributing.md shows how to write one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar, cast

from ..base.allow_list import Hide
from ..model.facts import Facts, Named
from ..model.history import HistoryNews
from ..model.plan import Plan, Section
from ..model.result import Result
from ..system.host import Host
from .agreement import SharedValue
from .draft import Draft
from .handler import Handler
from .variable import Variable

F = TypeVar("F")
W = TypeVar("W")


class MaskedReads(NamedTuple):
    """What a snapshot stores in place of reads that may be secret."""

    files: Mapping[str, object]  # the text by path
    answers: Mapping[str, object]  # by the name given to `Host.answer`


class EntryPoint(NamedTuple):
    """How a packed program starts. `module` has a function `main`, which returns the exit status."""

    interpreter: str
    module: str


COMMAND = EntryPoint("/usr/bin/env python3", "hosttune.cli.on_host")


@dataclass(frozen=True)
class Concern:
    """Every stage is optional. A concern without a `role` only plans or only checks."""

    name: str
    role: str = ""  # what the role of this name does
    needs: tuple[str, ...] = ()  # the concerns whose code or planned values it uses; they are planned first
    variables: Sequence[Variable[Any]] = ()
    checks: Mapping[str, str] = field(default_factory=dict)  # what each check looks at, by its name
    aliases: Mapping[str, str] = field(default_factory=dict)  # the checks by the names that tune_system.py has for them

    read: Callable[[Host, Facts, Named], object] | None = None  # returns facts[name]
    plan: Callable[[Draft], None] | None = None
    handler: type[Handler[Any, Any]] = Handler
    check: Callable[[Facts, Plan], Iterable[Result]] | None = None

    # Its role.
    action: str = "apply"  # the module that it calls
    tags: tuple[str, ...] = ()  # those that select it, beside its name
    always: bool = False  # it runs whenever the tags select another role of ours
    calls: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by path, the commands that each script needs
    entry_point: EntryPoint = COMMAND  # of a program that it installs

    # What applying it means for the host.
    guards_boot: bool = False  # it keeps the last good boot
    changes_boot: bool = False  # what it saves can break the next boot; its role has to import the guard's role first
    restored_at_reboot: str = ""  # what a revert of it leaves live until the next reboot
    own_values: bool = False  # it sets kernel values of the user's choice, which are tried live before they are saved
    reloads: bool = False  # the tools that it calls reload systemd

    # Given a setting's name and value, the parts of it that must agree with other concerns.
    shares: Callable[[str, Any], Iterable[SharedValue]] | None = None
    # Replaces what may be secret in facts[name].
    mask: Callable[[Facts, Hide], MaskedReads] | None = None
    # Changes the results of all checks, after they have run.
    review: Callable[[Facts, list[Result]], list[Result]] | None = None
    # What a run that has ended well adds to the host's history.
    history: Callable[[Facts, list[Result]], HistoryNews] | None = None
    # Why the concerns of these names must not be reverted now.
    revert_blockers: Callable[[Facts, Sequence[str]], list[str]] | None = None

    def needs_reload(self, section: Section) -> bool:
        """Whether applying it reloads systemd in a way that cannot be put off, as netplan and package scripts do."""
        return self.reloads or bool(section.get("packages"))


class View(Generic[F, W]):
    """Typed access to a concern's own data. F is the type of its facts, and W that of its settings."""

    def __init__(self, name: str) -> None:
        self.name = name

    def facts(self, facts: Facts) -> F:
        """What its `read` returned."""
        return cast("Mapping[str, F]", facts)[self.name]

    def planned(self, plan: Plan) -> W:
        """The settings that the plan wants."""
        return cast(W, plan["concerns"][self.name]["wanted"])

    def applied(self, facts: Facts) -> W:
        """The settings that the last run applied."""
        entry = facts["record"]["concerns"].get(self.name)
        return cast(W, entry["wanted"] if entry else {})
