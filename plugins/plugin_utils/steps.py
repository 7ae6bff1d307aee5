"""The arguments of the module `step`, through which a host is read and changed."""

from __future__ import annotations

import base64
import fcntl
import importlib.util
import io
import json
import zipfile
import zlib
from pathlib import Path

from ..module_utils import program, state
from ..module_utils.common import Json
from ..module_utils.step import KEPT, Call, Kind
from . import catalog, zipapp
from .host_run import run_folder


def packed_call(kind: Kind, request: Json, check: bool, keep: bool) -> str:
    """In base64, as Ansible pastes it into the module's source and then replaces certain words there."""
    build = catalog.build()
    call = Call(
        kind=kind,
        request=request,
        check=check,
        keep=keep,
        build=build,
        command=program.PATH,
        record=state.PATH,
        kept=KEPT + build,
    )
    return base64.b64encode(json.dumps(call).encode()).decode()


def _reader(compiled: bool) -> bytes:
    """The part of the program that reads a host, which is about half of its size."""
    from modulefinder import Module, ModuleFinder

    source = catalog.ROOT / "plugins/module_utils"
    finder = ModuleFinder([])
    finder.modules["hosttune"] = Module("hosttune")
    vars(finder.modules["hosttune"])["__path__"] = [str(source)]
    for start in ("facts.gather", "snapshot"):
        finder.import_hook(f"hosttune.{start}")
    files = [
        source / "step.py",
        *(Path(file) for found in finder.modules.values() if (file := vars(found)["__file__"])),
    ]
    members = {
        "hosttune/__init__.py": zipapp.PACKAGE.encode(),
        **{f"hosttune/{file.relative_to(source)}": file.read_bytes() for file in files},
    }
    if compiled:
        members = {name + "c": program.bytecode(name, source) for name, source in members.items()}
    if pynvml := catalog.pynvml_source():
        members[program.PYNVML] = pynvml.encode()
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def _whole(compiled: bool) -> bytes:
    return program.with_bytecode(zipapp.build()) if compiled else zipapp.build()


def packed_program(kind: Kind, magic: str) -> str:
    """With bytecode for a host whose Python takes this one's. It is made once in a run, by the first task to ask."""
    make = _reader if kind == "facts" else _whole
    compiled = magic == importlib.util.MAGIC_NUMBER.hex()
    path = run_folder() / f"hosttune{make.__name__}-{compiled}"
    with open(path.with_suffix(".lock"), "wb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            path.with_suffix(".new").write_bytes(base64.b64encode(zlib.compress(make(compiled), 1)))
            path.with_suffix(".new").replace(path)
    return path.read_text("ascii")
