import io
import json
import subprocess
import sys
import tarfile

import machines
import pytest
from ansible_collections.hosttune.gpu.plugins.module_utils.base.common import HosttuneError
from ansible_collections.hosttune.gpu.plugins.module_utils.system import program, snapshot
from ansible_collections.hosttune.gpu.plugins.plugin_utils.cli import main
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import zipapp


def tar(path, members):
    """Bytes make a file, and text a link."""
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
            else:
                member.size = len(content)
            archive.addfile(member, None if isinstance(content, str) else io.BytesIO(content))
    return str(path)


def printed(capsys, *argv):
    main([*map(str, argv), "--json"])
    return json.loads(capsys.readouterr().out)


def test_a_snapshot_gives_the_same_results_and_holds_no_secret(tmp_path, capsys):
    machine = machines.spark(tmp_path / "host").driver({"000f:01:00.0": {"integrated": True}})
    machine.write("/sys/class/dmi/id/product_serial", "SERIAL42").service("a.service", "/bin/a --key SERIAL42")
    machine.write("/proc/cmdline", "ro rd.iscsi.password=SERIAL42 quiet")
    machine.write("/etc/fstab", "//nas/a /a cifs password=SERIAL42 0 0")
    archive = tmp_path / "spark.tar.gz"
    assert main(["snapshot", str(archive), "--root", str(machine.root)]) == 0
    capsys.readouterr()
    with tarfile.open(archive) as packed:
        assert not any(b"SERIAL42" in packed.extractfile(member).read() for member in packed if member.isfile())
    for command in ("check", "plan"):
        assert printed(capsys, command, "--root", archive) == printed(capsys, command, "--root", machine.root)
    assert main(["snapshot", str(archive), "--root", str(machine.root)]) == 2, "it overwrites nothing"


def test_a_snapshot_of_this_machine_gives_its_facts(tmp_path, capsys):
    assert main(["snapshot", str(tmp_path / "here.tar.gz")]) == 0
    capsys.readouterr()
    live, packed = printed(capsys, "facts"), printed(capsys, "facts", "--root", tmp_path / "here.tar.gz")
    for key in ("cpus", "identity", "nics", "os", "services", "management", "privileged"):
        assert packed[key] == live[key]


def test_an_archive_reads_as_its_directory(captured, capsys):
    name = "32intel64-2p8co2t+8ve"
    facts = printed(capsys, "facts", "--root", captured(name))
    assert facts == printed(capsys, "facts", "--root", captured(name, unpacked=True))
    assert [(nic["interface"], nic["mrrs"], nic["numa_node"]) for nic in facts["nics"]] != []
    assert {(nic["mrrs"], nic["numa_node"]) for nic in facts["nics"]} == {(None, 0)}


def test_no_link_leads_outside(tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("secret")
    links = {"sys/a": str(outside), "sys/b": "../../outside", "sys/c": "c", "sys/up": "/"}
    (tmp_path / "root/sys").mkdir(parents=True)
    for name, target in links.items():
        (tmp_path / "root" / name).symlink_to(target)
    for root in (str(tmp_path / "root"), tar(tmp_path / "a.tgz", links)):
        host = snapshot.open_snapshot(root)
        assert {host.read(path) for path in ("/sys/a", "/sys/b", "/sys/c", "/../outside", f"/sys/up{outside}")} == {
            None
        }
        assert (host.list("/sys/up"), host.run(["getent", "passwd", "root"]).rc) == (["sys"], 127)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"sys/../../x": b""}, "outside"),
        ({"sys/big": bytes(2000)}, "limit"),
        ({"a": b"", "b": b""}, "neither sys nor proc"),
        ({"sys/a": b"", "hosttune-snapshot.json": b'{"format": 3}'}, "newer"),
        ({"sys/a": b"", "hosttune-snapshot.json": b"{"}, "damaged"),
    ],
)
def test_bad_archives_are_refused(tmp_path, monkeypatch, members, words):
    monkeypatch.setattr(snapshot, "MAX_UNPACKED", 1000)
    with pytest.raises(HosttuneError, match=words):
        snapshot.open_snapshot(tar(tmp_path / "a.tgz", members)).text("/sys/a")


@pytest.mark.parametrize("prepare", [program.with_bytecode, bytes], ids=["bytecode", "source"])
def test_the_command_on_a_host_is_one_reproducible_file(tmp_path, capsys, prepare):
    assert zipapp.build() == zipapp.build()
    (tmp_path / "hosttune").write_bytes(prepare(zipapp.build()))
    root = machines.igx(tmp_path / "igx").root
    command = [sys.executable, "-I", "-S", tmp_path / "hosttune", "check", "--json", "--root", root]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, json.loads(done.stdout)) == (1, printed(capsys, "check", "--root", root))


def test_a_command_with_bytecode_compiles_none_of_its_modules(tmp_path):
    compiled = program.with_bytecode(zipapp.build())
    assert program.with_bytecode(compiled) == compiled
    (tmp_path / "hosttune").write_bytes(compiled)
    code = (
        "import sys; sys.path.insert(0, sys.argv[1]);"
        "sys.addaudithook(lambda event, args: event == 'compile' and print(args[1]));"
        "import hosttune.cli.main; print(hosttune.cli.main.__file__)"
    )
    output = subprocess.run([sys.executable, "-IS", "-c", code, tmp_path / "hosttune"], capture_output=True, text=True)
    assert [line for line in output.stdout.split() if "hosttune" in line] == [
        f"{tmp_path}/hosttune/hosttune/cli/main.pyc"
    ]


@pytest.mark.parametrize(
    "typed",
    [
        ["-e", "hosttune_isolated_cpus=17, 18"],
        ["-e", "hosttune_isolated_cpus='17 18' hosttune_mrrs=512"],
        ["-e", '{"hosttune_isolated_cpus": [17, 18]}'],
        ["-e", "@vars.yml"],
    ],
)
def test_extra_variables(tmp_path, capsys, monkeypatch, typed):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vars.yml").write_bytes(b"\xef\xbb\xbfansible_user: me\r\nhosttune_isolated_cpus:\r\n- 17\r\n- 18\r\n")
    assert printed(capsys, "plan", "--root", machines.spark(tmp_path / "s").root, *typed)["isolated_cpus"] == "17-18"


def test_a_snapshot_from_before_a_variable_was_set_claims_nothing_about_it(tmp_path):
    machine = machines.spark(tmp_path).answer("reader", {"live": True, "privileged": True})
    plan = machine.plan(
        ports=[{"name": "cam0", "interface": "enp1s0f0np0", "address": "192.168.0.101/24"}],
        ptp={"port": "cam0", "preset": "sensor_bridge"},
        programs={"radio": {"gpu_share": 25}},
        sysfs={"/sys/kernel/mm/transparent_hugepage/enabled": "never"},
        roce=True,
    )
    assert [plan["concerns"][name].get("obstacles", []) for name in ("ptp", "programs", "sysfs", "roce")] == [[]] * 4
