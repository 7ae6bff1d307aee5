"""Fixture hosts in the states that a fleet has, for the tests of the output and for the pictures in the docs."""

import json

import machines
from ansible_collections.hosttune.gpu.plugins.module_utils.base import cpulist
from ansible_collections.hosttune.gpu.plugins.module_utils.output.host_report import host_report
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import auditor
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.applied import plan_in_force
from ansible_collections.hosttune.gpu.plugins.module_utils.store import recording, state
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.module_utils.system.system import System
from ansible_collections.hosttune.gpu.plugins.module_utils.tools.recorder import service
from ansible_collections.hosttune.gpu.plugins.plugin_utils import cli
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog

CPU = machines.CPU


def hosttune(capsys, *argv):
    """The command's exit status, output and error output."""
    try:
        status = cli.main([str(word) for word in argv])
    except SystemExit as refusal:
        status = refusal.code
    return (status, *capsys.readouterr())


def rdma(machine, address, name, active=True, gid=None):
    port = f"{machine.directory_of(address)}/infiniband/{name}/ports/1"
    machine.write(port + "/state", "4: ACTIVE" if active else "1: DOWN").write(port + "/link_layer", "Ethernet")
    if gid:
        packed = bytes(map(int, gid.split("."))).hex(":", 2)
        machine.write(port + "/gids/3", "0000:" * 5 + "ffff:" + packed).write(port + "/gid_attrs/types/3", "RoCE v2")
    return machine


def addressed(machine, addresses):
    return machine.answer("netlink", {"addresses": addresses, "routes": {}, "neighbours": {}})


def wired(machine, number=1, firmware="28.45.4028", speed=200000):
    """Every function has jumbo frames, an address and an RDMA device, and every GPU a driver."""
    facts, addresses = machine.facts(), {}
    for net, nic in enumerate(facts["nics"], 100):
        name = nic["interface"]
        addresses[name] = [f"192.168.{net}.{number}/24"]
        machine.write(f"/sys/class/net/{name}/mtu", 9000).write(f"/sys/class/net/{name}/speed", speed)
        device = "roce" + name[2:].partition("np")[0]
        rdma(machine, nic["address"], device, gid=f"192.168.{net}.{number}")
        machine.write(f"{machine.directory_of(nic['address'])}/infiniband/{device}/fw_ver", firmware)
        machine.answer("ethtool " + name, {"rings": None, "pause": {"autoneg": False, "rx": False, "tx": False}})
    gb10 = {"integrated": True, "sm_mhz": 208, "sm_max_mhz": 3003, "memory_mhz": None, "memory_max_mhz": None}
    on_bus = [gpu for gpu in facts["gpus"] if gpu["address"]]
    gpus = {gpu["address"]: dict(gb10 if gpu["integrated"] else {}, persistence=True) for gpu in on_bus}
    addressed(machine, addresses).driver(gpus).answers["nvml"]["nvml"]["version"] = "580.95.05"
    return machine.answer("stale hugepage files", [])


def _boot_menu(machine, args):
    release = machine.facts()["kernel"]["release"]
    entry = {"title": "Ubuntu", "release": release, "args": args, "kernel": f"/boot/vmlinuz-{release}"}
    guard = {"good": entry, "confirmed": True, "rejected": None, "needs": {}, "faults": []}
    guard["attempts_left"] = None
    boot = {**machine.facts()["boot"], "loader": "grub", "next": entry, "default": entry, "guard": guard}
    machine.answer("boot", boot)


def set_mrrs(machine, address, mrrs):
    now = machine.facts()["pci"][address]
    return machine.write(f"{machine.directory_of(address)}/config", machines.config_space(mrrs, now["mps"]))


def tuned(machine, rebooted=True, **variables):
    """As site.yml leaves a host: the state file, the boot menu and the live values all follow the plan."""
    stock = machine.facts()["kernel"]["cmdline"].split()
    _boot_menu(machine, stock[1:])
    plan = machine.plan(**variables)
    _boot_menu(machine, stock[1:] + plan["kernel_args"])
    record = dict(state.empty(), variables={f"hosttune_{name}": value for name, value in variables.items()})
    for name, section in plan["concerns"].items():
        if section["mode"] == "set":
            record["concerns"][name] = dict(state.empty_concern(), wanted=section["wanted"], complete=True)
    machine.write(state.PATH, json.dumps(record))
    for address in plan["nics"]:
        set_mrrs(machine, address, 4096)
    for cpu in machine.facts()["cpus"]["list"]:
        machine.write(f"{CPU}/cpu{cpu['id']}/cpufreq/scaling_governor", "performance")
    rest, pages = plan["housekeeping_cpus"], plan["hugepages"]
    for path in ("/proc/irq/default_smp_affinity", "/sys/devices/virtual/workqueue/cpumask"):
        machine.write(path, cpulist.to_mask(cpulist.parse(rest)))
    machine.write("/proc/1/status", f"Cpus_allowed_list:\t{rest}")
    if pages["count"]:
        nodes = [pages["nodes"].get(str(node["id"]), 0) for node in machine.facts()["numa"]]
        machine.pages(pages["size_kb"], nodes if pages["nodes"] else [pages["count"]])
        machine.write("/proc/mounts", "hugetlbfs /mnt/huge hugetlbfs rw,pagesize=1024M 0 0")
    if rebooted:
        machine.write("/proc/cmdline", " ".join(stock + plan["kernel_args"]))
        machine.write(f"{CPU}/isolated", plan["isolated_cpus"]).write(f"{CPU}/nohz_full", plan["isolated_cpus"])
    return machine


def drifted(machine):
    """A NIC was reset, and a killed program left its pages behind."""
    set_mrrs(machine, machine.facts()["nics"][-1]["address"], 512)
    return machine.answer("stale hugepage files", [{"path": "/mnt/huge/rtemap_0", "kb": machines.GIB}])


def stopped(machine, last, end=1_800_000_000):
    """Its last boot was recorded: a full and steady model server, and then samples that differ from that by `last`."""
    steady = {"boot": "earlier", "total_mib": 122000, "available_mib": 2000, "stalled": 0, "board_celsius": 80}
    steady["largest"] = [["vllm", 112640]]
    changes = [*[{}] * 30, *last]
    for directory in (state.DIRECTORY, "/run"):
        machine.path(directory).mkdir(parents=True, exist_ok=True)
    system = System(Directory(str(machine.root)), str(machine.root))
    readings = [{**steady, **change, "time": end - 5 * (len(changes) - n)} for n, change in enumerate(changes, 1)]
    recording.Ring(system, recording.PATH).append(readings)
    service.file_last_stop(system, "now")
    return machine


def audited(machine, name=None):
    """What the audit playbook hands to the fleet report."""
    facts = machine.facts()
    plan = plan_in_force(facts, catalog.profiles(), {})
    return {**host_report(facts, plan, auditor.audit(facts, plan)), "name": name or facts["hostname"]}


def fleet(directory):
    """Eight hosts, of which four are as wanted and one did not answer. spark-4 has older firmware."""
    sparks = [wired(machines.spark(directory / f"spark-{n}", name=f"spark-{n}"), n) for n in range(1, 6)]
    wired(sparks[3], 4, firmware="28.43.1014")
    hosts = [tuned(sparks[0]), drifted(tuned(sparks[1])), tuned(sparks[2], rebooted=False), tuned(sparks[3])]
    hosts.append(tuned(sparks[4]).write(f"{CPU}/cpu17/cpufreq/scaling_governor", "powersave"))
    return [
        *map(audited, hosts),
        audited(tuned(wired(machines.igx(directory / "igx"))), "igx-1"),
        audited(tuned(wired(machines.rtx(directory / "rtx", bar1_mib=256))), "rtx-1"),
        {"name": "spark-6", "error": "ssh: connect to host spark-6 port 22: No route to host", "unreachable": True},
    ]
