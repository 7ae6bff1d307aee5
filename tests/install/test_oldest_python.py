"""Hosts may have nothing newer than Python 3.9."""

import json
import re

import pytest
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

from lab import REPO
from unit.machines import spark

from .workshop import environment, find_python, run

# These files test the controller's side, which needs a newer Python.
CONTROLLER = re.compile(r"playwright|ansible-playbook|ansible-inventory|ansible-vault|(from|import) (ansible|lab)\b")


@pytest.fixture(scope="module")
def python():
    return find_python("3.9") or pytest.skip("there is no Python 3.9: `.venv/bin/uv python install 3.9` gets one")


def test_the_command_for_hosts_needs_only_the_standard_library(python, tmp_path):
    (tmp_path / "hosttune").write_bytes(zipapp.build())
    plan = run(python, "-I", "-S", tmp_path / "hosttune", "plan", "--json", "--root", spark(tmp_path / "spark").root)
    assert json.loads(plan)["isolated_cpus"] == "16-19"


def test_the_unit_tests_of_host_code(python, tmp_path):
    tools = environment(tmp_path / "venv", python, "pytest-xdist", "hypothesis", "ansible-core", "nvidia-ml-py")
    (tmp_path / "venv/lib/python3.9/site-packages/hosttune.pth").write_text(str(REPO / "collections"))
    files = [path for path in sorted(REPO.glob("tests/unit/**/test_*.py")) if not CONTROLLER.search(path.read_text())]
    assert files
    output = run(
        tools / "pytest", "-q", "-n2", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tmp'}", *files, cwd=REPO
    )
    assert " passed" in output
