"""The arguments of the module `step`, through which a host is read and changed."""

from __future__ import annotations

import base64
import fcntl
import importlib.util
import json
import zlib

from ansible.utils.display import Display

from ...module_utils.base import paths
from ...module_utils.base.common import Json
from ...module_utils.model.step import CACHED, Call, Kind
from ...module_utils.store import state
from ...module_utils.system import program
from . import catalog, zipapp
from .host_run import run_directory


def packed_call(kind: Kind, request: Json, check: bool, more_steps: bool) -> str:
    """In base64, as Ansible pastes it into the module's source and then replaces certain words there."""
    build = catalog.build()
    call = Call(
        kind=kind,
        request=request,
        check=check,
        more_steps=more_steps,
        verbose=Display().verbosity >= 3,
        build=build,
        command=program.PATH,
        record=state.PATH,
        cached=CACHED + build,
    )
    return base64.b64encode(json.dumps(call).encode()).decode()


def packed_program(magic: str) -> str:
    """The program, with bytecode if the host's Python has this one's magic number. The first task to ask makes it."""
    compiled = magic == importlib.util.MAGIC_NUMBER.hex()
    path = run_directory() / f"hosttune-program-{'compiled' if compiled else 'source'}"
    with open(path.with_suffix(".lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            archive = program.with_bytecode(zipapp.build()) if compiled else zipapp.build()
            paths.write(str(path), base64.b64encode(zlib.compress(archive, 1)))
    return path.read_text("ascii")
