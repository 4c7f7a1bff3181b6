"""A service under the flight recorder, for ten minutes. It runs only when it is named."""

import os
import time
from pathlib import Path
from statistics import median

from commands import output, workload
from compare import Comparison, Figures, figure
from programs import MEMCACHED_BATCHES, memcached_server
from tracers import whole_report

SOAK_S = 600
WARM_UP_S = 60
GROWTH_KIB_MAX = 256


def resident_kib(pid: str) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 10


def growth(samples: list[int]) -> float:
    tenth = max(len(samples) // 10, 1)
    return median(samples[-tenth:]) - median(samples[:tenth])


def serve() -> Figures:
    prefix = ["weft", "record", "--flight-recorder=2MiB", "--"]
    server: list[int] = []
    collector: list[int] = []
    with memcached_server(prefix) as (port, pid):
        recorder = output("ps", "-o", "ppid=", pid).strip()
        collector_pid = output("pgrep", "-x", "-P", recorder, "weft-collector").strip()
        began = time.monotonic()
        while (elapsed := time.monotonic() - began) < SOAK_S:
            output(workload("memcached-client"), port, pid, str(MEMCACHED_BATCHES))
            if elapsed > WARM_UP_S:
                server.append(resident_kib(pid))
                collector.append(resident_kib(collector_pid))
        report = whole_report(output("weft", "report", "--json", "-i",
                                     output("weft", "snapshot").strip()))
    return {"KiB in the server": server[-1], "KiB in the collector": collector[-1],
            "KiB of growth in the server": growth(server),
            "KiB of growth in the collector": growth(collector),
            "s in the snapshot": report["duration_ns"] / 1e9}


def soak() -> Comparison:
    """memcached under load and --flight-recorder for ten minutes"""
    return Comparison(
        {"flight recorder": serve},
        [figure("flight recorder", f"KiB of growth in the {side}", at_most=GROWTH_KIB_MAX,
                every_run=True) for side in ("server", "collector")],
    )


BENCHMARKS = [soak]
