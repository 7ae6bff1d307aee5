"""What YAML makes of a typed word is never turned into other text, and no entry is dropped: over all variables."""

import datetime
import json
from pathlib import Path

import machines
import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import NONE
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import schema
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import draft_plan
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog

END = {"host": "a", "port": "p0", "interface": "eth1", "address": "10.1.0.1/24"}
# A value with every key, for each variable that holds more than a word or a list of words.
STRUCTURES = {
    "hugepages_per_node": [{"node": 0, "count": 2}],
    "kernel_quirks": [
        {"kernels": ["7.*"], "from": "6.1", "before": "8", "args": ["a=b"], "page_sizes": ["2M"], "why": "text"}
    ],
    "cabling": {
        "host": "a",
        "serial": 1,
        "shape": "pair",
        "hosts": [{"name": "a", "address": "192.0.2.1"}],
        "cables": [[END]],
    },
    "ports": [
        {
            "name": "tx",
            "interface": "eth1",
            "pci": "01:00.0",
            "address": "10.1.0.1/24",
            "mtu": 9000,
            "routes": [{"to": "10.2.0.0/24", "via": "10.1.0.2", "metric": 5}],
            "neighbours": [{"address": "10.1.0.9", "mac": "02:00:00:00:00:09"}],
            "state": "present",
        }
    ],
    "rings": {"rx": 1024, "tx": 1024},
    "pause": {"rx": True, "tx": False},
    "roce": {"priority": 3, "dscp": 26},
    "sysctl": {"vm.swappiness": 1, "net.ipv4.tcp_rmem": [1, 2, 3]},
    "sysfs": {"/sys/devices/a/power/control": "on", "/sys/devices/a/pair": [1, 2]},
    "programs": {"radio": {"gpu_share": 25, "cpus": 1, "gpu": 0, "user": "radio"}},
    "ptp": {"port": "tx", "preset": "aerial", "role": "serve", "domain": 1, "timestamping": "software", "utc": True},
    "ucx_rules": [{"cluster": "a", "gpu": "b", "env": {"UCX_TLS": ["rc", "ud"], "UCX_A": "y"}}],
    "env": {"A": "b", "LIST": ["c", "d"]},
}
STRUCTURES["fabric_ports"], STRUCTURES["peers"] = STRUCTURES["ports"], STRUCTURES["cabling"]
WORDS = ["word", "1", "/a.prom", "10.1.0.0/16"]
LOSSY = ["on", "off", "Yes", "NO", "true", "1.10", "1.e-3", ".inf", "1:30.5", "2026-01-02T03:04:05Z"]
LOSSY += ["!!binary aGk=", "!!set {a}"]


ROLE_SPEC = yaml.safe_load((catalog.ROOT / "roles/tune/meta/argument_specs.yml").read_bytes())["argument_specs"]["main"]


def role_errors(key, value):
    return ArgumentSpecValidator({key: ROLE_SPEC["options"][key]}).validate({key: value}).error_messages


def read(name, value):
    """The parsed value, or the problems as one text."""
    parsed, problems = schema.parse({f"hosttune_{name}": value})
    return Refused("\n".join(problems)) if problems else parsed.get(name)


class Refused(str):
    pass


def samples(name):
    found = [STRUCTURES[name]] if name in STRUCTURES else []
    return ["word", *found, *([word] for word in WORDS if not isinstance(read(name, [word]), Refused))]


def with_each_part(value, new):
    """Copies of the value, each with one part replaced."""
    yield new
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from ([*value[:at], part, *value[at + 1 :]] for part in with_each_part(item, new))
    elif isinstance(value, dict):
        for key, entry in value.items():
            yield from ({**value, key: part} for part in with_each_part(entry, new))


def with_each_entry(value, key, entry):
    """Copies of the value, each with one more entry in one of its lists or mappings. `...` copies the first."""
    if isinstance(value, list):
        if key == "entry":
            yield [*value, entry]
        for at, item in enumerate(value):
            yield from ([*value[:at], part, *value[at + 1 :]] for part in with_each_entry(item, key, entry))
    elif isinstance(value, dict):
        first = next(iter(value))
        yield {**value, first + "X" if key == "entry" else key: value[first] if entry is ... else entry}
        for name, inner in value.items():
            yield from ({**value, name: part} for part in with_each_entry(inner, key, entry))


@pytest.fixture(scope="module")
def facts(tmp_path_factory):
    return machines.spark(tmp_path_factory.mktemp("spark")).facts()


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_a_variable_that_takes_a_mapping_has_a_sound_sample_here(name):
    if name in STRUCTURES:
        assert not isinstance(read(name, STRUCTURES[name]), Refused)
    else:
        for outcome in (read(name, {"no such key": 1}), read(name, [{"no such key": 1}])):
            assert isinstance(outcome, Refused) and "no such key: " not in outcome and "known key" not in outcome


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_an_unquoted_word_means_what_the_quoted_one_does_or_is_refused(name):
    for sample in samples(name):
        for word in LOSSY:
            for bare, quoted in zip(with_each_part(sample, yaml.safe_load(word)), with_each_part(sample, word)):
                outcome, meant = read(name, bare), read(name, quoted)
                if not isinstance(outcome, Refused):
                    assert outcome == meant or (bare is False and outcome is None), (bare, word)
                elif not isinstance(meant, Refused):
                    assert "quotes" in outcome, (bare, word)


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_a_null_entry_is_refused_or_kept(name):
    for sample in samples(name):
        for more in with_each_entry(sample, "entry", None):
            assert read(name, more) != read(name, sample), more


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("key", [None, True, 7, 1.5, datetime.date(2026, 1, 2)])
def test_a_key_that_is_not_text_is_refused(name, key):
    for more in with_each_entry(STRUCTURES[name], key, ...):
        assert isinstance(read(name, more), Refused), more


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_what_json_cannot_hold_is_refused_by_the_plan(facts, name):
    for value in with_each_part(STRUCTURES.get(name), datetime.datetime(2026, 1, 2, 3, 4)):
        assert draft_plan(facts, catalog.profiles(), {f"hosttune_{name}": value})[1]


@pytest.mark.parametrize("name", [name for name, variable in schema.VARIABLES.items() if variable.setting])
def test_false_turns_any_setting_off_however_it_is_given(name):
    (outcome,) = {json.dumps(read(name, value)) for value in (False, "false", "False", " no\r", "off")}
    assert json.loads(outcome) in (NONE, False, {"rx": False, "tx": False})


@pytest.mark.parametrize(
    ("name", "meant"),
    [("fabric", "manual"), ("measure_tool", "none"), ("report", None), ("before_reboot", None), ("ptp", NONE)],
)
def test_false_has_its_plain_meaning(name, meant):
    assert read(name, False) == read(name, "false") == meant


@pytest.mark.parametrize("name", ["root", "cluster", "host_number", "boot_deadline", "workload", "profile"])
def test_false_is_refused_where_it_has_none(name):
    assert isinstance(read(name, False), Refused)


def test_a_program_without_options_is_a_program(facts):
    plan, problems = draft_plan(facts, catalog.profiles(), yaml.safe_load("hosttune_programs: {radio: }"))
    assert not problems and list(plan["programs"]) == ["radio"]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("sysfs", "/sys/class/net/eth1/queues/rx-0/rps_cpus"),
        ("sysfs", "/sys/class/net/eth1/queues/tx-0/xps_cpus"),
        ("sysfs", "/sys/bus/workqueue/devices/writeback/cpumask"),
        ("sysctl", "net.core.rps_default_mask"),
        ("sysctl", "net/core/flow_limit_cpu_bitmap"),
        ("env", "CORE_MASK"),
    ],
)
def test_a_cpu_mask_must_be_text(name, key):
    for typed in ("00010", "10", "0x10"):
        assert "quotes" in read(name, {key: yaml.safe_load(typed)})
        assert list(read(name, {key: typed}).values()) == [typed]


def test_other_integers_are_as_yaml_reads_them():
    typed = yaml.safe_load("{vm.a: 0x10, vm.b: 010, vm.c: 1_000, net.ipv4.icmp_ratemask: 6168}")
    assert list(read("sysctl", typed).values()) == ["16", "8", "1000", "6168"]


def test_a_key_that_json_has_twice_is_refused():
    assert "vm.a is there twice" in read("sysctl", '{"vm.a": 1, "vm.a": 2}')


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ucx_rules", [{"env": {"UCX_A": "hush\n!"}}, "hush", {"env": "hush"}, {"envs": {"UCX_A": "hush"}}]),
        ("env", {"A": "hush\n!", "B C": "hush"}),
    ],
)
def test_the_error_in_free_text_does_not_quote_it(name, value):
    with pytest.raises(ValueError) as refusal:
        schema.VARIABLES[name].parse(value)
    assert "hush" not in str(refusal.value)


def test_the_variables_that_format_1_recorded_still_give_what_was_applied(tmp_path):
    text = (Path(__file__).with_name("stored") / "state-1-rewritten-input.json").read_text()
    facts = machines.spark(tmp_path).write(state.PATH, text).facts()
    record = facts["record"]
    plan, problems = draft_plan(facts, catalog.profiles(), record["variables"])
    assert not problems and list(plan["programs"]) == ["radio"]
    assert plan["sysctl"] == {"net.ipv4.ip_forward": "1", "net.core.rps_default_mask": "10"}
    for concern in ("sysctl", "sysfs", "app_env"):
        assert plan["concerns"][concern]["wanted"] == record["concerns"][concern]["wanted"]


FORMS = [
    None,
    "keep",
    "none",
    True,
    False,
    "yes",
    "Off",
    "1",
    4,
    "4",
    600,
    "1G",
    "16-19",
    [16, 17],
    "/a",
    ["/a"],
    "auto",
]


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_the_roles_argument_spec_takes_every_form_that_the_plan_takes(name):
    variable = schema.VARIABLES[name]
    structure = [STRUCTURES[name], json.dumps(STRUCTURES[name])] if name in STRUCTURES else []
    lone = [items[0] for items in structure if isinstance(items, list)]
    padded = [f"\ufeff{word}\r\n".title() for word in (*getattr(variable.parse, "words", ()), variable.default)]
    for value in (*FORMS, *structure, *lone, *padded):
        if not isinstance(read(name, value), Refused):
            assert role_errors(variable.key, value) == [], value


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_the_roles_argument_spec_never_prints_a_value_which_may_come_from_the_vault(name):
    assert "hunter2" not in " ".join(role_errors(f"hosttune_{name}", "hunter2"))
