"""The plan says what is wanted. What the host really has comes from the kernel, through the tests' own commands."""

import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def plan(host, request, tmp_path_factory):
    inventory = request.config.getoption("ansible_inventory")
    if not inventory:
        pytest.fail("these tests need hosts: run make verify INVENTORY=inventory.yml")
    file = tmp_path_factory.mktemp("plan") / "plan.json"
    command = ["ansible-playbook", "-i", inventory, "-l", host.backend.hostname, Path(__file__).with_name("plan.yml")]
    done = subprocess.run([*command, "-e", json.dumps({"plan_file": str(file)})], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(file.read_text())
