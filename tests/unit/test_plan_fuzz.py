"""Whatever the variables hold, the outcome is a plan that can be rendered and audited, or a refusal."""

import json

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import schema
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import ROLES
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import draft_plan
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tuned_trees import rendered

# Values that some variable accepts, most of them at an edge.
PLAUSIBLE = [
    *("keep", "none", "auto", "max", "inference", "generic", "igx_orin", "performance", "/a.prom", "", [], {}),
    *(True, False, 0, 1, 2, 19, 64, 128, 4096, 9000, 65535, 1 << 30, "1K", "2M", "1G", "999999999999G"),
    *("0", "0-19", "1-19", "0-65535", "1", "99", "eth0", "enP7s7", "0000:01:00.0", ["0000:84:00.0", "eno1"]),
    *("hugepages=", "hugepages=x", "hugepagesz=0 hugepages=1", "hugepagesz=x hugepages=1:", "isolcpus=", "isolcpus=N"),
    *("default_hugepagesz=2M", "nohz_full=1-N:9/0", "hugepages=9:1,:", {"rx": 1}, {"rx": "max", "tx": None}),
    *([{"node": 0, "count": 0}], [{"node": 1, "count": 1 << 30}], [{"node": 9, "count": 1}], [{"why": "x"}]),
    *([{"why": "x", "page_sizes": []}], [{"why": "x", "page_sizes": "1K", "args": "hugepages=1"}], [{"env": {}}]),
    *([{"name": "a", "interface": "enp1s0f0np0", "address": "192.168.1.1/24"}], [{"name": "a"}], [{"name": None}]),
]
KEYS = st.sampled_from(["name", "node", "count", "why", "args", "rx", "env", "address", "interface", "pci", "routes"])
ANY = st.recursive(
    st.sampled_from(PLAUSIBLE) | st.none() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS | st.integers(0, 1), inner, max_size=3),
    max_leaves=5,
)
PROFILES = catalog.profiles()


def accepted(name):
    return [value for value in PLAUSIBLE if not schema.parse({f"hosttune_{name}": value})[1]]


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    builders = (machines.spark, machines.rtx, machines.Machine, lambda root: machines.Machine(root).cpus([1]))
    return [build(tmp_path_factory.mktemp("host")).facts() for build in builders]


def plan_and_audit(facts, variables):
    plan, problems = draft_plan(facts, PROFILES, {f"hosttune_{name}": value for name, value in variables.items()})
    assert all("hosttune_" in problem for problem in problems), "a refusal names its variable"
    # The command on a host audits a plan that would now be refused, too.
    assert json.loads(json.dumps(audit(facts, plan)))
    return None if problems else plan


@pytest.mark.parametrize("name", schema.VARIABLES)
def test_each_variable_alone(hosts, name):
    for value in accepted(name):
        for facts in hosts:
            plan_and_audit(facts, {name: value})


@settings(max_examples=100, phases=[Phase.generate])
@given(variables=st.dictionaries(st.sampled_from(list(schema.VARIABLES)), ANY, max_size=6), host=st.integers(0, 3))
def test_any_values(hosts, variables, host):
    plan_and_audit(hosts[host], variables)


@settings(phases=[Phase.generate])
@given(data=st.data(), host=st.integers(0, 3))
def test_accepted_values_together(hosts, data, host):
    names = data.draw(st.lists(st.sampled_from([name for name in schema.VARIABLES if name != "root"]), max_size=6))
    plan = plan_and_audit(hosts[host], {name: data.draw(st.sampled_from(accepted(name) or [None])) for name in names})
    for concern in ROLES if plan else ():
        if plan["concerns"][concern]["wanted"] and concern != "network":
            rendered(plan, concern)
