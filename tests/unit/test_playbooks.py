"""Ansible itself, against snapshots behind a local connection. Nothing can be applied to those."""

import json
import subprocess
import sys

import machines
import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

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
PORTS = '[{"name": "a", "pci": "01:00.1", "address": "10.1.0.N/24", "mtu": "4000"}]'


@pytest.fixture
def run(tmp_path):
    root = machines.spark(tmp_path / "spark").root
    here = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}

    def play(*args):
        command = ["ansible-playbook", "-e", json.dumps({**here, "hosttune_root": str(root)}), *map(str, args)]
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
    status, said = run(*sources, tmp_path / "plan.yml", "-e", "hosttune_mrrs=2048 hosttune_irq_affinity=False")
    assert status == 0, said
    for host in ("inline", "section", "vault", "yaml"):
        plan = json.loads((tmp_path / f"{host}.json").read_text())
        assert (plan["isolated_cpus"], plan["hugepages"]["size_kb"], plan["hugepages"]["count"]) == ("17-18", 2048, 64)
        assert (plan["mrrs"], plan["rt_throttling"], "irq_affinity" in plan) == (2048, "off", False)
        assert [(port["interface"], port["mtu"]) for port in plan["ports"]] == [("enp1s0f1np1", 4000)]


def test_the_audit_reports_refused_hosts_and_keeps_a_hosts_text_as_text(tmp_path, run):
    (tmp_path / "spark/proc/cmdline").write_text("isolcpus={{6*7}}")
    (tmp_path / "hosts.yml").write_text("all:\n  hosts:\n    fine:\n    typo:\n      hosttune_nics: [0000:01:00.0]\n")
    report = tmp_path / "fleet.html"
    status, said = run("-i", tmp_path / "hosts.yml", "playbooks/audit.yml", "-e", f"hosttune_report={report}")
    assert status == 2 and "typo: REFUSED" in said and "put it in quotes" in said
    assert "fine : ok=3 changed=0 unreachable=0 failed=0" in said
    assert "isolcpus={{6*7}}" in report.with_suffix(".json").read_text()


def test_a_snapshot_is_never_applied_to(run):
    status, said = run("-i", "snapshot,", "site.yml", "--tags", "governor")
    assert status == 2 and "a snapshot cannot be changed" in said
