"""`hosttune completion`."""

from __future__ import annotations

import argparse

from ..output import shells, text
from ..pipeline.concerns import ALIASES, CHECKS
from ..pipeline.schema import VARIABLES
from .context import Context

NAME = "completion"
HELP = "print the completion script for a shell"
EXAMPLES: tuple[str, ...] = (
    "source <(hosttune completion bash)",
    "hosttune completion zsh > ~/.zfunc/_hosttune",
    "hosttune completion fish > ~/.config/fish/completions/hosttune.fish",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run(context: Context) -> int:

    words = {"CHECK": [*CHECKS, *ALIASES], "KEY=VALUE|@FILE": [f"hosttune_{name}=" for name in VARIABLES]}
    script = {"bash": shells.bash, "zsh": shells.zsh, "fish": shells.fish}[context.args.shell]
    text.emit(script(shells.commands(context.args.parser, words)))
    return 0
