"""Every concern has one shape. `make lint` holds the order of the layers."""

import ast
import pkgutil
import sys

import grimp
import machines
import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils import concerns
from ansible_collections.hosttune.gpu.plugins.module_utils.core.draft import Draft
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import CHECKS, CONCERNS, ROLES
from test_public_json import EXTRAS, HOSTS

from lab import REPO

PACKAGE = concerns.__name__
each_concern = pytest.mark.parametrize("concern", CONCERNS, ids=lambda concern: concern.name)


def test_each_module_is_listed_once_under_its_own_name():
    names = sorted(module.name for module in pkgutil.iter_modules(concerns.__path__))
    assert sorted(concern.name for concern in CONCERNS) == names
    assert [getattr(concerns, name).CONCERN.name for name in names] == names


def test_each_role_is_a_concern_or_runs_on_the_controller():
    assert {path.name for path in (REPO / "roles").iterdir()} == {*ROLES, "tune", "reboot", "link_test"}


@pytest.mark.parametrize("name", [concern.name for concern in CONCERNS if concern.changes_boot])
def test_a_role_that_can_break_a_boot_starts_with_the_guard(name):
    first = yaml.safe_load((REPO / "roles" / name / "tasks/main.yml").read_text())[0]
    assert first["ansible.builtin.import_role"] == {"name": "hosttune.gpu.boot_guard"}


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(PACKAGE, cache_dir=None)


@each_concern
def test_a_concern_imports_only_those_that_it_needs(imports, concern):
    imported = {
        other.name
        for other in CONCERNS
        if other is not concern
        and imports.direct_import_exists(
            importer=f"{PACKAGE}.{concern.name}", imported=f"{PACKAGE}.{other.name}", as_packages=True
        )
    }
    assert imported <= set(concern.needs)


# What every concern passes through. The list names them all, and a migration those of the format that it reads.
GENERIC = [
    path
    for pattern in (
        "module_utils/core/*.py",
        "module_utils/pipeline/*.py",
        "plugin_utils/task/*.py",
        *(f"plugin_utils/run/{name}.py" for name in ("action", "converge", "play", "preview", "role_task", "target")),
        *(f"plugin_utils/run/{name}_trial.py" for name in ("port", "value")),
        *(f"action/{name}.py" for name in ("apply", "audit", "converge", "facts", "plan", "revert", "summary")),
    )
    for path in sorted((REPO / "plugins").glob(pattern))
    if path.name not in ("concerns.py", "upgrade.py")
]
# These are also the names of other things: resources, states, keys of a profile or a report, a connection plugin.
HOMONYMS = {"gpu", "hugepages", "reboot", "running", "health", "nic_hotplug", "quirks", "pcie", "cost", "ssh"}


def concerns_named_in(source):
    """Those that it imports or has as text. A key of the facts, like facts["kernel"]["cmdline"], is none."""
    nodes = list(ast.walk(ast.parse(source)))
    modules = [
        f"{node.module}.{alias.name}".split(".")
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    ]
    imported = {parts[1] if parts[0] == "concerns" else parts[2] for parts in modules if "concerns" in parts[:2]}
    lookups = [node for node in nodes if isinstance(node, ast.Subscript)]
    keys = [node.slice for node in lookups if not ast.unparse(node.value).endswith(("['concerns']", "BY_NAME"))]
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and node not in keys}
    return (imported | texts - HOMONYMS) & {concern.name for concern in CONCERNS}


@pytest.mark.parametrize(
    "source",
    [
        "from ..concerns import cmdline",
        "from ...module_utils.concerns.cmdline.plan import plan",
        "if 'cmdline' in todo: pass",
        "plan['concerns']['cmdline']",
    ],
)
def test_each_way_to_name_a_concern_is_seen(source):
    assert concerns_named_in(source) == {"cmdline"}


def test_generic_code_names_no_concern():
    named = {str(path.relative_to(REPO)): concerns_named_in(path.read_text()) for path in GENERIC}
    assert {path: names for path, names in named.items() if names} == {}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = HOSTS["spark"][0](tmp_path_factory.mktemp("spark"))
    return machines.Machine(root).plan(**EXTRAS)


@pytest.mark.parametrize("name", sorted(set(ROLES) - {"cmdline", "nic_hotplug"}))
def test_the_planned_settings_are_those_of_the_concerns_type(plan, name):
    module = sys.modules.get(f"{PACKAGE}.{name}.model") or getattr(concerns, name)
    assert set(plan["concerns"][name]["wanted"]) <= set(module.Wanted.__annotations__)


class Watched(dict):
    """A concern's wanted settings, which note each name that is looked for."""

    def __init__(self, wanted):
        super().__init__(wanted)
        self.looked_for = set()

    def __contains__(self, name):
        self.looked_for.add(name)
        return super().__contains__(name)


def test_settings_and_checks_go_by_the_names_that_were_declared(tmp_path, monkeypatch):
    """mypy cannot see a slip in these, and a misspelt setting would pass for one that nobody asked for."""
    declared, declare = {}, Draft.concern

    def noting(draft, name, settings, *rest, **more):
        declared[name] = set(settings)
        return declare(draft, name, settings, *rest, **more)

    monkeypatch.setattr(Draft, "concern", noting)
    machine = machines.Machine(HOSTS["spark"][0](tmp_path))
    facts, plan = machine.facts(**EXTRAS), machine.plan(**EXTRAS)
    for section in plan["concerns"].values():
        section["wanted"] = Watched(section["wanted"])
    assert {entry["check"] for entry in audit(facts, plan)} <= set(CHECKS)
    for concern in CONCERNS:
        if concern.role:
            used = {setting.name for setting in getattr(concern.handler, "SETTINGS", ())}
            assert used | plan["concerns"][concern.name]["wanted"].looked_for <= declared[concern.name], concern.name
