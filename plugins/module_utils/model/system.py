"""The operating system, its services and its jobs."""

from __future__ import annotations

from typing import TypedDict

from .work import Inside


class Os(TypedDict):
    """ID, ID_LIKE and PRETTY_NAME of os-release."""

    id: str | None
    like: list[str]
    name: str | None


class Kernel(TypedDict):
    """The kernel that runs."""

    release: str | None
    cmdline: str | None
    boot_id: str | None
    modules: list[str] | None


class Services(TypedDict):
    """`setters` lists, for each topic such as `governor`, the administrator's services that set it too."""

    readable: bool
    enabled: list[str]
    setters: dict[str, list[str]]


class _FileError(TypedDict):
    path: str  # empty for an error of the whole concern
    text: str


class FileError(_FileError, total=False):
    """Why a file of ours would not work at the next boot."""

    fix: str  # what the owner has to do, where a run would not fix it


class Override(TypedDict):
    """Something that is not ours to change, so that a run does not fix it."""

    path: str  # the file of ours that it defeats
    problem: str
    fix: str


class Job(Inside):
    """A process that works with a GPU or an RDMA device."""

    pid: int
    name: str
    device: str
