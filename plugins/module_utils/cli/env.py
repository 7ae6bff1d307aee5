"""`hosttune env`."""

from __future__ import annotations

import argparse

from .context import Context, add_source_options, print_json
from .options import add_gpu

NAME = "env"
HELP = "print the NCCL, Gloo and UCX environment for this host"
EXAMPLES: tuple[str, ...] = (
    'eval "$(hosttune env)"',
    "hosttune env --format docker > nccl.env && docker run --env-file nccl.env ...",
)


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("shell", "docker", "systemd"), default="shell", help="default: shell")
    add_gpu(parser, "any may match a UCX rule")
    add_source_options(parser)


def run(context: Context) -> int:
    from ..app import env_files, environment, placement
    from ..facts import cluster
    from ..output import text

    args, context.cuda = context.args, False
    gpu = None if args.gpu is None else placement.find_gpu(context.facts, args.gpu)[1]
    cleared, values, notes = environment.build(context.facts, context.plan, gpu, lambda: cluster.find(context.host))
    if not any(key.startswith("NCCL_") for key in values):
        notes.append("no ConnectX port is up with an address, so NCCL and Gloo are given none")
    if args.json:
        print_json({"unset": cleared, "env": values, "notes": notes})
        return 0
    text.emit(env_files.FORMATS[args.format](cleared, values))
    for note in notes:
        text.warn(note)
    return 0
