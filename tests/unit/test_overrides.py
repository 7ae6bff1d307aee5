"""A setting is configured only if the next boot would really run what we wrote."""

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.core.result import on_disk
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers
from boot_hosts import tuned
from tuned_trees import failing, install

ETC, LIB = "/etc/systemd/system", "/usr/lib/systemd/system"
GOVERNOR = "hosttune-governor.service"
CHECKS = ("governor", "mrrs", "irq", "workqueue", "systemd-affinity", "state")
PROGRAMS = ("/bin/sh", "/bin/systemctl", "/usr/bin/env", "/usr/bin/bash", "/usr/bin/setpci", "/usr/bin/taskset")


@pytest.fixture
def machine(tmp_path):
    machine = machines.Machine(tmp_path).cpus([4], governor="performance").memory([16])
    machine.nic("0000:01:00.0", "eth0", mrrs=4096).write("/proc/1/status", "Cpus_allowed_list:\t0-1")
    machine.write("/proc/irq/default_smp_affinity", 3).write("/sys/devices/virtual/workqueue/cpumask", 3)
    for program in PROGRAMS:
        machine.write(program, "")
    for concern in ("governor", "pcie", "noise"):
        install(machine, concern)
    assert failing(machine, *CHECKS) == []
    return machine


@pytest.mark.parametrize(
    ("path", "text", "checks"),
    [
        (f"{ETC}/{GOVERNOR}.d/override.conf", "[Service]\nExecStart=\nExecStart=/bin/true", ["governor"]),
        (f"{LIB}/{GOVERNOR}.d/vendor.conf", "[Unit]\r\n ConditionPathExists = /no\r\n", ["governor"]),
        (f"{ETC}.control/{GOVERNOR}.d/50-MemoryMax.conf", "[Service]\nMemoryMax=1K", ["governor"]),
        (f"{ETC}/hosttune-.service.d/safe.conf", "[Service]\nProtectKernelTunables=yes", ["mrrs", "governor", "irq"]),
        (f"{ETC}/service.d/all.conf", "[Service]\nUser=nobody", ["mrrs", "governor", "irq"]),
        (f"{ETC}/irqbalance.service.d/zzz.conf", "[Service]\nEnvironmentFile=", ["irq"]),
        ("/etc/systemd/system.conf.d/zzz.conf", "[Manager]\nCPUAffinity=", ["systemd-affinity"]),
        ("/usr/lib/systemd/system.conf.d/zzz.conf", "[Manager]\nCPUAffinity=3", ["systemd-affinity"]),
        ("/etc/systemd/system.conf.d/zzz.conf", "[Manager]\nCPUAffinity=numa", ["systemd-affinity"]),
    ],
)
def test_a_file_that_overrules_ours_is_named(machine, path, text, checks):
    found = failing(machine.write(path, text), *CHECKS)
    assert [(entry["check"], entry["status"], entry["configured"]) for entry in found] == [
        (check, "drift", None) for check in checks
    ]
    assert all(path in entry["reason"] and path in entry["fix"] for entry in found)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (f"{ETC}/{GOVERNOR}.d/mail.conf", "[Unit]\nOnFailure=mail.service\n# ExecStart=\nDescription=a \\\nb=c"),
        (f"{ETC}/{GOVERNOR}.d/override.conf.bak", "[Service]\nExecStart="),
        (f"/run/systemd/system/{GOVERNOR}.d/now.conf", "[Service]\nExecStart="),
        (f"{LIB}/service.d/10-timeout-abort.conf", "[Service]\nTimeoutStopFailureMode=abort\nLimitNOFILE=4096"),
        (f"{ETC}/irqbalance.service.d/override.conf", "[Service]\nEnvironmentFile="),
        ("/etc/systemd/system.conf.d/10-early.conf", "[Manager]\nCPUAffinity=0-3"),
        ("/etc/systemd/system.conf.d/zzz.conf", "[Manager]\nCPUAffinity=\nCPUAffinity=0 1\nLogLevel=info"),
    ],
)
def test_a_file_that_changes_nothing_is_no_error(machine, path, text):
    assert failing(machine.write(path, text), *CHECKS) == []


def test_a_drop_in_that_another_hides_is_not_read(machine):
    machine.write(f"{LIB}/{GOVERNOR}.d/a.conf", "[Service]\nExecStart=").link(f"{ETC}/{GOVERNOR}.d/a.conf", "/dev/null")
    assert failing(machine, *CHECKS) == []


def test_a_later_cpu_affinity_stops_the_first_run_before_it_writes(tmp_path):
    machine = machines.spark(tmp_path).write("/etc/systemd/system.conf.d/zzz.conf", "[Manager]\nCPUAffinity=")
    (problem,) = blockers(machine.facts(), machine.plan(), ("noise",))
    assert "zzz.conf" in problem and "hosttune_systemd_affinity=keep" in problem
    assert blockers(machine.facts(), machine.plan(systemd_affinity="keep"), ("noise",)) == []


@pytest.mark.parametrize(
    ("program", "checks", "fix"),
    [
        ("/usr/bin/setpci", ["mrrs"], "install pciutils"),
        ("/usr/bin/bash", ["irq"], "install bash"),
        ("/bin/systemctl", ["mrrs", "irq"], "install the package that has /bin/systemctl"),
    ],
)
def test_a_program_that_a_boot_needs(machine, program, checks, fix):
    machine.path(program).unlink()
    assert [(entry["check"], entry["fix"]) for entry in failing(machine, *CHECKS)] == [(name, fix) for name in checks]


def test_a_masked_unit(machine):
    machine.write("/dev/null", b"").link(f"{ETC}/{GOVERNOR}", "/dev/null")
    assert [entry["reason"] for entry in failing(machine, *CHECKS)] == [f"{ETC}/{GOVERNOR} is masked"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (f"{ETC}/hosttune-boot-.service.d/off.conf", "[Unit]\nConditionPathExists=/no"),
        ("/etc/default/grub.d/a.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX systemd.mask=hosttune-boot-deadline"'),
    ],
)
def test_the_boot_guard_is_held_to_the_same(tmp_path, path, text):
    host = tuned(tmp_path)
    host.machine.write(path, text)
    host.update_grub()
    errors = on_disk(host.machine.facts(), "boot_guard").errors
    assert any("hosttune-boot-deadline.service" in error["text"] for error in errors)
    assert ("boot", "drift") in host.statuses()


def test_no_fix_is_a_run_that_would_be_refused(tmp_path):
    machine = machines.Machine(tmp_path).cpus([8]).memory([64]).gpu("0000:01:00.0", "2330")
    machine.answer("reader", {"live": True, "privileged": True})
    fixes = {entry["check"]: entry["fix"] for entry in machine.audit() if entry["status"] == "drift"}
    assert fixes["cmdline"].startswith("no boot loader was found")
    assert fixes["governor"].endswith(" with -e hosttune_profile=generic --skip-tags cmdline")
    assert blockers(machine.facts(), machine.plan(profile="generic"), ("hugepages", "governor", "noise")) == []
