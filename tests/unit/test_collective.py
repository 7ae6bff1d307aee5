"""Verdicts on an all-reduce. `make bench ONLY=collective` runs the real NCCL."""

import json
import subprocess
import sys

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.collective import launch, rank
from ansible_collections.hosttune.gpu.plugins.plugin_utils.fleet import collective
from cabled_hosts import Room

GOOD = {"version": "2.30.7", "transport": "IB", "mib": 1024, "correct": True, "bus_gb_per_s": 20.5, "latency_us": 17}
FLOORS = {"pair": 17, "switch": 15, "ring": 10}


def ready(room, env=(), busy=""):
    shared = {"address": "", "env": dict(env), "floors": FLOORS, "suspects": []}
    return {
        host: {**shared, "why_not": "a job" * (host in busy), "cluster": one["cabling"]}
        for host, one in room.find().items()
    }


@pytest.mark.parametrize(
    ("second", "verdict"),
    [
        ({}, "ok"),
        ({"bus_gb_per_s": 13.5}, "slow"),
        ({"bus_gb_per_s": 13.5, "mib": 256}, "not proved"),
        ({"mib": 256}, "ok"),
        ({"transport": "Socket"}, "sockets"),
        ({"correct": False}, "wrong sum"),
        ({"error": "it hung"}, "failed"),
    ],
)
def test_the_worst_rank_decides(second, verdict):
    assert (
        collective.evaluate({"a": GOOD, "b": GOOD | second}, ready(Room("ab").cable("a0 b0")), None)["verdict"]
        == verdict
    )


def test_a_ring_has_its_own_floor_and_needs_a_new_nccl():
    hosts = ready(Room("abc").ring("abc"), {"NCCL_IB_SUBNET_AWARE_ROUTING": "1"})
    assert collective.evaluate(dict.fromkeys("abc", GOOD | {"bus_gb_per_s": 13.9}), hosts, None)["verdict"] == "ok"
    old = collective.evaluate(dict.fromkeys("abc", {"version": "2.28.9", "error": "it hung"}), hosts, None)
    assert old["causes"][0] == "a: NCCL 2.28.9 is too old for this cabling, which needs 2.30.7"


def test_a_host_with_a_job_is_left_alone_and_so_is_its_ring():
    assert collective.groups(ready(Room("abc").cable("a0 b0 c0"), busy="b")) == ([["a", "c"]], {"b": "a job"})
    groups, left = collective.groups(ready(Room("abc").ring("abc"), busy="b"))
    assert (groups, left["a"]) == ([], "the test needs b too")


def test_a_fault_is_narrowed_to_a_cable_or_a_host():
    rounds = collective.pairs_in_rounds(list("abcd"), Room("abcd").ring("abcd").find()["a"]["cabling"])
    assert [sorted("".join(map("".join, one))) for one in rounds] == [list("abcd")] * 2

    def narrowed(*bad):
        pairs = map("".join, (pair for one in rounds for pair in one))
        return collective.narrowed([{"ranks": pair, "verdict": "slow" if pair in bad else "ok"} for pair in pairs])

    assert (narrowed("bc"), narrowed("ab", "bc")) == ("it lies between b and c", "every pair that fails has b")


def test_nccls_log_tells_the_transport_and_why():
    log = "h:1:1 [0] NCCL INFO NET/IB : No device found.\nh:1:1 [0] NCCL INFO Using network Socket\n"
    found = launch.parse(f'{log}{rank.MARK}{{"latency_us": 9}}\n')
    assert found["transport"] == "Socket" and "/dev/infiniband" in found["hint"] and "error" not in found
    assert launch.parse("h NCCL INFO NET/IB : Using [0]rocep1s0f0:1/RoCE [1]b:1/RoCE [RO]; OOB x:1")["devices"] == [
        "rocep1s0f0",
        "b",
    ]
    assert launch.parse("Segmentation fault")["error"] == "it ended early: Segmentation fault"


def test_a_rank_runs_as_plain_text_and_names_a_missing_library():
    with open(rank.__file__) as source:
        job = json.dumps({"seconds": 20, "library": "/nowhere/libnccl.so.2"})
        done = subprocess.run([sys.executable, "-I", "-c", source.read(), job], capture_output=True, text=True)
    assert "/nowhere/libnccl.so.2" in launch.parse(done.stdout)["error"]


def test_a_pair_of_a_ring_is_held_to_a_pairs_floor():
    hosts = ready(Room("abc").ring("abc"), {"NCCL_IB_SUBNET_AWARE_ROUTING": "1"})
    assert collective.evaluate(dict.fromkeys("ab", GOOD | {"bus_gb_per_s": 13.5}), hosts, None)["verdict"] == "slow"
