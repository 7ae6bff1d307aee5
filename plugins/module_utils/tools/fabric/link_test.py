"""Full-size pings and ib_write_bw, from this host's ports to the addresses that it is given."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from ...facts import jobs, pci
from ...facts.network import rdma
from ...model.fabric import LinkResult, Probe, Server, Shares, Verdict
from ...system import ip
from ...system.host import Host, find_command, run_command
from . import capacity

PERFTEST = "ib_write_bw"
_SERVE_SECONDS = 900
_CLIENT_SECONDS = 60
_WRITE_BITS = 65536 * 8
_CURES = (
    "reboot both hosts with the cable in, or take both off the mains for a minute; "
    "then look at `hosttune check pcie-link mrrs` on both, and at the switch"
)


def _interface_at(host: Host, address: str) -> str:
    tables = ip.tables(host)
    listed = tables["addresses"] if tables else {}
    return next((name for name, own in listed.items() if address in (text.partition("/")[0] for text in own)), "")


def _rdma_device(host: Host, interface: str) -> str | None:
    return next(iter(rdma.of_interface(host, interface)), None)


def _gbps(host: Host, interface: str) -> float | None:
    found = pci.read(host)
    address = next((nic["address"] for nic in found["nics"] if nic["interface"] == interface), None)
    return capacity.gbps(host.number(f"/sys/class/net/{interface}/speed"), found["pci"], address)


def _link_gbps(host: Host, interface: str) -> float | None:
    return capacity.gbps(host.number(f"/sys/class/net/{interface}/speed"), {}, None)


def _why_not(host: Host, interface: str) -> str:
    """What keeps perftest off a port."""
    if find_command(PERFTEST) is None:
        return "perftest is not installed"
    if _rdma_device(host, interface) is None:
        return f"{interface} has no RDMA device"
    busy = [job for job in jobs.read(host) or () if job["name"] != PERFTEST]
    return f"{busy[0]['name']} (pid {busy[0]['pid']}) is at work" if busy else ""


def _perftest(host: Host, interface: str, server: Server) -> list[str]:
    # With rdma_cm (-R) the address chooses the GID, whose index differs between hosts. A count of writes is
    # measured more surely than a duration, for which perftest must first calibrate against a steady clock.
    words = [str(find_command(PERFTEST)), "-R", "-F", "-N", "--report_gbits", "-n", str(server["writes"])]
    words += ["-d", str(_rdma_device(host, interface)), "-p", str(server["tcp_port"])]
    return [*words, "--ipv6-addr"] if ":" in server["address"] else words


def serve(host: Host, address: str, tcp_port: int) -> Server:
    """Have perftest serve one client after another, each for a second's worth of writes, until `stop`."""
    interface = _interface_at(host, address)
    gbps = _gbps(host, interface)
    writes = max(100, int((gbps or 10) * 1e9 / _WRITE_BITS))
    why_not = _why_not(host, interface) if interface else f"no port has {address}"
    server = Server(
        address=address,
        tcp_port=tcp_port,
        pid=None,
        why_not=why_not,
        gbps=gbps,
        link_gbps=_link_gbps(host, interface),
        writes=writes,
    )
    if not why_not:
        again = ["timeout", str(_SERVE_SECONDS), "sh", "-c", 'while :; do "$@" || sleep 1; done', "sh"]
        quiet = subprocess.DEVNULL
        argv = [*again, *_perftest(host, interface, server)]
        server["pid"] = subprocess.Popen(argv, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True).pid
    return server


def stop(host: Host, server: Server) -> None:
    """Stop the perftest servers. One that was left running would count as a job."""
    if server["pid"] and PERFTEST.encode() in (host.read(f"/proc/{server['pid']}/cmdline") or b""):
        with suppress(ProcessLookupError):
            os.killpg(server["pid"], signal.SIGTERM)


def _ping(probe: Probe, size: int) -> str:
    """What is wrong, or nothing."""
    options = ["-n", "-q", "-c", "2", "-i", "0.2", "-w", "4", "-M", "do", "-s", str(size), "-I", probe["interface"]]
    done = run_command(["ping", *options, probe["to"]])
    return "" if done.rc == 0 else done.err.strip().rpartition("\n")[2] or "no answer"


def _ping_error(probe: Probe) -> str:
    if find_command("ping") is None:
        return "ping is not installed; install iputils-ping"
    if not probe["interface"]:
        return f"no port has the address {probe['source']}; see `hosttune check address`"
    full = probe["mtu"] - (48 if ":" in probe["to"] else 28)
    error = _ping(probe, full)
    if error and _ping(probe, 56):
        return f"not even small packets pass ({error}); check the cable and both addresses"
    error = error and _ping(probe, full)  # the link may have been busy, or have only just come up
    fix = "check the MTU at both ends and on the switch"
    return error and f"small packets pass, {probe['mtu']}-byte packets do not ({error}); {fix}"


def bandwidth(output: str) -> float | None:
    """The average in Gb/s, from the row under ib_write_bw's header. It prints 0 where it could not tell."""
    row = re.search(r"BW average.*\n\s*\d+\s+\d+\s+[\d.]+\s+(\d+(?:\.\d+)?)\s", output)
    return float(row[1]) or None if row else None


def _rate(host: Host, probe: Probe, server: Server) -> tuple[float | None, str]:
    """One run, and its output if it gave no rate."""
    done = run_command([*_perftest(host, probe["interface"], server), probe["to"]], _CLIENT_SECONDS)
    return None if done.rc else bandwidth(done.out), " ".join(done.err.split())[-200:] or "it gave no rate"


def _measure(host: Host, served: list[tuple[Probe, Server]], floor: float) -> tuple[list[float], str]:
    """All functions at once. The best of up to three runs, or why none gave every rate."""
    best: list[float] = []
    output = ""
    for _try in range(3):
        with ThreadPoolExecutor(len(served)) as pool:
            runs = list(pool.map(lambda one: _rate(host, *one), served))
        rates = [rate for rate, _text in runs if rate]
        output = next((text for rate, text in runs if not rate), output)
        best = max(best, rates, key=sum) if len(rates) == len(served) else best
        if best and sum(best) >= floor:
            break
        time.sleep(1)
    return best, output


def _floor(host: Host, served: list[tuple[Probe, Server]], shares: Shares) -> float:
    """The functions share the port's speed, and each has a PCIe link of its own. The slower end counts."""
    links = [gbps for probe, server in served for gbps in (_link_gbps(host, probe["interface"]), server["link_gbps"])]
    paths = [
        min(filter(None, (_gbps(host, probe["interface"]), server["gbps"])), default=0) for probe, server in served
    ]
    return min(min(filter(None, links), default=0) * shares["link"], sum(paths) * shares["pcie"]) / 100


def checked(verdict: Verdict, detail: str) -> LinkResult:
    """The verdict on a link. One that could not be measured does not fail."""
    return {"ok": verdict not in ("failed", "slow"), "verdict": verdict, "detail": detail}


def _reach(host: Host, probe: Probe, end: float) -> LinkResult:
    while True:
        probe["interface"] = probe["interface"] or _interface_at(host, probe["source"])
        error = _ping_error(probe)
        if not error or time.monotonic() >= end:
            break
        time.sleep(1)
    if error:
        return checked("failed", error)
    passed, server = f"{probe['mtu']}-byte packets pass", probe["server"]
    if server is None:
        return checked("ok", passed)
    why_not = f"at the other end {server['why_not']}" if server["why_not"] else _why_not(host, probe["interface"])
    return (
        checked("unmeasured", f"{passed}; the rate was not measured: {why_not}") if why_not else checked("ok", passed)
    )


def test_cable(host: Host, probes: list[Probe], shares: Shares, patience: float = 0) -> list[LinkResult]:
    """Ping from each function, then load those that have a server at once, and check their sum.

    `patience` is the seconds for which a link may still be coming up.
    """
    end = time.monotonic() + patience
    results = [_reach(host, probe, end) for probe in probes]
    served = {
        i: (probe, probe["server"])
        for i, probe in enumerate(probes)
        if probe["server"] and results[i]["verdict"] == "ok"
    }
    if not served:
        return results
    floor = _floor(host, list(served.values()), shares)
    rates, output = _measure(host, list(served.values()), floor)
    for place, index in enumerate(served):
        passed, total = results[index]["detail"], sum(rates)
        if not rates:
            results[index] = checked(
                "unmeasured", f"{passed}; {PERFTEST} could not measure ({output}); see `hosttune check rdma`"
            )
            continue
        found = f"{passed}; {PERFTEST} {rates[place]:.3g} Gb/s" + (
            f", and {total:.3g} on the whole cable" if rates[1:] else ""
        )
        found += f", where a healthy one moves {floor:.3g} or more; {_CURES}" if total < floor else ""
        verdict = checked("slow" if total < floor else "ok", found)
        results[index] = {**verdict, "gbps": rates[place], "cable_gbps": total, "floor": floor}
    return results
