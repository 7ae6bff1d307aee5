#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: step
short_description: Run one step of hosttune's program on a host (internal)
version_added: 1.1.0
author: The hosttune maintainers (!UNKNOWN)
description:
  - The collection's other tasks read and change a host through this module. It is not for playbooks.
  - It runs the installed C(hosttune) command where the state file vouches for it and it is of the controller's build.
    Otherwise it asks the controller for the program.
  - It is a module of the JSONARGS kind, so a host unpacks and compiles nothing of Ansible's for it.
options:
  call:
    description: What to do, as JSON in base64. Filled in by the action plugins.
    type: str
  program:
    description: The program, compressed and in base64, for a host that has asked for it.
    type: str
"""

EXAMPLES = r"""
- name: Plan the host, which reads it in one step
  hosttune.gpu.plan:
"""

RETURN = r"""
needs_program:
  description: The magic number of the host's Python bytecode.
  type: str
  returned: where the host has no program of this build
"""

import sys

# With pipelining this comes from standard input, and Python would import from the working directory first.
for _directory in [directory for directory in sys.path if directory in ("", ".")]:
    sys.path.remove(_directory)

import binascii
import hashlib
import importlib.util
import json
import os
import zlib
from contextlib import suppress

ARGUMENTS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def _open(path: str) -> str:
    """A name that stays with this very file, even if the step replaces it, and in a child that has closed it."""
    return f"{os.path.realpath('/proc/self')}/fd/{os.open(path, os.O_RDONLY)}"


def _installed(command: str, record: str) -> tuple[str | None, str | None]:
    """The installed command and its build, if the state file vouches for its every byte."""
    with suppress(OSError, ValueError, KeyError, TypeError), open(record, "rb") as stream:
        entry, path = json.load(stream)["concerns"]["command"], _open(command)
        with open(path, "rb") as program:
            if entry["complete"] and entry["files"][command]["sha256"] == hashlib.sha256(program.read()).hexdigest():
                return path, entry["build"]
    return None, None


def _unpack(packed: str) -> str:
    import tempfile

    with tempfile.NamedTemporaryFile() as stream:
        stream.write(zlib.decompress(binascii.a2b_base64(packed)))
        stream.flush()
        return _open(stream.name)


def _cached(path: str) -> str | None:
    with suppress(OSError):
        return _open(path)
    return None


def _run(call: str, sent: str | None) -> object:
    asked = json.loads(binascii.a2b_base64(call))
    installed, build = _installed(asked["command"], asked["record"])
    program = installed if build == asked["build"] else _unpack(sent) if sent else _cached(asked["cached"])
    if program is None:
        return {"needs_program": importlib.util.MAGIC_NUMBER.hex()}
    sys.path.insert(0, program)
    return importlib.import_module("hosttune.cli.steps").serve(asked, program, installed)


def main() -> None:
    arguments = json.loads(ARGUMENTS)
    if "call" in arguments:
        result = _run(arguments["call"], arguments.get("program"))
    else:
        result = {"failed": True, "msg": "hosttune.gpu.step is internal; use hosttune.gpu.facts or a role."}
    sys.stdout.write(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
