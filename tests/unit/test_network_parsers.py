"""Seeded property tests for the network's parsers."""

import contextlib
import ipaddress
import json
import subprocess
import sys

import pytest
import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns.network import (
    networkd_writer,
    networkmanager_writer,
    port_syntax,
)
from ansible_collections.hosttune.gpu.plugins.module_utils.facts.network import netplan_files, rdma
from ansible_collections.hosttune.gpu.plugins.module_utils.facts.network.networkmanager_files import parse_profile
from ansible_collections.hosttune.gpu.plugins.module_utils.system import ip
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from hypothesis import given, settings
from hypothesis import strategies as st
from network_hosts import TX, tx

seeded = settings(derandomize=True, max_examples=80, deadline=None, database=None)

WORDS = st.text("ab0_.:/*#' -", max_size=8).map("e{}0".format)
TREES = st.recursive(WORDS, lambda t: st.lists(t, max_size=3) | st.dictionaries(WORDS, t, max_size=3), max_leaves=8)
HOSTILE = ['a"b', "a'b", "$(reboot)", "`id`", "a%b", "a\nb", "a b", "-x", "../x", "a;b", "{{ 1 }}", "é", "a\0b", ""]


@seeded
@given(st.text("ab:-[]{},#'\"&*|!? \n\t\0", max_size=30), st.sampled_from(["", "network:\n ethernets:\n  "]))
def test_any_text_is_read_or_named_as_a_error(text, head):
    hierarchy = netplan_files.read({"/etc/netplan/a.yaml": head + text})
    assert not (hierarchy.errors and list(netplan_files.configs(hierarchy, hierarchy.definitions)))
    assert parse_profile(text)["addresses"] == []


@seeded
@given(st.dictionaries(st.sampled_from(["match", "addresses", "link", "interfaces", "networkmanager"]), TREES))
def test_a_definition_of_any_shape_claims_its_port_or_any(entry):
    text = yaml.safe_dump({"network": {"ethernets": {TX: entry}}})
    hierarchy = netplan_files.read({"/etc/netplan/a.yaml": text})
    assert next(iter(netplan_files.configs(hierarchy, hierarchy.definitions)))["names"] == (
        [] if "match" in entry else [TX]
    )


def test_yaml_as_people_write_it():
    text = "\ufeff---\r\nnetwork: # x\r\n a:\r\n - fd00::1/64 # x\r\n b: 12:34:56\r\n c: [1,\r\n  no, ]\r\n a: [z]\r\n"
    assert netplan_files.load(text.encode()) == {"a": ["fd00::1/64", "z"], "b": "12:34:56", "c": ["1", "no"]}


IP = """
ip link add name tx type veth peer name rx; ip link set dev tx up; ip link set dev rx up
ip address add 10.1.0.1/24 dev tx; ip address add 10.2.0.1/24 dev rx valid_lft 99 preferred_lft 99
ip address add fd00::1/64 dev tx nodad
ip route add default via 10.2.0.9 proto dhcp metric 100; ip route add 10.7.0.0/16 via 10.2.0.9 proto dhcp
ip route add 10.3.0.7 dev tx; ip route add 10.4.0.0/16 via 10.1.0.2 proto static metric 5
ip route add blackhole 10.5.0.0/16
ip route add fd01::/64 via fd00::2
ip neighbour add 10.1.0.2 lladdr 02:00:00:00:00:02 dev tx
ip neighbour add 10.1.0.3 lladdr 02:00:00:00:00:03 dev tx nud stale
"""


def test_the_tables_are_those_of_a_real_kernel():
    if subprocess.run(["unshare", "-rn", "ip", "link", "add", "type", "veth"], capture_output=True).returncode:
        pytest.skip("this machine gives no network namespace with veth")
    code = f"import json; from {ip.__name__} import Host, tables, way_to; "
    code += "print(json.dumps([tables(Host()), way_to(Host(), '10.4.0.1'), way_to(Host(), 'fd09::1')]))"
    script = ["unshare", "-rn", "sh", "-ec", IP + 'exec "$0" -c "$1"', sys.executable, code]
    tables, *ways = json.loads(subprocess.check_output(script))
    assert ways == ["tx", None]
    assert tables == {
        "addresses": {"tx": ["10.1.0.1/24", "fd00::1/64"], "rx": ["10.2.0.1/24"]},
        "leased": {"rx": ["10.2.0.1/24"]},
        "routes": {
            "rx": [{"to": "0.0.0.0/0", "via": "10.2.0.9", "metric": 100}],
            "tx": [
                {"to": "10.3.0.7/32", "via": None, "metric": 0},
                {"to": "10.4.0.0/16", "via": "10.1.0.2", "metric": 5},
                {"to": "fd01::/64", "via": "fd00::2", "metric": 1024},
            ],
        },
        "neighbours": {"tx": [{"address": "10.1.0.2", "mac": "02:00:00:00:00:02"}]},
    }


def test_without_ip_the_addresses_are_unknown(tmp_path):
    assert (ip.tables(Directory(str(tmp_path))), ip.way_to(Directory(str(tmp_path)), "192.0.2.1")) == (None, None)


@seeded
@given(st.integers(0, 2**24 - 1), st.integers(8, 30), st.data())
def test_a_host_number_gives_an_address_that_could_have_been_typed(offset, prefix, data):
    subnet = ipaddress.ip_network(((10 << 24) + offset, prefix), strict=False)
    number = data.draw(st.integers(1, subnet.num_addresses - 2))
    (port,) = port_syntax.ports({"name": "a", "interface": TX, "subnet": str(subnet)})
    address = port_syntax.port_address(port, number)
    assert int(ipaddress.ip_interface(address).ip) == int(subnet.network_address) + number
    assert port_syntax.address(f" {address.partition('/')[0]} / {subnet.netmask}\r") == address
    for outside in (None, 0, subnet.num_addresses - 1):
        with pytest.raises(ValueError, match="give each host its own number"):
            port_syntax.port_address(port, outside)


@seeded
@given(st.dictionaries(st.sampled_from([*tx(), "mtu", "routes", "subnet", "pci"]), TREES | st.floats() | st.booleans()))
def test_any_port_is_parsed_or_refused(edit):
    with contextlib.suppress(ValueError):
        assert port_syntax.ports([{**tx(), **edit}])[0]["state"] == "present"


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_is_refused_in_every_field(text):
    edits = [{key: text} for key in ("name", "interface", "pci", "address", "subnet", "mtu", "state")]
    edits += [{"routes": [{"to": "198.51.100.0/24", key: text}]} for key in ("to", "via", "metric")]
    edits += [
        {"neighbours": [{"address": "192.168.100.9", "mac": "02:00:00:00:00:09", key: text}]}
        for key in ("address", "mac")
    ]
    for edit in [*edits, {"address": f"2001:db8::1%{text}/64"}]:
        with pytest.raises(ValueError, match="item 1"):
            port_syntax.ports([tx(**edit)])


def test_every_way_of_typing_a_port_gives_the_same():
    neighbour = {"address": "192.168.100.9", "mac": "02:00:00:00:00:0a"}
    plain = {"name": "a", "pci": "0000:0a:00.0", "address": "192.168.100.1/24", "mtu": 9000}
    plain.update(routes=[{"to": "203.0.113.7/32"}], neighbours=[neighbour])
    typed = {"name": " a\r", "pci": "0A:00.0", "address": "192.168.100.1/255.255.255.0", "mtu": "9000", "subnet": None}
    typed.update(routes="203.0.113.7", neighbors=dict(neighbour, mac="02-00-00-00-00-0A"), state="Present")
    for form in ([typed], typed, json.dumps([typed]), "\ufeff" + repr([typed])):
        assert port_syntax.ports(form) == port_syntax.ports([plain])


def test_what_yaml_destroyed_is_to_be_quoted():
    ports = yaml.safe_load("[{name: a, pci: 0000:01:00.0, neighbours: [{address: 10.0.0.1, mac: 12:34:56:12:34:56}]}]")
    with pytest.raises(ValueError) as error:
        port_syntax.ports(ports)
    assert str(error.value).count("put it in quotes") == 2


def test_both_backends_get_the_same_port():
    routes = [{"to": "198.51.100.0/24", "via": "192.168.100.254", "metric": 5}, "203.0.113.7"]
    (port,) = port_syntax.ports([tx(mtu=4200, routes=routes)])
    words = networkmanager_writer.settings(port)
    nmcli = dict(zip(words[::2], words[1::2]))
    assert nmcli["ipv4.routes"] == "198.51.100.0/24 192.168.100.254 5, 203.0.113.7/32"
    assert (nmcli["ipv4.addresses"], nmcli["802-3-ethernet.mtu"]) == ("192.168.100.1/24", "4200")
    entry = yaml.safe_load("\n".join(networkd_writer.document(port)))["network"]["ethernets"]["0-hosttune-tx"]
    assert entry["routes"] == [routes[0], {"to": "203.0.113.7/32", "scope": "link"}]
    assert (entry["addresses"], entry["mtu"], entry["match"]) == (["192.168.100.1/24"], 4200, {"name": TX})


def test_roce_mtu():
    assert [rdma.roce_mtu(mtu) for mtu in (None, 1500, 4191, 4192, 9000)] == [None, 1024, 2048, 4096, 4096]
