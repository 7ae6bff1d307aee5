"""What `hosttune app-config` prints, given to DPDK's own EAL in dpdk-testpmd. The ports are DPDK's null devices."""

import re

import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

CPU = "/sys/devices/system/cpu"
NULL_PORTS = "--no-huge -m 128 --no-shconf --vdev net_null0 --vdev net_null1 --log-level=lib.eal:debug"
# Two cores of two threads, numbered as on x86 servers.
SIBLINGS = {0: "0,2", 1: "1,3", 2: "0,2", 3: "1,3"}


@pytest.fixture(scope="module")
def smt(guests):
    guest = guests[0]
    if guest.spec.arch != "amd64":
        pytest.skip("only the amd64 guest has dpdk-testpmd")
    guest.put("/usr/local/bin/hosttune", zipapp.build(), 0o755)
    for cpu, siblings in SIBLINGS.items():
        guest.run(
            f"echo {siblings} >/run/cpu{cpu}; mount --bind /run/cpu{cpu} {CPU}/cpu{cpu}/topology/thread_siblings_list"
        )
    return guest


def eal(guest, arguments):
    """The main lcore, and the worker lcores, each with the CPUs that the EAL pinned it to."""
    output = guest.out(f"echo quit | dpdk-testpmd {arguments} {NULL_PORTS} -- -i --total-num-mbufs=2048 2>&1")
    ready = re.findall(r"EAL: (Main )?lcore (\d+) is ready \(.*cpuset=\[([\d,]+)\]", output)
    assert "Configuring Port 1" in output, output
    return tuple({int(lcore): cpus for main, lcore, cpus in ready if bool(main) == kind} for kind in (True, False))


@pytest.mark.parametrize("variable", ["isolated_cpus=1,3", "workload=inference"])
def test_daqiris_queues_get_a_worker_each_and_its_master_is_the_main_core(smt, variable):
    cfg = yaml.safe_load(smt.out(f"hosttune app-config --format daqiri -e hosttune_{variable}"))["daqiri"]["cfg"]
    master = cfg["master_core"]
    tx, rx = (port[role]["queues"][0]["cpu_core"] for port, role in zip(cfg["interfaces"], ("tx", "rx")))
    # The list is as daqiri builds it: the master, then each queue's core, and no --main-lcore.
    assert eal(smt, f"-l {master},{tx},{rx} --no-pci") == ({master: str(master)}, {tx: str(tx), rx: str(rx)})
    assert tx != rx


def test_the_eal_arguments_put_the_workers_on_the_isolated_cpus(smt):
    arguments = smt.out("hosttune app-config --format eal -e hosttune_isolated_cpus=1,3 -e hosttune_hugepages=none")
    assert eal(smt, arguments) == ({0: "0"}, {1: "1", 3: "3"})


def test_the_eal_knows_no_core_128_and_takes_cpus_by_other_numbers(smt):
    """No guest has such a CPU, so the form that app-config prints for them is tried on low ones."""
    refused = smt.run(f"dpdk-testpmd -l 0,128 --no-pci {NULL_PORTS} 2>&1", check=False)
    assert refused.returncode and "RTE_MAX_LCORE (128)" in refused.stdout
    assert eal(smt, "--lcores 0@2,1@1,2@3 --main-lcore 0 --no-pci") == ({0: "2"}, {1: "1", 2: "3"})
