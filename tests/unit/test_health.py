"""Why a host is slow or frozen, and what has changed."""

import json

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns.health import known_good
from ansible_collections.hosttune.gpu.plugins.module_utils.store import history
from conftest import SNAPSHOTS
from fleet_hosts import hosttune, wired
from machines import CPU, GIB
from test_apply import Box
from tuned_trees import edit_record

GB10, NIC = "000f:01:00.0", "0000:01:00.0"
HEALTH = {
    *("memory", "memlock", "withheld", "driver", "gpu-load", "xid", "mig", "devices", "nic-irq", "last-boot"),
    *("known-good", "link-speed", "subnets", "losses", "acs", "rdma", "pcie-link", "mps"),
}


def from_the_field(case):
    path = SNAPSHOTS.parent / "cases" / f"{case}.tar.gz"
    return path if path.exists() else pytest.skip(f"{path} is absent")


def troubles(results):
    return [entry for entry in results if entry["check"] in HEALTH and entry["status"] not in ("ok", "skipped")]


@pytest.mark.parametrize(
    ("case", "wanted"),
    [
        ("healthy-spark", []),
        ("full-and-steady", []),
        ("ring", []),
        ("roce-bond", []),
        ("page-cache", [("advice", "memory", "hides 82 GiB from CUDA")]),
        ("stuck-gpu", [("advice", "gpu-load", "remove mains power")]),
        ("dead-nic", [("blocked", "devices", "does not answer after a fatal PCIe error")]),
        ("acs-root-ports", [("advice", "acs", "0000:10:01.1, 0000:20:01.1")]),
        ("slow-link", [("advice", "link-speed", "below 200 Gb/s")]),
        ("one-subnet", [("advice", "subnets", "10.40.0.0/24")]),
    ],
)
def test_each_case_from_the_field_gets_its_answer_and_no_other(capsys, case, wanted):
    path = from_the_field(case)
    found = troubles(
        json.loads(hosttune(capsys, "check", "--json", "--root", path, "-ehosttune_workload=inference")[1])["results"]
    )
    assert [(entry["status"], entry["check"]) for entry in found] == [row[:2] for row in wanted]
    assert all(row[2] in json.dumps(entry) for entry, row in zip(found, wanted))


@pytest.mark.parametrize(
    ("case", "wanted"),
    [
        ("healthy-spark", set()),
        ("cuda-fails", {("cuda", "blocked")}),
        ("stale-cdi", {("cdi", "blocked")}),
        ("socket-overflow", {("socket-buffers", "advice")}),
        ("no-initrd", {("kernel", "blocked")}),
        ("kernel-1024", {("kernel", "drift")}),
        ("firewall", {("firewall", "advice")}),
        ("link-local", {("subnets", "advice")}),
    ],
)
def test_what_stops_a_program_a_boot_or_a_rank_in_the_field_is_named(capsys, case, wanted):
    checks = ("cuda", "cdi", "socket-buffers", "kernel", "firewall", "subnets")
    found = json.loads(hosttune(capsys, "check", *checks, "--json", "--root", from_the_field(case))[1])["results"]
    assert {(entry["check"], entry["status"]) for entry in found if entry["status"] not in ("ok", "skipped")} == wanted


def test_a_bond_from_the_field_stands_for_its_ports(capsys):
    env = json.loads(hosttune(capsys, "env", "--json", "--root", from_the_field("roce-bond"))[1])["env"]
    assert (env["NCCL_IB_HCA"], env["NCCL_SOCKET_IFNAME"]) == ("=mlx5_bond_0", "=bond0")


@pytest.fixture
def spark(tmp_path):
    return memory(wired(machines.spark(tmp_path)), free=110, available=115)


def memory(machine, free, available, more=""):
    return machine.write(
        "/proc/meminfo",
        f"MemTotal: {120 * GIB} kB\nMemFree: {free * GIB} kB\nMemAvailable: {available * GIB} kB\n{more}",
    )


def gpu(machine, address=GB10, **values):
    machine.answers["nvml"]["nvml"]["gpus"][address].update(values)
    return machine.answer("other", None)


def sample(mhz, throttle=(), gen=5):
    return {"utilization": 96, "sm_mhz": mhz, "pcie_gen": gen, "throttle": list(throttle)}


def busy(machine, *samples):
    return gpu(machine, samples=list(samples), **samples[0])


def small_irqs(machine):
    return machine.write(f"{machine.directory_of(NIC)}/msi_irqs/45", "msix").write(
        "/proc/irq/45/effective_affinity_list", 2
    )


def isolated_by_hand(machine):
    return machine.write("/proc/cmdline", "ro isolcpus=5-9").write(f"{CPU}/isolated", "5-9")


XID = "4,1,2,-;NVRM: Xid (PCI:000f:01:00): {}, pid=1, name=x\n"
AILMENTS = {
    "running out": (
        lambda m: memory(m, 1, 1, "SwapTotal: 9437184 kB\nSwapFree: 1048576 kB"),
        "advice memory",
        "8 GiB is in swap",
    ),
    "pressure": (lambda m: m.write("/proc/pressure/memory", "full avg10=9.0 avg60=31.50"), "advice memory", "31.5 %"),
    "memlock": (
        lambda m: m.write("/proc/7/limits", "Max locked memory 8388608 8388608").answer(
            "jobs", [{"pid": 7, "name": "rank", "device": "/dev/infiniband/uverbs0"}]
        ),
        "advice memlock",
        "8192 KiB",
    ),
    "withheld": (isolated_by_hand, "advice withheld", "withholds CPU 5-9"),
    "stuck": (lambda m: busy(m, sample(780), sample(790)), "advice gpu-load", "stuck at 26 %"),
    "heat": (lambda m: busy(m, sample(1900, ["heat"])), "advice gpu-load", "heat throttles it"),
    "a GB10's power bit": (lambda m: busy(m, sample(900, ["power"])), "advice gpu-load", "remove mains power"),
    "off the bus": (lambda m: m.write("/dev/kmsg", XID.format(79)), "blocked xid", "fell off the bus"),
    "closed": (
        lambda m: m.write("/proc/driver/nvidia/version", "NVRM: NVIDIA UNIX Kernel Module"),
        "blocked driver",
        "open one",
    ),
    "mismatch": (
        lambda m: m.answer("nvml", {"nvml": {"error": "NVML failed: version mismatch"}, "cuda": {}}),
        "blocked driver",
        "old kernel module",
    ),
    "hung": (
        lambda m: m.answer("nvml", {"nvml": {"error": "the driver may be hung"}, "cuda": {}}),
        "blocked driver",
        "mains",
    ),
    "errors": (
        lambda m: m.write(f"{m.directory_of(NIC)}/aer_dev_nonfatal", "TOTAL_ERR_NONFATAL 3"),
        "advice devices",
        "soldered",
    ),
    "small cores": (small_irqs, "advice nic-irq", "small cores 2"),
    "unclean": (
        lambda m: m.write("/dev/kmsg", "system.journal corrupted or uncleanly shut down"),
        "advice last-boot",
        "crash",
    ),
    "empty mig": (lambda m: gpu(m, mig=True, mig_devices=[]), "advice mig", "mig-parted"),
}
HARMLESS = {
    "healthy": lambda m: m,
    "a server's cache beside its model": lambda m: memory(m, 1, 20),
    "full speed at the power limit": lambda m: busy(m, sample(2300, ["power"])),
    "a clock that had not followed yet": lambda m: busy(m, sample(208), sample(2400)),
    "a low lock": lambda m: busy(m, sample(800)).write("/run/hosttune-gpu-clocks", "0,800"),
    "an integrated GPU's link": lambda m: gpu(busy(m, sample(2400, gen=1)), pcie_max_gen=5),
    "a program's own fault": lambda m: m.write("/dev/kmsg", XID.format(31)),
    "a few corrected errors": lambda m: m.write(f"{m.directory_of(NIC)}/aer_dev_correctable", "TOTAL_ERR_COR 4"),
}


@pytest.mark.parametrize("name", AILMENTS)
def test_a_trouble_is_named_once_with_its_evidence(spark, name):
    ail, what, output = AILMENTS[name]
    (found,) = troubles(ail(spark).audit(workload="inference"))
    assert (
        f"{found['status']} {found['check']}" == what and output in json.dumps(found) and "reseat" not in found["fix"]
    )


@pytest.mark.parametrize("name", HARMLESS)
def test_what_only_looks_like_trouble_is_silent(spark, name):
    assert troubles(HARMLESS[name](spark).audit(workload="inference")) == []


@pytest.mark.parametrize(("load", "status"), [(96, "advice"), (0, "ok")])
def test_gen1_is_a_error_only_while_a_discrete_card_is_busy(tmp_path, load, status):
    machine = gpu(wired(machines.igx(tmp_path)), "0005:09:00.0", utilization=load, pcie_gen=1, pcie_max_gen=4)
    assert [entry["status"] for entry in machine.audit("gpu-load")] == [status]


@pytest.mark.parametrize("sign", ["cma", "config"])
def test_handover_is_cured_by_its_symptom_and_stays_cured(spark, sign):
    if sign == "cma":
        memory(spark, 110, 115, "CmaTotal: 65536 kB\nCmaFree: 8388608 kB")
    else:
        spark.write("/boot/config-6.17.0-1014-nvidia", "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y")
    plan = spark.plan()
    assert "kho=off" in plan["kernel_args"]
    edit_record(memory(spark, 110, 115), "cmdline", data=plan["concerns"]["cmdline"]["options"])
    assert "kho=off" in spark.plan()["kernel_args"] and "kho=off" not in spark.plan(kernel_quirks="none")["kernel_args"]


def remembered(machine):
    edit_record(machine, "command", complete=True)
    history.remember(Box(machine), known_good.news(machine.facts(), machine.audit()))
    return machine


def test_a_finding_says_what_has_changed_and_is_not_taken_for_good(spark, capsys):
    assert known_good.news(remembered(spark).facts(), spark.audit()) == {}
    wired(spark, firmware="28.47.1000", speed=100000).write("/proc/sys/kernel/osrelease", "7.0.0-1")
    (slow,) = troubles(spark.audit())
    assert "kernel 6.17.0-1014-nvidia -> 7.0.0-1; NIC firmware 28.45.4028 -> 28.47.1000" in slow["reason"]
    assert known_good.news(spark.facts(), spark.audit()) == {}
    assert "speed of enp1s0f0np0 200 Gb/s -> 100 Gb/s" in " ".join(
        hosttune(capsys, "history", "--root", spark.root)[1].split()
    )


def test_a_gpu_that_has_gone_turns_the_metrics_red_and_an_unplugged_nic_does_not(spark, capsys):
    remembered(spark)
    for address in (GB10, *machines.SPARK_PORTS):
        spark.path(f"/sys/bus/pci/devices/{address}").unlink()
    spark.answer("nvml", {"nvml": {"gpus": {}}, "cuda": {}})
    status, metrics, _ = hosttune(capsys, "check", "known-good", "--prometheus", "--root", spark.root)
    assert status == 1 and "hosttune_as_wanted 0" in metrics
    assert [(entry["subject"], entry["status"]) for entry in spark.audit("known-good")] == [(GB10, "blocked")]


@pytest.mark.parametrize(
    ("switch", "variables", "status"),
    [
        (None, {}, "ok"),
        (None, {"nic_hotplug": False}, "blocked"),
        (1, {"nic_hotplug": False}, "ok"),
        (0, {}, "blocked"),
    ],
)
def test_a_sparks_nic_may_leave_the_bus_only_under_hotplug(spark, switch, variables, status):
    remembered(spark).path("/etc/nvidia/cx7-hotplug-enabled").unlink()
    for address in machines.SPARK_PORTS:
        spark.path(f"/sys/bus/pci/devices/{address}").unlink()
    if switch is not None:
        spark.write("/sys/devices/platform/MTKP0001:00/pcie_hotplug/hotplug_enabled", switch)
    assert [entry["status"] for entry in spark.audit("known-good", **variables)] == [status]


def test_the_history_is_bounded(spark):
    box = Box(remembered(spark))
    for run in range(history.MOST_RUNS + 3):
        history.add_changes(box, {"id": str(run), "who": "ops"}, "nic", [f"change {n}" for n in range(100)])
    runs = history.load(box.host)[0]["runs"]
    assert (len(runs), runs[0]["id"], runs[0]["changes"]["nic"][-1]) == (history.MOST_RUNS, "3", "and 70 more")


@pytest.mark.parametrize(
    ("text", "output"), [('{"format": 2}', "newer hosttune"), ('{"format": 1, "runs": [{}]}', "damaged")]
)
def test_a_history_that_is_not_understood_is_named_and_kept(spark, text, output):
    history.add_changes(Box(remembered(spark).write(history.PATH, text)), {"id": "1"}, "nic", ["x"])
    assert spark.path(history.PATH).read_text().strip() == text and output in spark.audit("known-good")[0]["reason"]


def test_a_discrete_gpu_whose_power_limit_halves_its_clock(tmp_path):
    machine = machines.rtx(tmp_path)
    machine.driver({one["address"]: sample(900, ["power"]) for one in machine.facts()["gpus"]})
    assert {entry["reason"] for entry in machine.audit("gpu-load")} == {"its power limit halves its clock"}
