"""`hosttune check`, as site.yml installs it, against daqiri's tune_system.py on this machine. No setting is changed."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils.system import cuda_cache, program
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

from lab import LabError

from .measure import Row, Sample, ratio, timed

ROUNDS = 15
PAUSE = 0.5  # the driver is still closing the GPU when a command has ended


def rows(directory: Path) -> Iterator[Row]:
    script = os.environ.get("TUNE_SYSTEM")
    if not script:
        print("  skipped: on a machine with a GPU, set TUNE_SYSTEM to the path of daqiri's python/tune_system.py")
        return
    if not Path(script).is_file():
        raise LabError(f"TUNE_SYSTEM is {script!r}, which is no file: give the path of daqiri's tune_system.py")
    command, kept = directory / "hosttune", Path(cuda_cache.PATH)
    command.write_bytes(program.with_bytecode(zipapp.build()))

    def run(*words: str | Path) -> Sample:
        time.sleep(PAUSE)
        return timed([sys.executable, *words], accept=(0, 1), cwd=directory)

    first, later, theirs = [], [], []
    for _ in range(ROUNDS):
        first.append(run(command, "check"))
        later.append(run(command, "check"))
        if not kept.exists():
            raise LabError(f"{kept} was not written: run as root")
        kept.unlink()
        theirs.append(run(Path(script).resolve(), "--check", "all"))
    yield ratio(
        "real GPU: `tune_system.py --check all` / the first `hosttune check`", theirs, first, 1.4, at_most=False
    )
    yield ratio("real GPU: the same / a later `hosttune check`", theirs, later, 3, at_most=False)
