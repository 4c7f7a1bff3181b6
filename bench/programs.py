"""Benchmarks of whole programs, as Debian ships them."""

import os
import random
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from statistics import mean, median
from tempfile import mkdtemp

from commands import Failure, background, comes_true, output, taking_turns, workload
from compare import TURNS, Comparison, Figures, InTurns, Turn, figure, ratio
from tracers import BARE, RECORD, STOCK, Json, Tracer, measure, tracing

# Each makes about as many lock acquisitions as its benchmark's title says.
MEMCACHED_BATCHES = 420
SQLITE_SHELL_ROWS = 205_000

SQLITE_LONG_ROWS = 500_000

MEMCACHED_TURNS = 69

PIGZ_INPUT_BYTES = 32 << 20

SQLITE_THREADS = sys.executable, workload("sqlite_threads.py")

# The stock helper takes seconds, and the size of its trace hardly varies.
STOCK_ONCE = "stock (one run)"


@contextmanager
def memcached_server(prefix: list[str]) -> Iterator[tuple[str, str]]:
    """Runs memcached, and yields its port and its pid."""
    # Given port -1, memcached takes a free one, and writes it to a file once it listens.
    folder = mkdtemp(dir=Path.cwd())
    port_file, pid_file = Path(folder, "port"), Path(folder, "pid")
    with background(
        "env", f"MEMCACHED_PORT_FILENAME={port_file}", *prefix,
        "memcached", "-t", "4", "-l", "127.0.0.1", "-p", "-1", "-U", "0", "-P", str(pid_file),
    ):
        if not comes_true(lambda: port_file.exists() and pid_file.exists()):
            raise Failure("memcached did not start")
        port, pid = port_file.read_text().split()[-1], pid_file.read_text().strip()
        yield port, pid
        os.kill(int(pid), signal.SIGTERM)
        # Unless something wakes it, it takes up to a second to notice the signal.
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", int(port))).close()


@contextmanager
def serve_memcached(tracer: Tracer, figures: Figures) -> Iterator[Turn]:
    batches = str(MEMCACHED_BATCHES // (MEMCACHED_TURNS + 1))
    with tracing(tracer) as run, memcached_server(run.prefix) as (port, pid), \
            taking_turns(workload("memcached-client"), port, pid, batches) as turn:
        yield turn
    figures["kB of trace"] = run.trace_kb


def serve_memcached_alone(tracer: Tracer) -> Figures:
    figures: Figures = {}
    with serve_memcached(tracer, figures) as turn:
        figures["ms of CPU"] = mean(turn() for _ in range(MEMCACHED_TURNS))
    return figures


def memcached() -> Comparison:
    """memcached -t 4 under pipelined set + get: 2 M acquisitions"""
    def serving(tracer: Tracer) -> InTurns:
        return InTurns(partial(serve_memcached, tracer), "ms of CPU", mean, MEMCACHED_TURNS)

    return Comparison(
        {"bare": serving(BARE), "weft record": serving(RECORD),
         STOCK_ONCE: cache(partial(serve_memcached_alone, STOCK))},
        [ratio("weft record", "bare", "ms of CPU", at_most=1.03),
         ratio("weft record", STOCK_ONCE, "kB of trace", at_most=0.01)],
    )


def lies_in(frame: Json, module: str) -> bool:
    return Path(frame["module"] or "").name.startswith(module)


def blame_percent(lock: Json, kind: str) -> float:
    blame_ns = sum(holder["blame_ns"] for holder in lock["holders"] if holder["kind"] == kind)
    return float(100 * blame_ns / lock["wait_ns"])


def stacks(lock: Json, side: str) -> list[list[Json]]:
    """Returns the stacks of the "holders" or the "waiters". [wake-up] and [unknown] have none."""
    return [row["stack"] for row in lock[side] if row.get("kind", "thread") == "thread"]


def contended_locks(report: Json) -> list[Json]:
    if not report["locks"]:
        raise Failure("the report has no contended lock")
    return list(report["locks"])


@contextmanager
def query_in_threads(tracer: Tracer, figures: Figures) -> Iterator[Turn]:
    with tracing(tracer) as run, taking_turns(*run.prefix, *SQLITE_THREADS) as turn:
        yield turn
    figures["kB of trace a turn"] = run.trace_kb / (TURNS + 1)
    if tracer.has_report:
        first = contended_locks(run.report)[0]
        # libsqlite3 is stripped, so its mutex has no name to go by.
        inside = [bool(stack) and lies_in(stack[0], "libsqlite3")
                  for stack in stacks(first, "holders") + stacks(first, "waiters")]
        figures["% of first lock's stacks in SQLite"] = 100 * sum(inside) / len(inside)
        figures["% [unknown]"] = blame_percent(first, "unknown")
        figures["% [wake-up]"] = blame_percent(first, "wake-up")


def query_under_stock() -> Figures:
    took_ms, run = measure(STOCK, *SQLITE_THREADS)
    return {"ms": took_ms, "kB of trace a turn": run.trace_kb}


def python_sqlite() -> Comparison:
    """python3, with four threads that each query their own SQLite database"""
    return Comparison(
        {"bare": InTurns(partial(query_in_threads, BARE), "ms", median),
         "weft record": InTurns(partial(query_in_threads, RECORD), "ms", median),
         STOCK_ONCE: cache(query_under_stock)},
        [figure("weft record", "% of first lock's stacks in SQLite", at_least=100, every_run=True),
         figure("weft record", "% [unknown]", at_most=5),
         figure("weft record", "% [wake-up]"),
         ratio("weft record", "bare", "ms", at_most=1.25),
         ratio("weft record", STOCK_ONCE, "kB of trace a turn")],
    )


def python_sqlite_long() -> Comparison:
    """The same in one long run, which gives the collector no pause to catch up in"""
    def query(tracer: Tracer) -> Figures:
        took_ms, run = measure(tracer, *SQLITE_THREADS, str(SQLITE_LONG_ROWS))
        return {"ms": took_ms, "kB of trace": run.trace_kb}

    return Comparison({"bare": partial(query, BARE), "weft record": partial(query, RECORD)},
                      [ratio("weft record", "bare", "ms", at_most=1.25)])


def record(*command: str) -> Json:
    with tracing(RECORD) as run:
        output(*run.prefix, *command)
    return run.report


def pigz() -> Comparison:
    """pigz -p4 -b32, whose locks are behind helper functions"""
    # Input that compresses quickly has the threads back at their locks most often.
    Path("input").write_bytes(random.Random(0).randbytes(256) * (PIGZ_INPUT_BYTES // 256))

    def compress() -> Figures:
        locks = contended_locks(record("pigz", "-p4", "-b32", "--keep", "--force", "input"))
        figures: Figures = {}
        for side in "holders", "waiters":
            own = [[frame["address"] for frame in stack if lies_in(frame, "pigz")]
                   for lock in locks for stack in stacks(lock, side)]
            figures[f"frames in {side}' deepest"] = max(map(len, own), default=0)
            figures[f"callers of {side}"] = len({frames[1] for frames in own if len(frames) > 1})
        return figures

    return Comparison(
        {"weft record": compress},
        [figure("weft record", unit, at_least=2) for side in ("holders", "waiters")
         for unit in (f"frames in {side}' deepest", f"callers of {side}")],
    )


def sqlite_shell() -> Comparison:
    """The sqlite3 shell: 410,000 acquisitions in one thread"""
    query = ("WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers "
             f"WHERE n < {SQLITE_SHELL_ROWS}) SELECT count(*) FROM numbers")

    def count_locks() -> Figures:
        locks = record("sqlite3", ":memory:", query)["locks"]
        if locks is None:
            raise Failure("the trace has no lock events")
        return {"contended locks": len(locks)}

    return Comparison({"weft record": count_locks},
                      [figure("weft record", "contended locks", at_most=0, every_run=True)])


BENCHMARKS = [memcached, python_sqlite, python_sqlite_long, pigz, sqlite_shell]
