"""Runs the benchmarks. Start it with bench/run.

A benchmark is a function in a module's BENCHMARKS list that returns a Comparison. Its docstring is
its title, and it runs in an empty folder.
"""

import argparse
import os
import platform
import re
import signal
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from pathlib import Path

import attaching
import calls
import databases
import gate
import heap
import lttng
import memory
import min_wait
import operations
import overheads
import programs
import reports
import service_soak
import soak
import spans
from commands import Failure
from compare import compare

BENCHMARKS = {benchmark.__name__.replace("_", "-"): benchmark
              for module in (operations, programs, databases, heap, calls, spans, overheads, soak,
                             reports, memory, min_wait, attaching, service_soak, gate)
              for benchmark in module.BENCHMARKS}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description="Measure weft against its targets.",
        epilog="The exit status is 1 if a target is missed or a benchmark fails.")
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help="a benchmark (default: all but the soaks and gate)")
    parser.add_argument("--budget", type=float, default=40, metavar="SECONDS",
                        help="stop repeating a benchmark after this long, once it has the eight "
                             "rounds that an interval takes (default: %(default)s)")
    parser.add_argument("--list", action="store_true", help="list the benchmarks")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"no benchmark is named '{name}'; choose from: {', '.join(BENCHMARKS)}")
    return arguments


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} CPUs, "
            f"{memory_gib:.0f} GiB, Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
            f"load {os.getloadavg()[0]:.1f}")


def run(name: str, budget_s: float) -> list[str]:
    print(f"\n{name}: {BENCHMARKS[name].__doc__}")
    try:
        with tempfile.TemporaryDirectory(prefix="weft-bench.") as folder, chdir(folder):
            with lttng.private_home():
                lttng.start_daemon()
                return compare(BENCHMARKS[name](), budget_s)
    except Failure as error:
        print(f"  FAILED: {error}")
        return ["FAILED"]


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for name, benchmark in BENCHMARKS.items():
            print(f"{name:<20} {benchmark.__doc__}")
        return 0

    # Leaving by an exception stops the daemon and the workload.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    print(describe_machine())
    print("Medians of n rounds, with [95% confidence intervals], or [ranges] for exact answers.")
    names = arguments.names or [name for name in BENCHMARKS if not name.endswith(("soak", "gate"))]
    verdicts = Counter(verdict for name in names for verdict in run(name, arguments.budget))
    print(f"\n{verdicts['holds']} held, {verdicts['MISSED']} missed, "
          f"{verdicts['undecided']} undecided, {verdicts['FAILED']} failed")
    return int(bool(verdicts["MISSED"] or verdicts["FAILED"]))


if __name__ == "__main__":
    sys.exit(main())
