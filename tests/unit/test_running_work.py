"""Rule 2: nothing that is done live takes memory, a core, a link or a device from a running program."""

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.core.setting import Setting
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import BY_NAME, ROLES
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.measure import choice
from ansible_collections.hosttune.gpu.plugins.plugin_utils.run.role_task import planned_section
from machines import CPU, GIB
from test_apply import POOL, converge
from test_overrides import PROGRAMS
from test_settings import CASES, host  # noqa: F401
from tuned_trees import install, rendered

SCOPE = "docker-" + "ab" * 32 + ".scope"
IRQ = "/proc/irq/45/smp_affinity_list"
SETTINGS = [kind for concern in ROLES for kind in getattr(BY_NAME[concern].handler, "SETTINGS", ())]


def process(machine, pid, name, cpus="0-19", rss_kb=1024, cgroup="/system.slice/job.service"):
    status = f"Name:\t{name}\nPPid:\t1\nVmRSS:\t{rss_kb} kB\nThreads:\t1\nCpus_allowed_list:\t{cpus}"
    return machine.write(f"/proc/{pid}/status", status).write(f"/proc/{pid}/cgroup", f"0::{cgroup}")


def container(machine, *allowed):
    process(machine, 70, "vllm", cgroup=f"/system.slice/{SCOPE}").write("/proc/70/root/dev/nvidia0", "")
    rules = "".join(f"DeviceAllow={rule}\n" for rule in ("", "char-pts rwm", "char-* m", *allowed))
    machine.write(f"/run/systemd/transient/{SCOPE}.d/50-DeviceAllow.conf", f"[Scope]\n{rules}")
    return machine.write(f"/run/systemd/transient/{SCOPE}", "")


def tune(box, concern, check=False, **variables):
    plan = box.machine.plan(**variables)
    section = planned_section(plan, concern)
    box.wanted = section["wanted"]
    return converge(box, rendered(plan, concern), check, concern=concern, section=section)


@pytest.mark.parametrize("kind", SETTINGS, ids=lambda kind: kind.__name__)
def test_every_setting_says_what_it_takes(kind):
    assert kind.takes is not Setting.takes or kind.taken_by is not Setting.taken_by


@pytest.mark.parametrize("concern", CASES)
def test_a_setting_that_takes_something_waits_and_names_for_whom(host, concern, monkeypatch):  # noqa: F811
    variables, read, wanted = CASES[concern]
    for kind in BY_NAME[concern].handler.SETTINGS:
        monkeypatch.setattr(kind, "taken_by", lambda self, subject, value: ("core",))
    process(host.machine, 50, "radio", cpus="17")
    before = str(read(host)) if concern != "gpu" else None
    assert "radio (pid 50) in job.service is pinned to CPU 17" in tune(host, concern, **variables)["notes"][0]
    assert host.persistence == "Disabled" if concern == "gpu" else str(read(host)) == before
    tune(host, concern, disrupt=True, **variables)
    assert read(host) == wanted


@pytest.mark.parametrize("concern", CASES)
def test_systemd_is_not_reloaded_under_a_container_that_would_lose_its_gpu(host, concern):  # noqa: F811
    for path in rendered(host.machine.plan(**CASES[concern][0]), concern):
        host.machine.write(path, "# as an earlier release wrote it")
    container(host.machine)
    result = tune(host, concern, **CASES[concern][0])
    assert "systemctl daemon-reload" not in host.commands
    if any(change.startswith("/etc/systemd/system") for change in result["changes"]):
        assert "would take the GPU from the container abababababab" in result["notes"][0]
        host.machine.path(f"/run/systemd/transient/{SCOPE}").unlink()
        tune(host, concern, **CASES[concern][0])
        assert "systemctl daemon-reload" in host.commands


@pytest.mark.parametrize("rule", ["/dev/nvidia0 rwm", "char-195 rw", "char-* rwm"])
def test_a_container_whose_gpu_systemd_knows_of_holds_nothing_back(tmp_path, rule):
    assert container(machines.spark(tmp_path), rule).plan()["work"] == {}


def test_interrupts_follow_the_kernel_that_runs(host):  # noqa: F811
    tune(host, "noise")
    process(host.machine, 50, "radio", cpus="19")
    assert "wait for the next boot" in tune(host, "noise", isolated_cpus="14-17")["notes"][0]
    host._unit("noise")  # as udev does for a new port
    assert host.read(IRQ) == "0-15"
    statuses = {entry["status"] for entry in host.machine.audit(isolated_cpus="14-17") if entry["concern"] == "noise"}
    assert statuses - {"skipped", "ok"} == {"pending"}
    host.machine.write(f"{CPU}/isolated", "14-17")
    tune(host, "noise", isolated_cpus="14-17")
    assert host.read(IRQ) == "0-13,18-19"


@pytest.mark.parametrize(("available_gib", "pages"), [(3, "0"), (15, "0"), (17, "4")])
def test_pages_are_reserved_live_only_with_memory_to_spare(host, available_gib, pages):  # noqa: F811
    process(host.machine, 60, "vllm", rss_kb=90 * GIB).write(
        "/proc/mounts", "none /mnt/huge hugetlbfs pagesize=1024M 0 0"
    )
    host.machine.write("/proc/meminfo", f"MemTotal: {120 * GIB} kB\nMemAvailable: {available_gib * GIB} kB")
    notes = tune(host, "hugepages")["notes"]
    assert host.read(POOL) == pages and (pages == "4" or "vllm (pid 60) holds 90 GiB" in notes[0])


def test_no_load_is_made_beside_a_pinned_job(tmp_path):
    machine = process(machines.spark(tmp_path).write(f"{CPU}/isolated", "19"), 50, "radio", cpus="19")
    with pytest.raises(HosttuneError, match="radio"):
        choice.refuse_beside_work(machine.plan())
    assert choice.refuse_beside_work(machine.plan(disrupt=True)) is None


@pytest.mark.parametrize(("kernel", "status"), [("5.15.0-1012-nvidia", "ok"), ("6.17.0-1014-nvidia", "drift")])
def test_an_affinity_that_an_old_kernel_resets_for_docker_is_no_drift(host, kernel, status):  # noqa: F811
    tune(host, "noise")
    host.machine.write("/sys/fs/cgroup/cgroup.subtree_control", "cpuset cpu").write(
        "/proc/sys/kernel/osrelease", kernel
    )
    host.machine.write("/proc/1/status", "Cpus_allowed_list:\t0-19")
    assert [entry["status"] for entry in host.machine.audit("systemd-affinity")] == [status]


@pytest.mark.parametrize(
    ("key", "value"), [("min_free_kbytes", 16 * GIB), ("watermark_scale_factor", 1000), ("overcommit_memory", 2)]
)
def test_a_sysctl_that_would_take_a_programs_memory_waits_unsaved(host, key, value):  # noqa: F811
    process(host.machine, 60, "postgres", rss_kb=100 * GIB).write(f"/proc/sys/vm/{key}", 0)
    host.machine.write("/proc/meminfo", f"MemTotal: {120 * GIB} kB\nMemAvailable: {18 * GIB} kB")
    asked = {"sysctl": {f"vm.{key}": value}, "workload": "inference"}
    result = tune(host, "sysctl", **asked)
    assert "postgres" in result["notes"][0] and result["waits"] and not result["changed"]
    assert host.read(f"/proc/sys/vm/{key}") == "0" and host.machine.audit("sysctl", **asked)[0]["status"] == "pending"


def test_new_units_need_no_reload(host):  # noqa: F811
    assert any(change.startswith("/etc/systemd/system") for change in tune(host, "governor")["changes"])
    assert "systemctl daemon-reload" not in host.commands


def test_a_unit_that_someone_overrides_is_drift_even_while_its_change_would_wait(tmp_path):
    variables = {"sysctl": {"kernel.sched_rr_timeslice_ms": 50}}
    machine = machines.spark(tmp_path).write("/proc/sys/kernel/sched_rr_timeslice_ms", 100)
    for program in PROGRAMS:
        machine.write(program, "")
    install(process(machine.write(f"{CPU}/isolated", "19"), 50, "radio", cpus="19"), "sysctl", **variables)
    assert [entry["status"] for entry in machine.audit("sysctl", **variables)] == ["pending"]
    drop_in = "/etc/systemd/system/hosttune-sysctl.service.d/override.conf"
    (entry,) = machine.write(drop_in, "[Service]\nExecStart=").audit("sysctl", **variables)
    assert entry["status"] == "drift" and drop_in in entry["fix"]
