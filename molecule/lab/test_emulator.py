"""The emulator runs code as hardware would, and a guest that hangs all the same leaves evidence."""

import subprocess
from pathlib import Path

import pytest

from lab import LabError, playbook


def test_no_cpu_goes_on_running_code_that_another_has_rewritten(guest, tmp_path):
    if guest.spec.arch != "amd64":
        pytest.skip("the program patches x86 code")
    source, program = Path(__file__).with_name("patching.c"), tmp_path / "patching"
    subprocess.run(["cc", "-O1", "-static", "-pthread", source, "-o", program], check=True)
    guest.put("/root/patching", program, 0o755)
    assert int(guest.out("/root/patching")) > 0


def test_a_play_that_does_not_end_shows_how_far_it_came_and_the_console(guest, tmp_path):
    play = tmp_path / "endless.yml"
    play.write_text("- {name: Never end, hosts: all, gather_facts: false, tasks: [{raw: sleep 600}]}")
    guest.run("echo '<0>last words' >/dev/kmsg")
    with pytest.raises(LabError, match=r"(?s)did not end within 20 s.*Never end.*console of spark-1.*last words"):
        playbook(play, guest, timeout=20)
