"""Other people's network files as they really are: what is understood, outranked, moved to a backup and refused."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns.network import audit as network
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp
from fleet_hosts import hosttune
from machines import igx, spark
from network_hosts import PROFILES, RX, RX1, TX, TX1, addresses, keyfile, online, running, rx, tuned, tx

SITE = "/etc/netplan/50-site.yaml"
MANAGEMENT_MAC, TX_MAC = "02:00:07:01:00:00", "02:00:00:01:00:00"


def stops(machine, ports=None, **variables):
    return blockers(machine.facts(), machine.plan(ports=ports or [tx()], **variables), ("network",))


def warnings(machine, ports=None):
    results = network.check(machine.facts(), machine.plan(ports=ports or [tx(), rx()]))
    return [entry for entry in results if entry["status"] not in ("ok", "skipped")]


@pytest.fixture
def desktop(tmp_path):
    return online(tmp_path).write("/etc/netplan/00-installer.yaml", "network: {version: 2, renderer: NetworkManager}")


@pytest.fixture
def server(tmp_path):
    return addresses(running(spark(tmp_path), "systemd-networkd").write("/usr/sbin/netplan", ""))


@pytest.fixture
def host(tmp_path):
    return tuned(tmp_path).write(f"/sys/class/net/{TX1}/carrier", 0).write(f"/sys/class/net/{RX1}/carrier", 0)


def edit_record(machine, name, **values):
    record = json.loads(machine.path(state.PATH).read_text())
    record["concerns"]["network"]["data"]["ports"][name].update(values)
    return machine.write(state.PATH, json.dumps(record))


CONFLICT = f"    {TX}:\n      addresses: [10.42.0.1/24]\n"


@pytest.mark.parametrize(
    ("rest", "because"),
    [
        (
            f"      nameservers: &dns {{addresses: [10.9.0.53]}}\n"
            f"    uplink: {{match: {{macaddress: '{MANAGEMENT_MAC}'}}, dhcp4: true, nameservers: *dns}}",
            "enP7s7",
        ),
        (f"    uplink: {{match: {{macaddress: {MANAGEMENT_MAC}}}, dhcp4: true}}", "enP7s7"),
        ("    uplink:\n      match:\n        name: enP[0-9]s7\n      dhcp4: true", "enP7s7"),
        ("  ethernets:\n    enP7s7: {dhcp4: true}", "enP7s7"),
        ("    dock: {match: {macaddress: '02:00:00:00:00:99'}, dhcp4: true}", "dock"),
        ("  wifis:\n    wlan0: {dhcp4: true, access-points: {home: {}}}", "wlan0"),
    ],
)
def test_a_file_is_back_up_only_if_all_of_it_is_for_connectx_ports(desktop, rest, because):
    (problem,) = stops(desktop.write(SITE, f"network:\n  ethernets:\n{CONFLICT}{rest}"), take_over=True)
    assert problem.startswith(f"{SITE} also configures {TX}, and cannot be moved to a backup because of {because};")


def test_a_match_in_one_file_counts_for_the_definition_in_another(desktop):
    desktop.write("/etc/netplan/10-a.yaml", f"network: {{ethernets: {{fabric: {{match: {{macaddress: {TX_MAC}}}}}}}}}")
    (problem,) = stops(desktop.write(SITE, "network: {ethernets: {fabric: {addresses: [10.42.0.1/24]}}}"))
    assert problem.startswith(f"{SITE} also configures {TX}; remove it")


def test_a_file_that_others_lean_on_is_not_back_up(desktop):
    desktop.write(SITE, f"network:\n  renderer: NetworkManager\n  ethernets:\n{CONFLICT}")
    assert stops(desktop, take_over=True) == []
    vlan = "/etc/netplan/60-vlan.yaml"
    desktop.write(vlan, f"network: {{vlans: {{storage: {{id: 10, link: {TX}}}}}}}")
    assert "because of storage;" in stops(desktop, take_over=True)[0]
    desktop.path(vlan).unlink()
    desktop.path("/etc/netplan/00-installer.yaml").unlink()
    assert "because of its renderer" in stops(desktop, take_over=True)[0]
    desktop.write("/lib/netplan/50-site.yaml", "network: {version: 2}")
    assert "because of /lib/netplan/50-site.yaml" in stops(desktop, take_over=True)[0]


def test_anchors_neither_hide_a_conflict_nor_make_one(desktop):
    desktop.write(SITE, f"network:\n  ethernets:\n    {TX}: &plain {{dhcp4: true}}\n    {RX}: *plain")
    assert stops(desktop) == []
    desktop.write(SITE, "network:\n  ethernets:\n    a: {match: {name: &n 'enp1s0f0*'}, addresses: [10.0.0.1/8]}")
    assert stops(desktop)[0].startswith(f"{SITE} also configures {TX}")


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (bytes(300), "byte 0: "),
        (b"network:\n  ethernets: [\n", "line 3: "),
        (b"network:\n  ethernets:\n    a: &a {mtu: 1500}\n    b:\n      <<: *a\n", "line 5: netplan takes neither <<"),
        (b"network: &a\n  ethernets: *a\n", "an anchor holds itself"),
        (b"network:\n\tversion: 2\n", "line 2: found character that cannot start any token, such as a tab"),
        (b"ethernets: {}\n", "its one top-level key must be network"),
        (b"network:\n  wifis:\n    a: {access-points: {b: {password: 'hunter2}}}\n", "line 4: "),
    ],
)
def test_a_file_that_is_not_understood_stops_the_run_and_fails_the_audit(host, data, problem):
    (output,) = stops(host.write(SITE, data), take_over=True)
    assert output.startswith(f"{SITE} is not understood ({problem}") and "hunter2" not in output
    assert [(entry["subject"], entry["status"]) for entry in warnings(host)] == [(SITE, "drift")]


@pytest.mark.parametrize("text", ["", "# nothing yet", "---\nnetwork:\n  version: 2\n...\n"])
def test_an_empty_file_is_ordinary(desktop, text):
    assert stops(desktop.write(SITE, text)) == []


def test_a_damaged_file_of_ours_does_not_stop_the_run_that_fixes_it(server):
    assert stops(server.write("/etc/netplan/90-hosttune-tx.yaml", bytes(300))) == []


def maas(tx_more="", rest=""):
    ports = {"enP7s7": (MANAGEMENT_MAC, ", dhcp4: true"), TX: (TX_MAC, tx_more), TX1: ("02:00:00:01:00:01", "")}
    rows = [f"    {n}: {{match: {{macaddress: '{m}'}}, set-name: {n}, mtu: 1500{o}}}\n" for n, (m, o) in ports.items()]
    return f"network:\n  version: 2\n  ethernets:\n{''.join(rows)}{rest}"


def test_the_file_of_maas_is_outranked_and_its_vlans_and_bonds_go_on(server):
    rest = f"  vlans:\n    storage: {{id: 10, link: {TX}}}\n  bonds:\n    bond0: {{interfaces: [{TX1}]}}\n"
    assert stops(server.write(SITE, maas(rest=rest))) == []
    assert server.plan(ports=[tx()])["ports"][0]["stacked"] == ["VLAN=storage"]
    (problem,) = stops(server, [tx(interface=TX1)], take_over=True)
    assert "cannot be moved to a backup because of bond0, enP7s7" in problem


def test_an_address_in_a_file_that_must_stay_is_outranked_only_when_asked(server):
    (problem,) = stops(server.write(SITE, maas(", addresses: [10.42.0.1/24]")))
    assert problem.endswith("take the port out of it, or set hosttune_take_over=true to have it outranked")
    plan = server.plan(ports=[tx()], take_over=True)
    assert (stops(server, take_over=True), plan["clashes"]) == ([], [])
    assert plan["concerns"]["network"]["options"]["outrank"] == [SITE]


def test_a_bond_is_not_taken_for_a_port(server):
    server.write("/sys/class/net/bond0/mtu", 1500).write(SITE, "network: {bonds: {bond0: {}}}")
    (problem,) = stops(server, [tx(interface="bond0")], take_over=True)
    assert f"bond0 is no Ethernet port, and {SITE} makes it" in problem


@pytest.mark.parametrize(
    ("name", "text", "conflicts"),
    [
        ("05-all", "[Match]\nType=ether\n[Network]\nDHCP=yes", True),
        ("05-leave", f"[Match]\nName={TX}\n[Link]\nUnmanaged=yes", True),
        ("05-others", f"[Match]\nName=!lo {TX}\n[Network]\nDHCP=yes", False),
        ("05-wifi", "[Match]\nType=wlan\n[Network]\nDHCP=yes", False),
        ("50-all", "[Match]\nType=ether\n[Network]\nDHCP=yes", False),
        ("50-path", "[Match]\nPath=pci-0000:01:00.0\n[Network]\nAddress=10.0.0.1/8", True),
    ],
)
def test_networkds_own_files(server, name, text, conflicts):
    assert bool(stops(server.write(f"/etc/systemd/network/{name}.network", text))) == conflicts


def test_a_vlan_that_our_file_does_not_name_is_drift(host):
    edit_record(running(host, "systemd-networkd"), "tx", backend="networkd")
    host.write("/etc/systemd/network/50-a.network", f"[Match]\nName={TX}\n[Network]\nVLAN=a\nVLAN=b")
    (found,) = warnings(host)
    assert (found["status"], found["reason"]) == ("drift", "the next boot would not bring up a, b on it")
    assert warnings(edit_record(host, "tx", stacked=["VLAN=a", "VLAN=b"])) == []


def stored(body, passthrough="", name="theirs"):
    """A profile as Ubuntu's NetworkManager saves it."""
    profile = f"networkmanager: {{uuid: 1, name: {name}, passthrough: {{{passthrough}}}}}"
    return f"network: {{version: 2, ethernets: {{NM-1: {{renderer: NetworkManager, {body}, {profile}}}}}}}"


@pytest.mark.parametrize(
    ("text", "conflicts"),
    [
        (stored(f"match: {{name: {TX}}}, dhcp4: true", "connection.autoconnect-priority: '999'"), True),
        (stored(f"match: {{name: {TX}}}", "connection.master: bond0, connection.slave-type: bond"), True),
        (stored("match: {}, addresses: [10.9.0.11/24]"), False),
        (stored(f"match: {{name: {TX}}}, dhcp4: true, mtu: 9000"), False),
        (stored(f"match: {{name: {TX}}}, addresses: [10.0.0.1/8]"), True),
        (stored(f"match: {{name: {TX}}}, addresses: [10.0.0.1/8]", "connection.autoconnect: 'false'"), False),
    ],
)
def test_ubuntus_profiles_are_checked_as_keyfiles_are(desktop, text, conflicts):
    assert bool(stops(desktop.write("/etc/netplan/90-NM-1.yaml", text))) == conflicts


def test_our_profile_is_no_conflict_where_netplan_never_made_its_keyfile(desktop):
    text = stored(f"match: {{name: {TX}}}, addresses: [192.168.100.1/24]", name="hosttune-tx")
    assert stops(desktop.write("/etc/netplan/90-NM-1.yaml", text)) == []


def test_a_vlan_that_is_tied_to_another_profile_of_the_port_stops_the_run(desktop):
    desktop.write(f"{PROFILES}/parent", keyfile("parent", TX))
    vlan = "[connection]\nid=storage\ntype=vlan\n[vlan]\nid=10\nparent="
    assert stops(desktop.write(f"{PROFILES}/vlan", vlan + TX)) == []
    assert "because of storage" in stops(desktop.write(f"{PROFILES}/vlan", vlan + "uuid-of-parent"), take_over=True)[0]


def test_a_profile_of_ours_that_a_vlan_is_tied_to_is_not_replaced(host):
    host.write(f"{PROFILES}/vlan", "[connection]\nid=storage\ntype=vlan\n[vlan]\nid=10\nparent=uuid-of-hosttune-tx")
    assert stops(host) == []
    assert f"on which {PROFILES}/vlan is built; make {TX} the parent" in stops(host, [tx(mtu=4200)])[0]


@pytest.mark.skipif(not Path("/usr/lib/python3/dist-packages/yaml").exists(), reason="python3-yaml is not installed")
def test_the_command_finds_the_systems_pyyaml_without_site_packages(desktop, tmp_path):
    desktop.write(SITE, f"network:\n  ethernets:\n{CONFLICT}").write("/hosttune", zipapp.build())
    command = [sys.executable, "-I", "-S", tmp_path / "hosttune", "facts", "--json", "--root", tmp_path]
    found = json.loads(subprocess.check_output(command))["network"]
    assert (found["broken"], [config["names"] for config in found["claims"]]) == ([], [[TX]])


UNMANAGING = [
    (f"[keyfile]\nunmanaged-devices=interface-name:{TX}", True),
    (f"[keyfile]\nunmanaged-devices+=interface-name:veth*; mac:{TX_MAC}", True),
    (f"[keyfile]\nunmanaged-devices=*,except:type:wifi,except:interface-name:{RX}", True),
    ("[device-fabric]\nmatch-device=interface-name:enp1s0f0*\nmanaged=0", True),
    ("[keyfile]\nunmanaged-devices=*,except:type:ethernet", False),
    (f"[device-a]\nmatch-device=driver:mlx5_core\nmanaged=1\n[device-b]\nmatch-device={TX}\nmanaged=0", False),
]


@pytest.mark.parametrize(("text", "unmanaged"), UNMANAGING)
def test_a_port_that_networkmanager_is_reported_to_leave_is_not_clean(host, text, unmanaged):
    file = "/etc/NetworkManager/conf.d/site.conf"
    host.write(file, text)
    found = [(entry["subject"], entry["status"], file in entry["reason"]) for entry in warnings(host)]
    assert found == [(TX, "drift", True)] * unmanaged
    assert [file in problem for problem in stops(host)] == [True] * unmanaged


def test_a_port_that_networkmanager_leaves_goes_to_networkd(tmp_path):
    machine = running(online(tmp_path), "systemd-networkd")
    name = "NetworkManager/conf.d/10-globally-managed-devices.conf"
    machine.write(f"/usr/lib/{name}", "[keyfile]\nunmanaged-devices=*,except:type:wifi")
    assert machine.plan(ports=[tx()])["ports"][0]["backend"] == "networkd"
    machine.write(f"/run/{name}", "").write(f"/sys/class/net/{RX}/ifindex", 4)
    machine.write("/run/udev/data/n4", "E:ID_NET_DRIVER=mlx5_core\nE:NM_UNMANAGED=1")
    assert [port["backend"] for port in machine.plan(ports=[tx(), rx()])["ports"]] == ["networkmanager", "networkd"]


def test_a_name_that_follows_the_probe_order_is_not_enough(tmp_path):
    machine, port = running(igx(tmp_path), "NetworkManager"), tx(interface=None, pci="0005:03:00.0")
    saved = dict(tx(interface="eth0"), pci=port["pci"], backend="networkmanager", mtu=9000, routes=[], neighbours=[])
    entry = dict(state.empty_concern(), complete=True, data={"ports": {"tx": dict(saved, state="present")}})
    machine.write(state.PATH, json.dumps(dict(state.empty(), concerns={"network": entry})))
    machine.answer("netlink", {"addresses": {"eth0": [port["address"]]}, "routes": {}, "neighbours": {}})
    machine.write("/sys/class/net/eth0/mtu", 9000).write("/sys/class/net/eth1/carrier", 0)
    profile = keyfile("hosttune-tx", "eth0", port["address"])
    (found,) = warnings(machine.write(f"{PROFILES}/tx", profile), [port])
    assert "saved by the name eth0 alone" in found["reason"]
    assert warnings(machine.write(f"{PROFILES}/tx", profile + "[match]\npath=*pci-0005:03:00.0;"), [port]) == []


@pytest.mark.parametrize("recorded", [{}, {"uuid": "uuid-of-hosttune-tx"}])
def test_a_renamed_profile_is_still_ours(host, recorded):
    file = edit_record(host, "tx", **recorded).path(f"{PROFILES}/hosttune-tx.nmconnection")
    file.write_text(file.read_text().replace("\nid=hosttune-tx", "\nid=fabric\nautoconnect-priority=500"))
    (found,) = warnings(host)
    assert "renamed" in found["reason"] and stops(host) == []


@pytest.mark.parametrize(
    ("driver", "output"), [("mlx5_core", "namespace"), ("vfio-pci", "vfio-pci"), (None, "no driver")]
)
def test_a_nic_without_an_interface_is_not_reported_to_plug_in_a_cable(host, driver, output):
    directory = host.directory_of("0000:01:00.0")
    host.path(f"/sys/class/net/{TX}").unlink()
    host.path(f"{directory}/net").rename(host.path(f"{directory}/gone"))
    host.path(f"{directory}/driver").unlink()
    if driver:
        host.link(f"{directory}/driver", f"/sys/bus/pci/drivers/{driver}")
    (found,) = warnings(host)
    assert (found["subject"], found["status"]) == (TX, "blocked")
    assert output in found["reason"] and "cable" not in found["fix"]


def test_a_file_that_names_the_port_is_not_back_up(desktop):
    conflict = f"{{match: {{macaddress: '{TX_MAC}'}}, set-name: {TX}, addresses: [10.42.0.1/24]}}"
    (problem,) = stops(desktop.write(SITE, f"network: {{ethernets: {{fabric: {conflict}}}}}"), take_over=True)
    assert f"because of its set-name {TX}" in problem


def test_the_last_file_that_lets_networkmanager_have_wired_ports_is_not_back_up(tmp_path):
    machine = online(tmp_path).write("/usr/lib/NetworkManager/conf.d/10-globally-managed-devices.conf", "")
    machine.write(SITE, f"network:\n  ethernets:\n{CONFLICT}      renderer: NetworkManager\n")
    assert "manages no wired port" in stops(machine, take_over=True)[0]


def test_a_vlan_that_is_named_after_our_profile_is_not_ours(host):
    host.write(f"{PROFILES}/vlan.nmconnection", "[connection]\nid=hosttune-tx.100\nuuid=7\ntype=vlan\n")
    assert [profile["id"] for profile in host.facts()["network"]["profiles"]] == ["hosttune-rx", "hosttune-tx"]


@pytest.mark.parametrize("edit", ["permissions=user:ann;", "autoconnect-priority=0"])
def test_a_profile_that_the_next_boot_may_not_start_is_drift(host, edit):
    host.write(f"{PROFILES}/hosttune-tx.nmconnection", keyfile("hosttune-tx", TX, "192.168.100.1/24", more=edit))
    assert [(entry["check"], entry["subject"], entry["status"]) for entry in warnings(host)] == [
        ("address", TX, "drift")
    ]


def test_a_masked_manager_is_drift_and_stops_a_run(host):
    host.link("/etc/systemd/system/NetworkManager.service", "/dev/null")
    assert {entry["fix"] for entry in warnings(host)} == {"run `systemctl unmask NetworkManager`"}
    assert "NetworkManager is masked" in stops(host)[0]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "/etc/netplan/99-later.yaml",
            f"network: {{ethernets: {{0-hosttune-tx: {{match: {{name: {TX}}}, mtu: 1500}}}}}}",
        ),
        ("/etc/systemd/network/10-netplan-0-hosttune-tx.network", f"[Match]\nName={TX}\nType=\nKind="),
        ("/etc/systemd/network/10-netplan-0-hosttune-tx.network.d/zz.conf", "[Link]\nMTUBytes=1500"),
    ],
)
def test_a_file_that_amends_or_hides_ours_is_a_conflict(host, path, text):
    host.path("/run/systemd/units/invocation:NetworkManager.service").unlink()
    edit_record(running(host, "systemd-networkd"), "tx", backend="networkd").write(path, text)
    assert path in [entry["subject"] for entry in warnings(host) if entry["check"] == "port-config"]


def test_a_vlan_in_a_drop_in_of_an_outranked_file_is_carried_over(server):
    server.write(SITE, f"network: {{ethernets: {{{TX}: {{mtu: 1500}}}}}}")
    server.write(f"/etc/systemd/network/10-netplan-{TX}.network.d/vlan.conf", "[Network]\nVLAN=storage")
    assert server.plan(ports=[tx()])["ports"][0]["stacked"] == ["VLAN=storage"]


def test_init_makes_no_leased_address_static(desktop, capsys):
    addresses(desktop, **{TX: ["10.7.0.5/24"], RX: ["10.8.0.5/24"]}).answers["netlink"]["leased"] = {
        TX: ["10.7.0.5/24"]
    }
    inventory = hosttune(capsys, "init", "--root", desktop.answer("other", 1).root, "-")[1]
    assert "10.8.0.5/24" in inventory and "10.7.0.5" not in inventory
