"""When a host is rebooted, and how retune.yml orders and checks hosts."""

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.core.result import result
from ansible_collections.hosttune.gpu.plugins.plugin_utils.fleet import retune
from ansible_collections.hosttune.gpu.plugins.plugin_utils.fleet.reboot_rules import (
    GO,
    NO_NEED,
    REFUSE,
    WAIT,
    Verdict,
    Wishes,
    as_if_applied,
    decide,
)
from boot_hosts import NEW, OLD, GrubHost, tuned


@pytest.fixture
def host(tmp_path):
    return tuned(tmp_path)


def verdict(host, variables=None, check=False, **wishes):
    facts, plan = host.machine.facts(), host.machine.plan(**(variables or {}))
    results = [r for r in host.machine.audit(**(variables or {})) if r["check"] in ("cmdline", "boot", "kernel")]
    if check:
        facts, results = as_if_applied(facts, plan, results)
    return decide(facts, plan, results, Wishes(**wishes))


def test_only_when_needed_and_asked_and_never_the_controller(host):
    assert verdict(host).action == NO_NEED
    host.install(NEW)
    assert verdict(host) == Verdict(GO, f"kernel {NEW} boots next")
    assert verdict(host, reboot=False).action == verdict(host, is_controller=True).action == WAIT
    assert verdict(host, is_controller=True).by_hand and not verdict(host, reboot=False).by_hand


def test_check_mode_foresees_the_reboot_of_a_fresh_host(tmp_path):
    host = GrubHost(tmp_path)
    assert verdict(host, check=True) == Verdict(GO, "the kernel command line changes")
    assert verdict(host, {"workload": "inference"}, check=True).action == NO_NEED


def test_a_job_defers_it(host):
    host.install(NEW)
    host.machine.answer("jobs", [{"pid": 7, "name": "vllm", "device": "/dev/nvidia0"}])
    assert verdict(host).action == WAIT and "vllm (pid 7) holds /dev/nvidia0" in verdict(host).why
    assert verdict(host, {"disrupt": True}).action == verdict(host, drains=True).action == GO


@pytest.mark.parametrize(
    ("address", "module", "user"),
    [
        ("000f:01:00.0", "nvidia", "the GPU 000f:01:00.0"),
        ("0000:01:00.0", "mlx5_core", "the NIC 0000:01:00.0"),
        ("0007:01:00.0", "r8127", "the management port enP7s7"),
    ],
)
def test_the_next_kernel_must_have_the_modules_in_use(host, address, module, user):
    machine = host.machine.link(f"{host.machine.directory_of(address)}/driver", f"/sys/bus/pci/drivers/{module}")
    machine.link(f"/sys/bus/pci/drivers/{module}/module", f"/sys/module/{module}")
    host.install(NEW, modules=[f"{module}-other", f"x{module}"])
    assert verdict(host).action == REFUSE and f"lacks the module {module}, which {user} uses" in verdict(host).why
    machine.write(f"/lib/modules/{NEW}/modules.builtin", f"kernel/{module.replace('_', '-')}.ko")
    assert verdict(host).action == GO


def test_a_missing_initrd_is_refused(host):
    host.install(NEW)
    host.machine.path(f"/boot/initrd.img-{NEW}").unlink()
    assert verdict(host).action == REFUSE and f"lacks /boot/initrd.img-{NEW}" in verdict(host).why


def test_a_rejected_boot_needs_asking(host):
    host.install(NEW)
    host.fail_twice()
    assert verdict(host).action == REFUSE and f"kernel {NEW} with" in verdict(host).why
    assert verdict(host, retry=True).action == GO


@pytest.mark.parametrize("cause", ["on ZFS", "grub-reboot", "ledger.json is missing"])
def test_without_a_way_back_the_user_chooses(host, cause):
    host.install(NEW)
    if cause == "on ZFS":
        host.machine.write("/proc/self/mountinfo", "20 1 0:30 / / rw - zfs pool rw")
    elif cause == "grub-reboot":
        host.set_env(next_entry="0")
    else:
        host.machine.path("/boot/hosttune/ledger.json").unlink()
    assert verdict(host).action == REFUSE and cause in verdict(host).why
    assert verdict(host, unguarded=True).action == GO


def row(platform="dgx_spark", state=retune.DUE, reboot=GO, **more):
    known = {"before": OLD, "next": NEW, "text": "", "devices": {}}
    return {**known, "platform": platform, "state": state, "reboot": reboot, **more}


def test_who_is_due(host):
    facts, plan, idle = host.machine.facts(), host.machine.plan(), Verdict(NO_NEED, "")
    facts["record"]["kernel"] = OLD
    assert retune.survey(facts, plan, [], idle)["state"] == retune.CURRENT
    assert retune.survey(facts, plan, ["governor"], idle)["text"] == "work for governor"
    facts["record"]["kernel"] = "6.8.0-1"
    assert retune.survey(facts, plan, ["command"], idle)["text"] == "tuned for kernel 6.8.0-1"
    facts["record"]["concerns"] = {}
    assert retune.survey(facts, plan, ["cmdline"], idle)["state"] == retune.CURRENT


def test_one_canary_for_each_platform_and_one_that_proves_something():
    rows = {"busy": row(reboot=WAIT), "a": row(), "b": row(), "igx": row("igx_orin"), "fine": row(state=retune.CURRENT)}
    assert retune.order(rows) == (["a", "igx"], ["busy", "b"])
    assert retune.order({**rows, "rejected": row(reboot=REFUSE)})[0] == ["rejected", "igx"]


@pytest.mark.parametrize(("limit", "sizes"), [(1, [1]), (2, [2]), (5, [2, 4, 5]), (16, [2, 4, 8, 16])])
def test_batches_grow(limit, sizes):
    assert retune.batch_sizes(limit) == sizes


@pytest.mark.parametrize(
    ("earlier", "why"),
    [
        (row(state=retune.DONE), None),
        (row(state=retune.UNREAD), None),
        (row(state=retune.FAILED), "a failed"),
        (row(state=retune.STARTED), "a failed"),
        (row(state=retune.WAITS, proved_nothing=True), "the canary a was not rebooted"),
        (row("igx_orin", state=retune.WAITS, proved_nothing=True), None),
    ],
)
def test_what_holds_a_batch(earlier, why):
    assert retune.hold({"a": earlier, "b": row()}, ["b"]) == why


def test_what_fails_a_host():
    gpu = {"address": "000f:01:00.0", "driver": "nvidia", "nvml": None}
    port = {"pci": "0000:01:00.0", "name": "mlx5_0", "state": "ACTIVE"}
    uncabled = {"pci": "0000:01:00.1", "name": "mlx5_1", "state": "DOWN"}
    before = row(devices=retune.working_devices({"gpus": [gpu], "rdma": [port, uncabled]}))

    def checked(gpus, rdma, *results):
        facts = {"gpus": gpus, "rdma": rdma, "kernel": {"release": NEW}}
        return retune.outcome(before, facts, list(results), {"rebooted": True}, True)["text"]

    harmless = [result("mrrs", "nic", "blocked"), result("address", "tx", "pending", waits="cable")]
    assert checked([gpu], [dict(port, name="renamed")], *harmless) == "retuned and rebooted"
    assert checked([dict(gpu, driver=None)], []) == "lost the GPU 000f:01:00.0; lost the RDMA device mlx5_0"
    assert checked([gpu], [port], result("mtu", "tx", "drift", "it is 1500")) == "mtu tx: it is 1500"


@pytest.mark.parametrize("guard", [True, "none"])
def test_fewer_arguments_are_an_untried_boot_too(tmp_path, guard):
    host = GrubHost(tmp_path)
    host.machine.write("/proc/self/mountinfo", "20 1 0:30 / / rw - zfs pool rw")
    host.tune(kernel_args="needed=1")
    host.boot().confirm().tune(boot_guard=guard)
    assert verdict(host, {"boot_guard": guard}).action == REFUSE


def test_a_rebuilt_initrd_is_an_untried_boot_too(host):
    host.machine.write("/proc/self/mountinfo", "20 1 0:30 / / rw - zfs pool rw")
    facts, waiting = host.machine.facts(), [result("noise", "host", "pending", "for systemd", waits="reboot")]
    assert decide(facts, host.machine.plan(), waiting, Wishes()).action == GO
    facts = host.machine.write(f"/boot/initrd.img-{OLD}", "rebuilt").facts()
    assert decide(facts, host.machine.plan(), waiting, Wishes()).action == REFUSE
