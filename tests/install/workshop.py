"""Builds and installs the project outside the checkout, as a user would."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

from lab import REPO

TOOLS = Path(sys.executable).parent
OLDEST_CORE = "ansible-core==2.16.*"
LEFTOVERS = shutil.ignore_patterns(".git", ".venv", ".ansible", ".*_cache", ".hypothesis", "__pycache__", "build")


def run(*command, cwd=None, env=None):
    """Run without the checkout's Ansible settings, and return the output."""
    clean = {key: value for key, value in os.environ.items() if not key.startswith(("ANSIBLE_", "MOLECULE_"))}
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**clean, "UV_SYSTEM_CERTS": "1", **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    errors = [line for line in output.splitlines() if line.startswith(("ERROR", "FATAL"))]
    assert done.returncode == 0, "\n".join([" ".join(map(str, command)), output[-6000:], *errors])
    return done.stdout


@functools.cache
def find_python(*versions):
    """The first of these versions that this machine has, on the PATH or under pyenv or uv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
    for version in versions:
        if installed := sorted(pyenv.glob(f"{version}.*/bin/python")):
            return str(installed[-1])
        found = subprocess.run([TOOLS / "uv", "python", "find", "--system", version], capture_output=True, text=True)
        if not found.returncode:
            return found.stdout.strip()
    return None


def python_for_newest_core():
    return find_python("3.14", "3.13", "3.12") or sys.executable


def python_for_oldest_core():
    return find_python("3.12", "3.11", "3.10") or sys.executable


def environment(directory, python, *packages):
    """A new virtual environment; returns its bin directory."""
    run(TOOLS / "uv", "venv", "--quiet", "--python", python, directory)
    run(TOOLS / "uv", "pip", "install", "--quiet", "--python", directory / "bin/python", *packages)
    return directory / "bin"


def repository(directory):
    """A git repository whose one commit is the work tree as it is now."""
    shutil.copytree(REPO, directory, symlinks=True, ignore=LEFTOVERS)
    git = ["git", "-C", directory, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init", "--quiet")
    run(*git, "add", "--all")
    run(*git, "-c", "commit.gpgsign=false", "commit", "--quiet", "--no-verify", "--message", "The work tree")
    return directory


def archive(directory):
    run(TOOLS / "ansible-galaxy", "collection", "build", "--output-path", directory, REPO, cwd=directory)
    (built,) = directory.glob("hosttune-gpu-*.tar.gz")
    return built
