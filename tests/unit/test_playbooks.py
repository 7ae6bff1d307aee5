"""Ansible itself, against snapshots behind a local connection. Nothing can be applied to those."""

import json
import os
import re
import subprocess
import sys

import machines
import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from boot_hosts import GrubHost, tuned

from lab import REPO, playbooks

SAVE_PLAN = """
- hosts: all
  gather_facts: false
  tasks:
    - {hosttune.gpu.plan: , register: hosttune}
    - ansible.builtin.copy:
        content: "{{ hosttune.plan | to_json }}"
        dest: "{{ inventory_dir }}/{{ inventory_hostname }}.json"
"""
# tests/install runs this file on other releases of ansible-core.
ANSIBLE_PLAYBOOK = os.environ.get("HOSTTUNE_ANSIBLE_PLAYBOOK", "ansible-playbook")
PORTS = '[{"name": "a", "pci": "01:00.1", "address": "10.1.0.N/24", "mtu": "4000"}]'


@pytest.fixture
def run(tmp_path):
    root = machines.spark(tmp_path / "spark").root
    here = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}

    def play(*args):
        command = [ANSIBLE_PLAYBOOK, "-e", json.dumps({**here, "hosttune_root": str(root)}), *map(str, args)]
        done = subprocess.run(
            command, cwd=REPO, env=playbooks.environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return play


def vault(text):
    sealed = VaultLib([("default", VaultSecret(b"word"))]).encrypt(text).decode()
    return "!vault |\n" + "".join(f"        {line}\n" for line in sealed.splitlines())


def test_ini_yaml_and_vault_give_one_plan(tmp_path, run):
    typed = {"hugepage_size": "2mb", "hugepages": "64", "isolated_cpus": "17, 18", "rt_throttling": "no"}
    inline = " ".join(f"hosttune_{name}='{value}'" for name, value in typed.items())
    section = "".join(f"hosttune_{name}={value}\r\n" for name, value in typed.items())
    ini = f"inline {inline} hosttune_ports='{PORTS.replace('N', '1')}'\r\n[g]\r\nsection\r\n[g:vars]\r\n{section}"
    (tmp_path / "a.ini").write_bytes(f"{ini}hosttune_ports={PORTS.replace('N', '2')}\r\n".encode())
    sealed = "".join(f"      hosttune_{name}: {vault(value + chr(10))}" for name, value in typed.items())
    (tmp_path / "b.yml").write_text(
        f"\ufeffall:\n  hosts:\n    vault:\n{sealed}      hosttune_ports: {vault(PORTS.replace('N', '3'))}"
        "    yaml:\n      hosttune_hugepage_size: 2MiB\n      hosttune_hugepages: '{{ 8 * 8 }}'\n"
        "      hosttune_isolated_cpus: [17, 18]\n      hosttune_rt_throttling: off\n"
        "      hosttune_ports: [{name: a, interface: enp1s0f1np1, address: 10.1.0.4/24, mtu: 4000}]\n"
    )
    (tmp_path / "password").write_text("word")
    (tmp_path / "plan.yml").write_text(SAVE_PLAN)
    sources = ["-i", tmp_path / "a.ini", "-i", tmp_path / "b.yml", "--vault-password-file", tmp_path / "password"]
    status, output = run(*sources, tmp_path / "plan.yml", "-e", "hosttune_mrrs=2048 hosttune_irq_affinity=False")
    assert status == 0, output
    for host in ("inline", "section", "vault", "yaml"):
        plan = json.loads((tmp_path / f"{host}.json").read_text())
        assert (plan["isolated_cpus"], plan["hugepages"]["size_kb"], plan["hugepages"]["count"]) == ("17-18", 2048, 64)
        assert (plan["mrrs"], plan["rt_throttling"], "irq_affinity" in plan) == (2048, "off", False)
        assert [(port["interface"], port["mtu"]) for port in plan["ports"]] == [("enp1s0f1np1", 4000)]


def test_the_audit_reports_refused_hosts_and_keeps_a_hosts_text_as_text(tmp_path, run):
    (tmp_path / "spark/proc/cmdline").write_text("isolcpus={{6*7}}")
    (tmp_path / "hosts.yml").write_text("all:\n  hosts:\n    fine:\n    typo:\n      hosttune_nics: [0000:01:00.0]\n")
    report = tmp_path / "fleet.html"
    status, output = run("-i", tmp_path / "hosts.yml", "playbooks/audit.yml", "-e", f"hosttune_report={report}")
    assert status == 2 and "typo: REFUSED" in output and "put it in quotes" in output
    assert "fine : ok=3 changed=0 unreachable=0 failed=0" in output
    assert "isolcpus={{6*7}}" in report.with_suffix(".json").read_text()


def test_a_snapshot_is_never_applied_to(run):
    status, output = run("-i", "snapshot,", "site.yml", "--tags", "governor")
    assert status == 2 and "a snapshot cannot be changed" in output


def tuned_with(tmp_path, run, plays, *args):
    """Run plays on a snapshot, where the first role that is selected fails. Returns the output of each play."""
    (tmp_path / "plays.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **p} for p in plays]))
    return run("-i", "a,b,c,", tmp_path / "plays.json", *args)[1].split("PLAY [")[1:]


def rescued(*tasks):
    return [{"block": list(tasks), "rescue": [{"debug": {"msg": "went on"}, "tags": "always"}]}]


def test_tags_select_roles_as_they_would_tasks(tmp_path, run):
    tune = {"import_role": {"name": "hosttune.gpu.tune", "rolespec_validate": False}}
    applied = {"include_role": {"name": "hosttune.gpu.tune", "apply": {"tags": "tuning"}}, "tags": "tuning"}
    plays = [
        {"tags": "tuning", "tasks": rescued(tune)},
        {"tasks": rescued(applied)},
        {"tasks": rescued(dict(tune, tags="other"))},
        {"roles": [{"role": "hosttune.gpu.tune", "tags": ["never", "tuning"]}]},
    ]
    tags = ["--tags", "tuning", "--skip-tags", "cmdline,hugepages"]
    on_play, on_include, other, on_role = tuned_with(tmp_path, run, plays, "-l", "a", *tags)
    for output in (on_play, on_include, on_role):
        assert "a: applying pcie," in output and "a snapshot cannot be changed" in output
    assert "ok: [a]" not in other and "went on" not in other


@pytest.mark.parametrize(
    ("args", "first"),
    [
        (["--tags", "sysctl", "-e", '{"hosttune_sysctl": {"vm.swappiness": 11}}'], "boot_guard"),
        (["--skip-tags", "cmdline", "-e", '{"hosttune_sysctl": {"vm.swappiness": 11}}'], "boot_guard"),
        (
            ["--tags", "sysctl", "--skip-tags", "boot_guard", "-e", '{"hosttune_sysctl": {"vm.swappiness": 11}}'],
            "sysctl",
        ),
        (["--tags", "sysctl,governor"], "governor"),
    ],
)
def test_values_that_can_break_a_boot_bring_the_guard_along(tmp_path, run, args, first):
    machine = GrubHost(tmp_path / "grub").machine.write("/proc/sys/vm/swappiness", 60)
    output = run("-i", "snapshot,", "site.yml", *args, "-e", f"hosttune_root={machine.root}")[1]
    assert f"snapshot: applying {first}" in output


def test_a_guard_is_left_in_place_on_a_host_that_has_lost_its_menu(tmp_path, run):
    machine = tuned(tmp_path / "grub").machine.write("/proc/sys/vm/swappiness", 60)
    machine.path("/boot/grub/grub.cfg").unlink()
    assert machine.plan()["concerns"]["boot_guard"]["mode"] == "keep"
    given = json.dumps({"hosttune_root": str(machine.root), "hosttune_sysctl": {"vm.swappiness": 11}})
    assert "snapshot: applying sysctl" in run("-i", "snapshot,", "site.yml", "--tags", "sysctl", "-e", given)[1]


def test_a_guard_that_is_asked_for_and_cannot_work_is_refused_once_whatever_the_tags(tmp_path, run):
    machine = GrubHost(tmp_path / "grub").machine.write("/proc/sys/vm/swappiness", 60)
    machine.path("/boot/grub/grub.cfg").unlink()
    (blocker,) = machine.plan()["concerns"]["cmdline"]["obstacles"]
    given = {"hosttune_root": str(machine.root), "hosttune_sysctl": {"vm.swappiness": 11}, "hosttune_boot_guard": True}
    for tags in ("sysctl", "sysctl,cmdline"):
        output = run("-i", "snapshot,", "site.yml", "--tags", tags, "-e", json.dumps(given))[1]
        assert output.count(blocker) == 1 and "applying" not in output


@pytest.mark.parametrize(
    ("role", "option"), [("sysctl", "--skip-tags"), ("sysfs", "--skip-tags"), ("cmdline", "--tags")]
)
def test_a_role_that_runs_alone_keeps_its_guard_whatever_is_said_of_cmdline(tmp_path, run, role, option):
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "all", "roles": [f"hosttune.gpu.{role}"]}]))
    assert (
        "Keep the last good boot, and" in run("-i", "a,", tmp_path / "play.yml", option, "cmdline", "--list-tasks")[1]
    )


def test_the_summary_tells_once_of_each_host_that_was_read(tmp_path, run):
    tune = {"import_role": {"name": "hosttune.gpu.tune", "rolespec_validate": False}}
    refused = {"hosttune_mrrs": "{{ inventory_hostname }}"}
    plays = [
        {"vars": refused, "tasks": rescued(dict(tune, when="inventory_hostname != 'a'"))},
        {"vars": refused, "strategy": "free", "tasks": rescued(tune)},
        {"vars": refused, "serial": 2, "tasks": rescued(tune)},
        {"hosts": "a", "vars": {"hosttune_link_test": True}, "strategy": "host_pinned", "tasks": [tune]},
    ]
    *outputs, link_test = tuned_with(tmp_path, run, plays)
    reported = [sorted(re.findall(r"(\w): ([A-Z][A-Z ]+)\. ", output)) for output in outputs]
    assert reported == [[(host, "REFUSED") for host in hosts] for hosts in ("bc", "abc", "ab", "c")]
    assert "not currently supported" not in link_test and "set `strategy: linear` on the play" in link_test


def test_facts_and_a_registered_result_in_one_play(tmp_path, run):
    (tmp_path / "rack.yml").write_text("extends: dgx_spark\ndefaults: {hosttune_isolated_count: 1}")
    own = {"hosttune_profile_paths": "rack.yml", "hosttune_profile": "rack"}
    seen = "{{ ansible_facts.hosttune.platform }} {{ hosttune_facts.facts.hostname }} {{ p.plan.isolated_cpus }}"
    tasks = [
        {"hosttune.gpu.facts": {}, "register": "hosttune_facts"},
        {"hosttune.gpu.plan": {}, "register": "p"},
        {"debug": {"msg": seen}},
    ]
    (output,) = tuned_with(tmp_path, run, [{"vars": own, "tasks": tasks}], "-l", "a")
    assert "dgx_spark spark1 19" in output


def test_hosttune_hosts_in_the_inventory_stops_a_revert(tmp_path, run):
    (tmp_path / "hosts.ini").write_text("web hosttune_hosts=gpus\n")
    status, output = run("-i", tmp_path / "hosts.ini", "hosttune.gpu.revert")
    assert status == 2 and "in the inventory it cannot choose the hosts" in output


def test_hosttune_hosts_chooses_the_group_and_a_name_that_is_not_utf8_is_reported(tmp_path, run):
    machines.Machine(tmp_path / "spark").write(os.fsdecode(b"/etc/sysctl.d/caf\xe9.conf"), "vm.nr_hugepages = 9")
    (tmp_path / "hosts.ini").write_text("web\n[gpus]\ngpu\n")
    status, output = run("-i", tmp_path / "hosts.ini", "hosttune.gpu.site", "-e", "hosttune_hosts=gpus")
    assert status == 2 and "gpu: REFUSED" in output and "[web]" not in output
    assert "/etc/sysctl.d/caf" in output.partition("gpu: REFUSED")[2]


def test_no_value_that_may_be_secret_reaches_the_plan_or_the_output(tmp_path, run):
    (tmp_path / "password").write_text("word")
    (tmp_path / "host_vars").mkdir()
    sealed = VaultLib([("default", VaultSecret(b"word"))])
    (tmp_path / "host_vars/whole.yml").write_bytes(sealed.encrypt("hosttune_env: {A: hush, PIN: 4711}"))
    (tmp_path / "hosts.yml").write_text(
        f"all:\n  hosts:\n    whole:\n    inline:\n      token: {vault('hush')}"
        f"      hosttune_env:\n       OPEN: 1\n       B: 'Bearer {{{{ token }}}}'\n       A: {vault('hush')}"
    )
    (tmp_path / "play.yml").write_text(SAVE_PLAN)
    status, output = run(
        "-i", tmp_path / "hosts.yml", tmp_path / "play.yml", "--vault-password-file", tmp_path / "password", "-vvv"
    )
    plans = {name: (tmp_path / f"{name}.json").read_text() for name in ("whole", "inline")}
    assert status == 0 and "hush" not in output + "".join(plans.values())
    assert {name: json.loads(plan)["env"] for name, plan in plans.items()} == {
        "whole": {"A": "(secret)", "PIN": "(secret)"},
        "inline": {"A": "(secret)", "B": "(secret)", "OPEN": "1"},
    }


def test_a_disabled_host_is_skipped_by_every_playbook_and_never_connected_to(tmp_path):
    (tmp_path / "hosts.ini").write_text("off hosttune_enabled=no hosttune_typo=1 ansible_ssh_executable=/bin/false")
    names = sorted(path.stem for path in (REPO / "playbooks").glob("*.yml") if path.stem != "discover")
    command = [ANSIBLE_PLAYBOOK, "-i", tmp_path / "hosts.ini", *(f"hosttune.gpu.{name}" for name in names)]
    done = subprocess.run(
        command, cwd=REPO, env=playbooks.environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0 and "changed=0 unreachable=0 failed=0" in " ".join(done.stdout.split()), done.stdout


def test_an_unknown_name_stops_a_run_but_not_a_revert_nor_the_summary(tmp_path, run):
    (tmp_path / "hosts.ini").write_text("off hosttune_enabled=false\na hosttune_dry_run=true\nb hosttune_dry_run=true")
    status, output = run("-i", tmp_path / "hosts.ini", "site.yml")
    assert (
        status == 2 and output.count("a, b: REFUSED") == 1 and "hosttune_dry_run: there is no such variable" in output
    )
    assert run("-i", tmp_path / "hosts.ini", "hosttune.gpu.revert")[0] == 0


def test_a_template_that_fails_is_not_quoted(tmp_path, run):
    hosts = {
        "undefined": {"common": {"HF_TOKEN": "hf_MARK1", "B": "{{ nope }}"}, "hosttune_env": "{{ common }}"},
        "unclosed": {"hosttune_env": {"DB_PASSWORD": "Zq8MARK{{xx9Wk"}},
        "tag": {"hosttune_env": {"DB_PASSWORD": "Zq8{%MARKw9 %}"}},
    }
    (tmp_path / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    status, output = run("-i", tmp_path / "hosts.json", "playbooks/audit.yml")
    assert status == 2 and "MARK" not in output and "nope is undefined" in output and "with !unsafe" in output


def test_a_report_replaces_only_a_report(tmp_path, run):
    args = ["-i", "a,", "-e", f"hosttune_report={tmp_path}/a.html"]
    (tmp_path / "a.json").write_text('{"mine": 1}')
    status, output = run(*args, "site.yml")
    assert status == 2 and "Refused before any change" in output and "a.json exists and is left as it is" in output
    assert (tmp_path / "a.json").read_text() == '{"mine": 1}' and not (tmp_path / "a.html").exists()
    (tmp_path / "a.json").write_bytes((REPO / "tests/unit/stored/fleet-1.json").read_bytes())
    assert run(*args, "hosttune.gpu.audit", "hosttune.gpu.audit")[0] == 0
    assert json.loads((tmp_path / "a.json").read_text())["hosts"][0]["name"] == "a"


def test_host_vars_that_a_saved_cabling_hides_stop_a_run(tmp_path, run):
    (tmp_path / "host_vars/a").mkdir(parents=True)
    (tmp_path / "host_vars/a/fabric.yml").write_text("# Written by hosttune.gpu.discover.\n")
    (tmp_path / "host_vars/a.yml").write_text("hosttune_workload: inference")
    (tmp_path / "hosts.ini").write_text("a")
    status, output = run("-i", tmp_path / "hosts.ini", "site.yml")
    assert status == 2 and f"Ansible ignores {tmp_path}/host_vars/a.yml" in output
