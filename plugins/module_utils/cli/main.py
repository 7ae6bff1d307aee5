"""The `hosttune` command."""

from __future__ import annotations

import argparse
import importlib
import logging
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

from ..base.common import VERSION, HosttuneError, log
from . import streams
from .context import Context, Installation

# Each is a module here with NAME, HELP, EXAMPLES, add_options(parser) and run(context), which returns the exit status.
COMMANDS = (
    "facts",
    "plan",
    "check",
    "snapshot",
    "free-hugepages",
    "app-config",
    "env",
    "labels",
    "run",
    "measure",
    "init",
    "boot",
    "history",
    "why",
    "memory-guard",
    "finish-update",
    "completion",
)

_VERBOSE = "log each step, command and write to standard error"
_EPILOG = """examples:
  hosttune tune                 tune this machine
  hosttune plan                 what would be set here, why, and what it costs
  sudo hosttune check           is this host tuned?
  hosttune check mrrs mtu --json

exit status: 0 as wanted, 1 for any drift, pending or blocked, 2 for bad input or a refused plan"""


def build_parser(commands: Sequence[Any]) -> argparse.ArgumentParser:
    """The whole command line."""
    raw = argparse.RawDescriptionHelpFormatter
    description = "Tune a GPU networking host, check it, and run programs on it."
    parser = argparse.ArgumentParser("hosttune", description=description, epilog=_EPILOG, formatter_class=raw)
    parser.add_argument("--version", action="version", version=f"hosttune {VERSION}")
    parser.add_argument("-v", "--verbose", action="store_true", help=_VERBOSE)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for command in commands:
        examples = "examples:\n" + "\n".join(f"  {line}" for line in command.EXAMPLES)
        subparser = subparsers.add_parser(
            command.NAME, help=command.HELP, description=command.HELP, epilog=examples, formatter_class=raw
        )
        command.add_options(subparser)
        subparser.add_argument("-v", "--verbose", action="store_true", default=argparse.SUPPRESS, help=_VERBOSE)
        subparser.set_defaults(handler=command.run, parser=parser)
    return parser


def _damage(error: Exception, args: argparse.Namespace) -> str:
    """The message for an unexpected exception. Python itself would exit 1, which scripts take for drift."""

    last = traceback.extract_tb(error.__traceback__)[-1]
    what = f"{type(error).__name__} in {os.path.basename(last.filename)}:{last.lineno}: {error}"
    if getattr(args, "root", None):
        return f"the snapshot {args.root} was not understood ({what}): take it again, and report this if it stays"
    return f"something on this host or in the input was not understood ({what}): please report this"


def _commands(words: Sequence[str], more: Sequence[Any]) -> list[Any]:
    """The module of the command that the first word names; all of them for the help, an error and completion."""
    names = words[:1] if words and words[0] in COMMANDS and words[0] != "completion" else COMMANDS
    return [*(importlib.import_module("." + name.replace("-", "_"), __package__) for name in names), *more]


def _run(installation: Installation, argv: Sequence[str] | None, more: Sequence[Any]) -> int:
    words = sys.argv[1:] if argv is None else argv
    args = build_parser(_commands(words, more)).parse_args(words)
    if args.verbose:
        logging.basicConfig(format="hosttune: %(relativeCreated)d ms: %(message)s")
        log.setLevel(logging.DEBUG)
    try:
        status: int = args.handler(Context(args, installation))
    except (HosttuneError, OSError):
        raise
    except Exception as error:
        log.debug("".join(traceback.format_tb(error.__traceback__)))
        raise HosttuneError(_damage(error, args)) from None
    return status


def main(installation: Installation, argv: Sequence[str] | None = None, more: Sequence[Any] = ()) -> int:
    """Run one command. `more` are those that only a controller has."""
    streams.prepare()
    try:
        try:
            return _run(installation, argv, more)
        finally:
            sys.stdout.flush()
    except HosttuneError as error:
        return streams.end(2, str(error))
    except BrokenPipeError:
        return streams.end(141)
    except OSError as error:
        return streams.end(2, streams.explain(error))
    except KeyboardInterrupt:
        return streams.end(130)
