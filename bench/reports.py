"""Benchmarks of reading traces."""

import os
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

from commands import Failure, output, workload
from compare import Comparison, Figures, figure, ratio
from tracers import size_kb, whole_report

SHORT_TRACE_WAITS = 20_000
MANY_STACKS = 2**14

# weft does not cache the reports on a trace that has only just changed.
SETTLING_S = 0.05


def report_figures(*command: str) -> tuple[str, Figures]:
    began = time.monotonic()
    # A child's peak memory starts from its parent's, and time(1) is smaller than Python.
    printed = output("/usr/bin/time", "-o", "memory", "-f", "%M", *command)
    return printed, {"s to report": time.monotonic() - began,
                     "kB to report": float(Path("memory").read_text())}


def first_report(trace: str, *options: str) -> tuple[str, Figures]:
    """The cache has no report on the trace, but may have libc's debug information."""
    os.utime(trace)
    time.sleep(SETTLING_S)
    return report_figures("weft", "report", *options, "-i", trace)


def first_figures(trace: str, *options: str) -> Figures:
    return first_report(trace, *options)[1]


def with_empty_cache(trace: str, *options: str) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        return report_figures("env", f"WEFT_CACHE={folder}", "weft", "report", *options,
                              "-i", trace)[1]


def record_whole(trace: str, flags: list[str], *command: str) -> None:
    output("weft", "record", *flags, "-o", trace, "--", *command)
    whole_report(output("weft", "report", "--json", "--top=1", "-i", trace))
    print(f"    {trace}: {size_kb(Path(trace)):,.0f} kB of trace")


def scaling(flags: list[str], command: list[str], short_count: int, report: str = "--json",
            memory_at_most: float = 1.2) -> Comparison:
    """Reports on two recordings of a command whose last argument is a count."""
    counts = {"short": short_count, "long": 10 * short_count}
    for trace, count in counts.items():
        record_whole(trace, flags, *command, str(count))
    return Comparison(
        {trace: partial(first_figures, trace, report) for trace in counts},
        [ratio("long", "short", "s to report", at_most=11),
         ratio("long", "short", "kB to report", at_most=memory_at_most)],
    )


def report_scaling() -> Comparison:
    """weft report on a trace ten times as long"""
    return scaling([], [workload("waits")], SHORT_TRACE_WAITS)


def path_scaling() -> Comparison:
    """weft report path on a trace ten times as long, whose path changes threads at every wait"""
    return scaling([], [workload("waits")], SHORT_TRACE_WAITS, "path", memory_at_most=1.5)


def report_stacks() -> Comparison:
    """weft report on 16,384 waits that each have a stack of their own, and that share one"""
    record_whole("one stack", [], workload("waits"), str(MANY_STACKS))
    record_whole("many stacks", [], workload("waits"), str(MANY_STACKS), str(MANY_STACKS))
    return Comparison(
        {trace: partial(first_figures, trace) for trace in ("one stack", "many stacks")},
        [ratio("many stacks", "one stack", "s to report"),
         figure("many stacks", "s to report"), figure("many stacks", "kB to report")],
    )


def second_report() -> Comparison:
    """The reports that follow the first on python3 with SQLite, and the first on one CPU"""
    record_whole("sqlite", [], sys.executable, workload("sqlite_threads.py"))

    @cache
    def without_cache(*options: str) -> str:
        return output("env", "WEFT_CACHE=", "weft", "report", *options, "-i", "sqlite")

    def after_first(*options: str) -> Figures:
        first_report("sqlite")
        printed, figures = report_figures("weft", "report", *options, "-i", "sqlite")
        if printed != without_cache(*options):
            raise Failure(f"the cache changes 'weft report {' '.join(options)}'")
        return figures

    def on_one_cpu() -> Figures:
        cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(cpus)})
        try:
            return first_figures("sqlite")
        finally:
            os.sched_setaffinity(0, cpus)

    return Comparison(
        {"first": partial(first_figures, "sqlite"),
         "on one CPU": on_one_cpu,
         "empty cache": partial(with_empty_cache, "sqlite"),
         "again": after_first,
         "one lock": partial(after_first, "locks", "--lock=1"),
         "one thread": partial(after_first, "--thread=python3")},
        [ratio("again", "first", "s to report", at_most=0.2),
         ratio("one lock", "first", "s to report", at_most=0.2),
         ratio("one thread", "first", "s to report"),
         ratio("first", "empty cache", "s to report"),
         ratio("first", "on one CPU", "s to report")],
    )


BENCHMARKS = [report_scaling, path_scaling, report_stacks, second_report]
