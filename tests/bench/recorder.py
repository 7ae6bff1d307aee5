"""What the flight recorder costs on this machine. It writes into a temporary directory, and records a GPU load."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils.output import last_minutes
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import BY_NAME
from ansible_collections.hosttune.gpu.plugins.module_utils.store import recording, state
from ansible_collections.hosttune.gpu.plugins.module_utils.system import program
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

from lab import LabError

from .measure import HERE, Row

PHASE_SECONDS = 40  # idle, under load, and idle again
_START = (
    "import sys; sys.path.insert(0, sys.argv[1]); from hosttune.tools.recorder.service import Host, System, record; "
    "record(System(Host(), sys.argv[2]))"
)


def _family(pid: int) -> list[int]:
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return [pid, *map(int, children.split())]


def _read(pid: int, name: str) -> str:
    """Nothing for a child that has just ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except OSError:
        return ""


def _cpu_seconds(pid: int) -> float:
    fields = (_read(one, "stat").rpartition(")")[2].split()[11:15] for one in _family(pid))
    return sum(int(ticks) for own in fields for ticks in own) / os.sysconf("SC_CLK_TCK")


def _watch(pid: int) -> float:
    """For one phase. Returns the most MiB that it and its child held, counting what they share once."""
    most = 0
    for _ in range(PHASE_SECONDS):
        time.sleep(1)
        maps = "".join(_read(one, "smaps") for one in _family(pid))
        most = max(most, sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", maps))))
    return most / 1024


def rows(directory: Path) -> Iterator[Row]:
    python, archive, files = (
        os.environ.get("TORCH_PYTHON"),
        directory / "recorder",
        Path(f"{directory}{state.DIRECTORY}"),
    )
    archive.write_bytes(program.with_bytecode(zipapp.build(BY_NAME["recorder"].entry_point)))
    files.mkdir(parents=True)
    with subprocess.Popen([sys.executable, "-IS", "-c", _START, archive, directory]) as recorder:
        time.sleep(recording.SECONDS)
        began, used = time.monotonic(), _cpu_seconds(recorder.pid)
        peaks = [_watch(recorder.pid)]
        load: list[str | Path] = [python, HERE / "matmul.py"] if python else ["cat"]
        with subprocess.Popen(load, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL):
            peaks.append(_watch(recorder.pid))
        peaks.append(_watch(recorder.pid))
        seconds, used = time.monotonic() - began, _cpu_seconds(recorder.pid) - used
        recorder.terminate()
    readings = recording.load(Directory(str(directory)))
    print(*last_minutes.plot(readings), sep="\n")
    busy = [value > 50 for _time, value in last_minutes.series(readings).get("GPU busy, %", ())]
    if python and (not any(busy) or busy[0] or busy[-1]):
        raise LabError("the recording does not show the load beginning and ending")
    where = "real GPU: the recorder" if python else "the recorder"
    yield Row(f"{where}: share of one core", f"{used:.2f} s / {seconds:.0f} s", 100 * used / seconds, 0.5, unit="%")
    yield Row(f"{where}: memory", ", ".join(f"{peak:.1f}" for peak in peaks), max(peaks), 30, unit="MiB")
    sizes = [file.stat().st_size / 2**20 for file in (archive, *files.iterdir())]
    yield Row(f"{where}: disk", "its program and its two files", sum(sizes), 20, unit="MiB")
