"""Let one test at a time use a host, so that no PCIe link carries two. Tests of other hosts go on beside it."""

from __future__ import annotations

import fcntl
import hashlib
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from ..task.host_run import run_directory


def _path(host: str) -> Path:
    return run_directory() / f"hosttune-testing-{hashlib.sha256(host.encode()).hexdigest()}"


def _take(lock: IO[bytes]) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False


@contextmanager
def alone_with(hosts: Iterable[str]) -> Iterator[None]:
    """Wait until all these hosts are free. Holding one while waiting for another would line a whole ring up."""
    wanted = sorted(set(hosts))
    while True:
        with ExitStack() as stack:
            if all(_take(stack.enter_context(_path(host).open("wb"))) for host in wanted):
                yield
                return
        time.sleep(0.2)
