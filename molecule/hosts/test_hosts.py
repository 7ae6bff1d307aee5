"""Hosts as they come: locked down, tuned by hand, tuning themselves, and with another platform's profile."""

import subprocess

import pytest

from lab import REPO, playbook
from lab.asking import GOVERNORS, PAGES, files, mrrs, problems, results
from lab.playbooks import TOOLS

BY_HAND = {
    "/etc/default/grub.d/daqiri-tuning.cfg": 'GRUB_CMDLINE_LINUX="${GRUB_CMDLINE_LINUX} default_hugepagesz=1G '
    'hugepagesz=1G hugepages=1 isolcpus=3 nohz_full=3 rcu_nocbs=3 rcu_nocb_poll irqaffinity=0-2"\n',
    "/etc/netplan/40-cx7.yaml": "network:\n  version: 2\n  ethernets:\n"
    "    enp1s0f0np0:\n      addresses: [192.168.9.9/24]\n",
    "/etc/systemd/system/nic-mrrs.service": "[Unit]\nAfter=multi-user.target\n[Service]\nType=oneshot\n"
    "ExecStart=/usr/bin/setpci -d 15b3: CAP_EXP+8.w=0x4000:0x7000\n[Install]\nWantedBy=multi-user.target\n",
}


def test_bad_input_is_refused_whole_before_the_first_write(fresh):
    before = files(fresh, "/etc", "/var/lib", "/boot/grub/grub.cfg")
    ports = [{"name": "a", "interface": "enP7s7", "address": "10.9.9.1/24"}]
    bad = {"hosttune_govenor": "x", "hosttune_isolated_cpus": "3-9", "hosttune_hugepages": 9, "hosttune_ports": ports}
    play = playbook("site.yml", fresh, bad, check=False)
    output = " ".join(play.output.split())
    assert play.rc == 2
    for words in ("did you mean hosttune_governor", "CPU 4-9 is offline", "9 pages of 1G", "management"):
        assert words in output
    assert files(fresh, "/etc", "/var/lib", "/boot/grub/grub.cfg") == before


def test_under_lockdown_all_else_is_applied_to_an_rtx_pro_6000_host(fresh):
    fresh.run("echo integrity > /sys/kernel/security/lockdown")
    rtx = {"hosttune_profile": "rtx_pro_6000"}
    output = " ".join(playbook("site.yml", fresh, rtx).output.split())
    assert "Secure Boot" in output and "Waiting for a reboot: spark-1 (for cmdline" in output
    assert (mrrs(fresh), fresh.out(GOVERNORS)) == ([512] * 4, "performance")
    assert "isolcpus=managed_irq,domain,2-3" in fresh.out("cat /boot/grub/grub.cfg")
    assert [problem for problem in problems(fresh) if problem[1] != "pending"] == [("mrrs", "blocked")]
    fresh.run("systemctl restart hosttune-pcie.service")
    assert "hosttune.gpu." not in playbook("site.yml", fresh, rtx).output, "a blocked default permits the shortcut"

    fresh.run("echo powersave > /sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
    asked = playbook("site.yml", fresh, {**rtx, "hosttune_mrrs": 4096}, check=False)
    assert asked.rc == 2 and "lockdown" in asked.output
    assert fresh.out(GOVERNORS) == "performance"


@pytest.mark.full
def test_a_host_tuned_by_hand_is_refused_by_name_and_then_taken_over(fresh):
    for path, text in BY_HAND.items():
        fresh.put(path, text, mode=0o600)
    fresh.run("echo 'nodev /mnt/huge hugetlbfs pagesize=1G 0 0' >> /etc/fstab; mkdir /mnt/huge; mount /mnt/huge")
    fresh.run("systemctl enable --now nic-mrrs.service && update-grub")
    before = files(fresh, "/etc")
    refused = playbook("site.yml", fresh, check=False)
    assert refused.rc == 2 and "daqiri-tuning.cfg" in refused.output and "40-cx7.yaml" in refused.output
    assert files(fresh, "/etc") == before

    playbook("site.yml", fresh, {"hosttune_take_over": True, "hosttune_reboot": True})
    assert [token for token in fresh.out("cat /proc/cmdline").split() if "isolcpus" in token] == [
        "isolcpus=managed_irq,domain,2-3"
    ]
    assert (mrrs(fresh), fresh.out(f"cat {PAGES}"), problems(fresh)) == ([4096] * 4, "1", [])
    assert "ordering cycle" not in fresh.out("journalctl -b")
    fresh.run("systemctl restart nic-mrrs.service")
    assert all("nic-mrrs.service" in entry["reason"] for entry in results(fresh, "mrrs"))

    playbook("playbooks/revert.yml", fresh)
    assert files(fresh, "/etc") == before


@pytest.mark.full
def test_an_igx_orin_tunes_itself_and_is_never_rebooted(fresh, tmp_path):
    _, python, machine = fresh.out("python3 -V; uname -m").split()
    wheels = ["--python-version", python, "--python-platform", f"{machine}-manylinux_2_28", "ansible-core==2.16.*"]
    subprocess.run(
        [TOOLS / "uv", "pip", "install", "--system-certs", "-q", "--target", tmp_path / "lib", *wheels], check=True
    )
    subprocess.run([TOOLS / "python", "-m", "compileall", "-qq", "-x", "ansible_test|/modules/", tmp_path / "lib"])
    parts = [
        "-C",
        tmp_path,
        "lib",
        "-C",
        REPO,
        *["site.yml", "ansible.cfg", "collections", "meta", "playbooks", "plugins", "roles"],
    ]
    subprocess.run(["tar", "cf", tmp_path / "all.tar", "--exclude=ansible_test", *parts], check=True)
    fresh.put("/home/lab/all.tar", tmp_path / "all.tar")
    boot = fresh.boot_id()
    variables = "-e hosttune_profile=igx_orin -e hosttune_reboot=true"
    command = f"PYTHONPATH=lib LC_ALL=C.UTF-8 python3 -m ansible playbook -i localhost, -c local site.yml {variables}"
    fresh.run("tar xf all.tar", user="lab")
    output = " ".join(fresh.run(f"{command} 2>&1 | cat", user="lab", timeout=900).stdout.split())
    assert "failed=0" in output and "controller" in output and "hosttune check" in output, output
    assert fresh.boot_id() == boot
    assert "nvpmodel.service" in fresh.out("systemctl show -p After hosttune-governor.service")
    fresh.reboot()
    assert fresh.out("cat /sys/devices/system/cpu/isolated") == "2-3"
    assert (mrrs(fresh), fresh.out(GOVERNORS), problems(fresh)) == ([4096] * 4, "performance", [])
