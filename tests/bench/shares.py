"""A small kernel in a 25 % share of this machine's GPU, beside PyTorch in the other 75 %. No setting is changed."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils.system import mps, program
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Host
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.share import private
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

from lab import LabError

from .measure import HERE, Row

ROUNDS = 3
SECONDS = 5
SHARE = 25


def _kernel(hosttune: list[str], *launcher: str) -> dict[str, float]:
    argv = [*launcher, *hosttune, "measure", "--gpu", "--as-is", "--json", "--seconds", str(SECONDS)]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{' '.join(argv)} exited with {done.returncode}:\n{done.stderr}")
    measurement = json.loads(done.stdout)
    return {**measurement["cases"][0], "gpu": measurement["gpu"]}


@contextmanager
def _neighbour(log: Path, python: str, *launcher: str) -> Iterator[None]:
    argv = [*launcher, python, str(HERE / "matmul.py")]
    with log.open("w") as out, subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=out) as process:
        while not log.stat().st_size:
            if process.poll() is not None:
                raise LabError(f"{' '.join(argv)} exited with {process.returncode}")
            time.sleep(0.1)
        yield


def _rate(log: Path) -> float:
    """The neighbour's steps a second, while the command that has just ended was timing."""
    now = time.monotonic()
    times = [when for when in map(float, log.read_text().split()) if now - SECONDS < when < now - 1]
    return (len(times) - 1) / (times[-1] - times[0])


def _round(hosttune: list[str], python: str, log: Path) -> dict[str, dict[str, float]]:
    def within(share: int) -> list[str]:
        return [*hosttune, "run", "--quiet", "--gpu-share", str(share), "--"]

    found = {"alone": _kernel(hosttune)}
    with _neighbour(log, python):
        time.sleep(SECONDS)
        found["alone"]["neighbour"] = _rate(log)
        found["beside"] = {**_kernel(hosttune), "neighbour": _rate(log)}
    with _neighbour(log, python, *within(100 - SHARE)):
        found["share"] = {**_kernel(hosttune, *within(SHARE)), "neighbour": _rate(log)}
    deadline = time.monotonic() + 30
    while mps.answers(Host(), private.DIRECTORY.format(uid=os.geteuid())):
        if time.monotonic() > deadline:
            raise LabError("the private MPS daemon has outlived its programs")
        time.sleep(0.5)
    return found


def rows(directory: Path) -> Iterator[Row]:
    python = os.environ.get("TORCH_PYTHON")
    if not python:
        print("  skipped: on a machine with an idle GPU, set TORCH_PYTHON to a Python that has PyTorch")
        return
    command = directory / "hosttune"
    command.write_bytes(program.with_bytecode(zipapp.build()))
    rounds = []
    for _ in range(ROUNDS):
        rounds.append(_round([sys.executable, str(command)], python, directory / "neighbour.log"))
        for case, figures in rounds[-1].items():
            print(f"  {case}: {json.dumps(figures)}", flush=True)

    def median(case: str, key: str) -> float:
        return statistics.median(found[case][key] for found in rounds)

    alone, beside, shared = (median(case, "p99_us") for case in ("alone", "beside", "share"))
    measured = f"{shared:.1f} µs / {alone:.1f} µs (without shares {beside:.0f} µs)"
    yield Row(f"real GPU: 99th percentile in a {SHARE} % share beside PyTorch / alone", measured, shared / alone, 1.5)
    whole, kept = median("alone", "neighbour"), median("share", "neighbour")
    work, measured = "real GPU: PyTorch's throughput in the rest / alone", f"{kept:.1f} / {whole:.1f} steps/s"
    yield Row(work, measured, 100 * kept / whole, 70, at_most=False, unit="%")
