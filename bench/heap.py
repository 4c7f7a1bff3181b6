"""Benchmarks of the heap, beside heaptrack."""

import re
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

from commands import Failure, background, comes_true, output, seconds, workload
from compare import Comparison, Figures, Row, Variant, figure, ratio
from memory import CXX_SOURCE
from reports import scaling
from tracers import BARE, Json, Tracer, dropin, in_turns, record_with, tracing

EXACT = record_with("--heap=exact")
HEAPTRACK = Tracer(("heaptrack", "-o", "heaptrack-data"))

RECORDED_PAIRS = 200_000  # In one turn.
QUIET_PAIRS = 1_000_000
SHORT_TRACE_PAIRS = 2_000_000
SQLITE_SCRIPT = ("CREATE TABLE t(a, b); WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 "
                 "FROM n WHERE i < 200000) INSERT INTO t SELECT i, hex(i * 7919 % 100003) FROM n; "
                 "CREATE INDEX x ON t(b)")


def allocate(tracer: Tracer, threads: int, stacks: int, pairs: int) -> Variant:
    command = workload("allocate"), str(threads), str(stacks), str(pairs)
    # With many stacks the figure is a difference, which a disturbance can also make smaller.
    return in_turns(tracer, *command, choose=median) if stacks > 1 else in_turns(tracer, *command)


def exact(threads: int, stacks: int, at_most: float) -> Comparison:
    return Comparison(
        {"bare": allocate(BARE, threads, stacks, RECORDED_PAIRS),
         "heaptrack": allocate(HEAPTRACK, threads, stacks, RECORDED_PAIRS // 2),
         "--heap=exact": allocate(EXACT, threads, stacks, RECORDED_PAIRS)},
        [ratio("--heap=exact", "heaptrack", "ns", at_most=at_most),
         ratio("--heap=exact", "bare", "ns")],
    )


def heap_exact() -> Comparison:
    """malloc and free, 15 frames deep"""
    return exact(1, 1, 0.2)


def heap_threads() -> Comparison:
    """The same in two threads at once"""
    return exact(2, 1, 1 / 3)


def heap_stacks() -> Comparison:
    """The same in one thread, spread over 2,000 distinct stacks"""
    return exact(1, 2000, 0.3)


def heap_sample() -> Comparison:
    """malloc and free, sampled"""
    tracers = {"bare": BARE, "--heap=sample": record_with("--heap=sample"),
               "--heap=auto": record_with(), "drop-in idle": dropin("libc-wrapper"),
               "drop-in weft:*": dropin("libc-wrapper", "weft:*")}
    return Comparison(
        {name: allocate(tracer, 1, 1, QUIET_PAIRS) for name, tracer in tracers.items()},
        [ratio(name, "bare", "ns", at_most=1.15 if name == "--heap=auto" else 1.6)
         for name in tracers if name != "bare"],
    )


def heaptrack_totals() -> Figures:
    """Reads the totals of the last run. Its histogram has a line for each size, with a count."""
    data = next(Path().glob("heaptrack-data.*"))
    text = output("heaptrack_print", "-p0", "-a0", "-T0", "-H", "sizes", str(data))
    sizes = [tuple(map(int, line.split())) for line in Path("sizes").read_text().splitlines()]
    peak = re.search(r"peak heap memory consumption: ([\d.]+)([BKMG])", text)
    if not peak:
        raise Failure("heaptrack_print gave no peak")
    return {"allocations": sum(count for _, count in sizes),
            "bytes": sum(size * count for size, count in sizes),
            "peak bytes": float(peak[1]) * 1000 ** "BKMG".index(peak[2])}


def totals(tracer: Tracer, report: Json) -> Figures:
    if tracer is not EXACT:
        return heaptrack_totals() if tracer is HEAPTRACK else {}
    heap = report["heap"]
    return {"allocations": heap["allocations"], "bytes": heap["bytes"],
            "peak bytes": heap["peak_bytes"]}


def agreement() -> list[Row]:
    return [ratio("--heap=exact", "heaptrack", unit, at_least=0.99, at_most=1.01)
            for unit in ("allocations", "bytes", "peak bytes")]


def serve_redis(tracer: Tracer) -> Figures:
    socket = Path("redis.socket").absolute()
    with tracing(tracer) as run, background(
        *run.prefix, "redis-server", "--port", "0", "--unixsocket", str(socket), "--save", "",
        "--logfile", "redis.log", "--enable-debug-command", "yes",
    ):
        if not comes_true(socket.exists):
            raise Failure("redis-server did not start")
        # A timer shrinks each client's reply buffer, so a slow run would have a 1% lower peak.
        output("redis-cli", "-s", str(socket), "debug", "replybuffer", "resizing", "0")
        began = time.monotonic()
        output("redis-benchmark", "-s", str(socket), "-q", "-n", "200000", "-r", "100000",
               "-P", "32", "-c", "8", "-t", "set,lpush")
        figures = {"ms": 1000 * (time.monotonic() - began)}
        subprocess.run(["redis-cli", "-s", str(socket), "shutdown", "nosave"], check=False)
    if tracer is EXACT:
        heap = run.report["heap"]
        frees = heap["allocations"] - heap["live_blocks"] - heap["runtime_blocks"]
        figures["bytes of trace for each"] = 1000 * run.trace_kb / (heap["allocations"] + frees)
    return figures | totals(tracer, run.report)


def added(ours: float, theirs: float, bare: float) -> float:
    return (ours - bare) / (theirs - bare)


def redis() -> Comparison:
    """redis-server, on jemalloc, under redis-benchmark's set and lpush"""
    tracers = {"bare": BARE, "heaptrack": HEAPTRACK, "--heap=exact": EXACT}
    return Comparison(
        {name: partial(serve_redis, tracer) for name, tracer in tracers.items()},
        [Row("added time, --heap=exact / heaptrack", "ms", ("--heap=exact", "heaptrack", "bare"),
             added, at_most=0.5),
         figure("--heap=exact", "bytes of trace for each", at_most=12), *agreement()],
    )


def heap_sqlite() -> Comparison:
    """The sqlite3 shell fills and indexes a table"""
    def fill(tracer: Tracer) -> Figures:
        with tracing(tracer) as run:
            output(*run.prefix, "sqlite3", ":memory:", SQLITE_SCRIPT)
        return totals(tracer, run.report)

    return Comparison({"heaptrack": partial(fill, HEAPTRACK), "--heap=exact": partial(fill, EXACT)},
                      agreement())


def read_many_stacks(trace: str) -> Figures:
    """The JSON report would list every stack, and so is not what a user asks for here."""
    took_s = seconds("time", "--format=%M", "--output=peak", "weft", "report", "-i", trace)
    output("weft", "export", "--format=folded", "--metric=alloc-count", "-o", "folded", "-i", trace)
    with open("folded", errors="replace") as lines:
        counts = [(int(line.split()[-1]), "[no stack]" in line) for line in lines]
    return {"s to report": took_s, "MiB to report": int(Path("peak").read_text()) / 1024,
            "stacks": len(counts), "with no stack": sum(count for count, lost in counts if lost)}


def heap_compiler() -> Comparison:
    """g++ -O2 on a file that includes <regex>"""
    Path("regex.cpp").write_text(CXX_SOURCE)
    output("g++", "-O2", "-E", "regex.cpp", "-o", "regex.ii")
    # heaptrack does not follow the driver's children.
    command = (output("g++", "-print-prog-name=cc1plus").strip(), "-quiet", "-O2", "-fpreprocessed",
               "regex.ii", "-o", "/dev/null")

    def compile_with(*prefix: str) -> Figures:
        return {"s": seconds(*prefix, *command)}

    def record() -> Figures:
        with tracing(Tracer(EXACT.prefix)) as run:
            return compile_with(*run.prefix) | read_many_stacks(run.prefix[-2])

    # With --raw, heaptrack names nothing meanwhile. That would exhaust the memory on cc1plus.
    return Comparison(
        {"bare": compile_with, "--heap=exact": record,
         "heaptrack": partial(compile_with, "heaptrack", "--raw", "-o", "raw-data")},
        [Row("added time, --heap=exact / heaptrack", "s", ("--heap=exact", "heaptrack", "bare"),
             added, at_most=1),
         figure("--heap=exact", "with no stack", at_most=0, every_run=True),
         *(figure("--heap=exact", unit) for unit in ("stacks", "s to report", "MiB to report"))],
    )


def heap_report() -> Comparison:
    """weft report on a heap trace ten times as long"""
    return scaling(["--heap=exact"], [workload("allocate"), "1", "1"], SHORT_TRACE_PAIRS)


BENCHMARKS = [heap_exact, heap_threads, heap_stacks, heap_sample, redis, heap_sqlite,
              heap_compiler, heap_report]
