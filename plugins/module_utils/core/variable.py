"""An input variable, and the refusal of a bad value."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, Union

from ..base.common import HosttuneError
from ..base.free_text import FreeText
from ..base.values import Parser

PREFIX = "hosttune_"

Values = dict[str, object]  # parsed, by name without the prefix


T = TypeVar("T")
Special = Literal["keep", "none"]
Settable = Union[T, Special, None]  # the value of a variable that also takes keep and none, and may be unset


@dataclass(frozen=True, eq=False)
class Variable(Generic[T]):
    """One input, whose parsed value has the type T."""

    name: str  # without the prefix
    parse: Parser
    default: object  # as a user would type it
    doc: str
    roles: tuple[str, ...] = ()  # the roles whose argument specs show it; by default those that list it, else all
    setting: bool = True  # whether it also takes keep and none
    names: Callable[[Any], Iterable[str]] | None = None  # the paths, users and the like that the facts must read for it
    when_off: str | None = None  # what false means, for text that is no setting; "" leaves the variable unset
    free_text: FreeText | None = None  # how to hide what may be secret, where any text is allowed
    of_the_run: bool = False  # it steers one run and does not describe the host, so it is not recorded

    @property
    def key(self) -> str:
        """The name as it stands in an inventory."""
        return PREFIX + self.name


class Refusal(HosttuneError):
    """A plan that cannot work, with every problem in it."""

    def __init__(self, problems: list[str]) -> None:
        self.problems = problems
        super().__init__("Refused before any change:\n" + "\n".join(f"  - {problem}" for problem in problems))


def problem_text(name: str, value: object, problem: str) -> str:
    """Name the variable and its value, then the error and the fix."""
    shown = repr(value)
    return f"{PREFIX}{name}={shown if len(shown) <= 120 else shown[:117] + '...'}: {problem}"
