"""A fixture machine that answers commands and has state: a kernel, a network manager, timers and a clock.

The engine runs on it unchanged, and its shell scripts run in a real shell. No real command is reached from either:
a test adds the ones that it needs to `programs`, and any other fails the test.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import fake_managers
import machines
from ansible_collections.hosttune.gpu.plugins.module_utils.core.variable import Refusal
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline import schema
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.auditor import audit
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.engine import apply
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.gather import gather
from ansible_collections.hosttune.gpu.plugins.module_utils.pipeline.planner import blockers, make_plan
from ansible_collections.hosttune.gpu.plugins.module_utils.system import ethtool, ip
from ansible_collections.hosttune.gpu.plugins.module_utils.system.host import Output
from ansible_collections.hosttune.gpu.plugins.module_utils.system.snapshot import Directory
from ansible_collections.hosttune.gpu.plugins.module_utils.system.system import System
from ansible_collections.hosttune.gpu.plugins.plugin_utils.run.role_task import planned_section
from ansible_collections.hosttune.gpu.plugins.plugin_utils.task import catalog
from fake_kernel import NET, Failed, Kernel

MANAGERS = ("keyfiles", "ubuntu", "networkd")  # NetworkManager as on Debian and as on Ubuntu, and netplan's networkd
ADMIN, ADMIN_ADDRESS, CLIENT = "enP7s7", "192.0.2.10", "198.51.100.7"

# A fake command in a script sends its words to the test, and prints the answer once it has all of it.
_SHELL = r"""
_ask() {
    { printf '%s\037' "$@"; echo; } >/dev/fd/$ASK
    read -r _status _out </dev/fd/$ANSWER
    printf '%b' "$_out"
    return "$_status"
}
"""
_REAL_IN_SCRIPTS = ("cat", "rm", "grep")


class Killed(BaseException):
    """The step's process has ended, without any clean-up."""


class FakeHost(Directory):
    """Reads the machine as it is now. It is `live` only for what the fake kernel answers: no real library is asked."""

    def __init__(self, system):
        super().__init__(str(system.machine.root))
        self.system = system

    def forget(self):
        self._resolved = {"": "", "/": ""}
        vars(self).pop("manifest", None)

    def _run(self, argv, timeout, stdin):
        return self.system.execute(argv) if argv[0] in self.system.programs else super()._run(argv, timeout, stdin)

    def answer(self, name, work):
        if not re.fullmatch("netlink|management|network configuration|ethtool .*", name):
            return super().answer(name, work)
        self.live = True
        try:
            return work()
        finally:
            self.live = False


class FakeSystem(System):
    """`commands` has all that was run. The `killed_at`-th write or command from now raises Killed instead."""

    def __init__(self, machine, monkeypatch, manager="keyfiles", admin=ADMIN):
        self.machine, self.kernel = machine, Kernel(machine)
        super().__init__(FakeHost(self), str(machine.root))
        self.now, self.timers, self.services, self.commands, self.killed_at, self.boots = 0.0, {}, set(), [], None, 1
        self.programs = {
            "ip": self.kernel.ip,
            "ethtool": self.kernel.ethtool,
            "sh": self.sh,
            "sleep": lambda seconds: self.sleep(float(seconds)),
            "systemctl": self._systemctl,
            "systemd-run": self._systemd_run,
            "udevadm": lambda *_words: None,
            fake_managers.GENERATOR: fake_managers.generate,
        }
        self._tools = machine.path("/usr/libexec/fake")
        self._tools.mkdir(parents=True)
        for name in _REAL_IN_SCRIPTS:
            (self._tools / name).symlink_to(shutil.which(name))
        self._install(manager, admin)
        self._patch(monkeypatch)
        self.connect(ADMIN_ADDRESS)
        self._start_network()

    def _install(self, manager, admin):
        machine = self.machine.write("/usr/sbin/ethtool", "").write("/var/lib/other", "")
        if manager != "keyfiles":
            renderer = "networkd" if manager == "networkd" else "NetworkManager"
            port = f"{{addresses: [{ADMIN_ADDRESS}/24], routes: [{{to: 0.0.0.0/0, via: 192.0.2.1}}]}}"
            ports = f"  ethernets:\n    {admin}: {port}" if manager == "networkd" else ""
            machine.write("/etc/netplan/00-installer.yaml", f"network:\n  version: 2\n  renderer: {renderer}\n{ports}")
            machine.write("/usr/sbin/netplan", "").write(fake_managers.GENERATOR, "")
        if manager == "networkd":
            self.manager, self._unit = fake_managers.Networkd(self), "systemd-networkd"
            self.programs["networkctl"] = self.manager.networkctl
            return
        self.manager, self._unit = fake_managers.NetworkManager(self, manager == "ubuntu"), "NetworkManager"
        self.programs.update(nmcli=self.manager.nmcli, busctl=self.manager.busctl)
        profile = {"connection.id": "admin", "connection.uuid": "uuid-of-admin", "connection.type": "ethernet"}
        profile.update({"connection.interface-name": admin, "ipv4.method": "manual"})
        profile.update({"ipv4.address1": f"{ADMIN_ADDRESS}/24", "ipv4.route1": "0.0.0.0/0,192.0.2.1"})
        machine.write(f"{fake_managers.SAVED}/admin.nmconnection", fake_managers.keyfile(profile))

    def _patch(self, monkeypatch):
        """What hosttune asks the kernel without a file or a command, and the time that it waits."""
        monkeypatch.setattr(ip, "tables", lambda _host: self.kernel.tables())
        monkeypatch.setattr(ip, "way_to", lambda _host, address: self.kernel.way_to(address))
        monkeypatch.setattr(ethtool, "tuning", self.kernel.tuning)
        monkeypatch.setattr(ethtool, "permanent_address", lambda _name: None)
        clock = SimpleNamespace(**{**vars(time), "monotonic": lambda: self.now, "sleep": self.sleep})
        for name, module in list(sys.modules.items()):
            if ".hosttune.gpu.plugins.module_utils." in name and vars(module).get("time") is time:
                monkeypatch.setattr(module, "time", clock)

    def _start_network(self):
        self.machine.link(f"/run/systemd/units/invocation:{self._unit}.service", "/run/systemd/units/0123")
        fake_managers.generate("--root-dir", self.root)
        self.manager.boot()
        self._refresh()

    def _refresh(self):
        self.kernel.publish()
        self.host.forget()

    # What happens to it

    def connect(self, address):
        """From now on the controller's SSH connection ends at this address of the host."""
        self.machine.write(f"/proc/{os.getpid()}/environ", f"SSH_CONNECTION={CLIENT} 40000 {address} 22")

    def after(self, name, seconds, action):
        self.timers[name] = (self.now + seconds, action)

    def sleep(self, seconds):
        self.now += seconds
        while due := sorted((when, name) for name, (when, _action) in self.timers.items() if when <= self.now):
            self.timers.pop(due[0][1])[1]()
            self._refresh()

    def boot(self):
        """Only the network starts anew: what is on disk decides, and /run and the timers are gone."""
        shutil.rmtree(self.machine.path("/run"))
        self.timers, self.services, self.boots = {}, set(), self.boots + 1
        self.machine.write("/proc/sys/kernel/random/boot_id", f"boot-{self.boots}")
        self.kernel.boot()
        self._start_network()

    # Its commands

    def execute(self, argv):
        self.commands.append(" ".join(argv))
        assert argv[0] in self.programs, f"the fake system has no {argv[0]}"
        try:
            done = self.programs[argv[0]](*argv[1:])
        except Failed as failure:
            done = Output(1, "", str(failure))
        self._refresh()
        return done if isinstance(done, Output) else Output(0, done or "", "")

    def sh(self, *words):
        if words[0] != "-c" and not self.machine.path(words[0]).exists():
            raise Failed(f"sh: cannot open {words[0]}: No such file")
        script = words[1] if words[0] == "-c" else self.machine.path(words[0]).read_text()
        script = re.sub(r"(?<![\w/}])/(sys|proc|run|etc)/", rf"{self.root}/\1/", script)
        fakes = "".join(f"alias {name}='_ask {name}'\n" for name in self.programs if "/" not in name)
        (questions, ask), (answer, answers) = os.pipe(), os.pipe()
        env = {"PATH": str(self._tools), "ASK": str(ask), "ANSWER": str(answer)}
        command = ["/bin/sh", "-c", _SHELL + fakes + script]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "pass_fds": (ask, answer)}
        with subprocess.Popen(command, env=env, text=True, **pipes) as shell:
            os.close(ask)
            os.close(answer)
            with open(questions) as asked, open(answers, "w", buffering=1) as answering:
                for line in asked:
                    done = self.execute(line.replace(self.root, "").split("\x1f")[:-1])
                    print(done.rc, done.out.replace("\\", "\\\\").replace("\n", "\\n"), file=answering)
            out, err = shell.communicate()
        assert "not found" not in err, f"the fake system lacks a command: {err}"
        return Output(shell.returncode, out, err)

    def _systemd_run(self, *words):
        flags = dict(word.partition("=")[::2] for word in words if word.startswith("--"))
        unit = flags["--unit"] + (".timer" if "--on-active" in flags else ".service")
        if unit in self.timers or unit in self.services:
            raise Failed(f"Failed to start transient unit: Unit {unit} was already loaded or has a fragment file.")
        if "--on-active" in flags:
            self.after(unit, int(flags["--on-active"]), lambda: self.sh(words[-1]))
        else:
            self.services.add(unit)

    def _systemctl(self, verb, *units):
        for unit in units if verb == "stop" else ():
            self.timers.pop(unit, None)
            self.services.discard(unit)

    # As the engine sees it

    def _may_be_killed(self):
        if self.killed_at is not None:
            self.killed_at -= 1
            if self.killed_at < 0:
                self.killed_at = None
                raise Killed

    def run(self, argv, timeout=120, stdin=""):
        self._may_be_killed()
        return self.execute(argv)

    def write(self, *args, **more):
        self._may_be_killed()
        super().write(*args, **more)
        self.host.forget()

    def symlink(self, path, target):
        self._may_be_killed()
        super().symlink(path, target)
        self.host.forget()

    def remove(self, path):
        self._may_be_killed()
        super().remove(path)
        self.host.forget()

    def poke(self, path, value):
        self._may_be_killed()
        if found := re.fullmatch(f"{NET}/([^/]+)/mtu", path):
            return self.execute(["ip", "link", "set", "dev", found[1], "mtu", value]).err or None
        return super().poke(path, value)

    def set_cpus(self, pid, cpus):
        self.machine.write(f"/proc/{pid}/status", f"Cpus_allowed_list:\t{','.join(map(str, cpus))}")

    # As the controller drives it

    def facts(self, **variables):
        """Variables are given without their prefix."""
        self._refresh()
        named = schema.named(machines.prefixed(variables), catalog.profiles())
        return gather(self.host, catalog.profiles(), named=named)

    def plan(self, **variables):
        return make_plan(self.facts(**variables), catalog.profiles(), machines.prefixed(variables))

    def audit(self, **variables):
        facts = self.facts(**variables)
        return audit(facts, make_plan(facts, catalog.profiles(), machines.prefixed(variables)))

    def section(self, concern, **variables):
        """What the concern's role would send, or the Refusal that would stop it."""
        facts = self.facts(**variables)
        plan = make_plan(facts, catalog.profiles(), machines.prefixed(variables))
        if problems := blockers(facts, plan, (concern,)):
            raise Refusal(problems)
        return planned_section(plan, concern)

    def step(self, concern, section, check=False, **request):
        """One call of the engine. `request` may have its `operation`, `files` and `units`."""
        self._refresh()
        return apply(self, {"concern": concern, "section": section, "run": {"id": "one"}, **request}, check)

    def files(self, directory="/etc"):
        paths = [path for path in self.machine.path(directory).rglob("*") if path.is_file()]
        return {str(path).removeprefix(self.root): path.read_bytes() for path in paths}
