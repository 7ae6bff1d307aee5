"""A new owner, at a terminal: with the README's own commands on the host itself, and from another machine."""

import os
import re
import subprocess

import pytest

from lab import REPO, dgx_os, offline
from lab.asking import files, problems, results
from lab.playbooks import TOOLS, environment
from lab.terminal import converse

PASSWORD = "open sesame"
ANSWERS = {
    "Choose 1 or 2: ": "2",
    "Apply this? [y/N] ": "y",
    "password for lab: ": PASSWORD,
    "sudo password: ": PASSWORD,
}


def ask_for_a_password(guest):
    guest.run(f"echo 'lab:{PASSWORD}' | chpasswd; echo 'lab ALL=(ALL) PASSWD: ALL' >/etc/sudoers.d/zz-password")


def typed(guest, command, **more):
    """At the guest's own terminal."""
    ssh = guest.ssh("lab")
    return converse([ssh[0], "-t", *ssh[1:], f"cd clone; LC_ALL=C.UTF-8 {command}"], {**ANSWERS, **more}, os.environ)


def test_from_another_machine_it_tunes_reboots_and_reverts(fresh, tmp_path):
    ask_for_a_password(fresh)
    stock = files(fresh, "/etc/systemd", "/etc/default", "/usr/local")
    own_ssh = {"ANSIBLE_SSH_COMMON_ARGS": f"-F {fresh.ssh_config}", "XDG_CONFIG_HOME": str(tmp_path)}
    env = {**environment(own_ssh), "ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg"), "NO_COLOR": "1"}
    (tmp_path / "ansible.cfg").touch()
    tune = [str(TOOLS / "hosttune"), "tune", "lab@spark-1"]

    silent = subprocess.run(
        [*tune, "--workload", "packet"], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert silent.returncode == 2 and "--sudo-password-file" in silent.stderr

    status, screen = converse(tune, {**ANSWERS, "when it is needed? [y/N] ": "y"}, env)
    assert status == 0 and "A reboot will be needed." in screen and "waiting for the host to" in screen
    assert re.search(r"mrrs 4 devices +512 +4096", screen.rpartition("BEFORE")[2]) and "Tuned, and read back." in screen
    assert PASSWORD not in screen and "TASK" not in screen and len(screen.splitlines()) < 70
    advice = {entry["check"] for entry in results(fresh) if entry["status"] == "advice"}
    assert problems(fresh) == [] and advice == {"mtu"}  # of cabled ports that nobody has declared

    (tmp_path / "password").write_text(PASSWORD)
    site = ["ansible-playbook", "-i", tmp_path / "hosttune/inventory", "hosttune.gpu.site"]
    again = subprocess.run(
        [*site, "--become-password-file", tmp_path / "password"],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "changed=0" in again.stdout and "\nAs wanted: 1 of 1 host.\n" in again.stdout

    assert converse([*tune[:1], "revert", "spark-1"], {**ANSWERS, "spark-1? [y/N] ": "y"}, env)[0] == 0
    assert files(fresh, "/etc/systemd", "/etc/default", "/usr/local") == stock


@pytest.mark.full
def test_the_readmes_commands_on_an_untouched_host(fresh):
    block = re.search(r"```sh\n(.*?)```", (REPO / "README.md").read_text(), re.S)[1]
    install, tune = (line.partition("#")[0].strip() for line in block.splitlines())
    offline.add_mirrors(fresh)
    ask_for_a_password(fresh)
    tracked = "git ls-files -z | tar -cz --null -T -"
    fresh.put(
        "/home/lab/clone.tgz", subprocess.run(tracked, shell=True, cwd=REPO, capture_output=True, check=True).stdout
    )
    fresh.run("mkdir clone && tar -xzC clone -f clone.tgz", user="lab")

    assert typed(fresh, install)[0] == 0
    boot = fresh.boot_id()
    screen = typed(fresh, tune, **{"Reboot this machine now? [y/N] ": "y"})[1]
    assert "Tuned, but for a reboot." in screen and "hosttune_reboot" not in screen
    fresh.wait(after=boot)
    status, screen = typed(fresh, "sudo hosttune check")
    # The guest's GPU has no driver.
    assert status == 0 and "No drift in what could be read:" in screen and "SKIPPED" not in screen
    assert len(screen.splitlines()) < 20
    assert "--sudo-password-file" in fresh.out("hosttune revert --help", user="lab")


@pytest.mark.full
def test_that_host_then_updates_itself_and_the_next_check_gives_the_outcome(guest):
    dgx_os.install(guest)
    dgx_os.publish(guest, dgx_os.NEW)
    boot = guest.boot_id()
    agreed = dict.fromkeys(("Install this? [y/N] ", "spark-1? [y/N] ", "Reboot this machine now? [y/N] "), "y")
    screen = typed(guest, "hosttune update", **agreed)[1]
    assert screen.index("waits for a reboot") < screen.index("Reboot this machine now?")
    guest.wait(after=boot)
    guest.until("! systemctl -q is-active hosttune-update")
    status, screen = typed(guest, "sudo hosttune check update")
    assert status == 0 and f"driver {dgx_os.OLD} -> {dgx_os.NEW}" in screen
    assert [row.split()[1] for row in dgx_os.the_set(guest) if "nvidia" in row] == [dgx_os.NEW] * 6
