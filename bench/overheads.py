"""Benchmarks of weft's own work: starting, and following processes."""

import os
import signal
import time
from pathlib import Path

import lttng
from commands import background, output, seconds, workload
from compare import Comparison, Figures, Row, figure
from operations import loop
from tracers import BARE, RECORD, tracing

FORKS = 25  # In one turn.
IDLE_THREADS = 1000
IDLE_WARM_UP_S = 1
IDLE_S = 2


def startup() -> Comparison:
    """weft record -- true, with no daemon running beforehand"""
    def record_true() -> Figures:
        with lttng.private_home(), tracing(RECORD) as run:
            return {"seconds": seconds(*run.prefix, "true")}

    return Comparison({"weft record": record_true},
                      [figure("weft record", "seconds", at_most=0.6)])


def fork_exec() -> Comparison:
    """A fork and an exec"""
    def added_ms(ours_ns: float, bare_ns: float) -> float:
        return (ours_ns - bare_ns) / 1e6

    return Comparison(
        {"bare": loop(BARE, "fork", FORKS), "weft record": loop(RECORD, "fork", FORKS)},
        [Row("ms added to each", "ns", ("weft record", "bare"), added_ms, at_most=1)],
    )


def cpu_ns(pid: str) -> int:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def idle_threads() -> Comparison:
    """the collector's CPU time while 1,000 threads are idle"""
    def record() -> Figures:
        command = workload("idle-threads"), str(IDLE_THREADS)
        with tracing(RECORD) as run, background(*run.prefix, *command) as process:
            assert process.stdout
            program, recorder = process.stdout.readline().split()
            collector = output("pgrep", "-x", "-P", recorder, "weft-collector").strip()
            time.sleep(IDLE_WARM_UP_S)
            began, used_before = time.monotonic_ns(), cpu_ns(collector)
            time.sleep(IDLE_S)
            share = (cpu_ns(collector) - used_before) / (time.monotonic_ns() - began)
            os.kill(int(program), signal.SIGUSR1)
        return {"% of a CPU": 100 * share}

    return Comparison({"weft record": record}, [figure("weft record", "% of a CPU", at_most=1)])


BENCHMARKS = [startup, fork_exec, idle_threads]
