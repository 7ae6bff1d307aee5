"""Runs ansible-playbook against guests."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .cache import REPO, LabError
from .guest import Guest

INVENTORY = REPO / "inventories" / "lab"
TOOLS = Path(sys.executable).parent
RECAP = re.compile(r"^(\S+)\s+: (ok=\d+.*)$", re.MULTILINE)


@dataclasses.dataclass
class Play:
    rc: int
    output: str = dataclasses.field(repr=False)
    seconds: float

    @property
    def recap(self) -> dict[str, dict[str, int]]:
        """For each host, its counts of ok, changed, unreachable, failed, skipped, rescued and ignored tasks."""
        return {
            host: {key: int(count) for key, count in re.findall(r"(\w+)=(\d+)", counts)}
            for host, counts in RECAP.findall(self.output.rpartition("PLAY RECAP")[2])
        }

    @property
    def changed(self) -> int:
        if not self.recap:
            raise LabError(f"the play has no recap:\n{self.output}")
        return sum(counts["changed"] for counts in self.recap.values())


def environment(extra: Mapping[str, str] | None = None, checkout: Path = REPO) -> dict[str, str]:
    """That of a user in the checkout, without the settings that molecule hands to its verifier."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    path = f"{TOOLS}{os.pathsep}{os.environ['PATH']}"
    config = str(checkout / "ansible.cfg")
    return {**clean, "PATH": path, "ANSIBLE_CONFIG": config, "ANSIBLE_NOCOLOR": "1", **(extra or {})}


def _listed(guests: Guest | Iterable[Guest]) -> list[Guest]:
    return [guests] if isinstance(guests, Guest) else list(guests)


def inventory_args(guests: Guest | Iterable[Guest]) -> list[str]:
    sources = [INVENTORY, *(guest.inventory for guest in _listed(guests))]
    return [word for source in sources for word in ("-i", str(source))]


def command(
    name: str | Path,
    guests: Guest | Iterable[Guest],
    extra_vars: Mapping[str, Any] | None = None,
    args: Sequence[str] = (),
) -> list[str]:
    """The command line, to run from the checkout in `environment()`."""
    variables = ["-e", json.dumps(dict(extra_vars))] if extra_vars else []
    return ["ansible-playbook", *inventory_args(guests), str(name), *variables, *args]


def playbook(
    name: str | Path,
    guests: Guest | Iterable[Guest],
    extra_vars: Mapping[str, Any] | None = None,
    args: Sequence[str] = (),
    check: bool = True,
    env: Mapping[str, str] | None = None,
    timeout: float = 1500,
    checkout: Path = REPO,
) -> Play:
    """Run a playbook and print its output. With `check` a failed run raises; check mode is `args=["--check"]`."""
    guests = _listed(guests)
    try:
        play = _capture(command(name, guests, extra_vars, args), env, timeout, checkout)
    except subprocess.TimeoutExpired as expired:
        output = (expired.stdout or b"").decode(errors="replace")[-3000:]
        consoles = "".join(f"\nThe console of {guest.name}:\n{guest.console()[-2000:]}" for guest in guests)
        raise LabError(f"{name} did not end within {timeout:.0f} s:\n{output}{consoles}") from None
    print(f"{name} took {play.seconds:.0f} s", flush=True)
    if check and play.rc:
        raise LabError(f"{name} exited with {play.rc}:\n{play.output[-4000:]}")
    return play


def verify(guest: Guest, variables: Mapping[str, Any] | None = None) -> Play:
    """Run tests/host on a guest with the command that a user has for real hosts."""
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(INVENTORY, directory, dirs_exist_ok=True)
        shutil.copy(guest.inventory, directory)
        if variables:
            Path(directory, "variables.json").write_text(json.dumps({"all": {"vars": dict(variables)}}))
        return _capture(["make", "verify", f"INVENTORY={directory}"], None, 600)


def _capture(words: list[str], env: Mapping[str, str] | None, timeout: float, checkout: Path = REPO) -> Play:
    began = time.monotonic()
    done = subprocess.run(
        words,
        cwd=checkout,
        env=environment(env, checkout),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
    print(done.stdout, end="", flush=True)
    return Play(done.returncode, done.stdout, time.monotonic() - began)
