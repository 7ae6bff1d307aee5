"""`hosttune tune`, on a snapshot behind a local connection. Nothing can be applied to that."""

import getpass
import json
import subprocess
import sys

import machines
import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.plugin_utils.front import inventory
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import diffs
from fleet_hosts import hosttune, tuned, wired

from lab.playbooks import TOOLS, environment

BOX = inventory.HostName("box", "me")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


def tune(machine, *words):
    here = {"ansible_connection": "local", "ansible_become": False, "ansible_python_interpreter": sys.executable}
    variables = json.dumps({**here, "hosttune_root": str(machine.root), "hosttune_users": []})
    command = [
        TOOLS / "hosttune",
        "tune",
        f"{getpass.getuser()}@box",
        "-e",
        variables,
        "--sudo-password-file=-",
        *words,
    ]
    return subprocess.run(command, env=environment(), input="", capture_output=True, text=True)


def test_without_a_terminal_it_names_the_flag_that_answers(capsys):
    status, _out, error = hosttune(capsys, "tune", "box")
    assert status == 2 and "add --workload inference or packet" in error and not inventory.directory().exists()


@pytest.mark.parametrize("word", ["a,b", "-oProxyCommand=x@h", "web[1:3]", "../x", "all", "a b", "{{x}}"])
def test_a_pattern_is_no_host(capsys, word):
    status, _out, error = hosttune(capsys, "tune", "--workload=packet", "--", word)
    assert status == 2 and "is not a host" in error


def test_a_new_answer_changes_one_word_of_the_owners_file():
    first = inventory.first_text(BOX, "packet")
    variables = yaml.safe_load(first)[inventory.GROUP]["hosts"]["box"]
    assert (variables["ansible_user"], variables["hosttune_users"]) == ("me", ["me"])
    mine = first + "      # mine\n      hosttune_env: {A: !vault abc}\n"
    assert inventory.with_workload(BOX, mine, "inference") == mine.replace("packet", "inference")


def test_a_refusal_is_printed_once_and_nothing_is_saved(tmp_path):
    done = tune(machines.spark(tmp_path / "host"), "--workload", "packet", "--yes", "-ehosttune_mrrs=77")
    output = done.stdout + done.stderr
    assert done.returncode == 2 and output.count("hosttune_mrrs='77'") == 1 and "TASK" not in output, output
    assert not inventory.directory().exists()


def test_check_says_once_that_a_host_is_not_tuned_and_counts_the_rest(tmp_path, capsys):
    machine = wired(machines.spark(tmp_path))
    out = hosttune(capsys, "check", "--root", machine.root)[1]
    assert out.count("not tuned yet") == 1 and "DRIFT" not in out and "skipped " not in out.rpartition("\n\n")[0]
    assert "DRIFT" in hosttune(capsys, "check", "--all", "--root", machine.root)[1]
    assert len(hosttune(capsys, "check", "--root", tuned(machine).root)[1].splitlines()) == 3


def test_a_diff_shows_settings_and_not_our_scripts():
    settings = ["/etc/default/grub.d/zz-hosttune.cfg", "/etc/systemd/system/a.service.d/zz-hosttune.conf", "MRRS of x"]
    ours = ["/usr/local/bin/hosttune", "/etc/systemd/system/hosttune-pcie.service", "/etc/hosttune/boot-deadline"]
    assert [d["after_header"] for d in diffs.shown({"after_header": path} for path in settings + ours)] == settings
