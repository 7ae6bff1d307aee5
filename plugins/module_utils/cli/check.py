"""`hosttune check`."""

from __future__ import annotations

import argparse
import time

from ..base.common import HosttuneError
from ..base.text import warn
from ..concerns.command.facts import OUR_METRICS
from ..concerns.ptp.model import VIEW as PTP_VIEW
from ..output import audit_table, metric_values, picture, prometheus, svg, text
from ..output.host_report import host_report
from ..pipeline import auditor as audit
from ..pipeline.concerns import ALIASES, CHECKS
from ..system import user_files as files
from .context import Context, add_source_options, print_json

NAME = "check"
HELP = "compare what is wanted, what is on disk and what is live; changes nothing"
EXAMPLES: tuple[str, ...] = (
    "sudo hosttune check",
    "hosttune check mrrs mtu --json",
    "sudo hosttune check --prometheus /var/lib/prometheus/node-exporter/hosttune.prom",
    "hosttune check topo --svg host.svg",
)

STDOUT = "-"
_NEED_CUDA = {"gpudirect", "peermem", "cuda"}


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="CHECK", help="only these checks (default: all)")
    add_source_options(parser)
    for option, what in (("--prometheus", "metrics in Prometheus' text format"), ("--svg", "a picture of the host")):
        parser.add_argument(option, nargs="?", const=STDOUT, metavar="FILE", help=f"write {what} to FILE, or print it")
    parser.add_argument("--all", action="store_true", help="also list what is ok or skipped")
    parser.add_argument("--list", action="store_true", help="list the checks")


def _refuse_mixed_output(args: argparse.Namespace, names: set[str]) -> None:
    files = {"--prometheus": args.prometheus, "--svg": args.svg}
    printed = [option for option, path in files.items() if path == STDOUT]
    if args.json:
        printed.append("--json")
    if len(printed) > 1:
        raise HosttuneError(f"{' and '.join(printed)} would be printed into each other: give {printed[0]} a FILE")
    for option, path in files.items():
        if path in names:
            raise HosttuneError(
                f"{option} {path}: that is a check, not a file; put it before {option}, or say ./{path}"
            )
        if path == "":
            raise HosttuneError(f"{option} '': the file's name is empty; give one, or leave it out to print")


def _deliver(path: str, content: str, ours: bytes, mode: int | None = None) -> None:

    if path == STDOUT:
        text.emit(content)
    else:
        files.write_file(path, content, mode, ours=ours)


def run(context: Context) -> int:

    args = context.args
    if args.list:
        aliases = [(alias, f"the same as {name}") for alias, name in ALIASES.items()]
        text.emit_lines(text.screen().table((), [*CHECKS.items(), *aliases]))
        return 0
    _refuse_mixed_output(args, {*CHECKS, *ALIASES, "all"})
    words = [word for name in args.names for word in name.split(",") if word]
    chosen = audit.select(words)
    context.host.requested = frozenset(
        check for word in words if word.lower() != "all" for check in audit.select([word])
    )
    everything = chosen == set(CHECKS)
    context.cuda = bool(chosen & _NEED_CUDA)
    facts, plan = context.facts, context.plan
    results = [entry for entry in audit.audit(facts, plan) if everything or entry["check"] in chosen]
    report = audit.report(facts, plan, results)
    if args.prometheus:
        metrics = prometheus.render(
            report, time.time(), PTP_VIEW.facts(facts)["state"], metric_values.metrics(facts, plan)
        )
        _deliver(args.prometheus, metrics, OUR_METRICS, 0o644)
    if args.svg:
        _deliver(args.svg, svg.draw(picture.describe(facts, plan)), svg.OURS)
    if args.json:
        print_json(host_report(facts, plan, results))
    elif STDOUT not in (args.prometheus, args.svg):
        text.emit_lines(audit_table.render(report, text.screen(), everything=args.all or bool(words)))
        if not args.svg and "schematic" in map(str.lower, args.names):
            warn("no picture was written: add --svg FILE for one")
    return audit.exit_status(results)
