"""The types are there to catch slips, so slips are tried."""

import ast
import subprocess
import sys

from ansible_collections.hosttune.gpu.plugins.module_utils.model.history import Condition, KnownGood
from ansible_collections.hosttune.gpu.plugins.module_utils.model.record import Written

from lab import REPO

SLIPS = """
from ansible_collections.hosttune.gpu.plugins.module_utils.audit.result import result
from ansible_collections.hosttune.gpu.plugins.module_utils.model.facts import Facts
from ansible_collections.hosttune.gpu.plugins.module_utils.model.network import Port
from ansible_collections.hosttune.gpu.plugins.module_utils.model.plan import Plan

def slips(facts: Facts, plan: Plan, port: Port) -> None:
    facts["cpus"]["isolatd"]
    facts["record"]["concerns"]["x"]["orginals"]
    facts["boot"]["next"] and facts["boot"]["next"]["relase"]
    plan["hugepages"]["cuont"]
    port["adress"]
    result("check", "subject", "drfit")["reasn"]
"""


def test_a_misspelt_key_or_status_fails_mypy(tmp_path):
    file = tmp_path / "slips.py"
    file.write_text(SLIPS)
    said = subprocess.run([sys.executable, "-m", "mypy", file], cwd=REPO, capture_output=True, text=True).stdout
    assert [
        slip for slip in ("isolatd", "orginals", "relase", "cuont", "adress", "drfit", "reasn") if slip not in said
    ] == []


def test_a_typed_value_is_a_plain_dict_and_a_type_knows_its_inherited_keys():
    written = Written(sha256="0", mode=0o644)
    assert (type(written), written) == (dict, {"sha256": "0", "mode": 0o644})
    assert set() < set(Condition.__annotations__) < set(KnownGood.__annotations__)


def test_fewer_than_one_function_in_ten_takes_or_gives_json_or_any():
    trees = [ast.parse(path.read_text()) for path in (REPO / "plugins").rglob("*.py")]
    functions = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    loose = [
        function
        for function in functions
        if {"Json", "Any"}
        & {getattr(node, "id", "") for part in (function.args, function.returns) for node in ast.walk(part)}
    ]
    assert len(loose) * 10 < len(functions)
