"""facts, plan and check, as a person sees them."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.cli import context
from ansible_collections.hosttune.gpu.plugins.module_utils.core.result import RUN_SITE, counts, result
from ansible_collections.hosttune.gpu.plugins.module_utils.output import audit_table, text
from ansible_collections.hosttune.gpu.plugins.module_utils.system import user_files as files
from ansible_collections.hosttune.gpu.plugins.plugin_utils import cli
from fleet_hosts import drifted, hosttune, tuned, wired
from hypothesis import given, settings
from hypothesis import strategies as st


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return tuned(wired(machines.spark(tmp_path_factory.mktemp("good")))).root


@pytest.fixture(scope="module")
def bad(tmp_path_factory):
    return drifted(tuned(wired(machines.spark(tmp_path_factory.mktemp("bad"))))).root


def on_terminal(root, **env):
    ours, theirs = pty.openpty()
    plain = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    argv = [sys.executable, "-m", cli.__name__, "check", "mrrs", "--root", root]
    with subprocess.Popen(argv, stdout=theirs, env={**plain, "TERM": "xterm", **env}):
        os.close(theirs)
        seen = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                seen += chunk
    os.close(ours)
    return seen.decode()


def table(*results, width=None):
    report = {"host": "h", "profile": "p", "kernel": "k", "results": results, "counts": counts(results)}
    return audit_table.render(report, text.Screen(width=width))


def test_problems_come_first_with_values_and_fix(capsys, bad):
    status, out, _ = hosttune(capsys, "check", "--all", "--root", bad)
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert status == 1
    assert lines[2:5] == [
        "DRIFT mrrs 0002:01:00.1: it was changed after hosttune set it",
        "wanted 4096 configured 4096 live 512",
        f"fix: {RUN_SITE}",
    ]
    assert "ok mrrs 3 devices 4096" in lines
    assert lines[-1].startswith("Not as wanted: 1 drift, 1 advice")


def test_a_tuned_host_is_as_wanted(capsys, good):
    status, out, _ = hosttune(capsys, "check", "--root", good)
    assert (status, out.splitlines()[-1][:10]) == (0, "As wanted:")


def test_names_select_results_and_the_exit_status(capsys, bad):
    status, out, _ = hosttune(capsys, "check", "cpu-freq,MTU", "--root", bad, "--json")
    assert (status, {entry["check"] for entry in json.loads(out)["results"]}) == (0, {"governor", "mtu"})


def test_colour_needs_a_terminal_and_honours_no_color(capsys, bad):
    assert "\033[1;31mDRIFT" in on_terminal(bad)
    assert "\033" not in hosttune(capsys, "check", "--root", bad)[1]
    for env in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        seen = on_terminal(bad, **env)
        assert "DRIFT" in seen and "\033" not in seen


@pytest.mark.parametrize("command", ["facts", "check"])
def test_a_hosts_control_codes_are_spelt_out(capsys, tmp_path, command):
    machine = machines.spark(tmp_path, name="a\033[2J\u202eb\rc")
    out = hosttune(capsys, command, "--root", machine.root)[1]
    assert "a\\x1b[2J\\u202eb\\rc" in out


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text(), st.sampled_from(["drift", "ok", "skipped"]), st.sampled_from([None, 40]))
def test_no_text_reaches_the_terminal_unprintable(words, status, width):
    lines = table(result(words, words, status, words, words, wanted=[words], live={words: words}), width=width)
    assert all(line.isprintable() for line in lines)


def test_one_cause_is_reported_once_and_wraps_between_words():
    results = [
        result("mrrs", f"0000:01:00.{n}", "drift", "see /a-very/long-path/that-stays-whole", "x") for n in (0, 1)
    ]
    lines = table(*results, width=50)
    assert sum("DRIFT" in line for line in lines) == 1
    assert "0000:01:00.0, 0000:01:00.1" in lines[2]
    assert lines[3].strip() == "/a-very/long-path/that-stays-whole"


def test_what_could_not_be_read_is_not_called_as_wanted():
    assert table(result("mrrs", "nic", "unknown", "no root", "be root"))[-1].startswith(
        "No drift in what could be read"
    )


@pytest.mark.parametrize(
    ("argv", "output"),
    [
        (["mrss"], "did you mean mrrs"),
        (["--json", "--prometheus"], "give --prometheus a FILE"),
        (["--svg", "topo"], "that is a check, not a file"),
        (["--prometheus", "missing/x.prom"], "missing/x.prom could not be written"),
    ],
)
def test_bad_input_is_refused_before_any_output(capsys, good, tmp_path, monkeypatch, argv, output):
    monkeypatch.chdir(tmp_path)
    status, out, err = hosttune(capsys, "check", "--root", good, *argv)
    assert (status, out, os.listdir()) == (2, "", [])
    assert output in err


def test_schematic_writes_only_when_asked(capsys, good, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--svg" in hosttune(capsys, "check", "schematic", "--root", good)[2]
    assert os.listdir() == []
    hosttune(capsys, "check", "schematic", "--root", good, "--svg", "host.svg")
    assert os.listdir() == ["host.svg"]


@pytest.mark.parametrize(("names", "cuda"), [([], True), (["peermem"], True), (["mrrs", "bar1"], False)])
def test_cuda_is_asked_only_for_the_checks_that_need_it(capsys, good, monkeypatch, names, cuda):
    asked, gather = [], context.gather
    monkeypatch.setattr(context, "gather", lambda *args, **more: asked.append(args[3]) or gather(*args, **more))
    hosttune(capsys, "check", *names, "--root", good)
    assert asked == [cuda]


def test_the_plan_shows_every_reason_and_the_cost(capsys, tmp_path):
    machine = machines.spark(tmp_path)
    port = {"name": "tx", "interface": "enp1s0f0np0", "address": "192.168.100.1/24"}
    argv = ["plan", "--root", machine.root, "-e", json.dumps({"hosttune_ports": [port]})]
    out, plan = hosttune(capsys, *argv)[1], json.loads(hosttune(capsys, *argv, "--json")[1])
    assert all(reason in out for reason in plan["reasons"].values())
    assert re.search(r"^isolated_cpus +16-19 ", out, re.M)
    assert "tx on enp1s0f0np0: 192.168.100.1/24, MTU 9000" in out
    assert "4 of 20 CPUs are lost" in out


def test_the_plan_names_a_conflict(capsys, tmp_path):
    machine = machines.spark(tmp_path).write("/boot/grub/grub.cfg", "")
    machine.write("/etc/default/grub.d/daqiri-tuning.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX isolcpus=4-7"')
    out = hosttune(capsys, "plan", "--root", machine.root)[1]
    assert re.search(r"^conflict: +/etc/default/grub.d/daqiri-tuning.cfg .*hosttune_take_over", out, re.M)


@pytest.mark.parametrize(
    ("build", "row"),
    [
        (machines.spark, r"000f:01:00.0 +GB10 +sm_121 .* integrated"),
        (lambda root: machines.spark(root, cabled=False), "while no cable is plugged in"),
        (lambda root: machines.igx(root, gpu=None), r"SoC .* integrated"),
        (machines.rtx, r"0000:84:00.1 +ens8f1np1 +1 +32 GT/s x16 +512"),
        (machines.Machine, r"CPUs +unknown"),
    ],
)
def test_facts_table(capsys, tmp_path, build, row):
    assert re.search(row, hosttune(capsys, "facts", "--root", build(tmp_path).root)[1])


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(fd):
        raise OSError(28, "No space left on device")

    (tmp_path / "old").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(files.HosttuneError, match="No space left"):
        files.write_file(str(tmp_path / "old"), "new", ours=b"old")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old", "old")]


def test_a_link_and_a_pipe_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    files.write_file(str(tmp_path / "link"), "a", ours=None)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "a"
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    files.write_file(str(tmp_path / "pipe"), "b", ours=None)
    assert os.read(reader, 9) == b"b"
    os.close(reader)


def test_verbose_logs_each_step_and_only_then(tmp_path):
    command = [sys.executable, "-m", cli.__name__, "facts", "--root", machines.spark(tmp_path).root]
    quiet, verbose = (subprocess.run(command + flag, capture_output=True, text=True) for flag in ([], ["-v"]))
    assert quiet.stderr == "" and "ms: read governor" in verbose.stderr and quiet.stdout == verbose.stdout
