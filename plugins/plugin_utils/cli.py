"""The `hosttune` command on a controller, where YAML can be read."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from ..module_utils.cli.context import Installation
from ..module_utils.cli.main import main as run_command
from ..module_utils.model.profile import Profile
from .front import revert, tune, update
from .report import command as report_command
from .task import catalog, user_profiles


class _Loader(yaml.SafeLoader):
    """Opens Ansible's tags; a vault value needs ansible-playbook."""


def _vault(loader: yaml.SafeLoader, node: yaml.Node) -> object:
    return "(a vault value, which only ansible-playbook can open)"


_Loader.add_constructor("!vault", _vault)
_Loader.add_constructor("!unsafe", lambda loader, node: node.value)


def _load(text: str) -> object:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(f"it is not valid YAML: {error}") from None


def _profiles(paths: Sequence[str]) -> tuple[dict[str, Profile], list[str]]:
    return user_profiles.load(paths, [Path.cwd()])


def main(argv: Sequence[str] | None = None) -> int:
    """The console script."""
    installation = Installation(catalog.profiles(), catalog.pynvml_source, _load, _profiles)
    return run_command(installation, argv, [tune, update, revert, report_command])


if __name__ == "__main__":
    sys.exit(main())
