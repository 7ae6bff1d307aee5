import tempfile

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base import cpulist
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import Refusal
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import ROLES
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.gather import gather
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers, make_plan
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import open_snapshot
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from hypothesis import given
from hypothesis import strategies as st
from machines import GIB, Machine

RECIPE = (
    "default_hugepagesz=1G hugepagesz=1G hugepages=4 isolcpus=managed_irq,domain,{0} nohz_full={0} rcu_nocbs={0} "
    "rcu_nocb_poll"
)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    return machines.spark(tmp_path_factory.mktemp("spark"))


def problems(machine, **variables):
    with pytest.raises(Refusal) as refusal:
        machine.plan(**variables)
    return refusal.value.problems


def test_the_vendors_answer_on_the_vendors_machines(spark, tmp_path):
    assert spark.plan()["kernel_args"] == [*RECIPE.format("16-19").split(), "irqaffinity=0-15"]
    assert machines.igx(tmp_path).plan()["kernel_args"] == [*RECIPE.format("8-11").split(), "irqaffinity=0-7"]


def test_each_value_has_a_reason_and_the_cost_is_reported(spark):
    plan = spark.plan(mrrs=2048)
    assert {"profile", "isolated_cpus", "hugepages", "kernel_args", "governor"} <= set(plan["reasons"])
    assert "hosttune_mrrs" in plan["reasons"]["mrrs"] and "dgx_spark" in plan["reasons"]["isolated_cpus"]
    assert (plan["cost"]["cores"], plan["cost"]["memory_kb"]) == (4, 4 * GIB)
    assert "lost to the GPU" in plan["cost"]["text"]


def test_inference_takes_no_cores_or_pages_unless_the_inventory_does(spark):
    plan = spark.plan(workload="inference")
    assert (plan["isolated_cpus"], plan["hugepages"]["count"], plan["kernel_args"]) == ("", 0, [])
    assert (plan["mrrs"], plan["governor"], plan["housekeeping_cpus"]) == (4096, "performance", "0-19")
    assert spark.plan(workload="inference", isolated_count=2)["isolated_cpus"] == "18-19"


@pytest.mark.parametrize(
    ("name", "profile", "isolated", "pages"),
    [
        ("nvidia-dgx-gb10", "dgx_spark", "16-19", {}),
        ("32intel64-2p8co2t+8ve", "generic", "6-7,22-23", {"0": 4}),
        ("nvidiagpunumanodes", "generic", "12-15", {"0": 4}),
    ],
)
def test_real_machines(captured, name, profile, isolated, pages):
    plan = make_plan(gather(open_snapshot(str(captured(name))), catalog.profiles()), catalog.profiles(), {})
    assert (plan["profile"], plan["isolated_cpus"], plan["hugepages"]["nodes"]) == (profile, isolated, pages)


def test_cores_and_pages_follow_the_nics(tmp_path):
    machine = machines.rtx(tmp_path)
    assert (machine.plan()["isolated_cpus"], machine.plan()["hugepages"]["nodes"]) == ("30-31,62-63", {"1": 4})
    machine.nic("0000:20:01.0 0000:21:00.0", "ens1", node=0)
    both = machine.plan(hugepages=7)
    assert (both["isolated_cpus"], both["hugepages"]["nodes"]) == ("14-15,30-31,46-47,62-63", {"0": 4, "1": 3})
    assert machine.plan(nics="ens1")["isolated_cpus"] == "14-15,46-47"
    assert machine.plan(hugepages_per_node=[{"node": 1, "count": "9"}])["hugepages"]["nodes"] == {"1": 9}


def test_a_missing_cable_changes_nothing_that_is_wanted(spark, tmp_path):
    plans = [machine.plan(nics=["enp1s0f0np0"]) for machine in (spark, machines.spark(tmp_path, cabled=False))]
    assert len({repr([section["wanted"] for section in plan["concerns"].values()]) for plan in plans}) == 1


def test_a_default_bends_to_a_kernel_with_64k_pages(tmp_path):
    machine = Machine(tmp_path).cpus([8]).memory([64], (2048, 512 << 10, 16 * GIB))
    assert (machine.plan()["hugepages"]["size_kb"], machine.plan()["hugepages"]["count"]) == (512 << 10, 8)
    assert "2M, 512M, 16G" in problems(machine, hugepage_size="1G")[0]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("profile", "dgx_sprak", "nearest is dgx_spark"),
        ("workload", "packets", "nearest is packet"),
        ("isolated_cpus", "19-16", "runs backwards"),
        ("isolated_cpus", "1,,2", "CPU list"),
        ("isolated_cpus", "1-99999999999", "limit of 65535"),
        ("isolated_cpus", "18-21", "CPU 20-21 is offline"),
        ("isolated_cpus", "0-3", "CPU 0"),
        ("isolated_count", 20, "only 19"),
        ("hugepages", 110, "at most 108"),
        ("hugepages", -1, "whole number"),
        ("hugepages", True, "whole number"),
        ("hugepage_size", 2048, "unit"),
        ("hugepage_size", "16G", "lacks it"),
        ("hugepages_per_node", [{"node": 3, "count": 1}], "no such node"),
        ("mrrs", 4000, "4096"),
        ("nics", [60.0], "put it in quotes"),
        ("nics", "eth9", "no ConnectX"),
        ("governor", "turbo", "does not offer"),
        ("governor", True, "put it in quotes"),
        ("governor", "x; $(reboot)\n%i", "governor's name"),
        ("metrics_file", "/tmp/%h $(id).prom", "plain characters"),
        ("peermem", True, "discrete"),
        ("take_over", "maybe", "true or false"),
    ],
)
def test_a_refusal_names_the_variable_and_the_fix(spark, name, value, words):
    (problem,) = problems(spark, **{name: value})
    assert problem.startswith(f"hosttune_{name}=") and words in problem


@pytest.mark.parametrize(("name", "meant"), [("isolcpus", "isolated_cpus"), ("hugepage", "hugepages")])
def test_a_misspelt_name_is_refused_without_its_value(spark, name, meant):
    (problem,) = problems(spark, **{name: "hush"})
    assert problem == f"hosttune_{name}: there is no such variable; did you mean hosttune_{meant}?"


def test_a_count_for_a_pool_that_is_kept_is_refused(spark):
    assert "hosttune_hugepage_size to keep" in problems(spark, hugepage_size="keep", hugepages=8)[0]


def test_a_sysctl_or_a_mount_unit_for_the_same_pages_stops_a_run(tmp_path):
    machine = machines.spark(tmp_path).write("/etc/sysctl.d/10-db.conf", "vm.nr_hugepages = 1024")
    machine.write("/etc/systemd/system/mnt-huge.mount", "[Mount]\nType=hugetlbfs")
    sysctl, unit = blockers(machine.facts(), machine.plan(), ("hugepages",))
    assert "10-db.conf" in sysctl and "mnt-huge.mount" in unit
    agreeing = machine.plan(hugepages=1024, hugepage_size="2M", take_over=True)
    assert blockers(machine.facts(), agreeing, ("hugepages",)) == []


def test_a_refusal_lists_every_problem(spark):
    assert len(problems(spark, mrrs=1, governr="x", isolated_cpus="99", hugepages=999, kernel_args=["a\nb;"])) >= 4


def test_an_unrecognised_host_is_changed_only_with_a_named_profile(tmp_path):
    machine = Machine(tmp_path).cpus([8]).memory([64])
    assert "no profile recognises" in blockers(machine.facts(), machine.plan(), ("governor",))[0]
    assert blockers(machine.facts(), machine.plan(profile="generic"), ("governor",)) == []


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("hugepage_size", ["2M", "2MB", "2m", "2MiB", " 2 mib\r\n", "\ufeff2048kB"]),
        ("hugepages", [8, "8", " 8\n", 8.0, "08"]),
        (
            "isolated_cpus",
            ["16-18", "16, 17, 18", "16 - 18", [16, "17-18"], (18, 17, 16), "[16, '17', 18]", "16 17 18"],
        ),
        ("rt_throttling", [False, "no", "False", "OFF", 0, "0"]),
        ("nics", [["0000:01:00.1"], "01:00.1", "00000000:01:00.1", '["0000:01:00.1"]', "enp1s0f1np1"]),
        ("profile", ["igx_orin", "IGX-Orin", "igx orin"]),
        ("mrrs", ["none", "NONE", " None "]),
    ],
)
def test_spellings_give_one_plan(spark, name, spellings):
    plans = [spark.plan(**{name: spelling}) for spelling in spellings]
    wanted = [[plan["concerns"][concern]["wanted"] for concern in ROLES[:-1]] for plan in (spark.plan(), *plans)]
    assert wanted[1] != wanted[0] and all(each == wanted[1] for each in wanted[2:])


@given(
    nodes=st.lists(st.integers(1, 6), min_size=1, max_size=3),
    threads=st.sampled_from([1, 2, 4]),
    gib=st.integers(1, 64),
    data=st.data(),
)
def test_any_topology_gets_a_sound_plan(nodes, threads, gib, data):
    total = sum(nodes)
    offline = data.draw(st.sets(st.integers(0, total * threads - 1), max_size=3)) - {0}
    capacity = data.draw(st.lists(st.sampled_from([720, 1000, 1024]), min_size=total, max_size=total))
    nic_nodes = data.draw(st.sets(st.integers(0, len(nodes) - 1), max_size=2))
    with tempfile.TemporaryDirectory() as root:
        machine = Machine(root).cpus(nodes, threads, capacity, offline, governor=None).memory([gib] * len(nodes))
        for node in nic_nodes:
            machine.pci(f"0000:0{node}:00.0", "15b3:1021", 0x0200, node=node)
        facts = machine.facts()
    plan, cpus = make_plan(facts, catalog.profiles(), {}), {cpu["id"]: cpu for cpu in facts["cpus"]["list"]}
    isolated, rest = (set(cpulist.parse(plan[key])) for key in ("isolated_cpus", "housekeeping_cpus"))
    assert isolated | rest == set(range(total * threads)) - offline and not isolated & rest
    assert len(isolated) <= len(cpus) // 2
    assert not {cpu % total for cpu in isolated} & {0, *(cpu % total for cpu in rest)}, "whole cores, never CPU 0's"
    usable = nic_nodes & {cpu["node"] for cpu in cpus.values()}
    assert not usable or {cpus[cpu]["node"] for cpu in isolated} <= usable
    for cpu in isolated:
        spare = [cpus[other] for other in rest if other % total and cpus[other]["node"] == cpus[cpu]["node"]]
        assert cpus[cpu]["class"] == "fast" or all(other["class"] != "fast" for other in spare)
    assert plan["cost"]["memory_kb"] <= gib * len(nodes) * GIB // 2
