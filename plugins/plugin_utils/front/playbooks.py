"""Run the collection's playbooks for a command, with output for people."""

from __future__ import annotations

import argparse
import getpass
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...module_utils.base.common import HosttuneError, Json
from ...module_utils.output.text import emit_lines
from ..task.host_run import Outcome, Turn
from . import inventory, outcomes, questions
from .inventory import HostName

_NEEDS_NO_PASSWORD = '[ "$(id -u)" = 0 ] || sudo -kn true'
_HOST_FAILED, _HOST_UNREACHABLE = 2, 4  # Ansible's exit statuses


class Played(NamedTuple):
    """`outcomes` is by host, and empty for a playbook without a summary."""

    ok: bool
    outcomes: dict[str, Outcome]


class RolledOut(NamedTuple):
    """`rows` is the closing table, by host."""

    ok: bool
    rows: dict[str, Turn]


def add_common_options(parser: argparse.ArgumentParser) -> None:
    """Those of every command that runs a playbook."""
    parser.add_argument(
        "hosts", nargs="*", metavar="HOST", help="HOST or USER@HOST, as for ssh (default: this machine)"
    )
    parser.add_argument("-y", "--yes", action="store_true", default=None, help="go ahead without asking")
    parser.add_argument("--check", action="store_true", help="only show what would be done")
    parser.add_argument("--sudo-password-file", metavar="FILE", help="read the sudo password from FILE, or - for stdin")
    doc = "as for ansible-playbook, and for this run only"
    parser.add_argument("-e", "--extra-vars", action="append", default=[], metavar="KEY=VALUE|@FILE", help=doc)


class Playbooks:
    """For some hosts. `staged` has the inventory files that are not saved yet, by host."""

    def __init__(
        self, args: argparse.Namespace, hosts: Sequence[HostName], staged: Mapping[str, str], scratch: Path
    ) -> None:
        self.args, self.scratch, self.names = args, scratch, ",".join(host.name for host in hosts)
        self.sources = ["-i", str(inventory.directory())] if inventory.directory().is_dir() else []
        for name, text in staged.items():
            (scratch / f"{name}.yml").write_text(text, encoding="utf-8")
            self.sources += ["-i", str(scratch / f"{name}.yml")]
        self.password = ""

    def _ansible(self, words: Sequence[str]) -> int:
        """The password goes through a pipe: a command line and the environment can be seen by others."""
        command = [sys.executable, "-m", "ansible", *words, *self.sources]
        command += [word for given in self.args.extra_vars for word in ("-e", given)]
        command += ["--become-password-file", "-"] if self.password else []
        env = {
            "ANSIBLE_PIPELINING": "true",
            "ANSIBLE_FORKS": "20",
            "PYTHONWARNINGS": "default" if self.args.verbose else "ignore",
            **os.environ,
            "ANSIBLE_STDOUT_CALLBACK": "default" if self.args.verbose else "hosttune.gpu.brief",
            "ANSIBLE_LOAD_CALLBACK_PLUGINS": "true",
            outcomes.VARIABLE: str(self.scratch / "outcomes.json"),
        }
        sys.stdout.flush()
        return subprocess.run(command, input=self.password, text=True, env=env, check=False).returncode

    def shell(self, command: str, hosts: str, as_root: bool = False) -> int:
        """Ansible's exit status for a shell command on these hosts."""
        task = {"ansible.builtin.raw": command, "register": "done", "failed_when": False}
        fail = {"ansible.builtin.fail": None, "when": "done.rc != 0", "tags": ["quiet"]}
        play = [{"hosts": hosts, "gather_facts": False, "become": as_root, "tasks": [task, fail]}]
        (self.scratch / "shell.json").write_text(json.dumps(play), encoding="utf-8")
        return self._ansible(["playbook", str(self.scratch / "shell.json")])

    def get_root(self) -> None:
        """Make sure that the hosts answer, and ask for the sudo password if one of them needs it."""
        if self.args.sudo_password_file:
            path = self.args.sudo_password_file
            self.password = sys.stdin.read() if path == "-" else Path(path).read_text(encoding="utf-8")
            return
        status = self.shell(_NEEDS_NO_PASSWORD, self.names)
        if status & _HOST_UNREACHABLE:
            raise HosttuneError("nothing was changed. `ssh HOST` must work without a question: try it, and ssh-copy-id")
        if status == _HOST_FAILED and questions.at_terminal():
            self.password = getpass.getpass("sudo password: ")
        elif status == _HOST_FAILED:
            raise HosttuneError("sudo needs a password, and there is no terminal: add --sudo-password-file FILE")
        elif status:
            raise HosttuneError(f"Ansible did not start; look at the files in {inventory.directory()}")

    def _play(self, name: str, variables: Mapping[str, object], options: Sequence[str]) -> tuple[bool, Json]:
        stored = self.scratch / "outcomes.json"
        stored.write_text("{}", encoding="utf-8")
        words = ["playbook", f"hosttune.gpu.{name}", "--limit", self.names, "-e", json.dumps(variables), *options]
        return self._ansible(words) == 0, json.loads(stored.read_text(encoding="utf-8"))

    def play(self, name: str, variables: Mapping[str, object], *options: str) -> Played:
        """Run one of the collection's playbooks."""
        return Played(*self._play(name, variables, options))

    def roll_out(self, name: str, variables: Mapping[str, object], *options: str) -> RolledOut:
        """Run one that takes canaries and batches."""
        return RolledOut(*self._play(name, variables, options))

    def offer_local_reboot(self, name: str, given: bool | None) -> bool:
        """Reboot this machine if its owner says so. A playbook cannot: it would end with the machine."""
        if not questions.confirm("Reboot this machine now?", given):
            return False
        emit_lines(["Rebooting. Afterwards, run `sudo hosttune check`."])
        return self.shell("systemctl reboot", name, as_root=True) == 0


@contextmanager
def opened(args: argparse.Namespace, hosts: Sequence[HostName], staged: Mapping[str, str]) -> Iterator[Playbooks]:
    """Playbooks that can become root on the hosts."""
    with tempfile.TemporaryDirectory(prefix="hosttune-") as scratch:
        playbooks = Playbooks(args, hosts, staged, Path(scratch))
        playbooks.get_root()
        yield playbooks
