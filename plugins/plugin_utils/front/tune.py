"""`hosttune tune`: a front to site.yml that asks its questions, and keeps the answers as an inventory."""

from __future__ import annotations

import argparse
from collections.abc import Mapping, Sequence

from ...module_utils.base.common import HosttuneError
from ...module_utils.base.text import plural, shown
from ...module_utils.cli.context import Context
from ...module_utils.concerns.fabric.plan import COLLECTIVE_IMAGE
from ...module_utils.core.result import FAILING
from ...module_utils.model.result import Result
from ...module_utils.output.text import emit_lines, screen
from ...module_utils.pipeline import schema
from ..task.host_run import Outcome
from . import inventory, playbooks, questions
from .inventory import HostName
from .playbooks import Playbooks, Played

NAME = "tune"
HELP = "tune this machine or the hosts named: ask what they are for, show the plan, and apply it"
EXAMPLES: tuple[str, ...] = (
    "hosttune tune",
    "hosttune tune spark-1 me@spark-2 --cluster --image vllm/vllm-openai",
    "hosttune tune --workload inference --yes --reboot",
)
_WORKLOADS = {
    "inference": "a model server such as vLLM; it keeps every core and all memory",
    "packet": "a sensor or packet pipeline, such as Holoscan, daqiri or DPDK; it gets isolated cores and hugepages",
}


def add_options(parser: argparse.ArgumentParser) -> None:
    playbooks.add_common_options(parser)
    parser.add_argument("--workload", choices=list(_WORKLOADS), help="what the hosts are for")
    parser.add_argument("--reboot", action=argparse.BooleanOptionalAction, help="reboot where the tuning needs it")
    doc = "the hosts are cabled to each other: find and address the cables, test them, and run an all-reduce"
    parser.add_argument("--cluster", action=argparse.BooleanOptionalAction, help=doc)
    parser.add_argument("--image", help="run that all-reduce in this container image, and not with the host's NCCL")
    doc = "move conflicting files to a backup; at a terminal the plan lists them, and you are asked"
    parser.add_argument("--take-over", action="store_true", help=doc)


def _is_cluster(hosts: Sequence[HostName], given: bool | None) -> bool:
    """The question is asked once: hosts that are all known keep their answer."""
    saved = [inventory.saved_text(host) for host in hosts]
    if given and len(hosts) < 2:
        raise HosttuneError("--cluster: name all hosts of the cluster, as in `hosttune tune spark-1 spark-2`")
    if len(hosts) < 2 or (given is None and all(saved)):
        return len(hosts) > 1 and all(map(inventory.is_cabled, saved))
    return questions.confirm("Are these hosts cabled to each other? Then the cables are addressed and tested.", given)


def _answers(hosts: Sequence[HostName], workload: str | None, cluster: bool) -> dict[HostName, str]:
    """The inventory files that are new or have changed."""
    saved = {host: inventory.saved_text(host) for host in hosts}
    new = [host for host, text in saved.items() if text is None]
    changed = {host: inventory.with_workload(host, text, workload) for host, text in saved.items() if text and workload}
    if new and not workload:
        names = ", ".join(host.name for host in new)
        workload = questions.choose(f"What will run on {names}?", _WORKLOADS, "--workload")
    texts = {**changed, **{host: inventory.first_text(host, workload or "") for host in new}}
    if cluster:
        texts = {host: inventory.with_cables(host, texts.get(host) or saved[host] or "") for host in hosts}
    return {host: text for host, text in texts.items() if text != saved[host]}


def _refuse_surprises(planned: Mapping[str, Outcome], hosts: Sequence[HostName], workload: str | None) -> None:
    for host in (host for host in hosts if host.name in planned):
        outcome = planned[host.name]
        if outcome["other_variables"] and inventory.saved_text(host) is None:
            raise HosttuneError(
                f"{host.name} was tuned from another inventory, with {', '.join(outcome['other_variables'])}, and this "
                f"would undo that. Go on with that inventory, or copy the host's part to {inventory.path(host)}"
            )
        if workload and outcome["workload"] != workload:
            raise HosttuneError(
                f"--workload {workload}: host_vars or -e give {host.name} {outcome['workload']}; drop one"
            )


def _plural_subjects(results: Sequence[Result]) -> str:
    subjects = [entry["subject"] for entry in results if entry["subject"] != "host"]
    return plural(len(subjects), "device") if len(subjects) > 1 else "".join(subjects)


def _before_and_after(name: str, outcome: Outcome) -> list[str]:
    now = {(entry["check"], entry["subject"]): entry for entry in outcome["after"]}
    groups: dict[tuple[str, str, str], list[Result]] = {}
    for entry in outcome["before"]:
        after = now.get((entry["check"], entry["subject"]))
        if after and after["waits"] and entry["wanted"] is not None:
            new = f"{shown(after['wanted'])} (waits for a {after['waits']})"
        elif after and after["live"] != entry["live"]:
            new = shown(after["live"])
        else:
            continue
        groups.setdefault((entry["check"], shown(entry["live"]), new), []).append(entry)
    rows = [(f"{check} {_plural_subjects(found)}", old, new) for (check, old, new), found in groups.items()]
    return ["", *screen().table((name, "BEFORE", "AFTER"), rows)] if rows else []


def _verdict(played: Played) -> tuple[str, str]:
    """The verdict, and the next step."""
    unmet = [entry for outcome in played.outcomes.values() for entry in outcome["after"] if entry["status"] in FAILING]
    if not played.ok:
        return "Not tuned.", "fix what is named above, and run `hosttune tune` again"
    if any(entry["waits"] == "reboot" for entry in unmet):
        return "Tuned, but for a reboot.", "reboot, and run `sudo hosttune check` there"
    if unmet:
        return "Tuned, but for what is named above.", "see to that, and run `hosttune tune` again"
    return (
        "Tuned, and read back.",
        "start your program with `hosttune run`, or with `hosttune app-config` in a container",
    )


def _prove(runner: Playbooks, variables: Mapping[str, object]) -> bool:
    """Test the links, and run the all-reduce."""
    report = str(inventory.directory().with_name("report.html"))
    proved = runner.play("collective_test", {**variables, "hosttune_link_test": True, "hosttune_report": report}).ok
    emit_lines(
        ["", screen().paint("The cluster is proved." if proved else "The cluster is not proved: see above.", "bold")]
    )
    return proved


def _apply(
    runner: Playbooks,
    hosts: Sequence[HostName],
    planned: Played,
    variables: Mapping[str, object],
    proving: Mapping[str, object] | None,
) -> int:
    """`proving` has the variables of the cluster's tests, where the hosts are one."""
    args = runner.args
    remote = [host.name for host in hosts if not host.local and planned.outcomes[host.name]["needs_reboot"]]
    # For this machine the playbook only works out whether a reboot is safe.
    reboot = questions.confirm(f"Reboot {', '.join(remote)} when it is needed?", args.reboot) if remote else False
    allowed = reboot or (args.reboot is not False and all(host.local for host in hosts))
    played = runner.play("site", {**variables, "hosttune_reboot": allowed})
    for name, outcome in played.outcomes.items():
        emit_lines(_before_and_after(name, outcome))
    verdict, step = _verdict(played)
    emit_lines(
        ["", screen().paint(verdict, "bold") + f" The answers are in {inventory.directory()}.", f"Next: {step}."]
    )
    proved = proving is None or (played.ok and _prove(runner, proving))
    for name in (name for name, outcome in played.outcomes.items() if played.ok and outcome["reboot_by_hand"]):
        runner.offer_local_reboot(name, args.reboot)
    return int(not (played.ok and proved))


def run(context: Context) -> int:
    """Exit 0 once tuned, 1 for a run that failed or was declined, and 2 for bad input or a refused plan."""
    args, hosts = context.args, inventory.parse_hosts(context.args.hosts)
    image = {COLLECTIVE_IMAGE.key: schema.value_of(COLLECTIVE_IMAGE, args.image)} if args.image else {}
    cluster = _is_cluster(hosts, args.cluster)
    answers = _answers(hosts, args.workload, cluster)
    asks = questions.at_terminal() and not args.yes
    variables = {"hosttune_take_over": True} if args.take_over or asks else {}
    with playbooks.opened(args, hosts, {host.name: text for host, text in answers.items()}) as runner:
        planned = runner.play("site", variables, "--check", "--diff")
        if not planned.ok or set(planned.outcomes) != {host.name for host in hosts}:
            raise HosttuneError("nothing was changed")
        _refuse_surprises(planned.outcomes, hosts, args.workload)
        if args.check:
            return 0
        work = any(outcome["changes"] for outcome in planned.outcomes.values())
        if work and not questions.confirm("Apply this?", args.yes):
            emit_lines(["Nothing was changed." if asks else "Nothing was changed: add --yes to apply this."])
            return 1
        for host, text in answers.items():
            inventory.save(host, text)
        return _apply(runner, hosts, planned, variables, image if cluster else None)
