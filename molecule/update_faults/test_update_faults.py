"""An update of the driver that goes wrong ends on the whole old set or the whole new one, and reachable."""

import os
import signal
import subprocess

import pytest

from lab import REPO, dgx_os, offline, playbook
from lab.asking import problems, results
from lab.dgx_os import MISHAPS, NEW, OLD, STALLED, VARIABLES, publish, the_set, update
from lab.playbooks import command, environment

FAILED = f"FAILED: driver {OLD} -> {NEW}, 6 packages failed, as "


@pytest.fixture(scope="module")
def old_set(guest):
    dgx_os.install(guest)
    guest.run("apt-get -qy install dpkg-repack")
    playbook("site.yml", guest, {**VARIABLES, "hosttune_reboot": True})
    publish(guest, NEW)
    guest.save("ready")
    return the_set(guest)


@pytest.fixture
def host(guest, old_set):
    guest.restore("ready")
    return guest


@pytest.fixture(scope="module")
def abandoned(guest, old_set):
    """The name of a state in the middle of dpkg, where the controller has been killed."""
    guest.restore("ready")
    guest.run(f"touch {MISHAPS}/stall-{NEW}")
    words = command("playbooks/update.yml", guest, {**VARIABLES, "hosttune_reboot": True})
    with subprocess.Popen(words, cwd=REPO, env=environment(), stdin=subprocess.DEVNULL, start_new_session=True) as run:
        try:
            guest.until(f"test -e {STALLED}", 600)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    guest.save("abandoned")
    return "abandoned"


def test_a_driver_that_loads_and_does_not_work_is_restored_by_the_host(host, old_set):
    publish(host, NEW, works=False)
    play, table = update(host)
    assert play.rc and table["spark-1"] == FAILED + "after the reboot CUDA did not start; the old set is back"
    assert the_set(host) == old_set and problems(host) == []
    assert "was restored, as after the reboot CUDA" in results(host, "update")[0]["reason"]
    assert "was rejected, as after the reboot CUDA" in update(host, "--check")[1]["spark-1"]
    assert update(host, "--check", retry_boot=True)[1]["spark-1"].startswith("would install")


@pytest.mark.full
def test_a_failing_postinst_is_restored_without_a_reboot(host, old_set):
    boot = host.boot_id()
    host.run(f"touch {MISHAPS}/fail-{NEW}")
    result = update(host)[1]["spark-1"]
    assert result.startswith(FAILED + "apt failed") and result.endswith("the old set is back")
    assert (the_set(host), host.boot_id()) == (old_set, boot)
    # the_set sees that the owner's configuration file outlives the next update too.
    host.run(f"rm {MISHAPS}/fail-{NEW}; apt-get -qy -oDPkg::Options::=--force-confold dist-upgrade")
    assert f"nvidia-driver-580-open {NEW} install ok installed" in the_set(host)


@pytest.mark.full
def test_an_update_that_fails_the_controllers_checks_is_rejected_where_it_stands(host, tmp_path):
    (tmp_path / "resume.yml").write_text("- ansible.builtin.fail: {msg: the link is lost}")
    assert update(host, after_reboot=str(tmp_path / "resume.yml"))[0].rc
    assert "is in place, and was rejected" in results(host, "update")[0]["reason"]
    assert "the link is lost; hosttune_retry_boot" in update(host, "--check")[1]["spark-1"]


@pytest.mark.full
def test_another_run_that_holds_the_host_after_the_reboot_is_waited_for(host):
    # The owner's check runs just before the closing retune. This one gives it work, and takes the lease.
    script = """#!/bin/sh
echo powersave >/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor
awk '{ printf "{\\"id\\": \\"other\\", \\"until\\": %d}", $1 + 120 }' /proc/uptime >/run/hosttune.lease
"""
    host.put("/usr/local/bin/other-run", script, 0o755)
    play, table = update(host, update_check="/usr/local/bin/other-run")
    assert "waiting for another run" in play.output
    assert play.rc == 0 and table["spark-1"].startswith("updated to") and problems(host) == []


@pytest.mark.full
def test_a_full_disk_is_refused_before_and_restored_during(host, old_set):
    host.run("fallocate -l $(($(df --output=avail / | tail -1) - 60000))K /nearly")
    assert "with a copy of the old packages, needs" in update(host)[1]["spark-1"]
    host.run(f"rm /nearly; touch {MISHAPS}/fill-{NEW}")
    assert update(host)[1]["spark-1"].endswith("the old set is back")
    assert the_set(host) == old_set
    host.run("rm /filler /filler2")
    assert update(host, "--check")[1]["spark-1"].startswith("would install")


@pytest.mark.full
def test_dpkg_outlives_its_controller_and_the_next_run_finishes(guest, abandoned):
    guest.restore(abandoned)
    guest.run(f"rm {STALLED}")
    guest.until("! systemctl -q is-active hosttune-update")
    assert results(guest, "update")[0]["waits"] == "reboot"
    assert update(guest)[1]["spark-1"] == f"updated to driver {OLD} -> {NEW}, 6 packages"
    assert [row.split()[1] for row in the_set(guest) if "nvidia" in row] == [NEW] * 6
    assert update(guest)[1]["spark-1"] == "up to date"


@pytest.mark.full
def test_the_power_is_cut_in_dpkg_and_again_in_the_restore(guest, abandoned, old_set):
    guest.restore(abandoned)
    guest.run(f"touch {MISHAPS}/stall-{OLD}; sync")
    guest.reset()
    guest.until(f"test -e {STALLED}", 300)
    stalled = guest.boot_id()
    guest.reset(wait=False)
    guest.wait(after=stalled)
    guest.until("hosttune check update | grep 'was restored' && ! systemctl -q is-active hosttune-update", 400)
    guest.wait()
    assert the_set(guest) == old_set and problems(guest) == []


@pytest.mark.full
def test_a_job_a_hold_a_pin_and_a_forbidden_reboot_each_leave_the_host_alone(host, old_set):
    assert "a driver is installed only where hosttune_reboot=true" in update(host, reboot=False)[1]["spark-1"]
    host.run("systemd-run -q -u trainer sh -c 'exec sleep 999 </dev/infiniband/uverbs0'")
    assert "in trainer.service" in update(host)[1]["spark-1"]
    host.run("systemctl stop trainer")
    assert the_set(host) == old_set
    host.put("/etc/apt/preferences.d/mine", f"Package: *nvidia*\nPin: version {NEW}\nPin-Priority: -1\n")
    assert update(host)[1]["spark-1"] == "up to date"
    host.run("rm /etc/apt/preferences.d/mine; apt-mark hold linux-modules-nvidia-580-open-nvidia-hwe-24.04")
    play, table = update(host)
    assert not play.rc and table["spark-1"].startswith("left alone: linux-modules-nvidia") and "on hold" in play.output
    host.run(f"apt-mark hold {' '.join(row.split()[0] for row in old_set)}")
    assert update(host)[1]["spark-1"] == "up to date"
    assert the_set(host) == [row.replace(" install ", " hold ") for row in old_set]


@pytest.mark.full
def test_a_dist_upgrade_takes_the_rest_too_and_an_undo_restores_only_the_set(host, old_set):
    dgx_os.publish_other(host, "1")
    host.run(f"apt-get -q update && apt-get -qy install {dgx_os.OTHER}")
    dgx_os.publish_other(host, "2")
    version = f"dpkg-query -Wf '${{Version}}' {dgx_os.OTHER}"
    assert dgx_os.OTHER not in update(host, "--check")[0].output
    assert update(host, update_all=True)[1]["spark-1"] == f"updated to driver {OLD} -> {NEW}, 7 packages"
    assert [row.split()[1] for row in the_set(host) if "nvidia" in row] == [NEW] * 6 and host.out(version) == "2"
    assert update(host, update_undo=True)[1]["spark-1"] == f"went back to driver {NEW} -> {OLD}, 6 packages"
    assert (the_set(host), host.out(version)) == (old_set, "2")


@pytest.mark.full
def test_the_hold_is_audited_and_a_revert_leaves_the_owners(host):
    host.run("apt-mark hold linux-image-amd64")
    playbook("site.yml", host, {**VARIABLES, "hosttune_update_hold": True})
    assert (
        "nvidia"
        not in host.out("apt-get -q update && apt-get -s dist-upgrade | grep ^Inst || true").split("Reading")[-1]
    )
    host.run("apt-mark unhold nvidia-driver-580-open")
    assert problems(host) == [("update-hold", "drift")]
    playbook("playbooks/revert.yml", host, args=["--tags", "updates"])
    assert host.out("apt-mark showhold") == "linux-image-amd64"


@pytest.mark.full
def test_firmware_of_fwupds_test_device(host):
    host.run(f"rm {dgx_os.REPOSITORY}/*; touch {dgx_os.REPOSITORY}/Packages")
    offline.offer(host, "fwupd", "fwupd-tests")
    host.run("apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy --no-install-recommends install fwupd")
    host.run(
        "dpkg-deb -x /opt/lab/fwupd/fwupd-tests_*.deb /run/tests && mkdir /opt/lab/cabinets && "
        "cp $(find /run/tests -name fakedevice124.cab) /opt/lab/cabinets && rm /etc/fwupd/remotes.d/*"
    )
    remote = "[fwupd Remote]\nEnabled=true\nKeyring=none\nMetadataURI=file:///opt/lab/cabinets\n"
    host.put("/etc/fwupd/remotes.d/lab.conf", remote)
    host.put("/etc/fwupd/fwupd.conf", "[fwupd]\nTestDevices=true\nOnlyTrusted=false\n", 0o640)
    host.run("systemctl restart fwupd")
    assert update(host, "--check")[1]["spark-1"] == "up to date"
    assert "would install firmware Integrated" in update(host, "--check", update_firmware=True)[1]["spark-1"]
    result = update(host, update_firmware=True)[1]["spark-1"]
    # The test device forgets its version with the daemon, so it is a firmware that did not hold.
    assert "1.2.4" in host.out("fwupdmgr get-history --json") and "FAILED: fwupd still offers Integrated" in result
