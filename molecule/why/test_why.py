"""A guest is stopped in several ways, and `hosttune why` names that cause and no other."""

import json
import subprocess
import time

import pytest

from lab import REPO, playbook
from lab.asking import problems, results

pytestmark = pytest.mark.full
UNIT = "hosttune-recorder"
SECRET = "hunter2-on-the-line"
# The kernel leaves the top of the RAM alone, and ramoops keeps a panic's log there across a reset.
ARGUMENTS = ["mem=5000M", f"lab.token={SECRET}"]
RAMOOPS = "options ramoops mem_address=0x13c000000 mem_size=0x100000 record_size=0x20000\n"


@pytest.fixture(scope="module")
def recording(guest):
    playbook("site.yml", guest, {"hosttune_recorder": True, "hosttune_kernel_args": ARGUMENTS, "hosttune_reboot": True})
    guest.run("sync")
    guest.save("recording")


@pytest.fixture
def host(guest, recording):
    guest.restore("recording")
    return guest


def why(guest):
    guest.until(f"systemctl -q is-active {UNIT}")
    print(guest.out("hosttune why"))
    return json.loads(guest.out("hosttune why --json"))["explanation"]


def answers(guest):
    try:
        return guest.run("true", check=False, timeout=20).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def test_after_an_orderly_reboot_it_names_nothing(host):
    assert why(host) is None and host.out("hosttune why") == "The last boot ended in good order."
    assert problems(host) == [] and results(host, "last-boot")[0]["status"] == "ok"


def test_the_recorder_adds_no_interrupt_on_an_isolated_core(host):
    isolated = int(host.out("cat /sys/devices/system/cpu/isolated").rpartition("-")[2])
    total = f"awk 'NR > 1 {{ sum += ${isolated + 2} }} END {{ print sum }}' /proc/interrupts"

    def interrupts():
        return int(host.out(f"sleep 3; before=$({total}); sleep 30; echo $(($({total}) - before))"))

    recorded = interrupts()
    host.run(f"systemctl stop {UNIT}")
    assert recorded <= interrupts()


def test_a_power_cut_on_a_full_disk_loses_at_most_ten_seconds(host):
    host.run("fallocate -l 100G /filler; cat /dev/zero >/filler2; sleep 25; rm /filler*", check=False)
    newest = json.loads(host.out("hosttune why --at \"$(date '+%F %T')\" --json"))["readings"][-5:]
    assert max(after["time"] - before["time"] for before, after in zip(newest, newest[1:])) <= 10
    cut = int(host.out("sync; sleep 7; date +%s"))
    host.reset()
    found = why(host)
    assert (found["cause"], found["verdict"].count(", and ")) == ("sudden", 0) and cut - 10 <= found["time"] <= cut + 2
    assert "it stopped without warning" in results(host, "last-boot")[0]["reason"]

    host.run("hosttune snapshot --support /run/support.tar.gz && mkdir /run/s && tar -xC /run/s -f /run/support.tar.gz")
    assert (
        host.out("stat -c %a /run/support.tar.gz") == "600" and host.run(f"grep -r {SECRET} /run/s", False).returncode
    )
    support = "/run/s/hosttune-snapshot/support"
    host.run(f"grep -q 'Linux version' {support}/kernel.log && grep -q ^systemd {support}/packages.txt")
    assert json.loads(host.out("hosttune why --json --root /run/support.tar.gz"))["explanation"] == found


def test_heat(host):
    host.run("echo 97 >/sys/module/twin/parameters/celsius")
    assert results(host, "board-heat")[0]["status"] == "advice"
    time.sleep(11)
    host.reset()
    found = why(host)
    assert (found["verdict"], found["evidence"]) == ("it was too hot", ["the board was at 97 °C"])


def test_memory_that_runs_out_until_the_host_hangs(host):
    """As on a GB10, the kernel cannot end the process that holds it."""
    host.put("/root/hold.py", REPO / "molecule/memory_guard/hold.py")
    host.run("sysctl kernel.panic=0; sleep 6; systemd-run -q -p OOMScoreAdjust=-1000 python3 /root/hold.py cpu")
    deadline = time.monotonic() + 300
    while answers(host):
        assert time.monotonic() < deadline, "the guest still answers"
        time.sleep(2)
    host.reset()
    found = why(host)
    assert found["verdict"] == "it ran out of memory" and "the largest processes: python3" in found["evidence"][-1]


def test_a_panic_that_pstore_kept(host):
    host.put("/etc/modprobe.d/ramoops.conf", RAMOOPS)
    host.put("/etc/modules-load.d/ramoops.conf", "deflate\nramoops\n")
    boot = host.boot_id()
    host.run("modprobe -a deflate ramoops && sysctl kernel.panic=1 && sync")
    host.run("systemd-run -q sh -c 'sleep 6; echo c >/proc/sysrq-trigger'")
    time.sleep(8)
    host.wait(after=boot)
    found = why(host)
    assert (found["verdict"], found["evidence"]) == ("the kernel panicked", ["it recorded: sysrq triggered crash"])
