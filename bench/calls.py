"""Benchmarks of the function hooks."""

import re
from dataclasses import replace
from functools import partial

from commands import Failure, output, workload
from compare import TURNS, Comparison, Figures, Row, Variant, figure, ratio
from reports import first_figures, report_figures, with_empty_cache
from tracers import BARE, RECORD, TRACE, Run, Tracer, dropin, in_turns, tracing, whole_report

LOOP_CALLS = 500_000  # In one turn.
SORTED_INTEGERS = 5_000_000

Counts = dict[str, int]  # The number of calls, by function.

UFTRACE = Tracer(("uftrace", "record", "--no-libcall", "--no-event", "-d", TRACE))
COUNTER_HOOKS = Tracer(("env", "LD_PRELOAD=" + workload("counter-hooks.so")))
MODES = "profile", "tick", "trace"

# About 5 M calls inside the interpreter, and the same each time: sort() would pick random pivots.
SCRIPT = """
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
var table = {}, words = [];
for (var i = 0; i < 2400; i++) {
    table["key" + i] = {index: i, square: i * i};
    words.push(String(i * 7919 % 1000));
}
words.reverse();
JSON.parse(JSON.stringify(table)).key7.square + fibonacci(19) + words.join("").length;
"""


def record(mode: str, *flags: str) -> Tracer:
    """Records only the calls, because uftrace has only those, and times them all, as it does."""
    flags += ("--time-all",) if mode == "profile" else ()
    return Tracer(("weft", "record", f"--calls={mode}", *flags, "--heap=off", "-o", TRACE, "--"),
                  has_report=True)


def loop(tracer: Tracer, program: str = "call-loop") -> Variant:
    def check(run: Run) -> None:
        calls = TURNS * LOOP_CALLS
        if tracer.has_report and (run.report["calls"] or {"calls": 0})["calls"] < calls:
            raise Failure("the trace lacks calls")
        if "--time-all" in tracer.prefix and run.report["calls"]["untimed_calls"]:
            raise Failure("some calls were not timed")
        if tracer.prefix[:1] == ("uftrace",) and run.trace_kb * 1000 < calls:
            raise Failure("uftrace's trace lacks calls")

    return in_turns(tracer, workload(program), str(LOOP_CALLS), check=check)


def call() -> Comparison:
    """One call of a tiny instrumented function"""
    return Comparison(
        {"empty hooks": loop(BARE), "counter hooks": loop(COUNTER_HOOKS),
         "uftrace": loop(UFTRACE), **{mode: loop(record(mode)) for mode in MODES},
         "counted only": loop(RECORD),
         "drop-in idle": loop(dropin("cyg-profile")),
         "drop-in weft:*": loop(dropin("cyg-profile", "weft:*"))},
        [ratio("trace", "uftrace", "ns", at_most=0.3),
         ratio("trace", "counter hooks", "ns", at_most=1.3),
         ratio("profile", "uftrace", "ns", at_most=0.25),
         ratio("counted only", "empty hooks", "ns"),
         ratio("tick", "empty hooks", "ns", at_most=1.3),
         ratio("drop-in idle", "empty hooks", "ns"),
         ratio("drop-in weft:*", "uftrace", "ns")],
    )


def patched_call() -> Comparison:
    """One call of a tiny function that is patched at run time"""
    plain = "plain-call-loop"
    uftrace = Tracer((*UFTRACE.prefix[:2], "-P", "tiny", *UFTRACE.prefix[2:]))
    return Comparison(
        {"bare": loop(BARE, plain), "uftrace -P": loop(uftrace, plain),
         **{mode: loop(record(mode, "--trace=tiny"), plain) for mode in MODES},
         "another function": loop(replace(record("trace", "--trace=main"), has_report=False),
                                  plain)},
        [ratio("trace", "uftrace -P", "ns", at_most=0.4),
         ratio("profile", "uftrace -P", "ns", at_most=0.4),
         ratio("tick", "uftrace -P", "ns"),
         ratio("another function", "bare", "ns")],
    )


def sort_under(tracer: Tracer) -> Figures:
    with tracing(tracer) as run:
        figures = {"ms": float(output(*run.prefix, workload("sort-integers"),
                                      str(SORTED_INTEGERS)))}
    if tracer.has_report:
        first = run.report["calls"]["functions"][:3]
        figures["operators in the first three"] = sum("::operator" in row["function"]
                                                      for row in first)
    return figures


def std_sort() -> Comparison:
    """std::sort of 5 M integers at -O2 -finstrument-functions"""
    return Comparison(
        {"empty hooks": partial(sort_under, BARE), "weft record": partial(sort_under, RECORD)},
        [ratio("weft record", "empty hooks", "ms", at_most=2),
         figure("weft record", "operators in the first three", at_most=0, every_run=True)],
    )


def run_duktape(prefix: list[str], repeats: int = 1) -> float:
    return float(output(*prefix, workload("duktape"), SCRIPT, str(repeats)))


def duktape_under_weft(mode: str, counts: Counts, repeats: int = 1) -> Figures:
    with tracing(replace(record(mode), has_report=False)) as run:
        run_ms = run_duktape(run.prefix, repeats)
        trace = run.prefix[-2]
        figures = first_figures(trace, "calls")
        figures |= {f"{unit}, with an empty cache": value
                    for unit, value in with_empty_cache(trace, "calls").items()}
        report = whole_report(output("weft", "report", "calls", "--flat", "--json", "-i", trace))
    found = {row["function"]: row["calls"] for row in report["calls"]["functions"]}
    if counts:
        figures["counts unlike uftrace's"] = len(dict(found.items() ^ counts.items()))
    return {"ms": run_ms, "kB of trace": run.trace_kb, **figures}


def duktape_under_uftrace(counts: Counts) -> Figures:
    with tracing(UFTRACE) as run:
        run_ms = run_duktape(run.prefix)
        printed, figures = report_figures("uftrace", "report", "-f", "call", "-d", run.prefix[-1])
    counts.update((name, int(calls)) for calls, name in re.findall(r"(?m)^ *(\d+) +(\S+)", printed))
    return {"ms": run_ms, "kB of trace": run.trace_kb, **figures, "calls": sum(counts.values())}


def share_added(ours: float, theirs: float, bare: float) -> float:
    return (ours - bare) / (theirs - bare)


def added(mode: str, at_most: float) -> Row:
    return Row(f"{mode} / uftrace, added ms", "ms", (mode, "uftrace", "empty hooks"),
               share_added, at_most)


def duktape() -> Comparison:
    """Duktape at -O2 -finstrument-functions: 5 M calls"""
    counts: Counts = {}
    duktape_under_uftrace(counts)
    return Comparison(
        {"empty hooks": lambda: {"ms": run_duktape([])},
         "uftrace": partial(duktape_under_uftrace, {}),
         **{mode: partial(duktape_under_weft, mode, counts) for mode in MODES}},
        [added("trace", 0.4), added("profile", 0.4),
         ratio("tick", "empty hooks", "ms"),
         ratio("trace", "uftrace", "kB of trace", at_most=0.25),
         ratio("trace", "uftrace", "s to report", at_most=0.1),
         figure("trace", "kB to report", at_most=25_000),
         figure("profile", "counts unlike uftrace's", at_most=0, every_run=True)],
    )


def long_call_trace() -> Comparison:
    """The report on a trace of Duktape that is ten times as long"""
    return Comparison(
        {"short": partial(duktape_under_weft, "trace", {}),
         "long": partial(duktape_under_weft, "trace", {}, 10)},
        [ratio("long", "short", "s to report", at_most=11),
         ratio("long", "short", "kB to report", at_most=1.2)],
    )


BENCHMARKS = [call, patched_call, std_sort, duktape, long_call_trace]
