"""The picture of a host."""

import json
from itertools import combinations
from xml.etree import ElementTree

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.output import picture, svg
from fleet_hosts import tuned

NS = "{http://www.w3.org/2000/svg}"


def drawn(machine):
    return ElementTree.fromstring(svg.draw(picture.describe(machine.facts(), machine.plan())))


def boxes(document, kind=""):
    """The label and the place of each box whose class ends with `kind`."""
    return [
        (group[1].text, [float(group[0].get(key)) for key in ("x", "y", "width", "height")])
        for group in document.iter(NS + "g")
        if len(group) == 2 and group.get("class").endswith(kind)
    ]


def labels(document, kind):
    return [label for label, _place in boxes(document, kind)]


def test_cores_are_marked_as_planned_until_the_kernel_isolates_them(tmp_path):
    before, after = drawn(machines.spark(tmp_path / "a")), drawn(tuned(machines.spark(tmp_path / "b")))
    assert labels(before, "planned") == labels(after, "isolated") == ["16", "17", "18", "19"]
    assert labels(before, "isolated") == labels(after, "planned") == []
    assert labels(after, "efficient") == [str(cpu) for cpu in (0, 1, 2, 3, 4, 10, 11, 12, 13, 14)]


def test_a_shared_switch_is_drawn_once(tmp_path):
    document = drawn(machines.igx(tmp_path))
    assert sorted(labels(document, "hop")) == [
        *(f"0005:{bus}.0" for bus in ("00:00", "01:00", "02:00", "02:02", "07:00", "08:00")),
        "pci0005:00",
    ]
    assert len(labels(document, "nic")) == 2


@pytest.mark.parametrize(
    "build",
    [
        machines.spark,
        lambda root: machines.igx(root, gpu=None),
        lambda root: machines.rtx(root, nodes=(64, 64)).gpu("0000:c0:01.0 0000:c1:00.0", "2bb1"),
        machines.Machine,
    ],
)
def test_everything_is_there_inside_the_frame_and_nothing_overlaps(tmp_path, build):
    machine = build(tmp_path)
    facts, document = machine.facts(), drawn(machine)
    found = boxes(document)
    assert sorted(int(label) for label, _ in found if label.isdigit()) == [cpu["id"] for cpu in facts["cpus"]["list"]]
    assert (len(labels(document, "gpu")), len(labels(document, "nic"))) == (len(facts["gpus"]), len(facts["nics"]))
    for _label, (x, y, width, height) in found:
        assert x + width <= int(document.get("width")) and y + height <= int(document.get("height"))
    for (first, a), (second, b) in combinations(found, 2):
        assert any(a[n] + a[n + 2] <= b[n] or b[n] + b[n + 2] <= a[n] for n in (0, 1)), (first, second)
    assert len(json.dumps(picture.describe(facts, machine.plan()))) < 3000


def test_a_hosts_text_stays_text(tmp_path):
    document = drawn(machines.spark(tmp_path).driver({"000f:01:00.0": {"name": "</text><script>&\x01"}}))
    assert "</text><script>&\\x01" in labels(document, "gpu")[0]
    assert not list(document.iter(NS + "script"))
