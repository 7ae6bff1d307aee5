import os

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.gather import gather
from ansible_collections.hosttune.gpu.plugins.module_utils.system import nvml, pcie_config
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import run_command
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from hypothesis import given
from hypothesis import strategies as st
from machines import Machine


def bare(root):
    return Machine(root).cpus([8]).memory([64])


def test_a_spark_is_read_without_a_driver(tmp_path):
    facts = machines.spark(tmp_path).facts()
    assert (facts["platform"], facts["gpu_mode"], facts["lockdown"]) == ("dgx_spark", "graphics", "none")
    assert [(g["address"], g["model"], g["integrated"], g["cuda_arch"]) for g in facts["gpus"]] == [
        ("000f:01:00.0", "GB10", True, "sm_121")
    ]
    assert {nic["address"]: nic["interface"] for nic in facts["nics"]} == machines.SPARK_PORTS
    assert {nic["mrrs"] for nic in facts["nics"]} == {512}
    assert [cpu["id"] for cpu in facts["cpus"]["list"] if cpu["class"] == "fast"] == [*range(5, 10), *range(15, 20)]
    assert (facts["cpus"]["nohz_full"], facts["management"]["interface"]) == ("", "enP7s7")


@pytest.mark.parametrize(
    "mark",
    [
        lambda m: m.dmi(sys_vendor="ASUS", product_name="GX10").gpu("000f:01:00.0", "2e12"),
        lambda m: m.dmi(product_family="DGX Spark"),
        lambda m: m.dmi(product_name="NVIDIA_DGX_Spark"),
        lambda m: m.write("/sys/devices/soc0/soc_id", "jep106:0426:8901"),
    ],
)
def test_any_one_mark_makes_a_spark(tmp_path, mark):
    assert mark(bare(tmp_path)).facts()["platform"] == "dgx_spark"


@pytest.mark.parametrize(
    "mark",
    [
        *(lambda m, i=i: m.gpu("0000:01:00.0", i) for i in ("2e03", "2e06", "2e2a", "2b00", "2bb2", "2bb3", "2bb9")),
        *(lambda m, i=i: m.gpu("0000:01:00.0", i) for i in ("2bbc", "26b1", "2230", "1e30")),
        lambda m: m.pci("0000:01:00.0", "10de:2e12", 0x0604),
        lambda m: m.pci("0000:01:00.1", "10de:2bb1", 0x0403),
        lambda m: m.dmi(product_name="NVIDIA GB10B Thor", product_family="GB100"),
        lambda m: m.write("/sys/devices/soc0/soc_id", "jep106:0426:89010"),
        lambda m: m.device_tree("NVIDIA Jetson AGX Orin Industrial", "nvidia,p3701-0008", "nvidia,tegra234"),
        lambda m: m.device_tree("NVIDIA IGX Thor", "nvidia,p3740-0002", "nvidia,tegra264"),
    ],
)
def test_near_misses_stay_generic(tmp_path, mark):
    plan = mark(bare(tmp_path)).plan()
    assert (plan["profile"], plan["recognised"]) == ("generic", False)


@pytest.mark.parametrize(("device", "kind"), [("2bb1", 0x0300), ("2bb4", 0x0300), ("2bb5", 0x0302)])
def test_an_rtx_pro_6000_picks_a_profile_and_no_platform(tmp_path, device, kind):
    machine = bare(tmp_path).gpu("0000:01:00.0", device, kind=kind)
    assert (machine.facts()["platform"], machine.plan()["profile"]) == ("generic", "rtx_pro_6000")


def test_an_igx_with_an_rtx_pro_6000_is_both(tmp_path):
    machine = machines.igx(tmp_path, gpu="2bb4")
    assert machine.plan()["profile"] == "igx_orin"
    assert [(gpu["cuda_arch"], gpu["bar1"], gpu["bar1_min"]) for gpu in machine.facts()["gpus"]] == [
        ("sm_120", 64 << 30, 32 << 30)
    ]


def test_gpu_mode(tmp_path):
    machine = bare(tmp_path).gpu("0000:01:00.0", "2bb5", kind=0x0302)
    assert machine.facts()["gpu_mode"] == "compute"
    assert machine.gpu("0000:02:00.0", "2bb5").facts()["gpu_mode"] == "unknown"
    assert machine.driver({"0000:02:00.0": {"mig": True}}).facts()["gpu_mode"] == "compute"


def test_virtual_functions_and_bridges_are_no_nics(tmp_path):
    machine = bare(tmp_path).nic("0000:01:00.0", "eth0", ids="15b3:a2dc").nic("0000:01:00.2", "eth1", ids="15b3:101e")
    machine.link(machine.directory_of("0000:01:00.2") + "/physfn", machine.directory_of("0000:01:00.0"))
    machine.pci("0000:02:00.0", "15b3:1979", 0x0604).pci("0000:03:00.0", "15b3:1021", 0x0207)
    assert [nic["address"] for nic in machine.facts()["nics"]] == ["0000:01:00.0", "0000:03:00.0"]


def test_config_space():
    space = machines.config_space(mrrs=2048, mps=256, mps_max=1024, acs=True, express=0xA0)
    assert pcie_config.decode(space) == {"mrrs": 2048, "mps": 256, "mps_max": 1024, "acs_redirect": True}
    assert set(pcie_config.decode(space[:64]).values()) == {None}


@given(st.binary(max_size=600))
def test_any_config_space_decodes(space):
    assert pcie_config.decode(space)["mrrs"] in (None, *(128 << n for n in range(8)))


def test_any_one_file_may_be_missing_or_garbage(tmp_path):
    machine = machines.igx(tmp_path)
    paths = {path.name: path for path in sorted(tmp_path.rglob("*")) if path.is_file()}
    assert len(paths) > 30
    for path in paths.values():
        data = path.read_bytes()
        path.unlink()
        assert machine.audit(), path
        path.write_bytes(b"\xff-?\n")
        assert machine.audit(), path
        path.write_bytes(data)


def test_an_almost_empty_root_is_unknown(tmp_path):
    (tmp_path / "sys").mkdir()
    facts = gather(Directory(str(tmp_path)), catalog.profiles())
    assert (facts["platform"], facts["gpus"], facts["nics"], facts["cpus"]["online"]) == ("generic", [], [], "")


class WithDriver(Directory):
    live = True


def ask(tmp_path, source):
    host = WithDriver(str(Machine(tmp_path).write("/proc/driver/nvidia/version", "NVRM").root))
    with nvml.asking(host, source, cuda=False) as answer:
        return answer()["nvml"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import time\ndef nvmlInit(): time.sleep(600)", "no answer"),
        ("import os\ndef nvmlInit(): os._exit(9)", "crashed"),
        ("def nvmlInit(): raise OSError('Driver/library version mismatch')", "version mismatch"),
        (None, "nvidia-ml-py"),
    ],
)
def test_a_broken_driver_costs_only_its_answer(tmp_path, monkeypatch, source, words):
    monkeypatch.setattr(nvml, "TIMEOUT", 0.3 if words == "no answer" else 30)
    assert words in ask(tmp_path, source)["error"]


@pytest.mark.parametrize(
    ("state", "age", "stuck"), [("D", 900, True), ("R", 900, True), ("Z", 900, False), ("D", 0, False)]
)
def test_a_question_that_is_still_stuck_spares_later_checks_the_wait(tmp_path, monkeypatch, state, age, stuck):
    monkeypatch.setattr(nvml, "TIMEOUT", 0.3)
    started = (1000 - age) * os.sysconf("SC_CLK_TCK")
    machine = Machine(tmp_path).write("/proc/uptime", "1000.00 1.00")
    machine.write("/proc/77/stat", f"77 ({nvml.CHILD_NAME}) {state} {'0 ' * 18}{started} 0")
    error = ask(tmp_path, "import time\ndef nvmlInit(): time.sleep(600)")["error"]
    assert ("no answer to an earlier check" if stuck else "no answer in 0.3 s") in error


def test_commands_that_are_missing_or_hang_are_results():
    assert run_command(["no-such-program"]).rc == 127
    assert run_command(["sleep", "600"], timeout=0.05).rc == 124


def test_jobs_are_those_that_are_not_residents(tmp_path):
    machine = machines.spark(tmp_path).write("/dev/nvidia0", "")
    for pid, name, device in ((7, "Xorg", "nvidia0"), (8, "vllm", "nvidia0"), (9, "ib_write_bw", "infiniband/uverbs1")):
        machine.write(f"/proc/{pid}/comm", name).path(f"/proc/{pid}/fd").mkdir()
        os.symlink(f"/dev/{device}", machine.path(f"/proc/{pid}/fd/3"))
    machine.write("/proc/8/cgroup", "0::/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope")
    assert [job["name"] for job in machine.facts()["jobs"]] == ["ib_write_bw"], "it only draws on a desktop"
    os.symlink("/dev/nvidia-uvm", machine.path("/proc/8/fd/4"))
    assert [job["name"] for job in machine.facts()["jobs"]] == ["vllm", "ib_write_bw"]
    assert (len(machine.plan()["busy"]), machine.plan(disrupt="yes")["busy"]) == (2, [])
