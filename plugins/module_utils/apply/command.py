"""What the command on the host needs to know in the inventory's absence."""

from __future__ import annotations

import os

from ..common import HosttuneError
from .driver import Driver

TIMER = "hosttune-metrics.timer"


class Command(Driver):
    """Also starts the metrics timer, and takes its file away with it: stale metrics would look healthy."""

    def after(self) -> None:
        tx = self.tx
        if tx.wanted:
            tx.record.update(variables=tx.wanted["inputs"], kernel=tx.wanted.get("kernel"))
            for table, seen in tx.options.items():
                tx.record.setdefault(table, {}).update(seen)
        old, new = (side.get("metrics", {}).get("file") for side in (tx.previous, tx.wanted))
        if old and old != new and tx.host.exists(old) and tx.change(f"{old} removed"):
            tx.system.remove(old)
        if not self.manages("metrics"):
            return
        tx.make_folder(os.path.dirname(new))
        stopped = tx.system.run(["systemctl", "is-active", "--quiet", TIMER]).rc
        if (stopped or tx.wanted["metrics"] != tx.previous.get("metrics")) and tx.change(f"{TIMER} started"):
            said = self.start(TIMER) or self.start("hosttune-metrics.service")
            if said or not tx.host.exists(new):
                raise HosttuneError(f"the timer did not write {new}. {said}")
