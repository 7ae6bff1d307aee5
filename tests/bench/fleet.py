"""audit.yml over a growing fleet of snapshots behind a local connection."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from lab import LabError, Play
from unit.machines import spark

from .measure import Row, Sample, timed


def _audit(folder: Path, root: Path, count: int) -> Sample:
    shared = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": sys.executable,
        "hosttune_root": str(root),
        "hosttune_report": str(folder / "report.html"),
    }
    inventory = folder / f"fleet-{count}.json"
    inventory.write_text(json.dumps({"all": {"hosts": {f"spark-{n}": {} for n in range(count)}, "vars": shared}}))
    sample = timed(["ansible-playbook", "-i", inventory, "playbooks/audit.yml"])
    if len(Play(0, sample.output, sample.seconds).recap) != count:
        raise LabError(f"not all {count} hosts were audited:\n{sample.output[-4000:]}")
    return sample


def rows(folder: Path) -> Iterator[Row]:
    root = spark(folder / "spark").root
    _audit(folder, root, 1)
    few, many = (_audit(folder, root, count) for count in (20, 200))
    yield Row(
        "`audit.yml`: 200 hosts / 20 hosts",
        f"{many.seconds:.1f} s / {few.seconds:.1f} s",
        many.seconds / few.seconds,
        10,
    )
    yield Row("`audit.yml`, 200 hosts: main process", f"{few.peak_mib:.0f} MiB for 20", many.peak_mib, 1024, unit="MiB")
