"""Whether a host accepts a new connection. One that is already open can outlive a change that locks everyone out."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ansible.errors import AnsibleError

from .ansible_api import Action

_ATTEMPT_SECONDS = 10


@contextmanager
def unshared(connection: Any) -> Iterator[None]:
    """Run each command over a new connection, which fails within a minute if the host stops answering."""
    connection.close()
    if getattr(connection, "transport", "") != "ssh":
        yield
        return
    # ssh takes the first value that it is given for an option, and these come first on its command line.
    arguments = connection.get_option("ssh_args")
    fresh = f"-o ControlPath=none -o ControlMaster=no -o ConnectTimeout={_ATTEMPT_SECONDS}"
    fresh += f" -o ServerAliveInterval={_ATTEMPT_SECONDS} -o ServerAliveCountMax=5"
    # Mitogen keeps a connection for each set of arguments, so these name a variable that no other attempt does.
    fresh += f" -o SendEnv=HOSTTUNE_{os.urandom(6).hex()}"
    connection.set_option("ssh_args", f"{fresh} {arguments or ''}")
    try:
        yield
    finally:
        connection.set_option("ssh_args", arguments)
        connection.close()


def is_local(action: Action) -> bool:
    """Whether the task runs on the controller without SSH, so that a new connection would prove nothing."""
    return str(action.connection.transport).rpartition(".")[2] == "local"


def connects_afresh(action: Action, seconds: float) -> bool:
    """Try for about `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(AnsibleError, OSError), unshared(action.connection):
            if action.run_shell("true")["rc"] == 0:
                return True
        if time.monotonic() > deadline:
            return False
        time.sleep(1)
