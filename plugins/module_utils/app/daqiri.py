"""The values of `config.build` as a daqiri configuration for raw Ethernet."""

from __future__ import annotations

import json

from ..common import Json

_ETHERNET_HEADER = 14
_BATCH = 8192
_BUFFERS = 4 * _BATCH  # daqiri asks for 3 to 5 batches


def _region(config: Json, role: str) -> list[str]:
    frame = (config[role]["mtu"] or 1500) + _ETHERNET_HEADER
    return [
        f"      - name: {role}_buffers",
        f"        kind: {config['memory_kind']}",
        f"        affinity: {config['gpu']['index'] if config['gpu'] else config['numa_node']}",
        f"        num_bufs: {_BUFFERS}",
        f"        buf_size: {frame + -frame % 64}",
    ]


def _queue(role: str, core: int) -> list[str]:
    return [
        f"        {role}:",
        "          queues:",
        f"            - name: {role}_0",
        "              id: 0",
        f"              cpu_core: {core}",
        f"              batch_size: {_BATCH}",
        f"              memory_regions: [{role}_buffers]",
        *(["              offloads: [tx_eth_src]"] if role == "tx" else []),
    ]


def _interface(name: str, port: Json) -> list[str]:
    return [f"      - name: {name}", f"        address: {json.dumps(port['pci'])}"]


def _bench(config: Json, names: tuple[str, str], spare: list[int]) -> list[str]:
    """The keys of daqiri's benchmark programs, for frames from this host's TX port to its RX port."""
    tx, rx = config["tx"], config["rx"]
    ipv4 = [port["address"].partition("/")[0] if "." in (port["address"] or "") else None for port in (tx, rx)]
    sections = {
        "bench_tx": {
            "interface_name": names[0],
            "cpu_core": spare[0] if spare else None,
            "batch_size": _BATCH,
            "eth_dst_addr": rx["mac"],
            "ip_src_addr": ipv4[0],
            "ip_dst_addr": ipv4[1],
        },
        "bench_rx": {"interface_name": names[1], "cpu_core": spare[1] if spare[1:] else None},
    }
    lines = []
    for section, keys in sections.items():
        lines += [f"{section}:", *(f"  {key}: {json.dumps(value)}" for key, value in keys.items() if value is not None)]
    return lines


def render(config: Json) -> str:
    """Addresses are quoted: YAML reads a bare PCI address as a number."""
    workers = config["worker_cores"]
    shared = config["tx"]["pci"] == config["rx"]["pci"]
    names = ("port", "port") if shared else ("tx_port", "rx_port")
    lines = [
        "# From `hosttune app-config`. Addresses, cores and the memory kind are this host's.",
        "# Buffer counts and batch sizes are only a start.",
        "daqiri:",
        "  cfg:",
        "    version: 1",
        "    stream_type: raw",
        f"    master_core: {config['master_core']}",
        "    memory_regions:",
        *_region(config, "tx"),
        *_region(config, "rx"),
        "    interfaces:",
        *_interface(names[0], config["tx"]),
        *_queue("tx", workers[0]),
        *([] if shared else _interface(names[1], config["rx"])),
        *_queue("rx", workers[1 % len(workers)]),
        "# For daqiri's benchmarks, from this host to itself. For another host, give its MAC and address.",
        *_bench(config, names, workers[2:]),
    ]
    return "\n".join(lines) + "\n"
