"""Signs of trouble that no setting shows."""

from __future__ import annotations

from ...core.concern import Concern
from . import audit, devices, facts, gpu, known_good, memory

CONCERN = Concern(
    "health",
    needs=("nic_hotplug", "memory_guard"),
    checks={**memory.CHECKS, **gpu.CHECKS, **devices.CHECKS, **known_good.CHECKS},
    read=facts.read,
    check=audit.check,
    mask=facts.mask,
    review=audit.review,
    history=known_good.news,
)
