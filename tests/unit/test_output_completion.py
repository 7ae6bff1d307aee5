"""Each shell completes from its script."""

import shlex
import shutil
import subprocess

import pytest
from fleet_hosts import hosttune

BASH = '_hosttune; echo "${COMPREPLY[@]}"'
# zsh completes only at a prompt, so its two helpers print what they are offered instead.
ZSH = "compdef() { : }; _arguments() { print -l -- $@ }; _describe() { print -l -- ${(P)2} }"


def complete(capsys, shell, line):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    script, words = hosttune(capsys, "completion", shell)[1], line.split(" ")
    ask = {
        "bash": f"{script}COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}; {BASH}",
        "fish": f"{script}complete -C {shlex.quote(line)} | cut -f1",
        "zsh": f"{ZSH}\n{script}words=({shlex.join(words)}) CURRENT={len(words)}; _hosttune",
    }[shell]
    done = subprocess.run([shell, "-c", ask], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("shell", ["bash", "fish"])
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("hosttune app", "app-config"),
        ("hosttune check mtu mrr", "mrrs"),
        ("hosttune check --prom", "--prometheus"),
        ("hosttune measure --tool os", "oslat"),
        ("hosttune plan -e hosttune_workl", "hosttune_workload="),
    ],
)
def test_words_are_completed(capsys, shell, line, offered):
    assert complete(capsys, shell, line).split() == [offered]


def test_zsh_is_offered_commands_options_and_checks(capsys):
    assert "\napp-config:print" in complete(capsys, "zsh", "hosttune ")
    offered = complete(capsys, "zsh", "hosttune check ")
    assert "*--json[print JSON]" in offered and " mrrs " in offered
