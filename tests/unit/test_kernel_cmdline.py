"""Plan, apply and audit of the kernel command line."""

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import extlinux, grub
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns import quirks
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import Refusal
from ansible_collections.hosttune.gpu.plugins.module_utils.model import kernel_cmdline
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.applied import plan_in_force
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from boot_hosts import ALL_OK, NEW, OLD, GrubHost, tuned
from test_boot_parsers import JETPACK

RECIPE = (
    "default_hugepagesz=1G hugepagesz=1G hugepages=4 isolcpus=managed_irq,domain,16-19 nohz_full=16-19 "
    "rcu_nocbs=16-19 rcu_nocb_poll irqaffinity=0-15"
)
DROP_IN = "/etc/default/grub.d/zz-hosttune.cfg"


def stopped_by(machine, **variables):
    return "\n".join(blockers(machine.facts(), machine.plan(**variables), ("boot_guard", "cmdline")))


def test_a_spark_gets_the_recipe_and_keeps_the_vendors_arguments(tmp_path):
    host = GrubHost(tmp_path)
    assert host.statuses() == [("cmdline", "drift"), ("boot", "drift"), ("kernel", "ok")]
    host.tune()
    assert host.statuses()[0] == ("cmdline", "pending")
    assert f"ro iommu.passthrough=0 {RECIPE} quiet" in host.boot().confirm().text("/proc/cmdline")
    assert host.statuses() == ALL_OK and host.tune() == []


def test_check_mode_names_the_changes_and_makes_none(tmp_path):
    host = GrubHost(tmp_path)
    before = host.tree()
    foreseen = host.tune(check=True)
    assert host.tree() == before and {DROP_IN, f"{grub.MENU} generated"} <= set(foreseen) <= set(host.tune())


def test_a_removed_value_leaves_no_token_and_waits_for_a_reboot(tmp_path):
    host = GrubHost(tmp_path)
    host.tune(kernel_args="a=1 pci=x;y[0]*")
    assert " a=1 pci=x;y[0]* " in host.boot().confirm().text("/proc/cmdline")
    host.tune()
    assert "a=1" not in host.text(grub.MENU)
    assert host.machine.audit("cmdline")[0]["reason"] == "the running kernel still has a=1 pci=x;y[0]*"
    assert host.boot().confirm().statuses() == ALL_OK


def test_keep_and_none_go_part_by_part(tmp_path):
    host = tuned(tmp_path)
    variables = {"isolated_cpus": "keep", "hugepages": "none"}
    host.tune(**variables)
    assert "domain,16-19" in host.text(grub.MENU) and "hugepage" not in host.text(grub.MENU)
    assert host.statuses(**variables)[0] == ("cmdline", "pending")


def test_a_revert_leaves_everything_as_it_was(tmp_path):
    host = GrubHost(tmp_path)
    host.machine.write("/etc/default/grub.d/daqiri-tuning.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX isolcpus=4"')
    host.update_grub()
    before = host.tree()
    assert "daqiri-tuning.cfg also sets isolcpus=4" in stopped_by(host.machine)
    host.tune(take_over=True)
    assert "isolcpus=4" not in host.text(grub.MENU)
    host.boot().confirm().tune(isolated_cpus="18-19")
    host.revert()
    assert host.tree() == before


def test_a_later_drop_in_that_overwrites_the_line_is_named(tmp_path):
    host = GrubHost(tmp_path)
    host.machine.write("/etc/default/grub.d/zzz.cfg", 'GRUB_CMDLINE_LINUX_DEFAULT="splash"')
    host.machine.write("/etc/default/grub.d/a.cfg", '# isolcpus=1\nGRUB_CMDLINE_LINUX="early"')
    assert stopped_by(host.machine).startswith("/etc/default/grub.d/zzz.cfg is read after")
    assert "\n" not in stopped_by(host.machine)
    host.tune(take_over=True)
    assert host.boot().confirm().statuses() == ALL_OK


def test_an_overwrite_that_only_the_generated_menu_shows_is_not_installed(tmp_path):
    host = tuned(tmp_path)
    host.machine.write("/etc/default/grub.d/zzz.cfg", "unset GRUB_CMDLINE_LINUX")
    menu = host.text(grub.MENU)
    with pytest.raises(HosttuneError, match="lacks the planned .*isolcpus"):
        host.tune(isolated_cpus="19")
    assert host.text(grub.MENU) == menu


def test_other_tuning_in_the_systems_own_file_is_never_back_up(tmp_path):
    host = GrubHost(tmp_path)
    host.machine.write("/etc/default/grub", 'GRUB_CMDLINE_LINUX="isolcpus=4"')
    assert "/etc/default/grub sets isolcpus=4" in stopped_by(host.machine, take_over=True)
    assert stopped_by(host.machine, isolated_cpus="4") == stopped_by(host.machine, isolated_cpus="keep") == ""


@pytest.mark.parametrize("script", ["exit 1", "kill -9 $PPID"])
@pytest.mark.parametrize("then", [{"isolated_cpus": "19"}, {"isolated_cpus": "none"}])
def test_a_run_that_dies_between_the_drop_in_and_the_menu_is_finished_by_the_next(tmp_path, script, then):
    host = tuned(tmp_path)
    menu, beside = host.text(grub.MENU), sorted(host.machine.path("/boot/grub").iterdir())
    host.machine.write("/etc/grub.d/50_bad", f"#!/bin/sh\n{script}").path("/etc/grub.d/50_bad").chmod(0o755)
    with pytest.raises(HosttuneError, match="grub-mkconfig failed"):
        host.tune(**then)
    assert host.text(grub.MENU) == menu and host.statuses(**then)[0] == ("cmdline", "drift")
    host.machine.path("/etc/grub.d/50_bad").unlink()
    host.tune(**then)
    assert "16-19" not in host.text(grub.MENU)
    assert sorted(host.machine.path("/boot/grub").iterdir()) == beside


def test_an_edited_menu_is_drift_and_is_fixed(tmp_path):
    host = tuned(tmp_path)
    host.machine.write(grub.MENU, host.text(grub.MENU).replace("hugepages=4", "hugepages=40"))
    assert host.statuses() == [("cmdline", "drift"), ("boot", "advice"), ("kernel", "ok")]
    assert "changed unnoticed" in host.machine.audit("boot")[0]["reason"]
    assert f"{grub.MENU} generated" in host.tune() and host.statuses() == ALL_OK


def test_a_kernel_that_ignores_the_arguments(tmp_path):
    host = tuned(tmp_path)
    host.machine.write(f"/boot/config-{OLD}", "#\nCONFIG_NO_HZ_IDLE=y")
    assert host.statuses()[0] == ("cmdline", "advice")
    host.machine.write(f"{machines.CPU}/isolated", "")
    assert host.statuses()[0] == ("cmdline", "blocked")


def test_a_snapshot_with_only_the_running_line(tmp_path):
    machine = machines.spark(tmp_path)
    plan = machine.plan()
    assert (plan["kernel"], plan["kernel_args"]) == (OLD, RECIPE.split())
    assert machine.audit("cmdline")[0]["status"] == "drift"
    machine.write("/proc/cmdline", RECIPE).write(f"{machines.CPU}/isolated", "16-19")
    machine.write(f"{machines.CPU}/nohz_full", "16-19")
    assert machine.audit("cmdline")[0]["status"] == "ok"
    machine.path("/proc/cmdline").unlink()
    assert machine.audit("cmdline")[0]["status"] == "unknown"


def test_pages_go_to_the_nics_node(tmp_path):
    machine = machines.rtx(tmp_path)
    assert "hugepages=1:4" in machine.plan()["kernel_args"]
    assert "hugepages=4" in machine.write("/proc/sys/kernel/osrelease", "5.15.0-1-generic").plan()["kernel_args"]


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        ("isolcpus=3", "use hosttune_isolated_cpus"),
        ("hugepages=3", "use hosttune_hugepages"),
        ("hugepagesz=1G hugepages=3", "use hosttune_hugepages"),
        ("x=" + "y" * 1900, "the kernel takes 2047"),
    ],
)
def test_extra_arguments_that_cannot_work(tmp_path, args, problem):
    with pytest.raises(Refusal, match=f"hosttune_kernel_args=.*{problem}"):
        machines.spark(tmp_path).plan(kernel_args=args)


def test_a_second_pool_may_be_added(tmp_path):
    assert machines.spark(tmp_path).plan(kernel_args="hugepagesz=2M hugepages=8")["kernel_args"][-1] == "hugepages=8"


@pytest.mark.parametrize(
    ("release", "needs"), [("7.0.0-1019-nvidia", True), ("7.0.0-1019-nvidia-64k", False), (NEW, False)]
)
def test_the_plan_is_for_the_kernel_that_boots_next(tmp_path, release, needs):
    host = tuned(tmp_path)
    host.install(release)
    plan = host.machine.plan()
    assert plan["kernel"] == release and ("kho=off" in plan["kernel_args"]) == needs
    facts = host.machine.facts()
    on_host = audit(facts, plan_in_force(facts, catalog.profiles(), {}))
    assert [r["subject"] for r in on_host if "kho=off" in r["reason"] and r["status"] == "drift"] == [release] * needs


@pytest.mark.parametrize(
    ("release", "inside"), [("6.8.0-9", False), ("6.8.0-45-generic", True), ("6.11.0-1", True), ("6.17.0-1", False)]
)
def test_a_range_of_kernels(release, inside):
    assert quirks.applies({"from": "6.8.0-45", "before": "6.17"}, release) == inside


def test_page_sizes_that_the_next_kernel_lacks(tmp_path):
    host = GrubHost(tmp_path)
    host.install(NEW)
    quirk = [{"kernels": NEW, "page_sizes": "2M", "why": "it is built so"}]
    assert "hugepagesz=2M" in host.machine.plan(kernel_quirks=quirk)["kernel_args"]
    host.machine.write(f"/boot/config-{NEW}", "#\nCONFIG_ARM64_64K_PAGES=y")
    assert "hugepagesz=512M" in host.machine.plan()["kernel_args"]
    with pytest.raises(Refusal, match="choose from 2M, 512M, 16G"):
        host.machine.plan(hugepage_size="1G")


@pytest.mark.parametrize(
    ("path", "content", "name"),
    [
        ("/boot/efi/loader/loader.conf", "", "the boot loader is systemd-boot"),
        ("/etc/os-release", 'ID=rhel\nID_LIKE=fedora\nPRETTY_NAME="RHEL 9.4"', "RHEL 9.4 is not supported"),
        ("/boot/vmlinuz", "", "no boot loader was found"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(tmp_path, path, content, name):
    machine = machines.spark(tmp_path).write(path, content)
    assert stopped_by(machine).startswith(name)
    assert stopped_by(machine, workload="inference") == ""


def test_jetpack(tmp_path):
    host = GrubHost(tmp_path)
    machine = host.machine.write("/proc/cmdline", "root=PARTUUID=1 rw").write(extlinux.MENU, JETPACK.encode())
    machine.write("/boot/Image", b"\0Linux version %s (%s)\0Linux version 5.15.148-tegra (builder)")
    assert machine.plan()["concerns"]["boot_guard"]["mode"] == "none" and machine.plan()["kernel"] == "5.15.148-tegra"
    assert host.apply("cmdline")["changes"] == [extlinux.MENU] and host.apply("cmdline")["changes"] == []
    assert f"rootwait {RECIPE}\n" in host.text(extlinux.MENU) and host.statuses()[0] == ("cmdline", "pending")

    machine.write(extlinux.MENU, host.text(extlinux.MENU).replace("rootwait", "rootwait video=x", 1).encode())
    assert host.statuses()[0] == ("cmdline", "drift")
    host.apply("cmdline")
    assert f"video=x {RECIPE}\n" in host.text(extlinux.MENU)
    host.apply("cmdline", absent=True)
    assert host.text(extlinux.MENU) == JETPACK.replace("rootwait", "rootwait video=x")


@pytest.mark.parametrize(
    ("running", "lasting"),
    [
        ("rd.shell=1 hosttune.trial=1 panic=10 rd.shell=0 rd.emergency=reboot rd.timeout=90 a", "rd.shell=1 a"),
        ("hosttune.trial=1 panic=10 panic=5 rd.shell=1", "panic=5 rd.shell=1"),
    ],
)
def test_only_the_arguments_of_a_trial_do_not_last(running, lasting):
    assert kernel_cmdline.lasting(running) == lasting.split()
