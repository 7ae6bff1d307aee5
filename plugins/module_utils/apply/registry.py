"""The driver of each concern."""

from __future__ import annotations

from .driver import Driver


def driver_for(concern: str) -> type[Driver]:
    """Import only the one that is needed: a host compiles whatever a module imports, at every task."""
    if concern == "boot_guard":
        from .boot_guard import BootGuard

        return BootGuard
    if concern == "cmdline":
        from .cmdline import Cmdline

        return Cmdline
    if concern == "hugepages":
        from .hugepages import Hugepages

        return Hugepages
    if concern == "pcie":
        from .pcie import Pcie

        return Pcie
    if concern == "network":
        from .network import Network

        return Network
    if concern == "nic":
        from .nic import Nic

        return Nic
    if concern == "governor":
        from .governor import Governor

        return Governor
    if concern == "noise":
        from .noise import Noise

        return Noise
    if concern == "gpu":
        from .gpu import Gpu

        return Gpu
    if concern == "app_env":
        from .app_env import AppEnv

        return AppEnv
    if concern == "command":
        from .command import Command

        return Command
    return Driver
