"""The files in which discover.yml saves each host's cabling. They hide nothing of the user's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import yaml

from ...module_utils.base.common import HosttuneError
from ...module_utils.core.variable import Refusal, problem_text
from ...module_utils.model.fabric import Cabling
from ...module_utils.system import user_files as files
from ..task.inventory_host import InventoryHost
from . import auto

_FIRST_LINE = b"# Written by hosttune.gpu.discover."
_NAME = "fabric.yml"
# Ansible reads only the first of host_vars/HOST, HOST.yml, HOST.yaml and HOST.json that it finds.
_ENDINGS = ("", ".yml", ".yaml", ".json")


def _own_files(directory: Path, host: str) -> list[Path]:
    return [path for ending in _ENDINGS if (path := directory / f"{host}{ending}").is_file()]


def _blockers(directory: Path, host: str) -> Iterator[str]:
    if "/" in host or host.startswith("."):
        yield f"{host!r} cannot name a directory; rename the host"
        return
    for path in _own_files(directory, host):
        yield f"Ansible would ignore {path} beside the directory {host}; move it to {directory / host / 'main.yml'}"
    try:
        files.check_replaceable(str(directory / host / _NAME), _FIRST_LINE)
    except HosttuneError as error:
        yield str(error)


def write(directory: str, cablings: Mapping[str, Cabling]) -> None:
    """Write each host's file, or none if one cannot be written."""
    blockers = [blocker for host in cablings for blocker in _blockers(Path(directory), host)]
    if blockers:
        raise Refusal([problem_text("fabric_folder", directory, blocker) for blocker in blockers])
    for host, cabling in cablings.items():
        variables = {"hosttune_fabric_ports": auto.ports(cabling), "hosttune_cabling": cabling}
        data = _FIRST_LINE + b"\n" + yaml.safe_dump(variables, sort_keys=False).encode()
        files.write_file(str(Path(directory, host, _NAME)), data, ours=_FIRST_LINE, make_directory=True)


def hidden_files(target: InventoryHost) -> list[str]:
    """A line for each file of the host's variables that Ansible ignores because of ours, as when it came later."""
    found = []
    for base in {target.task_vars.get(key) for key in ("inventory_dir", "playbook_dir")} - {None}:
        directory = Path(str(base), "host_vars")
        with suppress(OSError):
            if (directory / target.name / _NAME).read_bytes().startswith(_FIRST_LINE):
                found += [
                    f"Ansible ignores {path}, since the directory with {_NAME} hides it; "
                    f"move it to {directory / target.name / 'main.yml'}"
                    for path in _own_files(directory, target.name)
                ]
    return found
