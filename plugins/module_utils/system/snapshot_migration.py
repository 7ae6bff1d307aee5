"""Bring the answers in a snapshot of format 1 up to format 2.

Format 1 gained keys without a new number, and had some errors only as English sentences.
"""

from __future__ import annotations

from ..base.common import Json

_NOT_ASKED = (
    "snapshot",
    "no NVIDIA driver",
    "not asked",
    "Library Not Found",
    "Insufficient Permissions",
    "operating system",
)
_FAILURES = {
    "pynvml": "no pynvml",
    **dict.fromkeys(_NOT_ASKED, "not asked"),
    "hung": "hung",
    "mismatch": "version mismatch",
}
_CONFIGURATION: Json = {
    "broken": [],
    "renderers": {},
    "device_rules": [],
    "built_on": {},
    "switched_off": {},
    "wired_enabled_by": [],
}
_PORT_CONFIG: Json = {
    "file": "",
    "id": "",
    "backend": None,
    "kind": "port",
    "names": [],
    "mac": None,
    "drivers": [],
    "paths": [],
    "firm": True,
    "yields": False,
    "stacked": [],
    "needed_by": [],
}
_PROFILE: Json = {
    "id": "",
    "uuid": "",
    "file": "",
    "stored": None,
    "saved": False,
    "port": None,
    "wired": False,
    "names": [],
    "mac": None,
    "drivers": [],
    "paths": [],
    "parent": None,
    "autoconnect": True,
    "priority": 0,
    "member": False,
    "mtu": None,
    "dhcp": True,
    "gateway": False,
    "addresses": [],
    "routes": [],
    "extras": [],
}


def _path_in(sentence: str) -> str:
    """The file of ours that an error names: by its path, or as a unit."""
    words = sentence.split()
    if not words[0].startswith("/") or words[1] in ("overrides", "resets"):
        return "/etc/systemd/system/" + (words[0] if words[-1] == "disabled" else words[-1])
    return words[0]


def _errors(answers: Json) -> None:
    if "faults" in answers:
        answers["file errors"] = {
            concern: [{"path": _path_in(text), "text": text} for text in texts]
            for concern, texts in answers.pop("faults").items()
        }
    for overrides in answers.get("overrides", {}).values():
        for override in overrides:
            override["path"] = _path_in(override["problem"])
    for answer in answers.get("nvml", {}).values():
        if "error" in answer:
            answer["failure"] = next((kind for words, kind in _FAILURES.items() if words in answer["error"]), "failed")


def _configuration(found: Json) -> Json:
    profiles = [{**_PROFILE, "port": p["id"].removeprefix("hosttune-"), **p} for p in found["profiles"]]
    return {
        **_CONFIGURATION,
        **found,
        "claims": [{**_PORT_CONFIG, **config} for config in found["claims"]],
        "profiles": profiles,
    }


def _missing_keys(answers: Json) -> None:
    for name, answer in answers.items():
        if name == "boot":
            answers[name] = {"signed_menu": False, "unsigned": False, **answer}
        elif name == "network configuration":
            answers[name] = _configuration(answer)
        elif name == "ptp":
            answers[name] = {"firmware_skipped": None, **answer}
        elif name.startswith("owner "):
            answers[name] = {"nm_unmanaged": False, "permanent_mac": None, **answer}


def from_format_1(answers: Json) -> None:
    """Changes them in place."""
    _errors(answers)
    _missing_keys(answers)
