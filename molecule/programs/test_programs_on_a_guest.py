"""What hosttune prints and writes for a program, run as printed by a user who is not root, and read from the kernel."""

import json

import pytest

from lab import PORTS, docker, playbook
from lab.asking import files, problems, results

SECRET = "hf_Zk3 q$Wv'81"
VARIABLES = {
    "hosttune_programs": {"radio": {"cpus": 2, "user": "lab", "priority": 40, "unit": "radio"}, "model": None},
    "hosttune_env": {"HF_TOKEN": SECRET, "NCCL_DEBUG": "WARN"},
}
RADIO = """
import mmap, os, threading, time
page = open("/mnt/huge/radio", "w+b")
held = mmap.mmap(page.fileno(), page.truncate(1 << 30))
os.unlink(page.name)
for cpu in os.sched_getaffinity(0):
    threading.Thread(target=lambda cpu=cpu: (os.sched_setaffinity(0, {cpu}), time.sleep(9999))).start()
"""
UNIT = """
[Service]
User=lab
Environment=NCCL_DEBUG=mine
ExecStart=/usr/bin/python3 /srv/radio.py
[Install]
WantedBy=multi-user.target
"""
# As power-profiles-daemon does, the vendor's unit waits for the target that wants the program.
LATE_VENDOR = "[Unit]\nDefaultDependencies=no\nAfter=multi-user.target\n"
LOOK = (
    "busybox grep Cpus_allowed_list /proc/self/status; busybox id -u; ulimit -l; ulimit -n; "
    "/usr/bin/chrt -f 40 busybox echo fifo; busybox touch /mnt/huge/t && busybox rm /mnt/huge/t && echo pages; "
    "echo $NCCL_IB_HCA; echo $HF_TOKEN; busybox ls /dev/infiniband/uverbs0; busybox readlink /proc/self/ns/ipc"
)
COMPOSE = f"services:\n  radio:\n    image: {docker.IMAGE}\n    environment: {{NCCL_IB_HCA: wrong}}\n"
SPIN = "while :; do :; done"


def findings(guest, check):
    return [entry for entry in results(guest, check) if entry["status"] not in ("ok", "skipped")]


def radio(guest):
    return guest.out("systemctl show -P MainPID radio")


@pytest.fixture(scope="module")
def compose(guest):
    """Whether the guest has Compose. It has Docker, and the owner's unit, from before the run."""
    newer = docker.install_newer(guest)
    docker.install(guest)
    guest.put("/srv/radio.py", "import time; time.sleep(9999)")
    guest.put("/etc/systemd/system/radio.service", UNIT)
    guest.put("/etc/systemd/system/nv-cpu-governor.service.d/late.conf", LATE_VENDOR)
    guest.run("gpasswd -a lab docker; systemctl enable --now radio")
    return newer


def test_the_unit_is_not_restarted_and_check_says_so(guest, compose):
    before = radio(guest), files(guest, "/etc/docker"), guest.out("systemctl show -P MainPID docker")
    playbook("site.yml", guest, VARIABLES)
    assert (radio(guest), files(guest, "/etc/docker"), guest.out("systemctl show -P MainPID docker")) == before
    (found,) = findings(guest, "running")
    assert found["status"] == "pending" and "was to have 2-3" in found["reason"] and "priority of 40" in found["reason"]


def test_after_a_reboot_the_unit_starts_last_with_what_was_declared(guest, compose):
    guest.put("/srv/radio.py", RADIO)
    guest.reboot()
    guest.until("test $(ls /proc/$(systemctl show -P MainPID radio)/task | wc -l) = 3")
    pid = radio(guest)
    threads = [row.split() for row in guest.out(f"ps -Lo psr=,cls=,rtprio= -p {pid}").splitlines()]
    assert sorted(threads[1:]) == [["2", "FF", "40"], ["3", "FF", "40"]] and threads[0][0] in "23"
    assert "/mnt/huge/radio" in guest.out(f"cat /proc/{pid}/maps")
    env = dict(line.split("=", 1) for line in guest.out(f"tr '\\0' '\\n' </proc/{pid}/environ").splitlines())
    assert (env["HF_TOKEN"], env["NCCL_DEBUG"]) == (SECRET, "mine") and "rocep1s0f0" in env["NCCL_IB_HCA"]
    ours = "hosttune-pcie hosttune-noise hosttune-governor hosttune-hugepages"
    finished = guest.out(f"systemctl show -P ActiveEnterTimestampMonotonic {ours}").split()
    started = int(guest.out("systemctl show -P ExecMainStartTimestampMonotonic radio"))
    assert min(map(int, finished)) > 0 and max(map(int, finished)) < started < 120e6
    assert "ordering cycle" not in guest.out("journalctl -qb _PID=1")
    assert guest.run("cat /run/hosttune-programs/radio.env", check=False, user="lab").returncode
    advice = {(entry["check"], entry["subject"]) for entry in results(guest) if entry["status"] == "advice"}
    assert problems(guest) == [] and advice == {("mtu", port) for port in PORTS[1::2]}  # cabled, and not declared


def test_run_the_flags_and_the_override_agree(guest, compose):
    flags = "$(hosttune app-config --program radio --format container)"
    contained = guest.out(f"docker run --rm {flags} {docker.IMAGE} sh -c '{LOOK}'", user="lab").splitlines()
    cpus, uid, memlock, _files, fifo, pages, devices, secret, rdma, _ipc = contained
    assert (cpus.split()[1], uid, memlock) == ("2-3", guest.out("id -u lab"), "unlimited")
    assert (fifo, pages, secret, rdma) == ("fifo", "pages", SECRET, "/dev/infiniband/uverbs0") and "roce" in devices
    look = f"PATH=$PATH:/opt/lab/container/bin hosttune run --program radio -- busybox sh -c '{LOOK}'"
    # The guest's sshd does without PAM, and su is a login that reads limits.d.
    assert guest.run("su - lab", stdin=look).stdout.splitlines()[:-1] == contained[:-1]
    if not compose:
        pytest.skip("Compose and a newer runc are fetched with micromamba, which is not installed")
    guest.put("/home/lab/compose.yaml", COMPOSE)
    guest.run("hosttune app-config --program radio --format compose > compose.override.yaml", user="lab")
    assert SECRET[:6] not in guest.out("cat /home/lab/compose.override.yaml")
    composed = guest.out(f"docker compose run --rm -T radio sh -c '{LOOK}'", user="lab")
    assert composed.splitlines()[:-1] == contained[:-1]


def test_a_server_gets_the_other_cores_and_the_hosts_ipc(guest, compose):
    flags = "$(hosttune app-config --program model --format container)"
    seen = guest.out(f"docker run --rm {flags} {docker.IMAGE} sh -c '{LOOK}'", user="lab").splitlines()
    assert (seen[0].split()[1], seen[-1]) == ("0-1", guest.out("readlink /proc/1/ns/ipc"))
    assert problems(guest) == []


@pytest.mark.full
def test_check_names_a_container_that_is_pinned_by_hand_and_its_piled_threads(guest, compose):
    spinning = f"sh -c '({SPIN}) & {SPIN}'"
    started = guest.out(f"docker run -d --cpuset-cpus 2-3 {docker.IMAGE} {spinning}", user="lab")
    try:
        found = findings(guest, "strangers threads")
        stranger = next(entry for entry in found if entry["check"] == "strangers")
        assert started[:12] in stranger["subject"] and "belongs to radio" in stranger["reason"]
        assert any("2 busy threads share the isolated CPU" in entry["reason"] for entry in found)
        guest.run(stranger["fix"].split("`")[1], user="lab")
        assert findings(guest, "strangers threads") == []
    finally:
        guest.run(f"docker rm --force {started}")


def measured_beside_a_stranger(guest):
    guest.run(f"systemd-run -q -u stranger -p CPUAffinity=3 sh -c '{SPIN}'")
    try:
        return json.loads(guest.out("hosttune measure --seconds 2 --cpus 3 --json -e hosttune_disrupt=true"))
    finally:
        guest.run("systemctl stop stranger")


@pytest.mark.full
def test_measure_names_a_strangers_busy_loop(guest, compose):
    measured = measured_beside_a_stranger(guest)
    (cpu,) = measured["cpus"]
    assert "in stranger.service" in cpu["top_process"] and cpu["p50_us"] <= cpu["p99_us"] <= cpu["max_us"]
    assert "a kernel with the osnoise tracer" in " ".join(measured["notes"])


@pytest.mark.full
def test_check_names_shared_memory_that_a_logout_deletes(guest, compose):
    program = (
        "import mmap, time; f = open('/dev/shm/kv', 'w+b'); m = mmap.mmap(f.fileno(), f.truncate(9)); time.sleep(999)"
    )
    guest.run(f'systemd-run -q -u kv --uid lab python3 -c "{program}"')
    guest.until("test -s /dev/shm/kv")
    (found,) = findings(guest, "shared-memory")
    guest.run(found["fix"].split("`")[1], user="lab")
    assert "kv.service" in found["subject"] and findings(guest, "shared-memory") == []


@pytest.mark.full
def test_on_a_kernel_with_osnoise_measure_names_the_cause_of_the_worst_spike(guest, compose):
    guest.install_second_kernel()
    guest.reboot()
    guest.run("systemctl stop radio; mount -t tracefs tracefs /sys/kernel/tracing")
    measured = measured_beside_a_stranger(guest)
    guest.run("systemctl start radio")
    assert measured["cpus"][0].get("worst_cause", "").startswith("sh (pid "), measured
    assert guest.out("ls /sys/kernel/tracing/instances; pgrep osnoise/ || true") == ""


@pytest.mark.full
def test_a_revert_leaves_the_unit_running_and_able_to_start(guest, compose):
    before = radio(guest)
    playbook("playbooks/revert.yml", guest)
    assert radio(guest) == before and guest.out("ls /etc/systemd/system | grep -e radio -e hosttune") == "radio.service"
    guest.put("/srv/radio.py", "import time; time.sleep(9999)")
    guest.run("systemctl restart radio")
