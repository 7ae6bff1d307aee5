"""What the controller hands to hosts: the profiles, pynvml's source, and the mark of this build."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import zlib
from functools import cache
from pathlib import Path
from typing import cast

import yaml

from ...module_utils.model.profile import Profile

ROOT = Path(__file__).resolve().parents[3]


@cache
def profiles() -> dict[str, Profile]:
    """Every file in profiles/, by its name."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    files = sorted((ROOT / "plugins/plugin_utils/profiles").glob("*.yml"))
    return {file.stem: cast(Profile, dict(yaml.load(file.read_bytes(), loader), name=file.stem)) for file in files}


@cache
def pynvml_source() -> str | None:
    """nvidia-ml-py as it is installed here, without importing it."""
    spec = importlib.util.find_spec("pynvml")
    if spec is None or not spec.origin or not spec.origin.endswith("pynvml.py"):
        return None
    return Path(spec.origin).read_text(encoding="utf-8")


@cache
def build() -> str:
    """CODE+PYNVML. The first part covers the profiles and templates too, so a `git pull` counts as a new release."""
    digest = hashlib.sha256()
    for top in ("plugins/module_utils", "plugins/plugin_utils/profiles", "roles"):
        for directory, directories, names in os.walk(ROOT / top):
            directories.sort()
            for name in sorted(names):
                if name.endswith((".py", ".yml", ".j2")):
                    digest.update(name.encode() + Path(directory, name).read_bytes())
    return f"{digest.hexdigest()[:16]}+{zlib.crc32((pynvml_source() or '').encode()):08x}"
