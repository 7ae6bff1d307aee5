"""A molecule scenario's folder."""

from __future__ import annotations

from pathlib import Path

import yaml

from .guest import Spec


def platforms(folder: Path) -> list[Spec]:
    """The guests that its molecule.yml asks for; one booted Spark for a folder without that file."""
    config = folder / "molecule.yml"
    if not config.exists():
        return [Spec()]
    return [Spec(**platform) for platform in yaml.safe_load(config.read_text())["platforms"]]
