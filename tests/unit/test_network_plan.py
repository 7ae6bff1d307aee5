"""Declared ports: what is wanted, what is refused, and what conflicts."""

import shlex
import subprocess
from pathlib import Path

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import Refusal
from ansible_collections.hosttune.gpu.plugins.module_utils.facts.network import management
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, templates
from machines import spark
from network_hosts import PROFILES, RX, RX1, TX, TX1, addresses, keyfile, online, running, rx, tuned, tx

SAMPLE = Path(__file__).parents[3] / "shared/samples/40-cx7.yaml"


def stops(machine, concern="network", **variables):
    return blockers(machine.facts(), machine.plan(**variables), (concern,))


def test_the_management_port_includes_what_lies_beneath_it(tmp_path):
    machine = spark(tmp_path).write("/proc/net/route", "br0\t00000000\t010200C0\t0003\t0\t0\t5\t00000000")
    machine.write("/sys/class/net/br0/lower_bond0", "").write(f"/sys/class/net/bond0/lower_{TX}", "")
    assert machine.facts()["management"]["interfaces"] == ["br0", "bond0", TX]
    with pytest.raises(Refusal, match=f"{TX} is part of br0, the management port"):
        machine.plan(ports=[tx()])


def test_the_ssh_connection_is_found_above_sudo(tmp_path):
    machine = spark(tmp_path).write("/proc/30/environ", b"SUDO_USER=a\0").write("/proc/30/status", "PPid:\t20")
    machine.write("/proc/20/environ", b"A=b\0SSH_CONNECTION=fe80::2%eno1 50000 ::ffff:192.0.2.10 22\0")
    assert management.ssh_connection(Directory(str(tmp_path)), 30) == ("fe80::2", "192.0.2.10")
    assert management.ssh_connection(Directory(str(tmp_path)), 1) is None


@pytest.mark.parametrize(
    ("ports", "output"),
    [
        ([tx(), rx(address="192.168.100.1/25")], "tx and rx have the same address, 192.168.100.1"),
        ([tx(), {"name": "b", "pci": "01:00.0"}], f"tx and b have the same device, {TX}"),
        ([tx(), rx(name="tx")], "the same name"),
        ([tx(interface="enP7s7")], "enP7s7 is the management port"),
        ([{"name": "a", "pci": "0007:01:00.0"}], "enP7s7 is the management port"),
        ([tx(address="192.0.2.77/25")], "overlaps 192.0.2.0/24, which the management port enP7s7 needs"),
        ([tx(routes=["192.0.2.1"])], "192.0.2.1/32 overlaps"),
        ([tx(routes=["default"])], "the default route belongs to the management port"),
        ([tx(routes=[{"to": "10.0.0.0/8", "via": "10.0.0.1"}])], "outside 192.168.100.0/24"),
        ([tx(interface="enp1s0f0np")], f"did you mean {TX}"),
        ([tx(pci="0002:01:00.0")], "not at 0002:01:00.0"),
        ([{"name": "a", "pci": "0009:01:00.0"}], "no NIC is known at 0009:01:00.0"),
        ([{"name": "a"}], "add interface or pci"),
        ([tx(address="192.168.100.1")], "with its prefix length"),
        ([tx(address="192.168.100.255/24")], "broadcast"),
        ([tx(mtu=9979)], "at most 9978"),
        ([tx(adress="x")], "did you mean address"),
        ([tx(address=None, subnet="192.168.100.0/24")], "hosttune_host_number=None: .* from 1 to 254"),
        ([tx()] * 257, "the limit is 256"),
    ],
)
def test_refusals(tmp_path, ports, output):
    with pytest.raises(Refusal, match=output):
        online(tmp_path).plan(ports=ports)


def test_an_address_that_another_interface_has_is_refused(tmp_path):
    with pytest.raises(Refusal, match=f"{TX1} has the address 192.168.100.1 already"):
        addresses(online(tmp_path), **{TX1: ["192.168.100.1/24"]}).plan(ports=[tx()])


def test_what_is_wanted_is_the_same_without_the_nic_and_once_applied(tmp_path):
    ports = [tx(), {"name": "rx", "pci": "0002:01:00.0", "subnet": "192.168.101.0/24"}]
    machines = [online(tmp_path / "a"), online(tmp_path / "b", cabled=False), tuned(tmp_path / "c")]
    plans = [machine.plan(ports=ports, host_number="7", rings=4096) for machine in machines]
    for plan in plans:
        assert [(p["interface"], p["address"]) for p in plan["ports"]] == [
            (TX, tx()["address"]),
            (RX, "192.168.101.7/24"),
        ]
        for concern in ("network", "nic"):
            assert plan["concerns"][concern]["wanted"] == plans[0]["concerns"][concern]["wanted"]


def test_a_port_that_is_only_missing_is_not_restored(tmp_path):
    machine = tuned(tmp_path)
    assert machine.plan()["concerns"]["network"]["mode"] == "set"
    assert sum("is left up" in note for note in machine.plan()["notes"]) == 2
    assert machine.plan(ports="none")["concerns"]["network"]["mode"] == "none"
    with pytest.raises(Refusal, match="name: tx, state: absent"):
        machine.plan(ports=[tx(name="renamed")])
    assert stops(machine, ports=[tx(name="renamed"), {"name": "tx", "state": "absent"}]) == []


def test_absent_ports_want_nothing_once_they_are_gone(tmp_path):
    assert online(tmp_path).plan(ports=[{"name": "tx", "state": "absent"}])["concerns"]["network"]["mode"] == "none"


@pytest.mark.skipif(not SAMPLE.exists(), reason="../shared is absent")
@pytest.mark.parametrize("cabled", [True, False])
def test_nvidias_netplan_file_is_refused_by_name(tmp_path, cabled):
    machine = online(tmp_path, cabled=cabled).write("/etc/netplan/40-cx7.yaml", SAMPLE.read_bytes())
    ports = [tx(interface=TX1), rx(interface=RX1)]
    (problem,) = stops(machine, ports=ports)
    assert problem.startswith(f"/etc/netplan/40-cx7.yaml also configures {TX1}, {RX1}")
    assert stops(machine, ports=ports, take_over=True) == stops(machine, ports=[tx()]) == []


def test_a_file_that_the_management_port_needs_is_never_back_up(tmp_path):
    text = f"network: {{ethernets: {{enP7s7: {{dhcp4: true}}, {TX}: {{addresses: [10.0.0.1/8]}}}}}}"
    (problem,) = stops(online(tmp_path).write("/etc/netplan/50-all.yaml", text), ports=[tx()], take_over=True)
    assert "cannot be moved to a backup because of enP7s7" in problem


@pytest.mark.parametrize(
    ("text", "conflicts"),
    [
        (keyfile("Wired connection 1", TX), False),
        (keyfile("by-hand", TX, "10.0.0.1/8"), True),
        (keyfile("by-hand", TX, "10.0.0.1/8", more="autoconnect=false"), False),
        (keyfile("by-hand", RX, "10.0.0.1/8"), False),
        (keyfile("eager", TX, more="autoconnect-priority=999"), True),
        (keyfile("by-mac", "", "10.0.0.1/8", mtu="1500\nmac-address=02:00:00:01:00:00"), True),
    ],
)
def test_only_a_profile_that_would_fight_conflicts(tmp_path, text, conflicts):
    assert bool(stops(online(tmp_path).write(f"{PROFILES}/a.nmconnection", text), ports=[tx()])) == conflicts


def test_dhcp_in_netplan_conflicts_only_under_the_other_manager(tmp_path):
    machine = online(tmp_path).write("/etc/netplan/50-a.yaml", f"network:\n  ethernets:\n    {TX}:\n      dhcp4: yes")
    assert stops(machine, ports=[tx()])
    machine.write("/etc/netplan/01-all.yaml", "network:\n  renderer: NetworkManager")
    assert stops(machine, ports=[tx()]) == []


def test_a_port_goes_to_the_manager_that_has_it(tmp_path):
    machine = running(online(tmp_path), "systemd-networkd").write(f"/sys/class/net/{RX}/ifindex", 4)
    machine.write("/run/systemd/netif/links/4", "ADMIN_STATE=configured\nNETWORK_FILE=/run/systemd/network/a.network")
    assert [port["backend"] for port in machine.plan(ports=[tx(), rx()])["ports"]] == ["networkmanager", "networkd"]


def test_missing_programs_stop_a_write_but_not_the_plan(tmp_path):
    machine = spark(tmp_path)
    assert "neither NetworkManager nor systemd-networkd" in stops(machine, ports=[tx()])[0]
    assert "netplan is missing" in stops(running(machine, "systemd-networkd"), ports=[tx()])[0]
    assert "ethtool is missing" in stops(machine, "nic", pause="off")[0]


def test_rings_are_checked_against_the_nic(tmp_path):
    machine = online(tmp_path).answer(f"ethtool {TX}", {"rings": {"rx": 64, "tx": 64, "rx_max": 8192, "tx_max": 8192}})
    for rings, output in ((16384, "at most 8192 rx"), ("3000", "such as 4096"), ({"rz": 64}, "did you mean rx")):
        with pytest.raises(Refusal, match=output):
            machine.plan(rings=rings)
    assert machine.plan()["concerns"]["nic"]["mode"] == "none"


def test_the_udev_script_sets_only_chosen_nics_and_spares_the_management_port(tmp_path):
    machine = online(tmp_path / "host").write("/proc/net/route", f"{TX1}\t00000000\t0\t3\t0\t0\t5\t00000000")
    plan = machine.answer("netlink", None).plan(rings='{"rx": 4096}', pause="off", nics=[TX, TX1])
    script = templates.render(catalog.ROOT / "roles/nic/templates/nic.sh.j2", plan, "nic")
    script = "ethtool() { echo $*; }\n" + script.replace("/sys/", f"{machine.root}/sys/")
    calls = {name: subprocess.check_output(["sh", "-c", script, "nic", name], text=True) for name in (TX, TX1, RX)}
    assert shlex.split(calls[TX]) == ["--set-ring", TX, "rx", "4096", "--pause", TX, "rx", "off", "tx", "off"]
    assert calls[TX1] == calls[RX] == ""
