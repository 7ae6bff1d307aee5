"""`hosttune check`, as site.yml installs it, against daqiri's tune_system.py on this machine. Both only read."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils import program
from ansible_collections.hosttune.gpu.plugins.plugin_utils import zipapp

from lab import LabError

from .measure import Row, ratio, timed

ROUNDS = 15


def rows(folder: Path) -> Iterator[Row]:
    script = os.environ.get("TUNE_SYSTEM")
    if not script:
        print("  skipped: on a machine with a GPU, set TUNE_SYSTEM to the path of daqiri's python/tune_system.py")
        return
    if not Path(script).is_file():
        raise LabError(f"TUNE_SYSTEM is {script!r}, which is no file: give the path of daqiri's tune_system.py")
    command = folder / "hosttune"
    command.write_bytes(program.with_bytecode(zipapp.build()))
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(timed([sys.executable, command, "check"], accept=(0, 1), cwd=folder))
        theirs.append(timed([sys.executable, Path(script).resolve(), "--check", "all"], cwd=folder))
    yield ratio("real GPU: `tune_system.py --check all` / `hosttune check`", theirs, ours, 2, at_most=False)
