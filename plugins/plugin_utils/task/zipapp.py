"""The one packer: module_utils as a single executable file that needs only Python."""

from __future__ import annotations

import io
import json
import zipfile

from ...module_utils.core.concern import COMMAND, EntryPoint
from ...module_utils.system import program
from . import catalog

_MAIN = "import sys\n\nfrom {module} import main\n\nsys.exit(main())\n"


def build(entry: EntryPoint = COMMAND) -> bytes:
    """The same bytes for the same sources. The host adds bytecode: see module_utils/system/program.py."""
    source = catalog.ROOT / "plugins/module_utils"
    members = {f"hosttune/{path.relative_to(source)}": path.read_text("utf-8") for path in source.rglob("*.py")}
    members.update({"hosttune/__init__.py": "", "__main__.py": _MAIN.format(module=entry.module)})
    if entry == COMMAND:
        members[program.PROFILES] = json.dumps(catalog.profiles())
        if pynvml := catalog.pynvml_source():
            members[program.PYNVML] = pynvml
    stream = io.BytesIO()
    stream.write(f"#!{entry.interpreter}\n".encode())
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name, program.DATE), text, zipfile.ZIP_DEFLATED)
    return stream.getvalue()
