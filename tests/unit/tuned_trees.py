"""Fixture hosts that hold a role's real files and its record, without anything having been run."""

import hashlib
import json
import os
import re
import subprocess

import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, templates


def rendered(plan, concern):
    """The files that a role writes from templates for a plan, by path."""
    role, wanted = catalog.ROOT / "roles" / concern, plan["concerns"][concern]["wanted"]
    task = yaml.safe_load((role / "tasks/main.yml").read_text())[-1]["hosttune.gpu.apply"]
    files = [file for file in task.get("files", ()) if "template" in file and file.get("setting") in (None, *wanted)]
    texts = {file["path"]: templates.render(role / "templates" / file["template"], plan, concern) for file in files}
    return {path: text for path, text in texts.items() if text.strip()}


def _rooted(machine, text):
    rooted = re.sub(r"(?<![\w/}])/(sys|proc|run)/", rf"{machine.root}/\1/", text)
    assert not re.search(r"""[\s"<>=]/(sys|proc|run)\b""", rooted.replace(str(machine.root), "ROOT"))
    return rooted


def run_script(machine, text):
    """Run a boot script on the machine's directory in place of /, and so too the script that it hands over to."""
    earlier, script = machine.path("/run/hosttune-noise-of-this-boot"), _rooted(machine, text)
    handed_over = _rooted(machine, earlier.read_text()) if earlier.exists() else ""
    script = script.replace('exec bash "$earlier"', 'exec "$BASH" -c "$HANDED_OVER" "$earlier"')
    starts_a_shell = re.search(r"(?m)^[^#\n]*(?<![\w/.-])(bash|sh|source|\.) +[\"/$]", script)
    assert not starts_a_shell, "a script that this one starts would run on the real /proc and /sys"
    env = {**os.environ, "HANDED_OVER": handed_over}
    subprocess.run(["bash", "-c", script], check=True, capture_output=True, env=env)


def edit_record(machine, concern, **changes):
    path = machine.path(state.PATH)
    record = state.parse(path.read_bytes() if path.exists() else None)
    record["concerns"].setdefault(concern, state.empty_concern()).update(changes)
    return machine.write(state.PATH, json.dumps(record))


def install(machine, concern, **variables):
    plan = machine.plan(**variables)
    files = {}
    for path, text in rendered(plan, concern).items():
        machine.write(path, text.encode())
        files[path] = {"sha256": hashlib.sha256(text.encode()).hexdigest(), "mode": 0o644}
    return edit_record(machine, concern, files=files, wanted=plan["concerns"][concern]["wanted"], complete=True)


def failing(machine, *checks, **variables):
    """The results of these checks that are neither ok nor skipped."""
    results = machine.audit(**variables)
    return [entry for entry in results if entry["check"] in checks and entry["status"] not in ("ok", "skipped")]
