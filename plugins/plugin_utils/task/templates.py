"""Render a role's templates from the plan alone, so that no text from a host or a user is ever evaluated."""

from __future__ import annotations

import shlex
from pathlib import Path

import jinja2

from ...module_utils.base import cpulist
from ...module_utils.base.common import BANNER, size_text
from ...module_utils.core.service import unit_lines
from ...module_utils.model.plan import Plan


def render(template: Path, plan: Plan, concern: str) -> str:
    """Templates see `wanted` (the concern's settings), `plan`, `banner` and `service_lines(unit, setup)`."""
    environment = jinja2.Environment(
        undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters.update(
        quote=lambda value: shlex.quote(str(value)),
        size=size_text,
        cpu_mask=lambda cpus: cpulist.to_mask(cpulist.parse(cpus)),
    )
    source = environment.from_string(template.read_text(encoding="utf-8"))
    return source.render(wanted=plan["concerns"][concern]["wanted"], plan=plan, banner=BANNER, service_lines=unit_lines)
