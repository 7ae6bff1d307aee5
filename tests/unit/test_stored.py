"""What release 1.0.0 stored, taken from a tuned lab guest. These files never change; a new format adds its own."""

import json
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils import state
from ansible_collections.hosttune.gpu.plugins.module_utils.snapshot import open_snapshot
from ansible_collections.hosttune.gpu.plugins.plugin_utils.cli import main

STORED = Path(__file__).with_name("stored")
SNAPSHOT = str(STORED / "snapshot-1.tar.gz")


def test_the_state_record_opens_with_its_originals():
    concerns = state.parse(open_snapshot(SNAPSHOT).read(state.PATH))["concerns"]
    assert concerns["pcie"]["wanted"] == {"mrrs": 4096}
    assert set(concerns["pcie"]["originals"]["live"]["mrrs"].values()) == {512}
    assert set(concerns["governor"]["originals"]["live"]["governor"].values()) == {"powersave"}


def test_the_snapshot_is_still_a_tuned_host(capsys):
    assert main(["check", "--json", "--root", SNAPSHOT]) == 0
    good = {entry["check"] for entry in json.loads(capsys.readouterr().out)["results"] if entry["status"] == "ok"}
    assert {"cmdline", "boot", "hugepages", "mrrs", "address", "mtu", "rdma", "governor", "irq"} <= good


def test_the_fleet_report_opens_whole(tmp_path):
    assert main(["report", str(STORED / "fleet-1.json"), "-o", str(tmp_path / "again.html")]) == 0
    (host,) = json.loads((STORED / "fleet-1.json").read_text())["hosts"]
    page = (tmp_path / "again.html").read_text()
    assert host["results"] and all(entry["check"] in page and entry["subject"] in page for entry in host["results"])
