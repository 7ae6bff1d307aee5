"""The emulator runs a kernel as hardware would."""

import pytest

from lab import LabError, playbook

# Switching tracepoints rewrites the allocator's code, while two other CPUs run it.
PATCHING = """\
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
cd /sys/kernel/tracing
echo 0 >tracing_on
for cpu in 1 2; do
    taskset -c $cpu timeout 40 sh -c 'while :; do read line </proc/self/stat; done' &
done
timeout 40 sh -c 'while echo 1 >events/kmem/enable && echo 0 >events/kmem/enable; do echo patched; done'
wait
"""


def test_a_kernel_that_patches_its_own_code_runs_on(guest):
    assert "patched" in guest.run(PATCHING, timeout=150).stdout


def test_a_play_that_does_not_end_shows_how_far_it_came_and_the_console(guest, tmp_path):
    play = tmp_path / "endless.yml"
    play.write_text("- {hosts: all, gather_facts: false, tasks: [{name: Never end, raw: sleep 600}]}")
    guest.run("echo last words >/dev/console")
    with pytest.raises(LabError, match=r"(?s)did not end within 20 s.*Never end.*console of spark-1.*last words"):
        playbook(play, guest, timeout=20)
