from ansible_collections.hosttune.gpu.plugins.module_utils.core.result import result
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import report
from ansible_collections.hosttune.gpu.plugins.plugin_utils.report import summary
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task.host_run import HostRun
from machines import SPARK_PORTS, igx, spark


def test_each_outcome_has_its_word_and_its_count(tmp_path):
    machine = igx(tmp_path)
    waiting = report(
        machine.facts(), machine.plan(), [result("cmdline", "kernel command line", "pending", waits="reboot")]
    )
    notes = {
        "waits": {"report": waiting},
        "silent": {"failure": {"unreachable": True, "message": "No route to host"}},
        "lost": {},
        "sudo": {"failure": {"message": "Missing sudo password"}},
        "drain": {"report": waiting, "progress": {"applied": []}},
    }
    notes = [HostRun(name, **fields) for name, fields in notes.items()]
    output = "\n".join(summary.lines(notes, check_mode=False))
    for words in ("silent: UNREACHABLE", "sudo: FAILED. Missing sudo", "drain: FAILED", "reboot: waits (for cmdline)."):
        assert words in output
    assert "lost: NOT READ" in output
    totals = summary.totals(notes)
    assert [totals[f"hosts_{key}"] for key in ("unreachable", "failed", "waiting_for_reboot")] == [2, 2, 1]


def summed_up(machine, results, hosts=("a",), **options):
    found = report(machine.facts(), machine.plan(), results)
    return summary.lines(
        [HostRun(name, report=found, selected=["pcie"]) for name in hosts], check_mode=False, **options
    )


def test_what_is_alike_is_reported_once_with_its_values(tmp_path):
    machine = spark(tmp_path)
    first, *rest = summed_up(machine, machine.audit(), hosts=("a", "b"))
    assert first.startswith("a, b (dgx_spark): ")
    (mrrs,) = [line for line in rest if " mrrs " in line]
    assert mrrs.count(":01:00.") == 4 and mrrs.endswith("(wanted 4096; live 512)")
    (mtu,) = [line for line in rest if " mtu " in line]
    assert all(name in mtu for name in SPARK_PORTS.values())
    assert rest[rest.index(mtu) + 1].startswith("    fix: if it is used, add it to hosttune_ports: ")
    failing = {entry["check"] for entry in machine.audit() if entry["status"] == "drift"}
    assert len(failing) > 6 and failing == {line.split()[1] for line in rest if line.startswith("  drift")}


def test_a_fix_that_names_its_port_is_shown_for_the_first_of_those_that_are_alike(tmp_path):
    results = [result("link", port, "advice", "it is down", f"ip link set {port} up") for port in ("eth0", "eth1")]
    assert summed_up(spark(tmp_path), results)[1:3] == [
        "  advice: link eth0, eth1: it is down",
        "    fix for eth0, and the others alike: ip link set eth0 up",
    ]


def test_a_fix_names_a_command_that_exists_on_the_controller(tmp_path):
    fixes = ("run site.yml", "run the playbook hosttune.gpu.site soon", "sudo hosttune boot", "edit /etc/site.yml")
    results = [result("boot", "host", "drift", str(number), fix) for number, fix in enumerate(fixes)]
    machine = igx(tmp_path)
    assert [line.strip() for line in summed_up(machine, results) if "fix" in line] == [
        "fix: run `ansible-playbook hosttune.gpu.site`",
        "fix: run `ansible-playbook hosttune.gpu.site` soon",
        "fix: sudo hosttune boot (on the host)",
        "fix: edit /etc/site.yml",
    ]
    assert "fix: run this playbook again" in summed_up(machine, results, site="this playbook again")[2]
    assert summed_up(machine, [results[2], *machine.audit("state")])[2].endswith("(on the host, once it is tuned)")


def test_a_hosts_text_is_printable(tmp_path):
    lines = summed_up(igx(tmp_path), [result("port-config", "/etc/caf\udce9\x1b[2J", "drift", "why", "how")])
    assert r"/etc/caf\xe9\x1b[2J" in lines[1]
