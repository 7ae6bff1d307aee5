"""Runs that die, collide or find the host broken. The originals survive, and the next run finishes the job."""

import json
import os
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

from lab import REPO, playbook, playbooks
from lab.asking import GOVERNORS, mrrs, problems

STATE = "/var/lib/hosttune/state.json"
OTHER = {"hosttune_mrrs": 1024, "hosttune_governor": "ondemand", "hosttune_kernel_args": "loglevel=2"}


def originals(guest):
    concerns = json.loads(guest.out(f"cat {STATE}"))["concerns"]
    kept = {name: concerns[name]["originals"] for name in ("cmdline", "pcie", "governor")}
    # A directory that several concerns use passes between their lists.
    directories = {directory for entry in concerns.values() for directory in entry["originals"]["folders"]}
    return {"folders": directories, **{name: {"files": o["files"], "live": o["live"]} for name, o in kept.items()}}


@contextmanager
def stalled(guest, tool, variables, when="*"):
    """A run that stands still in its call of `tool`, and is killed there, on both machines."""
    real = guest.out(f"command -v {tool}")
    trap = f'case "$*" in {when}) echo $PPID $$ > /run/stalled; exec sleep 900;; esac\nexec {real} "$@"'
    guest.put(f"/usr/local/sbin/{tool}", f"#!/bin/sh\n{trap}\n", mode=0o755)
    command = playbooks.command("site.yml", guest, variables)
    run = subprocess.Popen(
        command, cwd=REPO, env=playbooks.environment(), stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        guest.until("test -s /run/stalled", timeout=400)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        guest.run(f"kill -9 $(cat /run/stalled); rm -f /run/stalled /usr/local/sbin/{tool}", check=False)


def test_a_run_that_is_killed_three_times_is_finished_by_the_next(fresh):
    before = originals(fresh)
    assert set(before["pcie"]["live"]["mrrs"].values()) == {512}
    with stalled(fresh, "grub-mkconfig", OTHER):
        assert "loglevel=2" in fresh.out("cat /etc/default/grub.d/zz-hosttune.cfg")
        assert "loglevel=2" not in fresh.out("cat /boot/grub/grub.cfg")
    with stalled(fresh, "systemctl", OTHER, when="daemon-reload"):
        assert "loglevel=2" in fresh.out("cat /boot/grub/grub.cfg")
    with stalled(fresh, "systemctl", OTHER, when="restart*governor*"):
        assert mrrs(fresh) == [1024] * 4
    fresh.reset()
    playbook("site.yml", fresh, OTHER)
    assert "loglevel=2" in fresh.out("cat /proc/cmdline")
    assert (mrrs(fresh), fresh.out(GOVERNORS), problems(fresh)) == ([1024] * 4, "ondemand", [])
    assert originals(fresh) == before


def test_a_full_disk_leaves_a_host_that_boots(fresh):
    before, menu = originals(fresh), fresh.out("md5sum /boot/grub/grub.cfg")
    # Ansible itself needs a temporary directory.
    fresh.run(
        "mount -t tmpfs none /tmp; fallocate -l 9G /full; cat /dev/zero > /fuller; sync; cat /dev/zero >> /fuller; true"
    )
    full = playbook("site.yml", fresh, OTHER, check=False)
    assert full.rc == 2 and "No space left" in " ".join(full.output.split())
    assert (fresh.out("md5sum /boot/grub/grub.cfg"), originals(fresh)) == (menu, before)
    fresh.run("rm /full /fuller; sync")
    fresh.reset()
    playbook("site.yml", fresh, OTHER)
    assert (problems(fresh), originals(fresh)) == ([("cmdline", "pending")], before)


def test_of_two_runs_at_once_one_is_turned_away(fresh):
    runs = [
        subprocess.Popen(
            playbooks.command("site.yml", fresh, {"hosttune_mrrs": size, "hosttune_governor": "ondemand"}),
            cwd=REPO,
            env=playbooks.environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        for size in (1024, 2048)
    ]
    outputs = [" ".join(run.communicate(timeout=600)[0].split()) for run in runs]
    assert sorted(run.returncode for run in runs) == [0, 2], outputs
    winner = [run.returncode for run in runs].index(0)
    assert "Another run" in outputs[1 - winner]
    assert (mrrs(fresh), problems(fresh)) == ([(1024, 2048)[winner]] * 4, [])


def test_a_run_does_not_undo_one_that_came_and_went_after_its_reading(fresh, tmp_path):
    other = playbooks.command("site.yml", fresh, {"hosttune_mrrs": 2048})
    tasks = [
        {"hosttune.gpu.audit": {"stage": "before"}},
        {"command": {"argv": other, "chdir": str(REPO)}, "delegate_to": "localhost", "become": False},
        {"include_role": {"name": "hosttune.gpu.pcie"}},
    ]
    slow = tmp_path / "slow.yml"
    slow.write_text(json.dumps([{"hosts": "all", "become": True, "gather_facts": False, "tasks": tasks}]))
    play = playbook(slow, fresh, {"hosttune_mrrs": 1024}, check=False)
    assert play.rc == 2 and "since it was read" in " ".join(play.output.split())
    assert mrrs(fresh) == [2048] * 4


def test_a_damaged_or_newer_record_is_named_and_kept(fresh):
    for text, words in (('{"format": 1, "conc', "is damaged"), ('{"format": 99}', "newer hosttune")):
        fresh.put(STATE, text)
        play = playbook("site.yml" if "damaged" in words else "playbooks/revert.yml", fresh, check=False)
        assert play.rc == 2 and words in " ".join(play.output.split())
        assert fresh.out(f"cat {STATE}") == text


def test_an_unreachable_and_a_refused_host_do_not_stop_the_other(fresh, tmp_path):
    fresh.run("echo powersave > /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
    (tmp_path / "snapshot/sys").mkdir(parents=True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (tmp_path / "more.ini").write_text(
            f"gone ansible_host=127.0.0.1 ansible_port={closed.getsockname()[1]}\n"
            f"odd ansible_connection=local ansible_become=false hosttune_root={tmp_path}/snapshot hosttune_mrrs=7\n"
        )
        play = playbook("site.yml", fresh, args=["-i", str(tmp_path / "more.ini")], check=False)
    assert "gone: UNREACHABLE" in play.output and "odd: REFUSED" in play.output
    assert (play.recap["spark-1"]["failed"], fresh.out(GOVERNORS)) == (0, "performance")
