"""hosttune_ptp: a declared port serves time, or follows a grandmaster."""

from __future__ import annotations

from ...base import values
from ...base.common import KEEP
from ...core.draft import Draft
from ...core.variable import Settable, Variable, problem_text
from ...model.network import Port, name_of
from .model import VIEW, DeclaredPtp, PtpSetup

# Both presets run the system clock and the NIC's on one time scale, as NVIDIA's guides do.
_PRESETS = {
    "sensor_bridge": {"role": "serve", "domain": 0, "utc": False},
    "aerial": {"role": "follow", "domain": 24, "utc": False, "max_offset_ns": 100},
}
_DEFAULTS = {"preset": None, "domain": 0, "timestamping": "hardware", "utc": True, "max_offset_ns": 1000}
_KEYS = values.mapping(
    {
        "port": values.text(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}", "write the name of one of hosttune_ports"),
        "preset": values.Choice(*_PRESETS),
        "role": values.Choice("serve", "follow"),
        "domain": values.integer(0, 127),
        "timestamping": values.Choice("hardware", "software"),
        "utc": values.boolean,
        "max_offset_ns": values.integer(1, 10**9),
    },
    ("port",),
)


def _parse(value: object) -> dict[str, object]:
    given = _KEYS(value)
    found = {**_DEFAULTS, **_PRESETS.get(given.get("preset"), {}), **given}
    if "role" not in found:
        raise ValueError(
            "it has neither preset nor role; add preset: sensor_bridge or aerial, or role: serve or follow"
        )
    return found


PTP: Variable[Settable[DeclaredPtp]] = Variable(
    "ptp",
    _parse,
    None,
    "PTP on a declared port: {port, preset (sensor_bridge or aerial) or role (serve or follow), domain, "
    "timestamping, utc, max_offset_ns}. A host that follows has its NTP service turned off.",
    ("ptp",),
    names=lambda asked: [asked["preset"] or asked["role"]],
)
VARIABLES = (PTP,)


def _setup(asked: DeclaredPtp, port: Port) -> PtpSetup:
    return {
        "interface": name_of(port),
        "role": asked["role"],
        "preset": asked["preset"],
        "domain": asked["domain"],
        "hardware": asked["timestamping"] == "hardware",
        "utc": asked["utc"],
        "max_offset_ns": asked["max_offset_ns"],
    }


def plan(draft: Draft) -> None:
    """phc2sys is a setting of its own, since a port without a clock needs none."""
    asked, facts = draft.get(PTP), draft.facts
    ports = [port for port in draft.plan["ports"] if port["state"] == "present" and port["interface"]]
    port = next((p for p in ports if isinstance(asked, dict) and asked["port"] in (p["name"], p["interface"])), None)
    if not port or not isinstance(asked, dict):
        if isinstance(asked, dict):
            known = (
                f"choose from {', '.join(port['name'] for port in ports)}" if ports else "declare it in hosttune_ports"
            )
            draft.refuse(PTP, asked["port"], f"this is no declared port; {known}")
        draft.concern("ptp", dict.fromkeys(("ptp", "phc2sys", "ntp"), KEEP if asked == KEEP else None))
        return
    setup, found = _setup(asked, port), VIEW.facts(facts)
    follows = setup["role"] == "follow"
    why = "the system clock follows the grandmaster, and NTP is off" if follows else "it serves the system's time"
    draft.state(
        "ptp", f"{setup['role']} on {setup['interface']}, domain {setup['domain']}", f"{draft.source(PTP)}: {why}"
    )
    settings = {"ptp": setup, "phc2sys": setup if setup["hardware"] else None, "ntp": "off" if follows else None}
    section = draft.concern("ptp", settings)
    errors = [f"{unit} runs PTP too; disable it with systemctl, or unset the variable" for unit in found["rivals"]]
    if setup["hardware"] and setup["interface"] in found["without_clock"]:
        errors.append(f"{setup['interface']} has no PTP clock; choose another port, or add timestamping: software")
    section["obstacles"] = [problem_text("ptp", asked["port"], error) for error in errors]
    if found["installed"] is False:
        draft.missing_package(section, PTP, asked["port"], "linuxptp")
