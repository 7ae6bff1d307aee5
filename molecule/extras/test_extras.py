"""The opt-in settings together, on a tuned guest with mocks of NVIDIA's programs. Each test goes on from the last."""

import json
from pathlib import Path

import pytest

from lab import PORTS, REPO, playbook
from lab.asking import files, problems, results
from lab.cabling import use_soft_roce

DRIVER = REPO / "molecule/audit/mock_driver"
THP = "/sys/kernel/mm/transparent_hugepage/enabled"
HOTPLUG = "/etc/nvidia/cx7-hotplug-enabled"
TOS = "/sys/kernel/config/rdma_cm/rocep1s0f0/ports/1/default_roce_tos"
SECRET = "hunter2-in-a-vault"
PROGRAMS = {"radio": {"gpu_share": 25, "cpus": 1}, "model": {"gpu_share": 75}}
EXTRAS = {
    "hosttune_sysctl": {"net.core.rmem_max": 31326208, "net/ipv4/tcp_rmem": "4096 87380  6291456"},
    "hosttune_sysfs": {THP: "never"},
    "hosttune_users": ["radio"],
    "hosttune_roce": True,
    "hosttune_nic_hotplug": False,
    "hosttune_memory_guard": 15,
    "hosttune_programs": PROGRAMS,
    "hosttune_env": {"NCCL_DEBUG": "WARN", "HF_TOKEN": "{{ token }}"},
    "token": SECRET,
}
HOLDER = "exec 3>/dev/twin-gpu; while echo 40 >&3; do sleep 0.3; done"
BYSTANDER = "import time; held = b'x' * (600 << 20); open('/run/bystander', 'w'); time.sleep(900)"


def site(guest, variables, *args):
    return playbook("site.yml", guest, variables, args, env={"PYTHONPATH": str(DRIVER)})


def live(guest):
    roce = f"dcb -N pfc show dev {PORTS[0]} prio-pfc; dcb -N app show dev {PORTS[0]}; cat {TOS} || echo 0"
    roce += f"; echo $(ethtool --show-pause {PORTS[0]} | grep '^[RT]X:')"
    return guest.out(f"sysctl -n net.core.rmem_max; cat {THP}; stat -c '%G %a' /mnt/huge; {roce}").splitlines()


@pytest.fixture(scope="module")
def stock(guest):
    use_soft_roce(guest)
    guest.unplug()
    guest.plug()
    guest.until(f"ip address show {PORTS[2]} | grep 192.168")
    guest.put("/usr/local/bin/nvidia-smi", DRIVER / "nvidia-smi", 0o755)
    guest.put("/usr/local/bin/nvidia-cuda-mps-control", Path(__file__).with_name("nvidia-cuda-mps-control"), 0o755)
    guest.put("/etc/udev/rules.d/99-mock-driver.rules", 'ATTR{vendor}=="0x10de", RUN+="/bin/touch /dev/nvidiactl"\n')
    guest.run(f"touch /dev/nvidiactl; mkdir -p /etc/nvidia; touch {HOTPLUG}; useradd --create-home radio")
    return live(guest), files(guest, "/etc/sysctl.d", "/etc/security", "/etc/nvidia", "/etc/udev", "/etc/group")


def assert_set(guest):
    rmem, thp, mount, pfc, dscp, tos, pause = live(guest)
    assert pause == "RX: off TX: off"
    assert (rmem, thp, mount, dscp.split(), tos) == (
        *("31326208", "always madvise [never]", "hosttune 1775"),
        ["dscp-prio", "26:3"],
        "106",
    )
    assert [word for word in pfc.split() if word.endswith(":on")] == ["3:on"]
    assert guest.out("su - radio -c 'ulimit -l; touch /mnt/huge/mine; rm /mnt/huge/mine'") == "unlimited"
    assert (
        guest.out(f"systemctl is-active hosttune-mps hosttune-memory-guard; ls {HOTPLUG} || true") == "active\nactive"
    )
    assert problems(guest) == []


def test_one_run_sets_them_all_and_keeps_the_secret(guest, stock):
    assert SECRET not in site(guest, EXTRAS, "--diff").output
    assert_set(guest)
    holders = guest.out(f"grep -rl {SECRET} /etc /var/lib/hosttune /usr/local /run | xargs stat -c '%n %a %G'")
    assert sorted(holders.splitlines()) == [
        "/etc/hosttune/container.env 640 hosttune",
        "/etc/hosttune/env.secret 640 hosttune",
        "/var/lib/hosttune/secrets.json 600 root",
    ]
    assert SECRET not in guest.out("hosttune snapshot - | zcat | tr -d '\\0'; hosttune check --json")
    assert f"HF_TOKEN='{SECRET}'" in guest.out("su - radio -c 'hosttune env'")
    other = guest.out("hosttune env --program radio", user="lab")
    assert "NCCL_DEBUG='WARN'" in other and "THREAD_PERCENTAGE='25'" in other and "HF_TOKEN" not in other
    (_first, last) = json.loads(guest.out("hosttune history --json"))["runs"]
    assert "net.core.rmem_max" in last["changes"]["sysctl"]


def test_they_outlast_a_replug_and_a_boot_and_a_second_run_changes_nothing(guest):
    guest.unplug()
    guest.plug()
    guest.until(f"grep -q 106 {TOS} && dcb -N app show dev {PORTS[3]} | grep 26:3")
    guest.reboot()
    guest.until("hosttune check roce")
    assert_set(guest)
    assert site(guest, EXTRAS).changed == 0


def test_drift_and_files_that_override_are_named(guest):
    later = {
        "/etc/sysctl.d/zz.conf": "net.core.rmem_max=4096\n",
        "/etc/security/limits.d/zzz.conf": "radio - memlock 64\n",
    }
    for path, text in later.items():
        guest.put(path, text)
    guest.run(f"echo always >{THP}; dcb pfc set dev {PORTS[0]} prio-pfc 3:off")
    reported = {entry["check"]: entry["reason"] for entry in results(guest) if entry["status"] == "drift"}
    guest.run(f"rm {' '.join(later)}")
    assert set(reported) == {"sysctl", "users", "sysfs", "roce"}
    assert all(path in reason for path, reason in zip(later, (reported["sysctl"], reported["users"])))


def test_roce_leaves_the_entries_of_other_dscps_alone(guest):
    guest.run(f"dcb app add dev {PORTS[0]} dscp-prio 48:6 && systemctl restart hosttune-roce; echo never >{THP}")
    table, found = guest.out(f"dcb -N app show dev {PORTS[0]}").split(), problems(guest)
    guest.run(f"dcb app del dev {PORTS[0]} dscp-prio 48:6", check=False)
    assert (table, found) == (["dscp-prio", "26:3", "48:6"], [])


def test_run_drops_the_page_cache_first_or_does_not_start_the_program(guest):
    guest.run("head -c 50M /dev/zero >/var/tmp/model")
    cached = "fincore -nb -o RES /var/tmp/model"
    refused = guest.run("hosttune run --drop-caches -- echo started", check=False, user="lab")
    assert (refused.returncode, refused.stdout, guest.out(cached)) == (2, "", str(50 << 20))
    assert guest.out(f"hosttune run --drop-caches -- {cached}; rm /var/tmp/model") == "0"


def starve(guest):
    """Returns who is alive once a program has taken memory in the GPU's way, beside one with a larger RSS."""
    guest.run(f'rm -f /run/bystander; systemd-run --quiet --collect --unit=bystander python3 -c "{BYSTANDER}"')
    guest.until("test -e /run/bystander")
    guest.run(f"systemd-run --quiet --collect --unit=holder sh -c '{HOLDER}'")
    guest.until("! systemctl is-active --quiet holder || ! systemctl is-active --quiet bystander")
    alive = guest.run("systemctl is-active holder bystander; systemctl stop holder bystander", check=False).stdout
    return [name for name, state in zip(("holder", "bystander"), alive.split()) if state == "active"]


def test_the_guard_ends_the_holder_where_plain_earlyoom_ends_the_bystander(guest):
    assert starve(guest) == ["bystander"]
    found = results(guest, "memory-guard")
    assert [entry["status"] for entry in found] == ["ok", "advice"], found
    reported = found[1]
    assert reported["subject"].startswith("sh (pid") and "GiB on the GPU" in reported["reason"]
    guest.run("systemctl stop hosttune-memory-guard; systemd-run --quiet --collect --unit=plain earlyoom -m 15")
    assert starve(guest) == ["holder"]
    guest.run("systemctl stop plain")


def test_unsetting_them_gives_all_back_but_mps_under_a_client(guest, stock):
    guest.put("/run/mock-clients", "4242\n")
    assert "pid 4242 uses the CUDA MPS service" in " ".join(site(guest, {}).output.split())
    assert guest.out("systemctl is-active hosttune-mps") == "active" and problems(guest) == [("state", "pending")]
    assert (
        live(guest),
        files(guest, "/etc/sysctl.d", "/etc/security", "/etc/nvidia", "/etc/udev", "/etc/group"),
    ) == stock
    guest.run("rm /run/mock-clients")
    site(guest, {})
    assert guest.run("systemctl is-active hosttune-mps", check=False).returncode and problems(guest) == []


def test_a_gpu_that_worked_and_has_lost_its_driver_is_blocked_until_that_is_accepted(guest):
    guest.run("rm /dev/nvidiactl")
    assert problems(guest) == [("known-good", "blocked")]
    guest.run("hosttune history --accept")
    assert problems(guest) == []
