"""A fixture host that boots: the roles' real templates and drivers, a stand-in for grub-mkconfig, and GRUB's part."""

import base64
import os
import re
import subprocess

import machines
import yaml
from ansible_collections.hosttune.gpu.plugins.module_utils.boot import count, grub, guard
from ansible_collections.hosttune.gpu.plugins.module_utils.boot.trial import locked
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import engine
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.module_utils.system.system import System
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog, templates
from fake_network import FakeNetwork, Port, over_ssh

OLD, NEW = "6.17.0-1014-nvidia", "6.17.0-1021-nvidia"

MKCONFIG = r"""
set -e
. ./etc/default/grub
for file in ./etc/default/grub.d/*.cfg; do [ ! -e "$file" ] || . "$file"; done
[ "$GRUB_DEFAULT" != saved ] || GRUB_DEFAULT='${saved_entry}'
printf '%s\n' 'if [ "${next_entry}" ] ; then' 'set default="${next_entry}"' else "set default=\"$GRUB_DEFAULT\"" fi
entry() {
    echo "menuentry '$1' --class os \$menuentry_id_option 'id-$1' {"
    echo "linux /boot/vmlinuz-$2 root=/dev/nvme0n1p2 ro $GRUB_CMDLINE_LINUX $GRUB_CMDLINE_LINUX_DEFAULT"
    printf '%s\n' "initrd /boot/initrd.img-$2" '}'
}
set -- $(ls -r boot | sed -n 's/^vmlinuz-//p')
entry Ubuntu "$1"
echo "submenu 'Advanced' \$menuentry_id_option 'advanced' {"
for release; do entry "$release" "$release"; done
echo '}'
for file in ./etc/grub.d/*; do [ ! -x "$file" ] || pkgdatadir=./usr/share/grub "$file"; done
echo '### END ###'
"""
LIBRARY = """
prepare_grub_to_access_device() { echo "search --set=root --fs-uuid 1234"; }
make_system_path_relative_to_its_root() { echo ".$1"; }
grub_add_tab() { cat; }
grub_quote() { cat; }
"""
GRUB = """
prefix=./boot/grub
set() { declare -g "$1"; }
insmod() { :; }
search() { :; }
save_env() { :; }
load_env() { for name in "${@:3}"; do declare -g "$name=$(sed -n "s/^$name=//p" "$2")"; done; }
"""
REPORT = """
printf '%s\\n' "$default" "$hosttune_trial" "$hosttune_menu" "$hosttune_tries"
"""


class Commands(System):
    """Answers the commands that the boot concerns run."""

    def __init__(self, machine):
        super().__init__(Directory(str(machine.root)), str(machine.root))
        self.port_up = self.ssh = True
        self.port, self.ports_down, self.jobs, self.ran = "enP7s7", [], [], []
        # A test that sets `network` describes every interface itself.
        self.network = None

    def run(self, argv, timeout=120, stdin=""):
        self.ran.append(" ".join(argv))
        if argv[0] == "grub-mkconfig":
            with open(self.path(argv[2]), "w") as menu:
                done = subprocess.run(["sh", "-c", MKCONFIG], cwd=self.root, stdout=menu, stderr=subprocess.PIPE)
            return Output(done.returncode, "", done.stderr.decode())
        if argv[0] in ("ip", "nmcli", "ping"):
            ports = [Port(self.port, carrier=self.port_up), *(Port(name, carrier=False) for name in self.ports_down)]
            return (self.network or FakeNetwork(*ports)).run(argv)
        if "list-jobs" in argv:
            return Output(0, self.jobs.pop(0) if self.jobs else "", "")
        return Output(0, "active\n" if self.ssh else "inactive\n", "")


class GrubHost:
    """A Spark with one kernel, running its default entry."""

    def __init__(self, root):
        machine = self.machine = machines.spark(root)
        machine.write("/etc/default/grub", 'GRUB_DEFAULT=0\nGRUB_CMDLINE_LINUX_DEFAULT="quiet"\nGRUB_CMDLINE_LINUX=""')
        machine.write("/etc/default/grub.d/iommu.cfg", 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX iommu.passthrough=0"')
        machine.write("/usr/share/grub/grub-mkconfig_lib", LIBRARY).write("/etc/apt/apt.conf.d/70debconf", "")
        machine.write(grub.ENV, grub.edit_env(None, {})).write("/etc/grub.d/README", "")
        machine.write("/usr/bin/python3", "").path("/run").mkdir(exist_ok=True)
        machine.link("/etc/systemd/system/sockets.target.wants/ssh.socket", "/usr/lib/systemd/system/ssh.socket")
        machine.answer("management", over_ssh("enP7s7"))
        self.system, self.boots = Commands(machine), 0
        self.install(OLD)
        self.boot()

    def text(self, path):
        return self.machine.path(path).read_text()

    def env(self, path=count.PATH):
        return grub.parse_env(self.system.host.read(path))

    def set_env(self, **values):
        count.write(self.system, grub.ENV, values)

    def set_count(self, **values):
        count.write(self.system, count.PATH, values)

    def update_grub(self):
        assert self.system.run(["grub-mkconfig", "-o", grub.MENU]).rc == 0

    def arm(self):
        with locked(self.system) as trial:
            trial.shut_down()

    def hook(self):
        with locked(self.system) as trial:
            trial.follow_update()

    def install(self, release, modules=("mlx5_core", "r8127")):
        """As apt would, with its hooks."""
        for name in ("vmlinuz", "initrd.img"):
            self.machine.write(f"/boot/{name}-{release}", f"{name} {release}")
        for module in modules:
            self.machine.write(f"/lib/modules/{release}/kernel/{module}.ko.zst", "")
        self.machine.write(f"/lib/modules/{release}/modules.dep", "\n".join(f"kernel/{m}.ko.zst:" for m in modules))
        self.update_grub()
        self.hook()

    def apply(self, concern, check=False, absent=False, **variables):
        """What the role's task does."""
        plan = self.machine.plan(**variables)
        role = catalog.ROOT / "roles" / concern
        task = yaml.safe_load((role / "tasks/main.yml").read_text())[-1]["hosttune.gpu.apply"]
        section = {"wanted": {}} if absent else dict(plan["concerns"][concern])
        section["take_over"] = [c["what"] for c in plan["clashes"] if c["concern"] == concern and not absent]
        files = [
            {
                "path": file["path"],
                "base64": base64.b64encode(
                    templates.render(role / "templates" / file["template"], plan, concern).encode()
                    if "template" in file
                    else b"a program"
                ),
                "mode": int(file.get("mode", "0644"), 8),
            }
            for file in (task["files"] if section["wanted"] else ())
        ]
        request = {
            "concern": concern,
            "section": section,
            "files": files,
            "units": task.get("units"),
            "run": {"id": "t"},
        }
        return engine.apply(self.system, {**request, **self.machine.sent_secrets()}, check)

    def tune(self, **variables):
        return [
            change for concern in ("boot_guard", "cmdline") for change in self.apply(concern, **variables)["changes"]
        ]

    def revert(self):
        for concern in ("cmdline", "boot_guard"):
            self.apply(concern, absent=True)

    def _run_section(self):
        """GRUB's language is close enough to bash's for the generated section to run as it is."""
        section = self.text(grub.MENU).partition("set hosttune_this_menu")
        script = re.sub(r"(?ms)^ *menuentry .*?^ *}$", "", "".join(section[1:]))
        done = subprocess.run(["bash", "-c", GRUB + script + REPORT], cwd=self.machine.root, capture_output=True)
        default, trial, *saved = done.stdout.decode().splitlines()[-4:]
        if trial:
            self.set_count(hosttune_menu=saved[0], hosttune_tries=saved[1])
        return default, trial.split()

    def boot(self, fallback=False):
        """GRUB's part of a boot, which the guests' scenarios show for the real one."""
        default, more = self._run_section()
        entry = grub.default_entry(self.system.host, grub.parse(self.text(grub.MENU)), self.env(grub.ENV))
        if default == grub.FALLBACK_ID or fallback:
            commands = self.text("/boot/hosttune/good.cfg").replace("${hosttune_folder}", "/boot/hosttune")
            entry, more = grub.parse("menuentry x {\n" + commands + "}").items[0], []
            entry["release"] = entry["kernel"].rpartition("vmlinuz-")[2]
        self.entry = entry
        self.boots += 1
        self.machine.write("/proc/cmdline", " ".join([f"BOOT_IMAGE={entry['kernel']}", *entry["args"], *more]))
        self.machine.write("/proc/sys/kernel/osrelease", entry["release"])
        self.machine.write("/proc/sys/kernel/random/boot_id", f"boot-{self.boots}")
        for key, name in (("isolcpus", "isolated"), ("nohz_full", "nohz_full")):
            cpus = re.findall(rf"\b{key}=[a-z_,]*(\S+)", " ".join(entry["args"]))
            self.machine.write(f"{machines.CPU}/{name}", "".join(cpus))
        self.machine.path("/run/hosttune-retired-args").unlink(missing_ok=True)
        return self

    def confirm(self):
        guard.confirm(self.system, 0)
        return self

    def fail_twice(self):
        """Two boots that never reach their services, and then the fallback."""
        return self.boot().boot().boot().confirm()

    def statuses(self, **variables):
        results = self.machine.audit(**variables)
        return [(r["check"], r["status"]) for r in results if r["check"] in ("cmdline", "boot", "kernel")]

    def tree(self):
        """/etc, /boot, /usr and /var, with their directories."""
        paths = [path for top in ("etc", "boot", "usr", "var") for path in self.machine.path(top).rglob("*")]
        return {
            str(path): os.readlink(path)
            if path.is_symlink()
            else path.is_file() and (path.read_bytes(), path.stat().st_mode)
            for path in paths
            if path.name != "lib"
        }


def tuned(root):
    host = GrubHost(root)
    host.tune()
    return host.boot().confirm()


ALL_OK = [("cmdline", "ok"), ("boot", "ok"), ("kernel", "ok")]
