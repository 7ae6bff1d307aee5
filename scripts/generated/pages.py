"""The roles' argument specs and READMEs, and the reference pages."""

from __future__ import annotations

from typing import get_origin, get_type_hints

import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.base.values import Choice
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import PREFIX, Variable
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import ALIASES, CHECKS, CONCERNS
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.schema import VARIABLES

from . import MADE, ROOT

ROLES = {
    "tune": "Do all that site.yml does, among your own roles",
    **{concern.name: concern.role for concern in CONCERNS if concern.role},
    "reboot": "Reboot a host that waits for it, where that is asked for and safe",
    "link_test": "Ping between the declared ports with full-size frames",
}
KINDS = {bool: "True or false.", int: "A whole number.", list: "A list.", dict: "A mapping."}


def dump(data: object) -> str:
    """YAML that ansible-lint likes."""

    class Indented(yaml.SafeDumper):
        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

    return f"---\n# {MADE}.\n" + yaml.dump(data, Dumper=Indented, sort_keys=False, width=100)


def default(variable: Variable) -> str:
    value = variable.default
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


def option(variable: Variable) -> dict[str, object]:
    """The plan checks the values, and the description names their type and choices.

    Ansible's own check prints a bad value, even from the vault, and refuses keep, none and a vault value's newline.
    Only its type str takes everything, and then only without a default, beside which it refuses null.
    """
    lines = [variable.doc]
    if isinstance(variable.parse, Choice):
        kind: type = str
        lines.append(f"One of {', '.join(f'C({word})' for word in variable.parse.words)}.")
    else:
        returned = get_type_hints(variable.parse)["return"]
        kind = get_origin(returned) or returned
        lines += [KINDS[kind]] if kind in KINDS else []
    lines += ["Also takes C(keep) and C(none)."] if variable.setting else []
    if variable.default is None:
        return {"description": lines, "type": "str" if kind is str else "raw"}
    return {"description": lines, "type": "raw", "default": variable.default}


def table(variables: list[Variable]) -> str:
    rows = [
        f"| `{PREFIX}{v.name}` | {default(v) and f'`{default(v)}`'} | {'yes' * v.setting} | {v.doc.replace('|', '/')} |"
        for v in variables
    ]
    return "\n".join(["| variable | default | keep, none | meaning |", "| --- | --- | --- | --- |", *rows]) + "\n"


def roles_of(variable: Variable) -> list[str]:
    """Empty for a variable of every role."""
    return list(variable.roles or (one.name for one in CONCERNS if one.role and variable in one.variables))


def role_files(role: str, purpose: str) -> dict[str, str]:
    variables = [v for v in VARIABLES.values() if role in (*roles_of(v), "tune") or not roles_of(v)]
    tags = "Each role that it runs has its name as a tag." if role == "tune" else f"Tag C({role})."
    spec = {
        "short_description": purpose,
        "description": [f"{purpose}.", f"{tags} Needs C(become), and no gathered facts."],
        "author": "The hosttune maintainers",
        "options": {PREFIX + v.name: option(v) for v in variables},
    }
    info = {"author": "The hosttune maintainers", "description": purpose, "license": "GPL-3.0-or-later"}
    info["min_ansible_version"] = "2.16"
    usage = f"```yaml\n- hosts: spark-hosts\n  become: true\n  roles: [hosttune.gpu.{role}]\n```"
    return {
        f"roles/{role}/meta/argument_specs.yml": dump({"argument_specs": {"main": spec}}),
        f"roles/{role}/meta/main.yml": dump({"galaxy_info": info, "dependencies": []}),
        f"roles/{role}/README.md": f"<!-- {MADE}. -->\n# hosttune.gpu.{role}\n\n{purpose}.\n\n{usage}\n\n"
        + table(variables),
    }


def between_marks(path: str, generated: str) -> str:
    """A page keeps what people wrote above the mark."""
    mark = f"<!-- {MADE} from here on. -->\n"
    return (ROOT / path).read_text().partition(mark)[0] + mark + generated


def variables_page() -> str:
    groups: dict[str, list[Variable]] = {}
    for variable in VARIABLES.values():
        groups.setdefault(next(iter(roles_of(variable)), "every role"), []).append(variable)
    return "".join(f"\n## {name}\n\n{table(variables)}" for name, variables in groups.items())


def checks_page() -> str:
    rows = [
        f"| `{name}`{''.join(f', `{alias}`' for alias, to in ALIASES.items() if to == name)} | {doc} |\n"
        for name, doc in CHECKS.items()
    ]
    return "\n## Every check\n\n| name | looks at |\n| --- | --- |\n" + "".join(rows)


def files() -> dict[str, str]:
    """The text of each, by its path."""
    files = {path: text for role, purpose in ROLES.items() for path, text in role_files(role, purpose).items()}
    for path, generated in (("docs/variables.md", variables_page()), ("docs/checks.md", checks_page())):
        files[path] = between_marks(path, generated)
    return files
