"""Fixture hosts: /sys, /proc and /etc trees built from the platforms' published facts. None is a capture."""

import json
import os
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.module_utils.base import cpulist
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import schema
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.gather import gather
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import make_plan
from ansible_collections.hosttune.gpu.plugins.module_utils.store import secrets
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog

GIB = 1 << 20
CPU = "/sys/devices/system/cpu"
SPARK_PORTS = {
    "0000:01:00.0": "enp1s0f0np0",
    "0000:01:00.1": "enp1s0f1np1",
    "0002:01:00.0": "enP2p1s0f0np0",
    "0002:01:00.1": "enP2p1s0f1np1",
}


def prefixed(variables):
    return {f"hosttune_{name}": value for name, value in variables.items()}


def config_space(mrrs=512, mps=512, mps_max=512, acs=False, express=0x60):
    space = bytearray(4096)
    space[0x34], space[0x40], space[0x41], space[express] = 0x40, 0x01, express, 0x10
    space[express + 4] = mps_max.bit_length() - 8
    control = (mrrs.bit_length() - 8) << 12 | (mps.bit_length() - 8) << 5 | 0x091F
    space[express + 8 : express + 10] = control.to_bytes(2, "little")
    space[0x100:0x104] = (0x1400_0000 | 0x1_0003).to_bytes(4, "little")
    space[0x104:0x10C] = b"SERIAL42"
    space[0x140:0x144] = (0x1_000D).to_bytes(4, "little")
    space[0x146] = 0x1D if acs else 0
    return bytes(space)


class Machine:
    """A host in a directory. Every builder method returns the machine."""

    def __init__(self, root, name="box", kernel="6.8.0-45-generic"):
        self.root = Path(root)
        self.answers, self.secrets = {}, secrets.Secrets("5a" * secrets.KEY_BYTES)
        self.write("/proc/sys/kernel/hostname", name).write("/proc/sys/kernel/osrelease", kernel)
        self.write("/proc/sys/kernel/random/boot_id", "boot-1").write("/proc/sys/kernel/sched_rt_runtime_us", 950000)
        self.write("/proc/cmdline", f"BOOT_IMAGE=/boot/vmlinuz-{kernel} root=/dev/nvme0n1p2 ro quiet")
        self.write("/proc/mounts", "/dev/nvme0n1p2 / ext4 rw 0 0").write("/proc/modules", "")
        self.write("/etc/os-release", 'ID=ubuntu\nID_LIKE=debian\nPRETTY_NAME="Ubuntu 24.04"')
        self.write("/sys/kernel/security/lockdown", "[none] integrity confidentiality")
        for directory in ("/etc/systemd/system", "/sys/bus/pci/devices", "/sys/class/net", "/sys/firmware", "/run"):
            self.path(directory).mkdir(parents=True, exist_ok=True)

    def path(self, path):
        return self.root / path.lstrip("/")

    def write(self, path, content):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_bytes(content if isinstance(content, bytes) else f"{content}\n".encode())
        return self

    def link(self, path, target):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).unlink(missing_ok=True)
        self.path(path).symlink_to(os.path.relpath(target, os.path.dirname(path)))
        return self

    def answer(self, name, value):
        """What a snapshot holds of commands and libraries."""
        self.answers[name] = value
        return self.write("/hosttune-snapshot.json", json.dumps({"format": 1, "answers": self.answers}))

    def dmi(self, **fields):
        for key, value in fields.items():
            self.write(f"/sys/class/dmi/id/{key}", value)
        return self

    def device_tree(self, model, *compatible):
        self.write("/sys/firmware/devicetree/base/model", model.encode() + b"\0")
        return self.write("/sys/firmware/devicetree/base/compatible", "\0".join(compatible).encode() + b"\0")

    def cpus(self, nodes, threads=1, capacity=None, offline=(), governor="schedutil"):
        """`nodes` gives the cores of each node; a core's further threads follow all the first ones, as on x86."""
        total = sum(nodes)
        online = [cpu for cpu in range(total * threads) if cpu not in offline]
        self.write(f"{CPU}/online", cpulist.render(online)).write(f"{CPU}/offline", cpulist.render(offline))
        self.write(f"{CPU}/isolated", "").write(f"{CPU}/nohz_full", "   (null)")
        for path in ("/proc/irq/default_smp_affinity", "/sys/devices/virtual/workqueue/cpumask"):
            self.write(path, cpulist.to_mask(range(total * threads)))
        self.write("/proc/1/status", f"Name:\tsystemd\nCpus_allowed_list:\t{cpulist.render(online)}")
        for node, cores in enumerate(nodes):
            first = sum(nodes[:node])
            mine = [cpu for cpu in online if first <= cpu % total < first + cores]
            self.write(f"/sys/devices/system/node/node{node}/cpulist", cpulist.render(mine))
        for cpu in online:
            siblings = [other for other in range(cpu % total, total * threads, total) if other not in offline]
            self.write(f"{CPU}/cpu{cpu}/topology/thread_siblings_list", cpulist.render(siblings))
            if capacity:
                self.write(f"{CPU}/cpu{cpu}/cpu_capacity", capacity[cpu % total])
            if governor:
                self.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_governor", governor)
                self.write(f"{CPU}/cpu{cpu}/cpufreq/scaling_available_governors", "powersave performance schedutil")
        return self

    def memory(self, gib_by_node, sizes=(2048, GIB)):
        self.write("/proc/meminfo", f"MemTotal: {sum(gib_by_node) * GIB} kB\nHugepagesize: {min(sizes)} kB")
        for node, gib in enumerate(gib_by_node):
            self.write(f"/sys/devices/system/node/node{node}/meminfo", f"Node {node} MemTotal: {gib * GIB} kB")
        for size in sizes:
            self.pages(size, [0] * len(gib_by_node))
        return self

    def pages(self, size_kb, by_node):
        directories = {f"/sys/devices/system/node/node{node}": count for node, count in enumerate(by_node)}
        for directory, count in {**directories, "/sys/kernel/mm": sum(by_node)}.items():
            for name in ("nr_hugepages", "free_hugepages"):
                self.write(f"{directory}/hugepages/hugepages-{size_kb}kB/{name}", count)
        return self

    def directory_of(self, address):
        return "/" + str(self.path(f"/sys/bus/pci/devices/{address}").resolve().relative_to(self.root.resolve()))

    def pci(self, chain, ids, kind, node=-1, link=(32, 16, 32, 16), **config):
        """`chain` is the bridges from the root port down and then the device, with spaces between."""
        *bridges, address = chain.split()
        if bridges and not self.path(f"/sys/bus/pci/devices/{bridges[-1]}").exists():
            self.pci(" ".join(bridges), "10de:229a", 0x0604, node)
        directory = f"/sys/devices/pci{chain[:7]}/{chain.replace(' ', '/')}"
        vendor, device = ids.split(":")
        files = {"vendor": f"0x{vendor}", "device": f"0x{device}", "class": f"0x{kind:04x}00", "numa_node": node}
        files.update(current_link_speed=f"{link[0]:.1f} GT/s PCIe", current_link_width=link[1])
        files.update(max_link_speed=f"{link[2]:.1f} GT/s PCIe", max_link_width=link[3], config=config_space(**config))
        for name, content in files.items():
            self.write(f"{directory}/{name}", content)
        return self.link(f"/sys/bus/pci/devices/{address}", directory)

    def interface(self, address, name, mtu=1500, carrier=1, **more):
        directory = f"{self.directory_of(address)}/net/{name}"
        mac = f"02:00:{address[2:4]}:{address[5:7]}:00:0{address[-1]}"
        files = {"mtu": mtu, "carrier": carrier, "address": mac, "type": 1, "flags": "0x1003", **more}
        for key, value in {**files, "operstate": "up" if carrier else "down"}.items():
            self.write(f"{directory}/{key}", value)
        return self.link(f"{directory}/device", self.directory_of(address)).link(f"/sys/class/net/{name}", directory)

    def nic(self, chain, name, ids="15b3:1021", mtu=1500, carrier=1, **options):
        address = chain.split()[-1]
        self.pci(chain, ids, 0x0200, **options).link(
            f"{self.directory_of(address)}/driver", "/sys/bus/pci/drivers/mlx5_core"
        )
        return self.interface(address, name, mtu, carrier, phys_port_name=f"p{address[-1]}")

    def management(self, chain, name):
        self.pci(chain, "10ec:8127", 0x0200).interface(chain.split()[-1], name)
        head = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT"
        return self.write("/proc/net/route", f"{head}\n{name}\t00000000\t010200C0\t0003\t0\t0\t100\t00000000\t0\t0\t0")

    def gpu(self, chain, device, bar1_mib=None, kind=0x0300, **options):
        self.pci(chain, f"10de:{device}", kind, **options)
        bars = [(0x8000_0000, 16 << 20, 0x40200), (0, 0, 0), (1 << 40, (bar1_mib or 0) << 20, 0x14220C)]
        rows = [
            f"0x{a:016x} 0x{a + size - 1:016x} 0x{flags:016x}" if size else "0x0 0x0 0x0" for a, size, flags in bars
        ]
        return self.write(f"{self.directory_of(chain.split()[-1])}/resource", "\n".join(rows))

    def driver(self, gpus):
        """The driver's answers: address -> what differs from a healthy discrete GPU."""
        nvml = {"name": None, "cuda_arch": None, "persistence": False, "mig": False, "memory": None, "bar1": None}
        nvml.update(sm_mhz=1920, sm_max_mhz=2100, memory_mhz=8000, memory_max_mhz=8001, index=0)
        cuda = {"integrated": False, "gpudirect": True, "dma_buf": True}
        answers = {
            name: {"gpus": {at: {k: own.get(k, v) for k, v in model.items()} for at, own in gpus.items()}}
            for name, model in (("nvml", nvml), ("cuda", cuda))
        }
        for index, (at, gpu) in enumerate(answers["nvml"]["gpus"].items()):
            gpu.update({key: value for key, value in gpus[at].items() if key not in cuda}, index=index)
        self.write("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX Open Kernel Module 580.95")
        return self.answer("nvml", answers)

    def service(self, unit, command="/bin/true"):
        self.write(f"/etc/systemd/system/{unit}", f"[Service]\nExecStart={command}")
        return self.link(f"/etc/systemd/system/multi-user.target.wants/{unit}", f"/etc/systemd/system/{unit}")

    def facts(self, **variables):
        """Some are read only for the variables that need them."""
        named = schema.named(prefixed(variables), catalog.profiles())
        host = Directory(str(self.root))
        table = secrets.load(host, self.secrets.key)
        self.secrets.values.update(table.values)
        return gather(host, catalog.profiles(), named=named, table=table)

    def plan(self, **variables):
        """Variables are given without their prefix."""
        return make_plan(self.facts(**variables), catalog.profiles(), prefixed(variables), self.secrets.hide)

    def sent_secrets(self):
        """What a controller adds to a request for the plans that were made so far."""
        return {"key": self.secrets.key, "secrets": self.secrets.values}

    def audit(self, check=None, **variables):
        facts = self.facts(**variables)
        results = audit(facts, make_plan(facts, catalog.profiles(), prefixed(variables), self.secrets.hide))
        return [r for r in results if check in (None, r["check"])]


def spark(root, cabled=True, oem=False, name="spark1"):
    machine = Machine(root, name, "6.17.0-1014-nvidia")
    if oem:
        machine.dmi(sys_vendor="Dell Inc.", product_name="Dell Pro Max with GB10 FCM1253", product_family="Pro Max")
    else:
        machine.dmi(sys_vendor="NVIDIA", product_name="NVIDIA_DGX_Spark", product_family="DGX Spark")
    machine.cpus([20], capacity=[718] * 5 + [997] * 5 + [731] * 5 + [1017] * 4 + [1024])
    machine.memory([120], (64, 2048, 32768, GIB)).write("/etc/nvidia/cx7-hotplug-enabled", "")
    machine.write("/etc/dgx-release", 'DGX_SERIAL_NUMBER="SERIAL42"').service("nv-cpu-governor.service")
    machine.gpu("000f:00:00.0 000f:01:00.0", "2e12", link=(2.5, 1, 2.5, 16))
    machine.management("0007:00:00.0 0007:01:00.0", "enP7s7")
    for address, interface in SPARK_PORTS.items() if cabled else ():
        machine.nic(f"{address[:4]}:00:00.0 {address}", interface, link=(32, 4, 32, 4))
    return machine


def igx(root, gpu="2230"):
    machine = Machine(root, "igx1", "5.15.0-1012-nvidia-tegra-igx")
    machine.device_tree("NVIDIA IGX Orin Development Kit", "nvidia,p3740-0002+p3701-0008", "nvidia,tegra234")
    machine.cpus([12]).memory([61], (64, 2048, 32768, GIB)).service("nvpmodel.service").service("nvpower.service")
    machine.pci("0005:00:00.0", "10de:229a", 0x0604, mps=128, mps_max=128)
    switch = "0005:00:00.0 0005:01:00.0"
    for function in (0, 1):
        machine.nic(f"{switch} 0005:02:00.0 0005:03:00.{function}", f"eth{function}", mps=128)
    if gpu:
        below = f"{switch} 0005:02:02.0 0005:07:00.0 0005:08:00.0"
        machine.gpu(f"{below} 0005:09:00.0", gpu, 65536, link=(16, 16, 16, 16))
        machine.pci(f"{below} 0005:09:00.1", "10de:1aef", 0x0403)
    return machine.management("0001:00:00.0 0001:03:00.0", "eth2")


def rtx(root, nodes=(16, 16), threads=2, governor="powersave", bar1_mib=131072):
    """The NIC and one GPU share a switch on the last node; a second GPU lies on the first."""
    machine = Machine(root, "rtx1").dmi(sys_vendor="Supermicro", product_name="SYS-741GE")
    machine.cpus(list(nodes), threads, governor=governor).memory([128] * len(nodes))
    last, switch = len(nodes) - 1, "0000:80:01.0 0000:81:00.0"
    machine.gpu("0000:10:01.0 0000:11:00.0", "2bb1", bar1_mib, node=0)
    machine.gpu(f"{switch} 0000:82:00.0 0000:83:00.0", "2bb1", 131072, node=last)
    for function in (0, 1):
        machine.nic(f"{switch} 0000:82:01.0 0000:84:00.{function}", f"ens8f{function}np{function}", node=last)
    return machine.management("0000:00:1c.0 0000:02:00.0", "eno1")
