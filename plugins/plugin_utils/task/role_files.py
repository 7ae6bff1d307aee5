"""The files that a role declares, as the apply module takes them."""

from __future__ import annotations

import base64

import yaml

from ...module_utils.base.common import NONE, Json
from ...module_utils.model.plan import Plan, Section
from ...module_utils.model.request import SentFile
from ...module_utils.pipeline.concerns import BY_NAME
from . import catalog, templates, zipapp

MODE = "0644"


def declared(concern: str) -> Json:
    """The arguments of the apply task in a concern's role; empty where it has none."""
    tasks = yaml.safe_load((catalog.ROOT / "roles" / concern / "tasks/main.yml").read_bytes())
    return next((task["hosttune.gpu.apply"] for task in tasks if "hosttune.gpu.apply" in task), {})


def rendered(listed: list[Json], plan: Plan, concern: str, section: Section) -> list[SentFile]:
    """A file whose setting is not wanted, or whose template gives nothing, is left out, and so is restored."""
    files: list[SentFile] = []
    for file in listed if section["mode"] != NONE else ():
        if file.get("setting") and file["setting"] not in section["wanted"]:
            continue
        if file.get("program"):
            data = zipapp.build(BY_NAME[concern].entry_point)
        else:
            template = catalog.ROOT / "roles" / concern / "templates" / file["template"]
            data = templates.render(template, plan, concern).encode()
        if data.strip():
            mode = int(file.get("mode", MODE), 8)
            files.append({"path": file["path"], "base64": base64.b64encode(data).decode(), "mode": mode})
    return files
