"""Pack the boot guard as one small file. A boot should not wait for the whole command to compile."""

from __future__ import annotations

import importlib
import inspect
import io
import zipfile

from . import guard

PATH = "/usr/local/libexec/hosttune/boot-guard"

_OURS = ("entry", "fallback", "grub", "guard", "health", "ledger", "line", "trial")
_MODULES = ("common", "cpulist", "host", "pcie_config", "apply/system", "facts/pci", *(f"boot/{n}" for n in _OURS))
_MAIN = b"import sys\n\nfrom hosttune.boot.guard import main\n\nsys.exit(main(sys.argv[1:]))\n"


def build() -> bytes:
    """The same bytes for the same source, on any host."""
    package = guard.__name__.rsplit(".", 2)[0]
    modules = {name: importlib.import_module(f"{package}.{name.replace('/', '.')}") for name in _MODULES}
    members = {f"hosttune/{name}.py": inspect.getsource(module).encode() for name, module in modules.items()}
    members.update({f"hosttune/{folder}__init__.py": b"" for folder in ("", "apply/", "boot/", "facts/")})
    stream = io.BytesIO()
    stream.write(b"#!/usr/bin/python3 -IS\n")
    with zipfile.ZipFile(stream, "a") as archive:
        for name, data in sorted({**members, "__main__.py": _MAIN}.items()):
            archive.writestr(zipfile.ZipInfo(name), data)
    return stream.getvalue()
