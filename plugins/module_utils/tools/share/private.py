"""One user's own MPS daemon, for a host without the service. It ends with the last program that needs it.

Shares hold only among the clients of one daemon, so all of a user's programs meet in one directory. The launcher
becomes its program, and so leaves a keeper behind. Each keeper holds a shared lock while its program lives; the one
that can then lock the file alone is the last, and ends the daemon.
"""

from __future__ import annotations

import fcntl
import os
import stat
import subprocess
import time
from contextlib import suppress

from ...base.common import HosttuneError
from ...facts.jobs import started
from ...system import mps
from ...system.host import Host

DIRECTORY = "/tmp/hosttune-mps-{uid}"
KEEPER_NAME = "hosttune-keeper"
_POLL = 0.5
_TO_START = 10


def _own_directory() -> str:
    directory = DIRECTORY.format(uid=os.geteuid())
    with suppress(FileExistsError):
        os.mkdir(directory, 0o700)
    found = os.lstat(directory)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise HosttuneError(f"{directory} is not a directory that only this user can write: have it removed")
    return directory


def _needed(host: Host, directory: str) -> bool:
    """Whether the daemon is still needed. A program may have left children, which would run unconfined without it."""
    for pid in filter(str.isdecimal, host.list("/proc")):
        env = mps.environment_of(host, pid)
        ours = host.text(f"/proc/{pid}/comm") in (mps.PROCESS_NAME, KEEPER_NAME)
        if env.get(mps.PIPES) == directory and mps.PERCENTAGE in env and not ours:
            return True
    return bool(mps.clients(host, directory))


def _keep(host: Host, directory: str, users: int, program: int, life: str | None) -> None:
    os.chdir("/")
    null = os.open(os.devnull, os.O_RDWR)
    for name in os.listdir("/proc/self/fd"):
        if int(name) not in (users, null):
            os.dup2(null, int(name))
    with open("/proc/self/comm", "w", encoding="ascii") as comm:
        comm.write(KEEPER_NAME)
    while started(host, program) == life:
        time.sleep(_POLL)
    while True:
        fcntl.flock(users, fcntl.LOCK_UN)
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        if not _needed(host, directory):
            mps.stop(directory)
            return
        fcntl.flock(users, fcntl.LOCK_SH)
        time.sleep(2 * _POLL)


def _leave_keeper(host: Host, directory: str) -> None:
    """Start the process that stops the daemon later.

    It is detached from the program, and holds none of its files open.
    """
    program = os.getpid()
    life = started(host, program)
    with open(f"{directory}/users.lock", "ab") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        middle = os.fork()
        if middle == 0:
            try:
                os.setsid()
                if os.fork() == 0:
                    _keep(host, directory, users.fileno(), program, life)
            finally:
                os._exit(0)
        os.waitpid(middle, 0)


def _start(host: Host, directory: str, control: str) -> None:
    """The daemon's CUDA_* variables would bind every later client, so it gets none of this one's."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("CUDA_")}
    env.update({mps.PIPES: directory, mps.LOGS: directory, "PATH": f"{os.path.dirname(control)}:{env.get('PATH', '')}"})
    log = f"{directory}/start.log"
    with open(log, "wb") as output, suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [control, "-d"],
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            timeout=_TO_START,
            check=False,
        )
    if not mps.answers(host, directory):
        raise HosttuneError(
            f"{mps.CONTROL} did not start ({host.text(log) or 'it printed nothing'}): see {directory}/*.log"
        )


def join(host: Host, control: str) -> str:
    """The directory of a daemon that runs at least as long as this process."""
    directory = _own_directory()
    _leave_keeper(host, directory)
    with open(f"{directory}/start.lock", "ab") as starting:
        fcntl.flock(starting, fcntl.LOCK_EX)
        if not mps.answers(host, directory):
            _start(host, directory, control)
    return directory
