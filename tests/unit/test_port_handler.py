"""The port driver and its back ends, on a fake system with NetworkManager or with netplan and systemd-networkd."""

import copy
import itertools

import fake_managers
import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.core.result import FAILING
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import Refusal
from ansible_collections.hosttune.gpu.plugins.module_utils.store import state
from fake_system import ADMIN, CLIENT, MANAGERS, FakeSystem
from machines import GIB
from network_hosts import RX, TX, rx, tx

ROUTE = {"to": "10.9.0.0/16", "via": "192.168.100.254", "metric": 50}
NEIGHBOUR = {"address": "192.168.100.9", "mac": "02:00:00:00:00:09"}
FULL = tx(routes=[ROUTE], neighbours=[NEIGHBOUR])
MOVED = tx(address="192.168.102.1/24", mtu=4200)
GONE = {"name": "tx", "state": "absent"}
BARE = ([], 1500, [], [])
REVERT = {"mode": "none", "wanted": {}, "options": {"seconds": 90}}
QUIET = {"workload": "inference"}
JOB = [{"pid": 7, "name": "vllm", "device": "/dev/nvidia0"}]


class Ports(FakeSystem):
    def apply_ports(self, section):
        """The two steps of the action `ports`."""
        tried = self.step("network", section, operation="try")
        done = self.step("network", {**section, "options": {**section["options"], "trial": tried.get("trial")}})
        return {**done, "changes": tried["changes"] + done["changes"]}

    def tune(self, *ports, **variables):
        return self.apply_ports(self.section("network", ports=list(ports), **QUIET, **variables))

    def try_only(self, *ports):
        section = self.section("network", ports=list(ports), **QUIET)
        return section, self.step("network", section, operation="try")["trial"]

    def revert(self, **variables):
        return self.apply_ports(self.section("network", ports="none", **QUIET, **variables))

    def live(self, name=TX):
        link = self.kernel.links[name]
        return copy.deepcopy((link.addresses, link.mtu, link.routes, link.neighbours))

    def failing(self, *ports, **variables):
        results = self.audit(ports=list(ports), **QUIET, **variables)
        return [entry for entry in results if entry["concern"] == "network" and entry["status"] in FAILING]

    def add_conflict(self):
        """The owner's own address on TX, in force."""
        if "nmcli" in self.programs and not self.manager.in_netplan:
            settings = {"connection.id": "cx7", "connection.uuid": "uuid-of-cx7", "connection.type": "ethernet"}
            settings.update({"connection.interface-name": TX, "ipv4.method": "manual", "ipv4.address1": "10.0.0.1/24"})
            self.conflict, text = f"{fake_managers.SAVED}/cx7.nmconnection", fake_managers.keyfile(settings)
        else:
            self.conflict = "/etc/netplan/40-cx7.yaml"
            text = f"network:\n  version: 2\n  ethernets:\n    {TX}:\n      addresses: [10.0.0.1/24]"
        self.machine.write(self.conflict, text)
        self.boot()


def wanted(port):
    return [port["address"]], port.get("mtu", 9000), port.get("routes", []), port.get("neighbours", [])


@pytest.fixture(params=MANAGERS)
def new_host(request, tmp_path, monkeypatch):
    numbers = itertools.count()

    def make():
        monkeypatch.undo()
        machine = machines.Machine(tmp_path / str(next(numbers))).cpus([2], governor=None).memory([64], [GIB])
        machine.dmi(sys_vendor="NVIDIA", product_name="NVIDIA_DGX_Spark", product_family="DGX Spark")
        machine.nic("0000:01:00.0", TX).nic("0002:01:00.0", RX).management("0007:01:00.0", ADMIN)
        return Ports(machine, monkeypatch, request.param)

    return make


@pytest.fixture
def host(new_host):
    made = new_host()
    yield made
    assert made.kernel.links[ADMIN].interruptions == 0


def test_a_port_is_added_once_and_outlasts_a_boot(host):
    assert host.tune(FULL, rx())["changed"]
    for _round in ("now", "after a boot"):
        host.sleep(3600)
        assert (host.live(), host.live(RX)) == (wanted(FULL), wanted(rx()))
        interruptions = host.kernel.links[TX].interruptions
        assert host.tune(FULL, rx())["changes"] == [] == host.failing(FULL, rx())
        assert host.kernel.links[TX].interruptions == interruptions
        host.boot()


def test_check_mode_foretells_and_touches_nothing(host):
    before = host.files(), host.live()
    reported = host.step("network", host.section("network", ports=[FULL], **QUIET), check=True)
    assert reported["changed"] and (host.files(), host.live()) == before and not host.machine.path(state.PATH).exists()


def test_a_change_replaces_all_of_a_port_and_spares_the_other(host):
    host.tune(FULL, rx())
    interruptions = host.kernel.links[RX].interruptions
    host.tune(MOVED, rx())
    assert host.live() == wanted(MOVED) and host.kernel.links[RX].interruptions == interruptions
    host.boot()
    assert host.live() == wanted(MOVED) and host.failing(MOVED, rx()) == []


def test_a_port_moves_to_another_interface(host):
    host.tune(FULL)
    host.tune({**FULL, "interface": RX})
    for _round in ("now", "after a boot"):
        assert (host.live(), host.live(RX)) == (BARE, wanted(FULL))
        host.boot()


def test_only_an_absent_port_is_removed(host):
    host.tune(FULL, rx())
    before = host.files()
    host.tune(rx())
    assert (host.files(), host.live()) == (before, wanted(FULL))
    host.tune(GONE, rx())
    for _round in ("now", "after a boot"):
        assert (host.live(), host.live(RX)) == (BARE, wanted(rx()))
        host.boot()


@pytest.mark.parametrize("booted", [False, True])
def test_a_revert_leaves_no_trace(host, booted):
    before = host.files()
    host.tune(FULL, rx())
    if booted:
        host.boot()
    assert host.revert()["left"] == []
    assert (host.files(), host.live(), host.live(RX)) == (before, BARE, BARE)
    assert not host.machine.path(state.DIRECTORY).exists() and not host.timers


def test_drift_is_found_and_fixed(host):
    host.tune(FULL)
    host.kernel.links[TX].flush()
    assert host.failing(FULL)
    host.tune(FULL)
    assert host.live() == wanted(FULL) and host.failing(FULL) == []


def test_a_port_without_a_cable_is_saved_for_when_it_has_one(host):
    host.kernel.links[TX].cable = False
    assert "the port tx comes up when it has a cable" in host.tune(tx())["notes"]
    host.kernel.links[TX].cable = True
    host.boot()
    assert host.live() == wanted(tx())


@pytest.mark.parametrize("booted", [False, True])
def test_a_take_over_is_asked_for_and_a_revert_undoes_it(host, booted):
    host.add_conflict()
    before = host.files(), host.live()
    assert before[1][0] == ["10.0.0.1/24"]
    with pytest.raises(Refusal, match="hosttune_take_over=true"):
        host.tune(FULL)
    host.tune(FULL, take_over=True)
    if booted:
        host.boot()
    assert host.live() == wanted(FULL) and host.conflict not in host.files() and host.failing(FULL) == []
    host.revert()
    assert (host.files(), host.live()) == before


@pytest.mark.parametrize("earlier", [[], [tx(mtu=4200, routes=[ROUTE], neighbours=[NEIGHBOUR])]], ids=["new", "tuned"])
def test_a_change_that_does_not_read_back_is_rolled_back_at_once(host, earlier):
    host.kernel.links[RX].max_mtu = 4200
    if earlier:
        host.tune(*earlier)
    before = host.files(), host.live(), host.live(RX)
    with pytest.raises(HosttuneError, match=r"its mtu reads 1500, not 9000.*rolled back"):
        host.tune(MOVED, rx())
    assert (host.files(), host.live(), host.live(RX)) == before and not host.timers


def test_a_change_that_nobody_confirms_undoes_itself_and_is_not_saved(host):
    host.tune(FULL)
    before = host.files()
    section, trial = host.try_only(MOVED)
    host.sleep(89)
    assert host.live()[:3] == wanted(MOVED)[:3]  # NetworkManager's hook sets the saved neighbours until the save
    host.sleep(2)
    assert host.live() == wanted(FULL)
    with pytest.raises(HosttuneError, match="rolled back before the controller could confirm"):
        host.step("network", {**section, "options": {**section["options"], "trial": trial}})
    assert host.files() == before and host.failing(FULL) == []


def test_a_boot_during_a_trial_brings_the_saved_port(host):
    host.tune(FULL)
    host.try_only(MOVED)
    host.boot()
    assert host.live() == wanted(FULL)


@pytest.mark.parametrize("new_host", ["keyfiles", "ubuntu"], indirect=True)
def test_a_trial_whose_checkpoint_is_lost_is_still_undone(host):
    host.tune(tx())
    section, _trial = host.try_only(MOVED)
    host.manager.restart()
    host.step("network", section, operation="abandon")
    assert host.live() == wanted(tx()) and len(host.manager.profiles) == 2


def test_a_running_job_keeps_its_ports_until_it_may_be_disrupted(host):
    host.tune(FULL)
    host.machine.answer("jobs", JOB)
    before = host.files(), host.kernel.links[TX].interruptions
    for ports in ([MOVED], [GONE]):
        assert any("tx is left as it is" in note and "vllm (pid 7)" in note for note in host.tune(*ports)["notes"])
        assert {entry["waits"] for entry in host.failing(*ports)} == {"job"}
    assert host.revert()["left"] == ["the port tx"]
    assert (host.files(), host.kernel.links[TX].interruptions) == before
    host.tune(MOVED, disrupt=True)
    assert host.live() == wanted(MOVED)


def test_the_management_port_is_refused(host):
    with pytest.raises(Refusal, match="is the management port"):
        host.tune(tx(interface=ADMIN))
    with pytest.raises(Refusal, match=f"{CLIENT}/32, which the management port"):
        host.tune(tx(routes=[{"to": "198.51.100.0/24", "via": "192.168.100.254"}]))


def test_a_port_that_has_come_to_carry_the_management_is_not_removed(host):
    host.tune(tx())
    host.connect("192.168.100.1")
    before = host.files(), host.live()
    with pytest.raises(HosttuneError, match="is now the management port"):
        host.apply_ports(REVERT)
    assert (host.files(), host.live()) == before
