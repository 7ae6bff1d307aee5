"""The audit on a host and over a fleet, snapshots, and a NIC that leaves and comes back."""

import json
import subprocess
import tarfile

from lab import NICS, playbook
from lab.asking import files, mrrs, problems, results
from lab.playbooks import TOOLS

MAP = """import mmap, os, time
f = os.open("/mnt/small/{}", os.O_CREAT | os.O_RDWR)
os.ftruncate(f, 2 << 20)
m = mmap.mmap(f, 0)
m[0] = 1"""


def test_without_root_it_says_what_it_could_not_read(guest):
    found = results(guest, user="lab")
    assert [(r["status"], "root" in r["fix"]) for r in found if r["check"] == "mrrs"] == [("unknown", True)]
    assert {r["status"] for r in found} <= {"ok", "skipped", "unknown", "advice"}


def test_a_snapshot_gives_the_results_of_the_live_host(guest, tmp_path):
    guest.put("/etc/dgx-release", "DGX_SERIAL_NUMBER=TOPSECRET1")
    wifi = "network:\n  wifis:\n    wlan0:\n      access-points:\n        home:\n          password: TOPSECRET2\n"
    guest.put("/etc/netplan/50-wifi.yaml", wifi, mode=0o600)
    guest.run(f"setpci -s {NICS[0]} CAP_EXP+8.w=2000:7000")
    archive = tmp_path / "spark.tar.gz"
    subprocess.run(
        ["base64", "-d"], input=guest.out("hosttune snapshot - | base64").encode(), stdout=archive.open("wb")
    )
    with tarfile.open(archive) as packed:
        assert not any(b"TOPSECRET" in packed.extractfile(member).read() for member in packed if member.isfile())
    subprocess.run(["tar", "xf", archive], cwd=tmp_path, check=True)
    live = results(guest)
    assert ("mrrs", "drift") in [(r["check"], r["status"]) for r in live]
    for root in (archive, tmp_path / "hosttune-snapshot"):
        done = subprocess.run([TOOLS / "hosttune", "check", "--json", "--root", root], capture_output=True, text=True)
        assert json.loads(done.stdout)["results"] == live


def test_the_playbook_changes_nothing_and_fails_on_drift_only_when_asked(fresh, tmp_path):
    fresh.run(f"setpci -s {NICS[0]} CAP_EXP+8.w=2000:7000")
    before = files(fresh, "/etc", "/var/lib/hosttune")
    stats = {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}
    play = playbook("playbooks/audit.yml", fresh, {"hosttune_report": str(tmp_path / "fleet.html")}, env=stats)
    assert play.changed == 0
    assert "drift: 1" in play.output.replace('"', "").partition("CUSTOM STATS")[2]
    assert "spark-1" in (tmp_path / "fleet.html").read_text()
    assert playbook("playbooks/audit.yml", fresh, {"hosttune_fail_on_drift": True}, check=False).rc == 2
    assert (files(fresh, "/etc", "/var/lib/hosttune"), mrrs(fresh)[0]) == (before, 512)


def test_only_the_hugepage_files_that_no_process_holds_are_freed(fresh):
    fresh.run("echo 4 > /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages")
    fresh.run("mkdir /mnt/small && mount -t hugetlbfs -o pagesize=2M none /mnt/small")
    fresh.put("/root/stale.py", MAP.format("rtemap_0"))
    fresh.put("/root/held.py", MAP.format("rtemap_1") + "; os.close(f); open('/run/held', 'w'); time.sleep(600)")
    fresh.run("python3 /root/stale.py && systemd-run python3 /root/held.py")
    fresh.until("test -e /run/held")
    assert [(r["status"], r["live"]) for r in results(fresh, "hugepage-files")] == [("advice", 1)]
    assert "rtemap_0" in fresh.out("hosttune free-hugepages")
    assert fresh.out("ls /mnt/small") == "rtemap_1"


def test_a_nic_that_leaves_and_comes_back_is_tuned_again_without_a_run(fresh):
    fresh.unplug()
    assert problems(fresh) == [("cable", "pending")]
    away = playbook("site.yml", fresh, {"hosttune_reboot": True})
    assert away.changed == 0
    fresh.plug()
    fresh.until("test $(lspci -vv -d 15b3: | grep -c 'MaxReadReq 4096') = 4")
    fresh.until("hosttune check")
    assert fresh.out("systemctl --failed --no-legend") == ""
