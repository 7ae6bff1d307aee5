"""What a revert cannot restore is named and keeps its original, and no one's edit is lost."""

import json
import shutil

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.applied import plan_in_force
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit, to_do
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.module_utils.system import ethtool
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from machines import CPU
from test_apply import FILES, UNIT, Box, converge, tree

GOVERNOR = f"{CPU}/cpu3/cpufreq/scaling_governor"
BOOT_ID = "/proc/sys/kernel/random/boot_id"
JOB = ["vllm (pid 7) holds /dev/nvidia0"]
RINGS = {"rings": {"ways": {"rx": 2048}, "only": None, "spare": []}}
NIC = "0000:01:00.0"


class Devices(Box):
    """With a governor unit and an ethtool that work, on one NIC."""

    def __init__(self, machine):
        super().__init__(machine)
        self.rings = {"rx": 1024, "tx": 1024}

    def run(self, argv, timeout=0, stdin=""):
        if argv[-1] == "hosttune-governor.service":
            for path in self.machine.root.rglob("scaling_governor"):
                path.write_text("performance")
        if argv[0] == "ethtool":
            self.rings.update(zip(argv[3::2], map(int, argv[4::2])))
        return Output(0, "", "")

    def poke(self, path, value):
        self.machine.write(path, value)

    def want(self, concern, wanted, **section):
        return converge(self, {}, concern=concern, section={"wanted": wanted, **section})


@pytest.fixture
def machine(tmp_path):
    machine = machines.Machine(tmp_path / "host").cpus([4]).memory([64]).nic(f"0000:00:00.0 {NIC}", "eth0")
    return machine.write("/etc/theirs", "theirs").write("/etc/clash", "secret").write("/var/lib/other", "")


@pytest.fixture
def box(machine, monkeypatch):
    box = Devices(machine)
    monkeypatch.setattr(ethtool, "tuning", lambda interface: {"rings": dict(box.rings), "pause": None})
    return box


def originals(machine, concern):
    return json.loads(machine.path(state.PATH).read_text())["concerns"][concern]["originals"]["live"]


def copies(machine):
    return sorted(path.read_text() for path in machine.path(state.ORIGINALS).glob("*"))


def revert_with_cpu_3_offline(box):
    """Its file is there and cannot be read, which a directory stands in for."""
    box.want("governor", {"governor": {"name": "performance"}})
    box.machine.path(GOVERNOR).unlink()
    box.machine.path(GOVERNOR).mkdir()
    return box.want("governor", {})


def test_an_offline_cpu_gets_its_governor_back_from_a_later_revert(machine, box):
    before = tree(machine)
    assert revert_with_cpu_3_offline(box)["notes"][0].startswith(f"not restored: {GOVERNOR}")
    assert originals(machine, "governor") == {"governor": {GOVERNOR: "schedutil"}}
    machine.path(GOVERNOR).rmdir()
    machine.write(GOVERNOR, "performance")
    assert box.want("governor", {})["notes"] == [] and tree(machine) == before


def test_a_boot_restores_what_was_left_live(machine, box):
    revert_with_cpu_3_offline(box)
    assert machine.path(state.PATH).exists()
    machine.write(BOOT_ID, "boot-2")
    assert box.want("governor", {})["notes"] == [] and not machine.path(state.PATH).exists()


def test_a_value_that_the_kernel_refuses_keeps_its_original(machine, box):
    box.want("governor", {"governor": {"name": "performance"}})
    box.poke = lambda path, value: "Invalid argument"
    assert "it reads performance, not schedutil (Invalid argument)" in box.want("governor", {})["notes"][0]
    assert len(originals(machine, "governor")["governor"]) == 4


def test_rings_that_a_job_keeps_are_no_longer_wanted_and_come_back_later(machine, box):
    box.want("nic", RINGS)
    assert box.want("nic", {}, busy=JOB)["notes"][0].startswith("not restored: rings of eth0: vllm")
    assert (box.rings["rx"], machine.facts()["record"]["concerns"]["nic"]["wanted"]) == (2048, {})
    box.want("nic", {})
    assert box.rings["rx"] == 1024 and not machine.path(state.PATH).exists()


def test_the_audit_tells_a_leftover_until_a_boot_and_the_next_run_tries_again(machine, box):
    def reported():
        facts = machine.facts()
        plan = plan_in_force(facts, catalog.profiles(), {})
        return [(found["status"], found["waits"]) for found in audit(facts, plan) if found["check"] == "rings"]

    box.want("nic", RINGS)
    box.want("nic", {}, busy=JOB)
    record = dict(machine.facts()["record"], variables={"hosttune_rings": 2048})
    machine.write(state.PATH, json.dumps(record))
    assert reported() == [("pending", "job")]
    for variables in ({}, {"pause": "keep"}):
        plan = machine.plan(**variables)
        assert plan["concerns"]["nic"]["mode"] != "keep" and "nic" in to_do(machine.facts(), plan, [], "b")
    machine.write(BOOT_ID, "boot-2")
    assert reported() == [("skipped", None)]


def test_rings_of_a_port_in_a_namespace_keep_their_original(machine, box):
    box.want("nic", RINGS)
    shutil.rmtree(machine.path(machine.directory_of(NIC) + "/net"))
    assert "network namespace" in box.want("nic", {})["notes"][0]
    assert originals(machine, "nic") == {"rings": {f"{NIC} rx": 1024}}


def test_an_mrrs_that_cannot_be_written_keeps_its_original(machine, box):
    entry = dict(state.empty_concern(), originals={"files": {}, "folders": [], "live": {"mrrs": {NIC: 256}}})
    machine.write(state.PATH, json.dumps(dict(state.empty(), concerns={"pcie": entry})))
    assert "it reads 512, not 256" in box.want("pcie", {})["notes"][0]
    assert originals(machine, "pcie") == {"mrrs": {NIC: 256}}


def test_a_gpu_whose_driver_does_not_answer_keeps_its_originals(machine, box):
    live = {"gpu_persistence": {"0:01:00.0": False}, "peermem": {"loaded": False}}
    entry = dict(state.empty_concern(), originals={"files": {}, "folders": [], "live": live})
    machine.write(state.PATH, json.dumps(dict(state.empty(), concerns={"gpu": entry})))
    machine.write("/dev/nvidiactl", "").write("/run/hosttune-gpu-clocks", 2100).write(
        "/sys/module/nvidia_peermem/x", ""
    )
    box.run = lambda argv, *_more: Output(18, "Driver/library version mismatch", "")
    assert box.want("gpu", {})["left"] == ["persistence mode of 0:01:00.0", "the GPU's clock lock", "nvidia_peermem"]
    assert originals(machine, "gpu") == live


@pytest.mark.parametrize("files", [{}, FILES], ids=["revert", "tune"])
@pytest.mark.parametrize("path", [UNIT, "/etc/theirs", "/etc/systemd/system/new.target.wants/x.service"])
def test_a_hand_edit_is_kept(machine, path, files):
    converge(Box(machine))
    machine.path(path).unlink()
    (note,) = converge(Box(machine.write(path, "my edit")), files)["notes"]
    assert note.startswith(path) and machine.path(note.split()[-1]).read_text() == "my edit\n"
    converge(Box(machine), {})
    assert copies(machine) == ["my edit\n"] and machine.path("/etc/theirs").read_text() == "theirs\n"


@pytest.mark.parametrize("write", range(1, 4))
def test_our_older_file_that_a_failed_run_left_is_no_hand_edit(machine, write):
    converge(Box(machine))
    with pytest.raises(HosttuneError):
        converge(Box(machine, write), {**FILES, "/etc/theirs": "ours, newer"})
    assert converge(Box(machine), {})["notes"] == [] and copies(machine) == []


def test_a_revert_finishes_without_the_copies_and_names_each_file(machine):
    converge(Box(machine))
    shutil.rmtree(machine.path(state.ORIGINALS))
    notes = converge(Box(machine), {})["notes"]
    assert [note.split(": ")[:2] for note in notes] == [["not restored", f"/etc/{n}"] for n in ("theirs", "clash")]
    assert not any(machine.path(path).exists() for path in (*FILES, state.DIRECTORY))


def test_an_original_whose_directory_is_gone_stays_in_the_backup(machine):
    machine.write("/etc/purged/file", "theirs")
    converge(Box(machine), section={"wanted": {"a": 1}, "take_over": ["/etc/purged/file"]})
    machine.path("/etc/purged").rmdir()
    (note,) = converge(Box(machine), {})["notes"]
    assert "its directory is gone" in note and machine.path(note.split()[-1]).read_text() == "theirs\n"
    assert not machine.path(state.PATH).exists()
