"""Ansible's values as plain Python ones."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any


def plain(value: object) -> Any:
    """Ansible's strings, vault values and containers as plain JSON. What has no faithful text stays, to be refused."""
    if isinstance(value, Mapping):
        return {plain(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [plain(entry) for entry in value]
    if value is None or isinstance(value, (bool, datetime, bytes, set)):
        return value
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    return str(value).encode(errors="surrogateescape").decode(errors="replace")
