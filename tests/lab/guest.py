"""One guest: its QEMU process, and what a test does to it."""

from __future__ import annotations

import dataclasses
import json
import os
import select
import shlex
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import qemu, slots
from .cache import LabError
from .image import image

NICS = ("0000:01:00.0", "0000:01:00.1", "0002:01:00.0", "0002:01:00.1")
PORTS = ("enp1s0f0np0", "enp1s0f1np1", "enP2p1s0f0np0", "enP2p1s0f1np1")
VARIANTS = ("desktop", "server")
BOOT_TIMEOUT = 400

SSH_CONFIG = """\
Host {name}
    HostName 127.0.0.1
    Port {port}
    User lab
    IdentityFile "{key}"
    IdentitiesOnly yes
    BatchMode yes
    StrictHostKeyChecking no
    UserKnownHostsFile /dev/null
    LogLevel ERROR
    KexAlgorithms curve25519-sha256
    ConnectTimeout 30
    ServerAliveInterval 5
    ServerAliveCountMax 12
    ControlMaster auto
    ControlPath "{directory}/ssh-%r"
    ControlPersist 600
"""


@dataclasses.dataclass(frozen=True)
class Spec:
    """A guest to start. The fields are the keys of a platform in molecule.yml."""

    name: str = "spark-1"
    state: str = "booted"
    identity: str = "spark"
    cpus: int = 4
    memory: int = 4096
    variant: str = "desktop"
    arch: str = dataclasses.field(default_factory=qemu.default_arch)
    nodes: int = 1
    secure_boot: bool = False
    cabled: bool = False
    parallel: bool = False

    def __post_init__(self) -> None:
        for field, choices in (("identity", qemu.SMBIOS), ("variant", VARIANTS), ("arch", qemu.BOARDS)):
            if getattr(self, field) not in choices:
                raise LabError(f"{field} is {getattr(self, field)!r}: use one of {', '.join(choices)}")
        if not (1 <= self.cpus <= 4 and 256 <= self.memory <= 4096):
            raise LabError(f"cpus is {self.cpus} and memory {self.memory}: use 1-4 CPUs and 256-4096 MiB")
        if self.nodes not in (1, 2) or self.cpus % self.nodes or self.memory % self.nodes:
            raise LabError(f"nodes is {self.nodes!r}: use 1, or 2 with even numbers for cpus and memory")
        if self.secure_boot not in ((True, False) if self.arch == "arm64" else (False,)):
            raise LabError(f"secure_boot is {self.secure_boot!r}: use false, or true with arch arm64")

    @property
    def machine(self) -> list[str]:
        firmware = qemu.uefi(self.secure_boot) if self.arch == "arm64" else []
        wires = qemu.wires() if self.cabled else []
        board = qemu.machine(self.identity, self.cpus, self.memory, self.arch, self.nodes, self.parallel)
        return [*board, *firmware, *wires]

    @property
    def number(self) -> int:
        """What the name ends with, or 1. It sets the guest's addresses in inventories/lab."""
        last = self.name.rpartition("-")[2]
        return int(last) if last.isdigit() else 1


class Guest:
    """A guest lives in a directory, so that one process can start it and another use it."""

    def __init__(self, directory: Path, slot: slots.Slot | None = None, detached: bool = False) -> None:
        record = json.loads((directory / "guest.json").read_text())
        self.directory = directory
        self.spec = Spec(**record["spec"])
        self.name = self.spec.name
        self.port: int = record["port"]
        self.ssh_config = directory / "ssh_config"
        self.inventory = directory / "inventory.json"
        self._slot = slot
        self._detached = detached
        self._process: subprocess.Popen[bytes] | None = None

    @classmethod
    def create(cls, directory: Path, spec: Spec, slot: slots.Slot, detached: bool = False) -> Guest:
        if (directory / "guest.json").exists() and cls(directory).pid:
            raise LabError(f"{spec.name} already runs in the lab {directory.parent.name}: stop it, or name another lab")
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True, mode=0o700)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        (directory / "guest.json").write_text(json.dumps({"spec": dataclasses.asdict(spec), "port": port}))
        guest = cls(directory, slot, detached)
        (directory / "image").symlink_to(image(spec.arch))
        key = image(spec.arch) / "key"
        guest.ssh_config.write_text(SSH_CONFIG.format(name=spec.name, port=port, key=key, directory=directory))
        guest.inventory.write_text(json.dumps({"spark-hosts": {"hosts": {spec.name: guest.connection}}}, indent=2))
        return guest

    @property
    def connection(self) -> dict[str, Any]:
        """Its inventory variables. The name is an SSH alias, so that the guest never passes for the controller."""
        return {
            "ansible_user": "lab",
            "ansible_port": self.port,
            "ansible_ssh_common_args": f"-F {shlex.quote(str(self.ssh_config))}",
            "ansible_control_path": f"{self.directory}/ssh-lab",
            "ansible_pipelining": True,
            "ansible_python_interpreter": "/usr/bin/python3",
            "lab_number": self.spec.number,
        }

    def __repr__(self) -> str:
        return f"<guest {self.name}>"

    # Commands and files

    def ssh(self, user: str = "root") -> list[str]:
        return ["ssh", "-F", str(self.ssh_config), f"{user}@{self.name}"]

    def run(
        self, command: str, check: bool = True, user: str = "root", stdin: str = "", timeout: float = 600
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command. Unless `check` is off, a failure raises with the command's output."""
        done = subprocess.run(
            [*self.ssh(user), command], input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout
        )
        if check and done.returncode:
            raise LabError(f"{self.name}: `{command}` exited with {done.returncode}\n{done.stdout}{done.stderr}")
        return done

    def out(self, command: str, user: str = "root") -> str:
        """What a command that must succeed prints, stripped."""
        return self.run(command, user=user).stdout.strip()

    def put(self, path: str, content: str | bytes | Path, mode: int = 0o644) -> None:
        """Write text, bytes or a local file's content to a path, making its directories."""
        data = content.read_bytes() if isinstance(content, Path) else content
        command = [*self.ssh(), f"install -D -m {mode:o} /dev/stdin {shlex.quote(path)}"]
        subprocess.run(command, input=data.encode() if isinstance(data, str) else data, check=True)

    def until(self, command: str, timeout: float = 120) -> str:
        """Repeat a command until it succeeds, and return what it printed."""
        deadline = time.monotonic() + timeout
        while (done := self.run(command, check=time.monotonic() > deadline)).returncode:
            time.sleep(1)
        return done.stdout.strip()

    @property
    def host(self) -> Any:
        """The guest as a testinfra host, logged in as root."""
        import testinfra

        return testinfra.get_host(f"ssh://root@{self.name}", ssh_config=str(self.ssh_config), controlpersist=0)

    def console(self) -> str:
        """Everything that GRUB and the kernel have written to the serial port since the start or restore."""
        log = self.directory / "console.log"
        return log.read_text(errors="replace") if log.exists() else ""

    # The twin

    def unplug(self) -> None:
        """Take the NIC off the PCI bus, as a Spark does when its last cable is pulled."""
        self.run(f"for f in {' '.join(NICS)}; do echo 1 >/sys/bus/pci/devices/$f/remove; done; udevadm settle")

    def plug(self) -> None:
        """Bring the NIC back, reset. Units that udev starts for it may still be running on return."""
        self.run("echo 1 >/sys/bus/pci/rescan && udevadm settle")

    def cables(self, p0: bool = True, p1: bool = True) -> None:
        """Choose which physical ports have a carrier, until the next boot."""
        self.run(f"echo {p0 + 2 * p1} >/sys/module/twin/parameters/cables")

    def install_second_kernel(self) -> str:
        """Install a kernel that GRUB prefers to the first, and return its release."""
        self.run("DEBIAN_FRONTEND=noninteractive apt-get -qy install /opt/lab/debs/*.deb")
        return self.out(f"cd /lib/modules && ls -d *-rt-{self.spec.arch}")

    # Boots

    def boot_id(self) -> str:
        return self.out("cat /proc/sys/kernel/random/boot_id")

    def reboot(self, timeout: float = BOOT_TIMEOUT) -> None:
        """Reboot in good order, and wait until the next boot that lets us in has started all its units."""
        before = self.boot_id()
        self.run("systemctl reboot", check=False)
        self.wait(after=before, timeout=timeout)

    def reset(self, wait: bool = True) -> None:
        """Cut the power and restore it: what the guest has not written to its disk is lost."""
        qemu.monitor(self.directory, "system_reset")
        self.disconnect()
        if wait:
            self.wait()

    def wait(self, after: str | None = None, timeout: float = BOOT_TIMEOUT, settled: bool = True) -> None:
        """Wait for SSH, in a boot whose id is not `after`, and unless `settled` is off for systemd's last job."""
        deadline = time.monotonic() + timeout
        command = f'test "$(cat /proc/sys/kernel/random/boot_id)" != "{after}"'
        if settled:
            command += " && systemctl is-system-running --wait | grep -qxE 'running|degraded'"
        while self._greeted(deadline):
            self.disconnect()
            with suppress(subprocess.TimeoutExpired):
                if not self.run(command, check=False, timeout=deadline - time.monotonic()).returncode:
                    return
            time.sleep(1)
        raise LabError(f"{self.name} did not come up within {timeout:.0f} s. Its console:\n{self.console()[-3000:]}")

    def disconnect(self) -> None:
        """Close the shared SSH connections."""
        for master in self.directory.glob("ssh-*"):
            subprocess.run(["ssh", "-F", "none", "-S", master, "-O", "exit", self.name], capture_output=True)

    def _greeted(self, deadline: float) -> bool:
        """Wait for sshd's banner. QEMU takes a connection at once and retries it slowly, so knock each second."""
        with ExitStack() as stack:
            knocks: list[socket.socket] = []
            while time.monotonic() < deadline:
                self._require_running()
                for old in knocks[:-10]:
                    old.close()
                knocks = knocks[-10:]
                with suppress(OSError):
                    knocks.append(stack.enter_context(socket.create_connection(("127.0.0.1", self.port), 1)))
                time.sleep(1)
                for knock in select.select(knocks, [], [], 0)[0]:
                    with suppress(OSError):
                        if knock.recv(4) == b"SSH-":
                            return True
        return False

    # The process and its saved states

    @property
    def pid(self) -> int | None:
        """QEMU's process id while it runs. A reused id has another working directory."""
        with suppress(OSError, ValueError):
            pid = int((self.directory / "pid").read_text())
            if Path(f"/proc/{pid}/cwd").samefile(self.directory):
                return pid
        return None

    def _require_running(self) -> None:
        if not self.pid:
            raise LabError(f"{self.name} is not running. {(self.directory / 'qemu.log').read_text()}")

    def launch(self, state: Path | None) -> None:
        """Start over from a saved state's directory, or without one boot the bare image."""
        if self._slot:
            self._kill()
        else:
            self._slot = slots.inherit(self._kill)
        command = [*self.spec.machine, *qemu.backends("disk.qcow2", "qcow2", self.port)]
        for stale in ("console.log", "qmp", "wire0", "wire1"):
            (self.directory / stale).unlink(missing_ok=True)
        if state:
            shutil.copyfile(state / "disk.qcow2", self.directory / "disk.qcow2")
            command += ["-incoming", f"exec:cat {shlex.quote(str(state / 'memory'))}"]
        else:
            disk = image(self.spec.arch) / "disk.raw"
            overlay = ["qemu-img", "create", "-qf", "qcow2", "-F", "raw", "-b", str(disk), "disk.qcow2"]
            subprocess.run(overlay, cwd=self.directory, check=True)
        with open(self.directory / "qemu.log", "w") as log:
            self._process = subprocess.Popen(
                command if self._detached else [*qemu.DIE_WITH_PARENT, *command],
                cwd=self.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[self._slot.fileno()],
                start_new_session=True,
            )
        (self.directory / "pid").write_text(str(self._process.pid))
        if state:
            self._resume()
        else:
            self.wait()

    def _resume(self) -> None:
        status = "inmigrate"
        while status == "inmigrate":
            time.sleep(0.1)
            self._require_running()
            with suppress(OSError):
                status = qemu.monitor(self.directory, "query-status")["status"]
        qemu.monitor(self.directory, "cont")
        self.run(f"echo {shlex.quote(self.name)} | tee /proc/sys/kernel/hostname >/etc/hostname && sync /etc/hostname")
        self.run(f"date -s @{time.time():.2f}")

    def export(self, state: Path) -> None:
        """Write memory and disk to a directory, and run on."""
        state.mkdir(parents=True, exist_ok=True)
        self.disconnect()
        qemu.save_memory(self.directory, "memory")
        shutil.copyfile(self.directory / "disk.qcow2", state / "disk.qcow2")
        (self.directory / "memory").replace(state / "memory")
        qemu.monitor(self.directory, "cont")

    def save(self, name: str) -> None:
        """Remember this moment for `restore`, for as long as the guest lives."""
        self.export(self.directory / "states" / name)

    def restore(self, name: str | None = None) -> None:
        """Go back to a saved moment or a shared state; by default to the state that the guest started from."""
        from .states import load

        own = self.directory / "states" / (name or self.spec.state)
        if own.exists():
            self.launch(own)
        else:
            load(self, name or self.spec.state)

    def _kill(self) -> None:
        self.disconnect()
        if pid := self.pid:
            os.kill(pid, signal.SIGKILL)
        if self._process:
            self._process.wait()
        while self.pid:
            time.sleep(0.05)

    def stop(self) -> None:
        self._kill()
        if self._slot:
            self._slot.close()
        shutil.rmtree(self.directory, ignore_errors=True)
        with suppress(OSError):
            self.directory.parent.rmdir()


Recipe = Callable[[Guest], None]
