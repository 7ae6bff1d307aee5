"""The apply engine on a directory, with commands that do nothing. What they do is shown on guests."""

import base64
import errno
import json
import shutil

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import BANNER, HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.core import lease
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit, to_do
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.engine import apply
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.module_utils.system.system import System
from machines import GIB

UNIT = "/etc/systemd/system/x.service"
FILES = {UNIT: "[Install]\nWantedBy=new.target\n", "/etc/theirs": "ours", "/usr/new/folder/script": "#!/bin/sh"}
POOL = "/sys/kernel/mm/hugepages/hugepages-1048576kB/nr_hugepages"


class Fresh(Directory):
    def resolve(self, path):
        self._resolved = {"": "", "/": ""}
        return super().resolve(path)


class Box(System):
    """Its disk fills up at the `full_at`-th write, and its kernel grants at most `grants` pages."""

    def __init__(self, machine, full_at=0, grants=99):
        super().__init__(Fresh(str(machine.root)), str(machine.root))
        self.machine, self.full_at, self.grants = machine, full_at, grants

    def run(self, argv, timeout=0, stdin=""):
        if argv[1:] == ["restart", "--", "mnt-huge.mount"]:
            self.machine.write("/proc/mounts", "hugetlbfs /mnt/huge hugetlbfs rw,pagesize=1024M 0 0")
        return Output(0, "", "")

    def write(self, path, *args):
        self.full_at -= 1
        if self.full_at == 0:
            raise OSError(errno.ENOSPC, "No space left on device", path)
        super().write(path, *args)

    def poke(self, path, value):
        return super().poke(path, str(min(int(value), self.grants)))


@pytest.fixture
def machine(tmp_path):
    machine = machines.Machine(tmp_path / "host").cpus([4]).memory([64]).write("/etc/theirs", "theirs")
    machine.write("/etc/clash", "secret").write("/var/lib/other", "").path("/etc/clash").chmod(0o640)
    return machine


def tree(machine):
    paths = [path for path in machine.root.rglob("*") if path.name != "hosttune.lease"]
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}


def converge(box, files=FILES, check=False, run=None, concern="app_env", section=None):
    declared = [{"path": p, "base64": base64.b64encode(t.encode()).decode(), "mode": 0o644} for p, t in files.items()]
    section = section or ({"wanted": {"a": 1}, "take_over": ["/etc/clash"]} if files else {"wanted": {}})
    request = {"concern": concern, "section": section, "files": declared, "units": ["x.service"], "build": "b"}
    return apply(box, {**request, **box.machine.sent_secrets(), "run": run or {"id": "one"}}, check)


def test_check_mode_tells_what_a_run_does_and_a_second_run_nothing(machine):
    before = tree(machine)
    reported = converge(Box(machine), check=True)
    assert tree(machine) == before and "secret" not in json.dumps(reported)
    assert converge(Box(machine)) == reported and reported["changed"]
    assert machine.path("/etc/systemd/system/new.target.wants/x.service").is_symlink()
    tuned = tree(machine)
    assert not converge(Box(machine))["changed"] and tree(machine) == tuned


def test_originals_outlast_other_values_and_come_back_whole(machine):
    before = tree(machine)
    converge(Box(machine))
    converge(Box(machine), {**FILES, "/etc/theirs": "other"})
    assert not machine.path("/etc/clash").exists() and "secret" not in machine.path(state.PATH).read_text()
    converge(Box(machine), {})
    assert tree(machine) == before


@pytest.mark.parametrize("failing", ["tune", "revert"])
def test_a_failure_at_any_write_loses_nothing(machine, failing):
    before = tree(machine)
    for write in range(1, 100):
        try:
            converge(Box(machine, write * (failing == "tune")))
            converge(Box(machine, write * (failing == "revert")), {})
            break
        except HosttuneError as error:
            assert "No space left" in str(error)
        converge(Box(machine))
        assert machine.path("/etc/theirs").read_text() == "ours"
        converge(Box(machine), {})
        assert tree(machine) == before, write
    assert 5 < write < 99


def test_a_file_that_comes_back_is_not_overwritten_by_the_revert(machine):
    converge(Box(machine))
    notes = converge(Box(machine.write("/etc/clash", "newer")), {})["notes"]
    assert machine.path("/etc/clash").read_text() == "newer\n"
    assert machine.path(notes[0].split()[-1]).read_text() == "secret\n"


def test_a_file_in_the_place_of_a_link_that_was_back_up_is_not_lost(machine):
    converge(Box(machine.link("/etc/clash", "/var/lib/other")))
    kept = converge(Box(machine.write("/etc/clash", "second")))["notes"][0].split()[-1]
    converge(Box(machine.write("/etc/clash", "third")), {})
    assert [machine.path(path).read_text() for path in (kept, "/etc/clash")] == ["second\n", "third\n"]


def test_our_own_files_are_no_originals_after_the_record_is_lost(machine):
    files, section = {UNIT: f"{BANNER}\n{FILES[UNIT]}"}, {"wanted": {"a": 1}}
    converge(Box(machine), files, section=section)
    machine.path(state.PATH).unlink()
    converge(Box(machine), files, section=section)
    converge(Box(machine), {})
    assert list(machine.path("/etc/systemd").rglob("x.service")) == []


def test_a_driver_that_waits_for_a_reboot_does_not_fail_the_host(machine):
    box = Box(machine.write("/dev/nvidiactl", ""))
    box.run = lambda argv, *_more: Output(18 * (argv[0] == "nvidia-smi"), "Driver/library version mismatch", "")
    done = converge(box, concern="gpu", section={"wanted": {"gpu_persistence": True}})
    assert "version mismatch" in done["notes"][0] and machine.path(UNIT).exists()


def test_a_lease_keeps_others_out_until_it_ends(machine, monkeypatch):
    converge(Box(machine), run={"id": "one", "who": "the first", "hold": True})
    with pytest.raises(lease.Leased, match="the first"):
        converge(Box(machine), run={"id": "two"})
    converge(Box(machine), run={"id": "two", "dead": "one", "hold": True})
    later = lease._uptime() + lease.SECONDS + 1
    monkeypatch.setattr(lease, "_uptime", lambda: later)
    assert not converge(Box(machine), run={"id": "three"})["changed"]


def test_a_run_that_arrives_during_anothers_last_step_is_turned_away_and_does_not_wait(machine):
    with lease.leased(Box(machine), {"id": "one", "who": "the first"}), pytest.raises(lease.Leased, match="the first"):
        converge(Box(machine), run={"id": "two"})
    assert converge(Box(machine), run={"id": "two"})["changed"]


def test_a_run_does_not_apply_a_plan_from_before_anothers_changes(machine):
    stale = {"id": "two", "state_digest": state.digest(Box(machine).host)}
    converge(Box(machine), run={"id": "one"})
    before = tree(machine)
    for _attempt in range(2):
        with pytest.raises(lease.OtherRun, match="since it was read"):
            converge(Box(machine), {}, run=stale)
    assert tree(machine) == before
    current = {"id": "two", "state_digest": state.digest(Box(machine).host)}
    assert converge(Box(machine), {}, run=current)["changed"]
    assert converge(Box(machine), run=current)["changed"]  # its own changes do not count


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1}', '{"format": 1, "concerns": {"a": {}}}', '{"format": 3}'])
def test_a_record_that_cannot_be_trusted_is_kept(machine, text):
    before = tree(machine.write(state.PATH, text))
    with pytest.raises(HosttuneError, match="kept as it is"):
        converge(Box(machine))
    assert tree(machine) == before
    assert [entry["status"] for entry in machine.audit("state")] == ["blocked"]


def pages(machine, box, **variables):
    plan = machine.plan(**variables)
    return converge(box, {}, concern="hugepages", section=dict(plan["concerns"]["hugepages"], busy=plan["busy"]))


def pool(machine, **variables):
    entry = machine.audit("hugepages", **variables)[0]
    return entry["status"], entry["waits"]


def test_a_shortfall_waits_for_a_reboot_and_is_then_blocked(machine):
    assert pages(machine, Box(machine, grants=1))["notes"] == ["the kernel granted 1 of 4 pages of 1G"]
    assert pool(machine) == ("pending", "reboot")
    assert not pages(machine, Box(machine, grants=1))["changed"]
    machine.write("/proc/cmdline", " ".join(machine.plan()["kernel_args"]))
    assert pool(machine) == ("blocked", None)
    assert pool(machine.pages(GIB, [0])) == ("drift", None)


def test_a_pool_does_not_shrink_under_a_job(machine):
    pages(machine, Box(machine))
    machine.answer("jobs", [{"pid": 7, "name": "vllm", "device": "/dev/nvidia0"}])
    pages(machine, Box(machine), hugepages=2)
    assert (machine.path(POOL).read_text(), pool(machine, hugepages=2)) == ("4\n", ("pending", "job"))
    pages(machine, Box(machine), hugepages=2, disrupt=True)
    assert (machine.path(POOL).read_text(), pool(machine, hugepages=2)) == ("2\n", ("ok", None))


def test_a_pool_that_a_job_kept_from_being_restored_is_restored_later(machine):
    pages(machine, Box(machine))
    machine.answer("jobs", [{"pid": 7, "name": "vllm", "device": "/dev/nvidia0"}])
    pages(machine, Box(machine), hugepages="none")
    assert (machine.path(POOL).read_text(), pool(machine, hugepages="none")) == ("4\n", ("pending", "job"))
    pages(machine.answer("jobs", []), Box(machine), hugepages="none")
    assert machine.path(POOL).read_text() == "0\n"


def test_the_shortcut_hides_nothing(machine):
    def has_work(build="b", **variables):
        facts, plan = machine.facts(), machine.plan(**variables)
        return "hugepages" in to_do(facts, plan, audit(facts, plan), build)

    assert has_work()
    converge(Box(machine), concern="hugepages", section=machine.plan()["concerns"]["hugepages"])
    assert not has_work() and not has_work(hugepages="keep")
    assert not has_work(build="b+another-pynvml")
    assert has_work(build="newer") and has_work(hugepages=5) and has_work(hugepages="none")
    good = machine.root.with_name("good")
    shutil.copytree(machine.root, good, symlinks=True)
    for damage in (
        lambda: machine.write(UNIT, "edited"),
        machine.path(UNIT).unlink,
        machine.path("/etc/systemd/system/new.target.wants/x.service").unlink,
        lambda: machine.pages(GIB, [3]),
        lambda: machine.write("/proc/mounts", ""),
    ):
        damage()
        assert has_work()
        shutil.rmtree(machine.root)
        shutil.copytree(good, machine.root, symlinks=True)
