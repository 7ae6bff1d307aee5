"""Timing a command, and a row of the table."""

from __future__ import annotations

import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lab import REPO, LabError
from lab.playbooks import environment

HERE = Path(__file__).parent
# A local connection hands these to the "host". With the first, Python reads a module from its input byte by byte.
_UNUSUAL = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


class Sample(NamedTuple):
    seconds: float
    peak_mib: float
    output: str


class Row(NamedTuple):
    work: str
    measured: str
    value: float
    target: float
    at_most: bool = True
    unit: str = "x"

    def __str__(self) -> str:
        met = self.value <= self.target if self.at_most else self.value >= self.target
        target = f"at {'most' if self.at_most else 'least'} {self.target:g} {self.unit}"
        return f"| {self.work} | {self.measured} | {self.value:.3g} {self.unit} | {target} | {'yes' if met else 'NO'} |"


def _peak_mib(pid: int) -> float:
    with suppress(OSError):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            return int(found[1]) / 1024
    return 0


def timed(command: Sequence[str | Path], accept: Sequence[int] = (0,), cwd: Path = REPO) -> Sample:
    """The time of the command, and the peak memory of its main process alone."""
    env = {name: value for name, value in environment().items() if name not in _UNUSUAL}
    with tempfile.TemporaryFile("w+") as log:
        began, peak = time.perf_counter(), 0.0
        process = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, _peak_mib(process.pid))
            time.sleep(0.002 if time.perf_counter() - began < 2 else 0.02)
        seconds = time.perf_counter() - began
        log.seek(0)
        output = log.read()
    if process.returncode not in accept:
        raise LabError(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{output[-4000:]}")
    return Sample(seconds, peak, output)


def median(samples: Iterable[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def ratio(work: str, above: Iterable[Sample], below: Iterable[Sample], target: float, at_most: bool = True) -> Row:
    top, bottom = median(above), median(below)
    return Row(work, f"{top:.2f} s / {bottom:.2f} s", top / bottom, target, at_most)
