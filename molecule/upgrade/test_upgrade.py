"""A guest that an earlier release tuned is checked, tuned and reverted by this one. The tests are in that order."""

import json
import re

import pytest

from lab import PORTS, playbook
from lab.asking import FAILING, GOVERNORS, files, mrrs, problems
from lab.release import released

DIRECTORIES = ("/etc", "/usr/local", "/mnt", "/boot/grub/grub.cfg")
STORE = "/var/lib/hosttune/measurements"
SECRET = "hf_Zk3qWv81LmXp"
ADDED = {"hosttune_kernel_args": "lab.added=1"}
# What each release is given. The first has neither of the other variables.
GIVEN = {
    "first_release": ADDED,
    "released": {
        **ADDED,
        "hosttune_env": {"HF_TOKEN": SECRET},
        "hosttune_sysctl": {"vm.swappiness": 11, "kernel.domainname": SECRET},
    },
}


def audit(guest, directory, variables=None):
    """What this release's audit.yml reports of the guest."""
    playbook("playbooks/audit.yml", guest, {**(variables or {}), "hosttune_report": str(directory / "fleet.html")})
    (host,) = json.loads((directory / "fleet.json").read_text())["hosts"]
    return host


def failing(host):
    return [(entry["check"], entry["status"]) for entry in host["results"] if entry["status"] in FAILING]


def guard(guest):
    return json.loads(guest.run("hosttune boot --json", check=False).stdout)["guard"]


def line(guest):
    return guest.out("cat /proc/cmdline").split()


def measurements(guest):
    return {label: json.loads(guest.out(f"cat {STORE}/{label}.json")) for label in ("before", "after")}


def originals(guest):
    """Without those of single interrupts: a boot numbers them anew, so the next run of any release drops them."""
    concerns = json.loads(guest.out("cat /var/lib/hosttune/state.json"))["concerns"]
    hidden = json.loads(guest.out("""cat /var/lib/hosttune/secrets.json || echo '{"values": {}}'"""))["values"]
    return {
        (name, setting, subject): hidden.get(value, value)
        for name, concern in concerns.items()
        for setting, values in concern["originals"].get("live", {}).items()
        for subject, value in values.items()
        if not re.match(r"/proc/irq/\d", subject)
    }


def as_a_whole(guest):
    live = guest.out("cat /proc/cmdline; ip -4 -br address; grep . /sys/class/net/*/mtu; nmcli -g NAME connection")
    return files(guest, *DIRECTORIES), live, guest.out("grub-editenv - list; ls /boot /boot/grub")


@pytest.fixture(scope="module", params=["released", pytest.param("first_release", marks=pytest.mark.full)])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def stock(guest, release):
    """The guest before any release had touched it."""
    guest.restore("booted")
    found = as_a_whole(guest)
    guest.restore(release)
    return found


@pytest.fixture(scope="module")
def on_trial(guest, release, stock):
    """The old release has stored measurements, and has put a boot on trial that is yet to be tried."""
    for label in ("before", "after"):
        guest.run(f"hosttune measure --seconds 1 --save {label}")
    playbook("site.yml", guest, GIVEN[release], ["--tags", "cmdline,sysctl,app_env"], checkout=released(release))
    assert guard(guest)["attempts_left"] == "2"
    guest.save("on-trial")
    return {"measurements": measurements(guest), "store": files(guest, STORE), "originals": originals(guest)}


def test_before_any_run_only_the_first_releases_plain_isolcpus_is_drift(guest, release, stock, tmp_path):
    plain = "isolcpus=2-3" in line(guest)
    assert plain == (release == "first_release")
    host = audit(guest, tmp_path)
    assert failing(host) == ([("cmdline", "drift")] if plain else [])
    (cmdline,) = (entry for entry in host["results"] if entry["check"] == "cmdline" and entry["wanted"])
    assert ("lacks the planned isolcpus" in cmdline["reason"]) if plain else (cmdline["status"] == "ok")
    good = {entry["check"] for entry in host["results"] if entry["status"] == "ok"}
    assert {"hugepages", "mrrs", "address", "mtu", "governor"} <= good


def test_a_check_sees_the_trial_and_the_measurements_and_writes_nothing(guest, release, on_trial, tmp_path):
    watched = (*DIRECTORIES, "/boot/hosttune", "/boot/grub/grubenv", "/var/lib/hosttune")
    before = files(guest, *watched)
    host = audit(guest, tmp_path, GIVEN[release])
    assert problems(guest) == [("cmdline", "pending")]  # by the old release's own command
    assert failing(host) == [("cmdline", "drift" if release == "first_release" else "pending")]
    assert host["measurements"] == on_trial["measurements"]
    assert files(guest, *watched) == before


def test_a_run_keeps_the_last_good_boot_the_trial_the_originals_and_the_links(guest, release, on_trial):
    good, boot = guard(guest)["good"], guest.boot_id()
    links = f"cat /sys/class/net/{{{PORTS[0]},{PORTS[2]}}}/carrier_changes; nmcli -g UUID,DEVICE connection | sort"
    before = guest.out(links)
    assert SECRET not in playbook("site.yml", guest, GIVEN[release], ["--diff"]).output

    now = guard(guest)
    assert (now["good"]["release"], now["good"]["args"]) == (good["release"], good["args"])
    assert (now["confirmed"], now["attempts_left"]) == (False, "2")
    assert on_trial["originals"] and on_trial["originals"].items() <= originals(guest).items()
    assert guest.run(f"grep -rls {SECRET} /etc /var/lib/hosttune /usr/local", check=False, user="lab").stdout == ""
    assert (SECRET in guest.out("hosttune env")) == (release == "released")
    assert files(guest, STORE) == on_trial["store"]
    assert (guest.boot_id(), guest.out(links)) == (boot, before)


def test_the_old_release_now_refuses_the_host(guest, release, on_trial):
    before = files(guest, *DIRECTORIES, "/var/lib/hosttune")
    play = playbook("site.yml", guest, checkout=released(release), check=False)
    assert play.rc and "from a newer hosttune" in " ".join(play.output.split())
    assert files(guest, *DIRECTORIES, "/var/lib/hosttune") == before


def test_the_next_boot_is_a_trial_of_the_new_line_and_is_confirmed(guest, release, on_trial):
    guest.reboot()
    assert {"hosttune.trial=1", "lab.added=1", "isolcpus=managed_irq,domain,2-3"} <= set(line(guest))
    guest.until("grep -q lab.added=1 /boot/hosttune/good.cfg")
    assert guard(guest)["confirmed"]
    assert problems(guest) == []
    assert guest.out("sysctl -n kernel.domainname") == (SECRET if release == "released" else "(none)")


def assert_reverts_to(guest, stock, on_trial):
    playbook("playbooks/revert.yml", guest)
    assert (mrrs(guest), guest.out(GOVERNORS)) == ([512] * 4, "powersave")
    guest.reboot()
    assert as_a_whole(guest) == stock
    assert files(guest, STORE) == on_trial["store"]


@pytest.mark.full
def test_a_revert_restores_what_was_there_before_either_release(guest, stock, on_trial):
    assert_reverts_to(guest, stock, on_trial)


@pytest.mark.full
def test_a_revert_needs_no_run_of_this_release_before_it(guest, stock, on_trial):
    guest.restore("on-trial")
    assert_reverts_to(guest, stock, on_trial)


@pytest.mark.full
def test_a_boot_that_the_old_guard_rejected_stays_rejected(guest, release):
    guest.restore(release)
    bad = {"hosttune_kernel_args": "rdinit=/missing init=/missing"}
    playbook("site.yml", guest, bad, ["--tags", "cmdline"], checkout=released(release))
    guest.reboot(timeout=900)
    assert "hosttune.fallback=1" in line(guest) and guard(guest)["rejected"]

    playbook("site.yml", guest, bad, check=False)
    guest.reboot(timeout=900)
    assert "hosttune.fallback=1" in line(guest) and "init=/missing" not in line(guest)
    assert "init=/missing" in guard(guest)["rejected"]["args"]
