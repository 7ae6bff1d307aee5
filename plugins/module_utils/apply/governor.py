"""The governor, live."""

from __future__ import annotations

from ..common import HosttuneError
from ..facts.governor import governor_files
from .driver import Driver


class Governor(Driver):
    """Runs the same unit that the next boot will."""

    def _live(self) -> dict[str, str | None]:
        return {path: self.tx.host.text(path) for path in governor_files(self.tx.host).values()}

    def before(self) -> None:
        if self.manages("governor"):
            for path, now in self._live().items():
                self.tx.remember("governor", path, now, now != self.tx.wanted["governor"]["name"])

    def after(self) -> None:
        tx = self.tx
        if self.releases("governor"):
            self.give_back_values("governor")
        if not self.manages("governor"):
            return
        name = tx.wanted["governor"]["name"]
        others = sorted({str(now) for now in self._live().values()} - {name})
        if others and tx.change("CPU governor", ", ".join(others), name):
            said = self.start("hosttune-governor.service")
            wrong = [path for path, now in self._live().items() if now != name]
            if wrong:
                raise HosttuneError(f"{wrong[0]} does not read back {name} ({len(wrong)} CPUs). {said}")
