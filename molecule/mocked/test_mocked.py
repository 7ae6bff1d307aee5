"""What needs perftest or NVIDIA's driver, against mocks of them. The two guests have no wire between them."""

from lab import REPO, playbook

DRIVER = REPO / "molecule/audit/mock_driver"
PERFTEST = """#!/bin/sh
echo "$*" >>/run/perftest.log
case "$*" in *192.168.*) printf 'BW average[Gb/sec]\\n 65536 100 0.00 92.50 0.1\\n' ;; *) sleep 300 ;; esac
"""


def roles(folder, *names):
    listed = ", ".join(f"hosttune.gpu.{name}" for name in names)
    (folder / "play.yml").write_text(f"- {{hosts: all, become: true, gather_facts: false, roles: [{listed}]}}")
    return folder / "play.yml"


def test_each_port_is_a_perftest_client_of_its_peers_server(guests, tmp_path):
    for guest in guests:
        guest.put("/usr/local/sbin/ping", "#!/bin/sh\n", 0o755)
        guest.put("/usr/local/sbin/ib_write_bw", PERFTEST, 0o755)
    said = " ".join(playbook(roles(tmp_path, "network", "link_test"), guests).output.split())
    for guest, peer in zip(guests, (2, 1)):
        assert f"-> spark-{peer} tx (192.168.100.{peer}): 9000-byte packets pass; ib_write_bw 92.5 Gb/s" in said
        calls = {line.partition("-d ")[2] for line in guest.out("cat /run/perftest.log").splitlines()}
        assert {"rocep1s0f0 -p 18515", f"rocep1s0f0 -p 18515 192.168.100.{peer}"} <= calls and len(calls) == 4
        assert guest.run("grep -qsa 'ib_write_b[w]' /proc/[0-9]*/cmdline", check=False).returncode


def test_a_clock_lock_and_persistence_survive_a_reboot(guest, tmp_path):
    guest.put("/usr/local/bin/nvidia-smi", DRIVER / "nvidia-smi", 0o755)
    guest.run("touch /dev/nvidiactl")
    playbook(roles(tmp_path, "gpu"), guest, {"hosttune_gpu_clocks": 2100}, env={"PYTHONPATH": str(DRIVER)})
    guest.reboot()
    assert guest.out("cat /run/mock-gpu/lock /run/mock-gpu/persistence").split() == ["2100", "1"]


def test_a_page_size_that_the_next_kernel_lacks_is_refused(guests):
    guests[1].install_second_kernel()
    quirk = [{"kernels": "*-rt-*", "page_sizes": "2M", "why": "the lab says so"}]
    play = playbook(
        "site.yml", guests[1], {"hosttune_kernel_quirks": quirk, "hosttune_hugepage_size": "1G"}, check=False
    )
    assert play.rc and "the kernel that boots next lacks it; choose from 2M" in " ".join(play.output.split())
