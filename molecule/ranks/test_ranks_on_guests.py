"""The lines of docs/cluster.md, as printed, on two cabled guests with real ufw, Open MPI and PyTorch."""

import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import yaml

from lab import PORTS, REPO, docker, offline, playbook
from lab.asking import files, results
from lab.cabling import Panel, twin_options, use_soft_roce
from lab.playbooks import TOOLS, environment

pytestmark = pytest.mark.full
MANUAL = (REPO / "docs/cluster.md").read_text()
PAIR = {
    "hosttune_fabric": "auto",
    "hosttune_ports": None,
    "hosttune_hugepages": "none",
    "hosttune_workload": "inference",
}
OPEN = {**PAIR, "hosttune_firewall": True, "hosttune_ssh_user": "lab"}
TAGS = ["--tags", "network,arp,firewall,ssh"]
OWNERS_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOwnerOwnerOwnerOwnerOwnerOwnerOwnerOwnerOwne hosttune"
PROGRAM = """#!/usr/bin/python3
import os
from mpi4py import MPI
print(MPI.COMM_WORLD.allreduce(1), os.environ["VLLM_HOST_IP"])
"""
FILES = ("/etc/ufw/user.rules", "/home/lab/.ssh")


def printed(word):
    """The manual's shell line that has this word."""
    (line,) = re.findall(rf'(?m)^eval "\$\(hosttune env\)" && .*{word} .*$', MANUAL)
    return line


@contextmanager
def started(guest, line):
    """The owner's line, which must still be running at the end, when it is killed."""
    with subprocess.Popen([*guest.ssh("lab"), f"echo $$ >pid; {line}"], stdin=subprocess.DEVNULL) as process:
        try:
            yield
            assert process.poll() is None
        finally:
            guest.run("pkill -KILL -s $(cat pid)", check=False, user="lab")
            process.kill()


def on_each(guests, work):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(work, guests))


def prepare(guest):
    """Stock Ubuntu's ARP, a firewall that lets only the owner's SSH in, and a key of the owner's."""
    offline.offer(guest, "ufw", "openmpi-bin", "python3-mpi4py")
    install = "apt-get -qy --no-install-recommends install ufw openmpi-bin python3-mpi4py"
    guest.run(f"apt-get -q update && DEBIAN_FRONTEND=noninteractive {install} && rm -r /opt/lab/ufw", timeout=900)
    guest.run("sed -i 's/ --icmp-type [a-z-]*//' /etc/ufw/before.rules")  # the guest's kernel lacks that match
    guest.run("sed -i 's/^IPV6=.*/IPV6=no/' /etc/default/ufw && ufw allow in on enP7s7 && ufw --force enable")
    guest.run("rm /etc/sysctl.d/20-nvidia-defaults.conf; sysctl net.ipv4.conf.all.arp_{ignore,announce}=0")
    guest.run("sed -i 's|^AuthorizedKeysFile .*|& .ssh/authorized_keys|' /etc/ssh/sshd_config.d/lab.conf")
    guest.run("systemctl reload ssh")
    guest.run(f"mkdir -m 700 .ssh; echo {OWNERS_KEY} >.ssh/authorized_keys", user="lab")
    guest.run(f"echo 127.0.1.1 {guest.name} >>/etc/hosts")  # as Ubuntu's installer does
    guest.put("/home/lab/program", PROGRAM, 0o755)
    use_soft_roce(guest)


@pytest.fixture(scope="module")
def owners_files(guests):
    """Those of the first guest, before any run."""
    on_each(guests, prepare)
    before = files(guests[0], *FILES)
    with Panel(guests) as panel:
        panel.join([(guest, 0) for guest in guests])
        playbook("site.yml", guests, PAIR, TAGS)
        yield before


@pytest.fixture(scope="module")
def torch(guests, owners_files):
    """The CPU build, on a tmpfs since it would not fit the disk. The manual's script then has to use Gloo."""
    if not (python := os.environ.get("TORCH_PYTHON")):
        pytest.skip("set TORCH_PYTHON to a Python 3.11 that has the CPU build of PyTorch")
    packages = subprocess.check_output(
        [python, "-c", "import site; print(site.getsitepackages()[0])"], text=True
    ).strip()
    script = re.search(r"(?s)```python\n(# reduce\.py.*?)```", MANUAL)[1].replace("nccl", "gloo").replace("cuda", "cpu")

    def install(guest):
        there = "/usr/local/lib/python3.11/dist-packages"
        pack = [
            "tar",
            "-cC",
            packages,
            *(f"--exclude=./{name}" for name in ("pip", "torch/include", "torch/test")),
            ".",
        ]
        with subprocess.Popen(pack, stdout=subprocess.PIPE) as tar:
            unpack = f"mkdir -p {there} && mount -t tmpfs -o mode=755 torch {there} && tar -xC {there}"
            subprocess.run([*guest.ssh(), unpack], stdin=tar.stdout, check=True)
        guest.put(
            "/usr/local/bin/torchrun", "#!/usr/bin/python3\nfrom torch.distributed.run import main\nmain()\n", 0o755
        )
        guest.put("/home/lab/reduce.py", script)

    on_each(guests, install)


def test_each_function_answers_arp_only_for_itself(guests, owners_files):
    one, two = guests
    assert one.out(f"cd /proc/sys/net/ipv4/conf; cat {{all,enP7s7,{PORTS[0]},{PORTS[2]}}}/arp_ignore").split() == [
        *"0011"
    ]
    for address, port in (("10.213.0.1", PORTS[0]), ("10.213.1.1", PORTS[2])):
        assert one.out(f"cat /sys/class/net/{port}/address") in two.out(
            f"ping -c1 {address}; ip neighbour show {address}"
        )
    assert {entry["status"] for entry in results(one, "arp subnets")} == {"ok"}


def see_it_stopped(guest, line, target):
    """Run a line until it has asked for its connection three times without an answer, and end it."""
    with started(guest, line):
        guest.until(f"ss -Htno state syn-sent dst {target} | grep -E 'timer:.on,.*,[2-9].$'", 600)


def test_ufw_lets_pings_through_stops_mpirun_and_is_named(guests, owners_files):
    play = playbook("site.yml", guests, {**OPEN, "hosttune_firewall": False}, TAGS, check=False)
    assert play.rc and "connect to host 10.213.0.2 port 22: Connection timed out" in play.output
    guests[0].run("ping -c1 10.213.0.2 && hosttune env --format mpi > hostfile", user="lab")
    see_it_stopped(guests[0], printed("mpirun"), "10.213.0.2:22")
    assert [(entry["subject"], entry["status"]) for entry in results(guests[0], "firewall")] == [
        (PORTS[0], "advice"),
        (PORTS[2], "advice"),
    ]


def test_ufw_keeps_torchruns_ranks_apart(guests, torch):
    with started(guests[0], printed("torchrun")):
        guests[0].until("ss -ltn | grep :29500", 600)
        see_it_stopped(guests[1], printed("torchrun"), "10.213.0.1:29500")


def test_with_our_rule_and_keys_mpirun_gives_each_rank_its_hosts_environment(guests, owners_files):
    playbook("site.yml", guests, OPEN, TAGS)
    assert {entry["status"] for entry in results(guests[1], "firewall ssh")} == {"ok"}
    output = guests[0].out(f"hosttune env --format mpi > hostfile\n{printed('mpirun')}", user="lab")
    assert sorted(output.splitlines()) == ["2 10.213.0.1", "2 10.213.0.2"]
    assert playbook("site.yml", guests, OPEN, TAGS).changed == 0


def test_torchrun_sums_across_both_hosts_and_still_runs_standalone(guests, torch):
    assert on_each(guests, lambda guest: guest.out(printed("torchrun"), user="lab")) == ["2.0", "2.0"]
    assert guests[1].out(printed("torchrun").replace("torchrun", "torchrun --standalone"), user="lab") == "1.0"


def test_the_command_goes_the_whole_way_names_a_missing_nccl_and_leaves_nothing(guests, owners_files, tmp_path):
    (tmp_path / "hosttune/inventory").mkdir(parents=True)
    for guest in guests:
        twin_options(guest, speed=10)
        guest.run("umount torch", check=False)  # the test wants 3 GiB of memory
        saved = {"all": {"hosts": {guest.name: {**guest.connection, **OPEN}}}}
        (tmp_path / f"hosttune/inventory/{guest.name}.yml").write_text(yaml.safe_dump(saved))
    tune = [TOOLS / "hosttune", "tune", "spark-1", "spark-2", "--cluster", "--yes", "--no-reboot"]
    env = environment({"XDG_CONFIG_HOME": str(tmp_path)})
    done = subprocess.run(tune, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 1 and "The cluster is not proved" in done.stdout and "on the whole cable" in done.stdout
    assert "FAILED: spark-1, spark-2: spark-1: libnccl.so.2: cannot open" in done.stdout
    assert json.loads((tmp_path / "hosttune/report.json").read_text())["summary"]["not_as_wanted"] == 2
    assert guests[0].out("pgrep -f 'hosttune-ran[k]'; find /run -name 'hosttune-ran[k]*'") == ""


def test_in_an_image_the_ranks_meet_on_the_cable_with_their_devices_and_leave_no_container(guests, owners_files):
    def collective():
        variables = {**OPEN, "hosttune_collective_image": docker.NCCL_IMAGE, "hosttune_collective_floor": 0}
        return playbook("playbooks/collective_test.yml", guests, variables, check=False)

    on_each(guests, docker.install)
    docker.add_nccl_image(guests[0])
    missing = collective()
    assert missing.rc and f"left alone: spark-2: the image {docker.NCCL_IMAGE} cannot be used" in missing.output
    docker.add_nccl_image(guests[1])
    play = collective()
    assert play.rc == 0 and "ok: spark-1, spark-2: NCCL 2.30.7 over IB: " in play.output
    assert [guest.out("docker ps --all --quiet") for guest in guests] == ["", ""]


def test_the_audit_sees_a_removed_entry_and_a_revert_removes_only_ours(guests, owners_files):
    one, two = guests
    two.run(f"sed -i /by-hosttune$/d ~lab/.ssh/authorized_keys; ufw delete allow in on {PORTS[0]} from 10.213.0.0/24")
    assert {entry["check"] for entry in results(two, "firewall ssh") if entry["status"] == "drift"} == {
        "firewall",
        "ssh",
    }
    playbook("playbooks/revert.yml", one)
    assert files(one, *FILES) == owners_files and one.run("test -e /etc/hosttune", check=False).returncode
