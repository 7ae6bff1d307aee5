"""The single-file command on a host, and its bytecode."""

from __future__ import annotations

import importlib.util
import io
import marshal
import sys
import zipfile

from .facts.driver_questions import COMPILED

PATH = "/usr/local/bin/hosttune"
PYNVML = "pynvml.txt"
_DATE = (1980, 1, 1, 0, 0, 0)
# The member with this Python's bytecode for the whole package, by file name. See PACKAGE in plugin_utils/zipapp.py.
_BUNDLE = f"bytecode-{importlib.util.MAGIC_NUMBER.hex()}"


def pynvml_in(program: bytes) -> bytes | None:
    """The source of nvidia-ml-py that a command carries."""
    with zipfile.ZipFile(io.BytesIO(program)) as archive:
        return archive.read(PYNVML) if PYNVML in archive.namelist() else None


def with_pynvml(program: bytes, source: bytes) -> bytes:
    """The command as a controller with that nvidia-ml-py builds it."""
    stream = io.BytesIO(program)
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr(zipfile.ZipInfo(PYNVML, _DATE), source, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def bytecode(name: str, source: bytes) -> bytes:
    """For one file. The program that installs a command mostly has the same source, and its bytecode already."""
    header = importlib.util.MAGIC_NUMBER + b"\1\0\0\0" + importlib.util.source_hash(source)
    own: bytes = getattr(sys.modules.get("hosttune"), "BYTECODE", {}).get(name, b"")
    if own.startswith(header):
        return own
    return header + marshal.dumps(compile(source, f"{PATH}/{name}", "exec", dont_inherit=True, optimize=0))


def with_bytecode(program: bytes) -> bytes:
    """Add this Python's bytecode, unless it is there. Another Python ignores it and reads the source."""
    stream = io.BytesIO(program)
    with zipfile.ZipFile(stream, "a") as archive:
        names = archive.namelist()
        if _BUNDLE in names:
            return program
        compiled = {name: bytecode(name, archive.read(name)) for name in names if name.endswith(".py")}
        if PYNVML in names:
            compiled[f"{COMPILED}.py"] = bytecode(f"{COMPILED}.py", archive.read(PYNVML))
        # These three are loaded by Python's own importer.
        for name in filter(compiled.get, ("__main__.py", "hosttune/__init__.py", f"{COMPILED}.py")):
            archive.writestr(zipfile.ZipInfo(name + "c", _DATE), compiled[name])
        archive.writestr(zipfile.ZipInfo(_BUNDLE, _DATE), marshal.dumps(compiled))
    return stream.getvalue()
