"""What the tests of the scenarios network and netplan share. The kernel's side is read with ip, ethtool and nmcli."""

import json
from pathlib import Path

from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp

from lab import playbook

TX, RX, TX1, RX1 = "enp1s0f0np0", "enP2p1s0f0np0", "enp1s0f1np1", "enP2p1s0f1np1"
MANAGEMENT = "enP7s7"
ROLES = Path(__file__).with_name("roles.yml")
CHECKS = "address mtu routes neighbours cable port-functions port-config rdma rings"


def tx(**more):
    return {"name": "tx", "interface": TX, "address": "192.168.100.1/24", **more}


def rx(**more):
    return {"name": "rx", "pci": "0002:01:00.0", "address": "192.168.101.1/24", **more}


def converge(guest, ports, check=True, args=(), **variables):
    extra = {f"hosttune_{name}": value for name, value in dict(variables, ports=ports).items()}
    return playbook(ROLES, guest, extra, args, check)


def live(guest, name):
    """The MTU, and the addresses that are not link-local."""
    link = json.loads(guest.out(f"ip -j address show dev {name}"))[0]
    return link["mtu"], [f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["scope"] == "global"]


def stamp(guest, name):
    """Changes when a port is activated again: the kernel's time of birth of its first address."""
    program = (
        "import socket,struct;s=socket.socket(16,3);s.send(struct.pack('IHHIIB7x',24,22,0x301,1,0,2));"
        f"d=s.recv(65536);i=d.index(b'{name}');i=d.index(struct.pack('HH',20,6),i);print(d[i+12:i+16].hex())"
    )
    return guest.run("python3 -", stdin=program).stdout


def etc(guest):
    return guest.out("cd /etc; find [Nn]et* systemd udev -printf '%p %m %l\\n' -type f -exec md5sum {} + | sort")


def profiles(guest):
    return sorted(name for name in guest.out("nmcli -g NAME connection show").splitlines() if name != "lo")


def audit(guest, checks=CHECKS):
    guest.put("/run/hosttune.pyz", zipapp.build())
    return json.loads(guest.run(f"python3 /run/hosttune.pyz check --json {checks}", check=False).stdout)["results"]


def failing(guest, checks=CHECKS):
    bad = [entry for entry in audit(guest, checks) if entry["status"] in ("drift", "pending", "blocked", "unknown")]
    return sorted((entry["check"], entry["subject"], entry["waits"] or entry["status"]) for entry in bad)


def start_job(guest):
    guest.run("systemd-run --quiet --unit=job sh -c 'exec sleep 600 </dev/infiniband/uverbs0'")
    guest.until("ls -l /proc/$(systemctl show -p MainPID --value job)/fd | grep uverbs0")


def lock_out_while_up(guest, address):
    """sshd takes no new connection while TX has this address. The open connection lives on."""
    script = f"""ip -o monitor address dev {TX} | while read -r line; do case $line in
        Deleted*{address}*) systemctl start ssh.socket;; *{address}*) systemctl stop ssh.socket ssh;; esac; done"""
    guest.put("/run/lock-out", script)
    guest.run("systemd-run --quiet --unit=lock-out sh /run/lock-out")
