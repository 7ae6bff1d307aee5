"""Rule 3: a value of the user's is tried live before it is saved, and the last good boot keeps its own."""

import os

import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import own_values
from ansible_collections.hosttune.gpu.plugins.module_utils.boot.entry import VALUES
from ansible_collections.hosttune.gpu.plugins.module_utils.concerns.boot_guard.plan import revert_blockers
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.concerns import BY_NAME, CONCERNS, ROLES
from ansible_collections.hosttune.gpu.plugins.module_utils.store.migration import FILES_WITH_VALUES
from ansible_collections.hosttune.gpu.plugins.module_utils.system import reach
from boot_hosts import tuned
from test_apply import converge
from test_settings import CASES, host  # noqa: F401
from tuned_trees import edit_record, rendered, run_script

WITH_OWN_VALUES = tuple(concern.name for concern in CONCERNS if concern.own_values)
pytestmark = pytest.mark.parametrize("concern", WITH_OWN_VALUES)


def step(box, concern, **options):
    plan = box.machine.plan(**CASES[concern][0])
    section = plan["concerns"][concern]
    section["options"].update(options)
    return converge(box, rendered(plan, concern), concern=concern, section=section)


def is_saved(box, concern):
    return box.machine.path(f"{VALUES}/{concern}").exists()


def test_these_are_all_concerns_with_values_that_can_cut_the_host_off(concern):
    kinds = {name: getattr(BY_NAME[name].handler, "SETTINGS", ()) for name in ROLES}
    assert tuple(name for name in kinds if any(kind.cuts_off for kind in kinds[name])) == WITH_OWN_VALUES


def test_a_value_is_saved_only_once_the_controller_has_connected_again(host, concern):  # noqa: F811
    _variables, read, wanted = CASES[concern]
    trial = step(host, concern, reconnect=True)["trial"]
    assert read(host) == wanted and not is_saved(host, concern)
    step(host, concern, trial=trial)
    assert read(host) == wanted and is_saved(host, concern)


def test_a_trial_that_nobody_confirms_is_undone_by_its_script(host, concern):  # noqa: F811
    read = CASES[concern][1]
    before, trial = read(host), step(host, concern, reconnect=True)["trial"]
    run_script(host.machine, host.read(f"/run/hosttune-rollback-{concern}.sh"))
    assert read(host) == before
    with pytest.raises(HosttuneError, match="could not be reached while .* was on trial"):
        step(host, concern, trial=trial)
    assert not is_saved(host, concern)


def test_a_value_that_fails_the_hosts_own_test_is_undone_and_not_tried_again(host, concern, monkeypatch):  # noqa: F811
    _variables, read, wanted = CASES[concern]
    before = read(host)
    with monkeypatch.context() as patch, pytest.raises(HosttuneError, match="had no default route"):
        patch.setattr(reach, "lost", lambda *_: ["the management port had no default route"])
        step(host, concern)
    with pytest.raises(HosttuneError, match="hosttune_retry_values=true"):
        step(host, concern)
    assert read(host) == before and not is_saved(host, concern)
    step(host, concern, retry=True)
    assert read(host) == wanted


def test_a_value_under_which_the_host_went_down_is_named(host, concern):  # noqa: F811
    step(host, concern, reconnect=True)
    host.machine.write("/proc/sys/kernel/random/boot_id", "boot-2")
    with pytest.raises(HosttuneError, match="the host went down while"):
        step(host, concern)


def test_new_values_put_a_boot_on_trial_and_the_last_good_boot_keeps_its_own(tmp_path, concern):
    grub_host = tuned(tmp_path)
    grub_host.machine.write(f"{VALUES}/{concern}", "good")
    grub_host.arm()
    assert "hosttune.trial=1" in grub_host.boot().confirm().text("/proc/cmdline")
    assert "hosttune.trial=1" not in grub_host.boot().confirm().text("/proc/cmdline")
    grub_host.machine.write(f"{VALUES}/{concern}", "fatal")
    grub_host.arm()
    facts = grub_host.fail_twice().machine.facts()
    assert facts["boot"]["on_fallback"] and f"hosttune_{concern}" in facts["boot"]["guard"]["rejected"]["why"]
    assert grub_host.text(f"{own_values.COPIES}/{concern}") == "good\n" and facts[concern]["withheld"]
    assert revert_blockers(facts, ["boot_guard"]) and not revert_blockers(facts, ["boot_guard", concern])


@pytest.mark.parametrize(("written", "kept"), [(900, True), (1100, False)])
def test_the_last_good_boot_keeps_an_earlier_releases_values_if_it_started_with_them(host, concern, written, kept):  # noqa: F811
    old = FILES_WITH_VALUES[concern][0]
    edit_record(host.machine.write(old, "confirmed").write("/proc/stat", "btime 1000"), "boot_guard")
    edit_record(host.machine, concern, files={old: {"sha256": "", "mode": 0o644}})
    os.utime(host.machine.path(old), (written, written))
    step(host, concern)
    assert not host.machine.path(old).exists() and host.machine.path(f"{own_values.COPIES}/{concern}").exists() == kept
