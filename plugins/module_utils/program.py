"""The single-file command on a host, and its bytecode.

Ansible compiles a module's code afresh, and twice over, for every task. The command holds the same code,
already compiled, so a module runs from it where it is provably of the controller's build.
"""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import io
import json
import marshal
import sys
import zipfile
from typing import Any

from .state import PATH as RECORD

PATH = "/usr/local/bin/hosttune"


def with_bytecode(program: bytes) -> bytes:
    """Add this Python's bytecode beside each source. Another Python ignores it and reads the source."""
    stream = io.BytesIO(program)
    with zipfile.ZipFile(stream, "a") as archive:
        for name in [name for name in archive.namelist() if name.endswith(".py")]:
            source = archive.read(name)
            code = compile(source, f"{PATH}/{name}", "exec", dont_inherit=True)
            unchecked = importlib.util.MAGIC_NUMBER + b"\1\0\0\0" + importlib.util.source_hash(source)
            archive.writestr(zipfile.ZipInfo(name + "c", (1980, 1, 1, 0, 0, 0)), unchecked + marshal.dumps(code))
    return stream.getvalue()


def installed(name: str, build: str | None) -> Any:
    """A module of the installed command, or None unless the state record vouches for its every byte."""
    try:
        with open(RECORD, "rb") as record, open(PATH, "rb") as program:
            entry = json.load(record)["concerns"]["command"]
            digest = hashlib.sha256(program.read()).hexdigest()
        if not (entry["complete"] and entry["build"] == build and entry["files"][PATH]["sha256"] == digest):
            return None
    except (OSError, ValueError, KeyError, TypeError):
        return None
    sys.path.insert(0, PATH)
    return importlib.import_module(f"hosttune.{name}")
