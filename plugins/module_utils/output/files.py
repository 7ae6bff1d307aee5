"""Write a file that another program may read at any moment."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from ..common import HosttuneError


def write_file(path: str, text: str, mode: int | None = None, replace: bool = True) -> None:
    """Readers see the old file or the whole new one. Without `mode` a file keeps its own, or follows the umask."""
    data = text.encode(errors="backslashreplace")
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    beside = f"{folder}/.{name[:100]}.{os.urandom(4).hex()}~"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A device or a pipe, such as /dev/stdout, must not be renamed over.
            with open(path, "wb") as device:
                device.write(data)
            return
        if mode is None and os.path.exists(target):
            mode = stat.S_IMODE(os.stat(target).st_mode)
        with open(beside, "xb") as stream:
            if mode is not None:
                os.fchmod(stream.fileno(), mode)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if not replace and os.path.lexists(target):
            raise HosttuneError(f"{path} exists and is left as it is: give another name, or remove it")
        os.rename(beside, target)
    except OSError as error:
        raise HosttuneError(f"{path} could not be written ({error.strerror}): give a file that you may write") from None
    finally:
        with suppress(OSError):
            os.unlink(beside)
