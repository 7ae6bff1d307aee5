"""Output that cannot be written, and names that are no text, end in a message."""

import json
import os
import subprocess
import sys

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.system.program import with_bytecode
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp
from fleet_hosts import hosttune, tuned, wired
from test_apply import Box, converge

LATIN = os.fsdecode(b"caf\xe9")
COMMANDS = [
    *("facts", "facts --json", "plan", "check", "check --prometheus", "snapshot -", "app-config --format eal"),
    *("env", "labels", "run -n true", "init -", "boot", "check --help"),
]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Runs a shell line in which `hosttune` is the command for hosts, and `host` a tuned Spark."""
    directory = tmp_path_factory.mktemp("trouble")
    (directory / "program").write_bytes(with_bytecode(zipapp.build()))
    tuned(wired(machines.spark(directory / "host")))

    def run(line, **options):
        script = f'hosttune() {{ "$0" program "$@"; }}; {line}'
        env = {"PATH": os.environ["PATH"], "PYTHONIOENCODING": "utf-8:strict"}
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(["sh", "-c", script, sys.executable], cwd=directory, env=env, stderr=-1, **options)
        return done.returncode, done.stderr.decode()

    return run


def on_the_spark(command):
    name, _space, options = command.partition(" ")
    return f"hosttune {name} --root host {options}"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_named(shell, command):
    output = "hosttune: the output could not be written (No space left on device): send it elsewhere, or make room\n"
    assert shell(f"{on_the_spark(command)} >/dev/full") == (2, output)


@pytest.mark.parametrize("command", ["check", "snapshot -", "check --help"])
def test_a_closed_pipe_ends_it_quietly(shell, command):
    reader, writer = os.pipe()
    os.close(reader)
    assert shell(on_the_spark(command), stdout=writer) == (141, "")
    os.close(writer)


@pytest.mark.parametrize("streams", [">&-", ">/dev/full 2>&1", ">/dev/full 2>&-"])
def test_streams_that_are_closed_or_full_do_not_look_like_drift(shell, streams):
    status, output = shell(f"{on_the_spark('check')} {streams}")
    assert status == 2 and "Traceback" not in output


def test_a_snapshot_that_does_not_fit_leaves_no_file(shell):
    status, output = shell(f"ulimit -f 1; {on_the_spark('snapshot big.tar.gz')}")
    assert status == 2 and "File too large" in output
    assert shell("ls -a | grep big")[0] == 1


@pytest.mark.parametrize("command", ["snapshot", "init", "labels -o", "check governor --svg"])
def test_a_file_may_have_a_name_that_is_not_utf_8(shell, command):
    assert shell(f"{on_the_spark(command)} {LATIN} && rm {LATIN}") == (0, "")


def test_such_a_name_is_backed_up_and_restored_and_reported_as_text(tmp_path):
    machine = machines.Machine(tmp_path).write(f"/etc/{LATIN}", "theirs").write("/var/lib/other", "")
    reported = [converge(Box(machine), {}, section={"wanted": {"a": 1}, "take_over": [f"/etc/{LATIN}"]})]
    reported.append(converge(Box(machine), {}))
    assert [done["changes"] for done in reported] == [["/etc/caf\\xe9 backed up"], ["/etc/caf\\xe9 restored"]]
    assert "\\udce9" not in json.dumps(reported) and machine.path(f"/etc/{LATIN}").read_text() == "theirs\n"


def test_a_snapshot_that_was_edited_into_nonsense_does_not_look_like_drift(capsys, tmp_path):
    status, _out, err = hosttune(capsys, "check", "--root", machines.spark(tmp_path).answer("services", 7).root)
    assert status == 2 and str(tmp_path) in err and "TypeError" in err
