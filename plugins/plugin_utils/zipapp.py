"""The `hosttune` command for hosts: one reproducible file that needs only Python."""

from __future__ import annotations

import io
import json
import zipfile

from . import catalog

# Python's own importer opens the archive twice for each of some 200 modules. This one reads their bytecode at once.
PACKAGE = """import marshal
import sys
from importlib.util import MAGIC_NUMBER
from zipimport import zipimporter

try:
    BYTECODE = marshal.loads(__loader__.get_data(f"bytecode-{MAGIC_NUMBER.hex()}"))
except OSError:
    BYTECODE = {}


class Importer(zipimporter):
    def member(self, name):
        return name.replace(".", "/") + ("/__init__.py" if self.is_package(name) else ".py")

    def get_filename(self, name):
        return f"{self.archive}/{self.member(name)}"

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        compiled = BYTECODE.get(self.member(module.__name__))
        exec(marshal.loads(compiled[16:]) if compiled else self.get_code(module.__name__), vars(module))


sys.path_hooks.insert(0, Importer)
"""

_MAIN = """import gc
import json
import os
import sys

gc.disable()  # nothing that the imports make is garbage
from hosttune.facts import nvml


def data(name):
    try:
        return __loader__.get_data(name).decode()
    except OSError:
        return None


def load(text):
    try:
        return json.loads(text)
    except ValueError as error:
        raise ValueError(f"it is not JSON ({error}); on a host, write JSON or KEY=VALUE") from None


if sys.argv[1:] in (["check"], ["check", "--json"]):
    nvml.start_early(lambda: data("pynvml.txt"))

from hosttune.cli.context import Installation
from hosttune.cli.main import main

gc.freeze()
gc.enable()
# It has flushed what it printed, and taking the modules apart would only cost time.
os._exit(main(Installation(json.loads(data("profiles.json")), lambda: data("pynvml.txt"), load)))
"""


def build() -> bytes:
    """The same bytes for the same sources."""
    source = catalog.ROOT / "plugins/module_utils"
    members = {f"hosttune/{path.relative_to(source)}": path.read_text("utf-8") for path in source.rglob("*.py")}
    members.update({"hosttune/__init__.py": PACKAGE, "__main__.py": _MAIN})
    members["profiles.json"] = json.dumps(catalog.profiles())
    if catalog.pynvml_source():
        members["pynvml.txt"] = catalog.pynvml_source() or ""
    stream = io.BytesIO()
    stream.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0)), text, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
