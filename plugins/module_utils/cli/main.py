"""The `hosttune` command."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import Any

from ..common import VERSION, HosttuneError
from . import (
    app_config,
    boot,
    check,
    completion,
    env,
    facts,
    free_hugepages,
    init,
    labels,
    measure,
    plan,
    run,
    snapshot,
)
from .context import Context, Installation

# Each has NAME, HELP, EXAMPLES, add_options(parser) and run(context), which returns the exit status.
# Every start imports them all, so each imports what is slow only inside `run`.
COMMANDS: tuple[Any, ...] = (
    facts,
    plan,
    check,
    snapshot,
    free_hugepages,
    app_config,
    env,
    labels,
    run,
    measure,
    init,
    boot,
    completion,
)

_EPILOG = """examples:
  hosttune plan                 what would be set here, why, and what it costs
  sudo hosttune check           is this host tuned?
  hosttune check mrrs mtu --json

exit status: 0 as wanted, 1 for any drift, pending or blocked, 2 for bad input or a refused plan"""


def build_parser(commands: Sequence[Any]) -> argparse.ArgumentParser:
    """The whole command line."""
    raw = argparse.RawDescriptionHelpFormatter
    description = "Look at a GPU networking host and its tuning. The playbooks do the tuning."
    parser = argparse.ArgumentParser("hosttune", description=description, epilog=_EPILOG, formatter_class=raw)
    parser.add_argument("--version", action="version", version=f"hosttune {VERSION}")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in commands:
        examples = "examples:\n" + "\n".join(f"  {line}" for line in command.EXAMPLES)
        subparser = subparsers.add_parser(
            command.NAME, help=command.HELP, description=command.HELP, epilog=examples, formatter_class=raw
        )
        command.add_options(subparser)
        subparser.set_defaults(handler=command.run, parser=parser)
    return parser


def main(installation: Installation, argv: Sequence[str] | None = None, more: Sequence[Any] = ()) -> int:
    """Run one command. `more` are those that only a controller has."""
    args = build_parser([*COMMANDS, *more]).parse_args(argv)
    try:
        status: int = args.handler(Context(args, installation))
        sys.stdout.flush()
    except HosttuneError as error:
        sys.stderr.write(f"hosttune: {error}\n")
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    return status
