"""A user's own profiles, and unknown names."""

import json

import machines
import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.cli.context import Installation
from ansible_collections.hosttune.gpu.plugins.module_utils.cli.main import main as on_host
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import profile, schema
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.plugin_utils import cli
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, user_profiles

RACK = """\
extends: dgx_spark
match: [{product_family: DGX Spark}]
defaults:
  hosttune_isolated_cpus: 17-18
  hosttune_hugepages: 2
governor_after: rack-power.service
gpus:
  2230: {model: Ours}
interfaces:
  cam0: 0003:01:00.0
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    return machines.spark(tmp_path_factory.mktemp("spark"))


@pytest.fixture
def ask(spark, capsys):
    def run(*args, command="plan"):
        assert cli.main([command, "--json", "--root", str(spark.root), *(f"-e{arg}" for arg in args)]) == 0
        output = capsys.readouterr()
        return json.loads(output.out), output.err

    return run


def directory_with(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.yml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return f"hosttune_profile_paths={tmp_path}"


@pytest.mark.parametrize("name", catalog.profiles())
def test_ours_pass_the_same_validation(name):
    ours = {key: value for key, value in catalog.profiles()[name].items() if key != "name"}
    assert profile.parse(ours) == ours


@pytest.mark.parametrize("saved", [RACK, "\ufeff" + RACK.replace("\n", " \r\n"), RACK.encode("utf-16")])
def test_a_profile_extends_ours_and_is_tried_first(tmp_path, ask, saved):
    paths = directory_with(tmp_path, **{"Rack A": saved})
    plan = ask(paths)[0]
    assert (plan["profile"], plan["isolated_cpus"], plan["hugepages"]["count"]) == ("rack_a", "17-18", 2)
    after = plan["concerns"]["governor"]["wanted"]["governor"]["after"]
    assert {"nv-cpu-governor.service", "rack-power.service"} <= set(after)
    assert plan["quirks"] and plan["quirks"] == ask()[0]["quirks"]
    own = plan["concerns"]["command"]["wanted"]["profiles"]["rack_a"]
    assert (own["interfaces"]["cam0"], own["gpus"]) == ("0003:01:00.0", {"2230": {"model": "Ours"}})
    assert ask(paths, command="facts")[0]["platform"] == "dgx_spark"


def test_the_inventory_outranks_a_profile_in_either_wording(tmp_path, ask):
    assert ask(directory_with(tmp_path, rack=RACK), "hosttune_isolated_count=1")[0]["isolated_cpus"] == "19"


def test_a_profile_without_rules_applies_only_by_name(tmp_path, ask):
    paths = directory_with(tmp_path, rack=RACK, a_bench="extends: rack\ndefaults: {hosttune_isolated_count: 3}")
    assert ask(paths)[0]["profile"] == "rack"
    plan = ask(paths, "hosttune_profile=a-bench")[0]
    assert (plan["isolated_cpus"], plan["hugepages"]["count"]) == ("17-19", 2)


def test_the_command_on_the_host_has_them_without_their_files(tmp_path, ask, capsys):
    wanted = ask(directory_with(tmp_path, rack=RACK), "hosttune_profile=rack")[0]["concerns"]["command"]["wanted"]
    assert wanted["inputs"] == {"hosttune_profile": "rack"}
    entry = dict(state.empty_concern(), wanted=wanted, complete=True)
    record = dict(state.empty(), concerns={"command": entry}, variables=wanted["inputs"])
    host = machines.spark(tmp_path / "host").write(state.PATH, json.dumps(record))
    (tmp_path / "rack.yml").unlink()
    assert on_host(Installation(catalog.profiles(), lambda: None), ["plan", "--json", "--root", str(host.root)]) == 0
    plan = json.loads(capsys.readouterr().out)
    assert (plan["profile"], plan["isolated_cpus"]) == ("rack", "17-18")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x", "", "it holds no mapping"),
        ("x", "title: [", "not valid YAML"),
        ("x", "title:\u00a0A\naxis: gpu", "no-break spaces"),
        ("x", "title: Süd".encode("latin-1"), "save it as UTF-8"),
        ("x", "default: {}", "default is not a known key"),
        ("x", "defaults: {}\ndefaults: {}", "line 2: defaults is there twice"),
        ("x", "defaults: {hosttune_mrrs: 4000}", "defaults: hosttune_mrrs='4000': write one of"),
        ("x", "defaults: {hosttune_mig: 1}", "no such variable"),
        ("x", "defaults: {hosttune_reboot: true}", "set it in the inventory"),
        ("x", "match: [{model: '*IGX*'}]", "no regular expression"),
        ("x", "match: [{model: }]", "would match every host"),
        ("x", "governor_after: ['a.service;ExecStart=/bin/x']", "a unit's whole name"),
        ("x", "quirks: [{args: [kho=off]}]", "why is missing"),
        ("x", "extends: spark", "write one of dgx_spark"),
        ("x", "extends: x", "in a circle"),
        ("dgx_spark", "title: Mine", "extends: dgx_spark"),
    ],
)
def test_a_error_is_named_with_its_file(tmp_path, name, text, words):
    directory_with(tmp_path, **{name: text})
    profiles, (problem,) = user_profiles.load(["."], [tmp_path / "elsewhere", tmp_path])
    assert problem.startswith(f"hosttune_profile_paths: {tmp_path}/{name}.yml: ") and words in problem
    assert profiles == catalog.profiles()


def test_a_path_that_gives_no_profile_is_refused(tmp_path):
    missing, empty = user_profiles.load(["nowhere", "."], [tmp_path])[1]
    assert f"tried {tmp_path}/nowhere" in missing and "has no .yml" in empty


@pytest.mark.parametrize("name", ["mig", "facts", "dry_run", "cmdline", "isolation", "envs"])
def test_the_command_refuses_an_unknown_name_without_its_value(tmp_path, capsys, name):
    root = str(machines.spark(tmp_path).root)
    assert cli.main(["facts", "--root", root, "-e", f"hosttune_{name}=hush", "-e", "hosttune_mrrs=7"]) != 0
    output = capsys.readouterr()
    assert f"hosttune_{name}: there is no such variable" in output.err and "hosttune_mrrs='7'" in output.err
    assert "hush" not in output.out + output.err


def test_any_name_of_ours_with_a_letter_missing_is_a_near_miss():
    slips = [name[:at] + name[at + 1 :] for name in schema.VARIABLES for at in range(len(name))]
    assert [slip for slip in slips if "did you mean" not in schema.unknown_text(f"hosttune_{slip}")] == []


def test_inference_frees_all_in_the_example_and_says_what_it_does_not(spark):
    example = yaml.safe_load((catalog.ROOT / "inventories/example/group_vars/spark-hosts.yml").read_text())
    variables = {key.removeprefix("hosttune_"): value for key, value in example.items() if key != "hosttune_ports"}
    assert spark.plan(**dict(variables, workload="inference"))["cost"]["text"] == "no cores and no memory"
    notes = spark.plan(workload="inference", isolated_cpus="16-19", hugepages=4)["notes"]
    assert any("set by hosttune_isolated_cpus and hosttune_hugepages" in note for note in notes)
