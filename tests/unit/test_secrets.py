"""Rule 6: a marker goes through every variable, and is looked for wherever others can read."""

import json
import random
import re
import string
import tarfile

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.masking import all_alike
from ansible_collections.hosttune.gpu.plugins.module_utils.core import live_trial
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import schema
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import ROLES
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.engine import apply
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import draft_plan
from ansible_collections.hosttune.gpu.plugins.module_utils.store import secrets, state
from ansible_collections.hosttune.gpu.plugins.plugin_utils.run.role_task import planned_section
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, role_files
from boot_hosts import tuned
from fleet_hosts import hosttune
from machines import spark
from test_input_kinds import STRUCTURES

from lab import REPO

CORE_PATTERN, LABEL = "/proc/sys/kernel/core_pattern", "/sys/class/net/lo/ifalias"
EXEMPT = re.findall(r"`hosttune_(\w+)`", (REPO / "docs/secrets.md").read_text().split("\n## ")[2])


def marker(seed):
    pick = random.Random(seed)
    return (
        "hf" + "".join(pick.choices(string.ascii_letters, k=4)) + "7" + "".join(pick.choices(string.ascii_letters, k=5))
    )


def with_each_text_replaced(value, text):
    """Copies of a value, each with another of its parts replaced by the text."""
    yield text
    if isinstance(value, dict):
        yield from ({**value, key: new} for key in value for new in with_each_text_replaced(value[key], text))
    elif isinstance(value, list):
        yield from ([new, *value[1:]] for new in with_each_text_replaced(value[0], text))


def inventory(text):
    return {
        "env": {"HF_TOKEN": f"a{text}", "NCCL_DEBUG": f"b{text}", "NCCL_SOCKET_IFNAME": "enP7s7", "PIN": 471147},
        "ucx_rules": [{"env": {"UCX_TLS": f"c{text}"}}],
        "sysctl": {"kernel.core_pattern": f"|/bin/send it's  d{text}"},
        "sysfs": {LABEL: f"it's $(e{text})"},
        "kernel_args": [f"ds=nocloud;s=f{text}", f"g{text}", "iommu=pt"],
        "kernel_quirks": [{"args": f"rootpw=h{text}", "why": f"i{text}"}],
    }


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    return spark(tmp_path_factory.mktemp("spark")).facts()


@pytest.mark.parametrize("name", [name for name in schema.VARIABLES if name not in EXEMPT] + ["envs", "token"])
def test_no_plan_audit_or_refusal_shows_a_value(facts, name):
    text = marker(name)
    forms = [f"{text}", f"a={text}", f"{text} x", f"[{text}", f'"{text}\n', [text], {"a": text}, {f"A={text}": None}]
    for value in [
        *forms,
        *(form for spelt in forms[:5] for form in with_each_text_replaced(STRUCTURES.get(name), spelt)),
    ]:
        plan, problems = draft_plan(facts, catalog.profiles(), {f"hosttune_{name}": value})
        assert text.lower() not in json.dumps([plan, problems, audit(facts, plan)]).lower(), value


def run(host, check=False, absent=False, **variables):
    """As site.yml or revert.yml does, for the concerns that take free text. Returns all that the steps returned."""
    plan, results = host.machine.plan(**variables), []
    concerns = [name for name in ROLES if name in ("boot_guard", "cmdline", "sysctl", "sysfs", "app_env", "command")]
    for concern in reversed(concerns) if absent else concerns:
        section, task = {"wanted": {}} if absent else planned_section(plan, concern), role_files.declared(concern)
        texts = [file for file in task["files"] if not file.get("program")]
        files = [] if absent else role_files.rendered(texts, plan, concern, section)
        request = {
            "concern": concern,
            "section": section,
            "files": files,
            "units": task.get("units", []),
        }
        results.append(
            apply(
                host.system, {**request, "run": {"id": "t", "who": "ops on desk"}, **host.machine.sent_secrets()}, check
            )
        )
    return json.dumps(results)


def readable_by_all(host, text):
    """Without what the kernel publishes, and the boot loader's menu."""
    files = [path for path in host.machine.root.rglob("*") if path.is_file() and path.stat().st_mode & 0o004]
    found = [str(path).removeprefix(str(host.machine.root)) for path in files if text.encode() in path.read_bytes()]
    return [path for path in found if not path.startswith(("/proc/", "/sys/", "/boot/grub/grub.cfg"))]


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(live_trial, "SETTLE_SECONDS", 0)
    host = tuned(tmp_path / "host")
    host.machine.write(CORE_PATTERN, "|/bin/old " + marker(0)).write(LABEL, "")
    return host


def test_the_values_reach_the_host_and_nothing_that_others_can_read(host, capsys, tmp_path):
    text, root = marker(1), host.machine.root
    shown = run(host, check=True, **inventory(text)) + run(host, **inventory(text))
    host.boot().confirm()
    assert host.text(CORE_PATTERN) == f"|/bin/send it's d{text}\n" and f"ds=nocloud;s=f{text}" in host.text(
        "/proc/cmdline"
    )
    assert host.text(LABEL) == f"it's $(e{text})\n"
    env = json.loads(hosttune(capsys, "env", "--json", "--root", root)[1])["env"]
    assert (env["HF_TOKEN"], env["UCX_TLS"], env["PIN"]) == (f"a{text}", f"c{text}", "471147")
    checks = ("cmdline", "sysctl", "sysfs", "env", "ucx")
    assert {entry["status"] for entry in host.machine.audit(**inventory(text)) if entry["check"] in checks} == {"ok"}
    drift = {entry["check"] for entry in host.machine.audit(**inventory(marker(2))) if entry["status"] == "drift"}
    assert drift >= set(checks)

    hosttune(capsys, "snapshot", tmp_path / "snapshot.tgz", "--root", root)
    with tarfile.open(tmp_path / "snapshot.tgz") as archive:
        packed = str([archive.extractfile(member).read() for member in archive if member.isfile()])
    for command in ("facts --json", "plan --json", "plan", "check --json", "check --prometheus", "boot", "history"):
        shown += "".join(hosttune(capsys, *command.split(), "--root", root)[1:])
    assert readable_by_all(host, text) == readable_by_all(host, marker(0)) == [] and "ops on desk" not in packed
    shown += run(host, **inventory(marker(2))) + run(host, absent=True)
    assert [word for word in (text, marker(0), marker(2), "471147") if word in shown + packed] == []
    assert host.text(CORE_PATTERN) == f"|/bin/old {marker(0)}\n" and not host.machine.path(state.DIRECTORY).exists()


def test_an_ordinary_user_gets_harmless_values_and_none_of_ours_in_a_secrets_place(host, capsys):
    run(host, env={"NCCL_SOCKET_IFNAME": "enP7s7", "NCCL_IB_HCA": marker(3) * 3})
    for path in (secrets.PATH, "/etc/hosttune/env.secret"):
        host.machine.path(path).unlink()
    printed = json.loads(hosttune(capsys, "env", "--json", "--root", host.machine.root)[1])
    assert printed["env"]["NCCL_SOCKET_IFNAME"] == "enP7s7" and "NCCL_IB_HCA" not in printed["env"]
    assert ("secrets", "unknown") in [(entry["subject"], entry["status"]) for entry in host.machine.audit("state")]


@pytest.mark.parametrize(
    "argument", ["netroot=iscsi:u:{}@h::::t", "ds={}", "systemd.set_credential=a:{}", 'rootpw="a {}"']
)
def test_the_hosts_own_kernel_arguments(tmp_path, argument):
    machine = spark(tmp_path).write(
        "/proc/cmdline", f"root=UUID=0a1b2c3d-11aa ro console=ttyS0,115200 {argument.format(marker(4))}"
    )
    shown = all_alike(machine.facts())["kernel"]["cmdline"]
    assert shown == f"root=UUID=0a1b2c3d-11aa ro console=ttyS0,115200 {argument.partition('=')[0]}=(secret)"


def test_the_upgrade_moves_the_values_out_of_what_format_1_stored(host, capsys):
    text = marker(5)
    run(host, **inventory(text))
    table = secrets.load(host.system.host)
    old = {**table.reveal(json.loads(host.text(state.PATH))), "format": 1}
    for path in (secrets.PATH, "/etc/hosttune/env.secret"):
        host.machine.path(path).unlink()
    host.machine.write(state.PATH, json.dumps(old)).write(
        state.PATH + ".previous", json.dumps(old).replace("|/bin/old", "x")
    )
    for path in ("/etc/default/grub.d/zz-hosttune.cfg", "/etc/hosttune/ucx.env", "/boot/hosttune/ledger.json"):
        host.machine.path(path).chmod(0o644)
    assert text not in json.dumps(host.machine.facts()) and len(readable_by_all(host, text)) == 5

    apply(host.system, {"concern": "governor", "section": {"wanted": {}}, "run": {"id": "t"}})
    assert readable_by_all(host, text) == readable_by_all(host, marker(0)) == []
    new = secrets.load(host.system.host).reveal(json.loads(host.text(state.PATH)))
    assert new["variables"] == old["variables"]
    assert all(new["concerns"][name]["wanted"] == entry["wanted"] for name, entry in old["concerns"].items())
    assert f"a{text}" in host.text("/etc/hosttune/env.secret")


@pytest.mark.parametrize("password", ["83741920", "ab12-cd34-ef56-9f0e", "/wjalrxutnfemi/k7mdeng"])
def test_a_refusal_hides_what_the_plan_would(password):
    (problem,) = schema.parse({"hosttune_env": {"DB_PASSWORD": password, "WANDB_MODE": False}})[1]
    assert password not in problem and "WANDB_MODE: YAML read this" in problem
    assert "write a variable's name" in schema.parse({"hosttune_env": {"bad name": "1"}})[1][0]


def test_ordinary_values_are_shown(facts):
    env = {"LD_LIBRARY_PATH": "/usr/lib/aarch64-linux-gnu", "PATH": "/opt/miniconda3/bin:/usr/bin"}
    env.update(TOKENIZERS_PARALLELISM="false", NCCL_IB_HCA="=rocep1s0f0,roceP2p1s0f0", NCCL_ALGO="Ring")
    given = {"hosttune_env": env, "hosttune_kernel_args": "root=/dev/mmcblk0p1 pci=pcie_bus_safe kho=off"}
    assert "(secret" not in json.dumps(draft_plan(facts, catalog.profiles(), given))


def test_a_hidden_value_that_is_a_common_word_changes_no_other_file_or_text(host):
    assert "(secret)" not in run(host, env={"MODEL_DIR": "/usr/local", "APP_USER": "root"}, boot_deadline=200)
    old = {**secrets.load(host.system.host).reveal(json.loads(host.text(state.PATH))), "format": 1}
    host.machine.write(state.PATH, json.dumps(old))
    before = {path: path.stat().st_mode for path in host.machine.root.rglob("*") if path.is_file()}
    apply(host.system, {"concern": "governor", "section": {"wanted": {}}, "run": {"id": "t"}})
    assert {path: path.stat().st_mode for path in before} == before
