"""Benchmarks of single operations."""

from statistics import median

from commands import Failure, output, workload
from compare import TURNS, Comparison, Variant, ratio
from tracers import (BARE, DROPIN, GPROFNG, PTHREAD, RECORD, RECORD_ALL, STOCK, Run, Tracer, dropin,
                     in_turns, measure, stock)

# These are for one turn. The events of all turns fit in a session's buffers, so the disk plays no
# part.
EVENT_LOOPS = 20_000
QUIET_LOOPS = 1_000_000
CONTENDED_ACQUISITIONS = 200_000
TOKEN_ROUNDS = 5000


def loop(tracer: Tracer, operation: str, count: int) -> Variant:
    def check(run: Run) -> None:
        # A helper that failed to load, or to reach the daemon, discards nothing either.
        if tracer.events.startswith("lttng_ust") and run.trace_kb * 1000 < TURNS * count:
            raise Failure(f"the trace of {tracer.events} has next to no events")

    return in_turns(tracer, workload("loop"), operation, str(count), check=check)


def uncontended() -> Comparison:
    """Lock and unlock a mutex that nobody else wants"""
    variants = {
        "bare": loop(BARE, "mutex", QUIET_LOOPS),
        "drop-in idle": loop(dropin(PTHREAD), "mutex", QUIET_LOOPS),
        "weft record": loop(RECORD, "mutex", QUIET_LOOPS),
        "drop-in weft:*": loop(DROPIN, "mutex", QUIET_LOOPS),
        "--locks=all": loop(RECORD_ALL, "mutex", QUIET_LOOPS // 5),
        "stock idle": loop(stock(PTHREAD), "mutex", QUIET_LOOPS // 5),
        "stock recording": loop(STOCK, "mutex", EVENT_LOOPS),
    }
    rows = [
        ratio("drop-in idle", "bare", "ns", at_most=1.3),
        ratio("weft record", "bare", "ns", at_most=1.2),
        ratio("drop-in weft:*", "bare", "ns", at_most=1.6),
        ratio("--locks=all", "stock recording", "ns", at_most=0.2),
        ratio("stock idle", "bare", "ns"),
        ratio("stock recording", "bare", "ns"),
    ]
    try:
        measure(GPROFNG, workload("loop"), "mutex", "1")
    except (Failure, OSError, ValueError) as error:
        print(f"    gprofng does not work here: {error}")
    else:
        variants["gprofng"] = loop(GPROFNG, "mutex", QUIET_LOOPS // 10)
        rows.append(ratio("gprofng", "bare", "ns"))
    return Comparison(variants, rows)


def short_read() -> Comparison:
    """Read one byte of /dev/zero"""
    count = QUIET_LOOPS // 10

    return Comparison(
        {"bare": loop(BARE, "read", count), "weft record": loop(RECORD, "read", count),
         "drop-in weft:*": loop(DROPIN, "read", count)},
        [ratio("weft record", "bare", "ns", at_most=1.15), ratio("drop-in weft:*", "bare", "ns")],
    )


def contended() -> Comparison:
    """Two threads contend for one mutex, with 100 ns of work inside it"""
    command = workload("contend"), output(workload("contend")).strip(), str(CONTENDED_ACQUISITIONS)

    def contend(tracer: Tracer) -> Variant:
        return in_turns(tracer, *command, unit="locks/us", choose=median)

    return Comparison(
        {"bare": contend(BARE), "weft record": contend(RECORD), "drop-in weft:*": contend(DROPIN)},
        [ratio("weft record", "bare", "locks/us", at_least=0.7),
         ratio("drop-in weft:*", "bare", "locks/us", at_least=0.7)],
    )


def pass_token(way: str) -> Comparison:
    def passing(tracer: Tracer) -> Variant:
        command = workload("pass-token"), way, str(TOKEN_ROUNDS)
        return in_turns(tracer, *command, unit="passes/ms", choose=median)

    return Comparison(
        {"bare": passing(BARE), "weft record": passing(RECORD), "drop-in weft:*": passing(DROPIN)},
        [ratio("weft record", "bare", "passes/ms", at_least=0.85),
         ratio("drop-in weft:*", "bare", "passes/ms")],
    )


def token_futex() -> Comparison:
    """Two threads pass a token through a futex"""
    return pass_token("futex")


def token_pipe() -> Comparison:
    """Two threads pass a token through pipes"""
    return pass_token("pipe")


def classic(helper: str, events: str, operation: str) -> Comparison:
    return Comparison(
        {"stock": loop(stock(helper, events), operation, EVENT_LOOPS),
         "drop-in": loop(dropin(helper, events), operation, EVENT_LOOPS)},
        [ratio("drop-in", "stock", "ns", at_most=1)],
    )


def classic_mutex() -> Comparison:
    """The classic events of a lock and an unlock"""
    return classic(PTHREAD, "lttng_ust_pthread:*", "mutex")


def classic_malloc() -> Comparison:
    """The classic events of a malloc and a free"""
    return classic("libc-wrapper", "lttng_ust_libc:*", "malloc")


def classic_calls() -> Comparison:
    """The classic events of a function's entry and exit"""
    return classic("cyg-profile", "lttng_ust_cyg_profile:*", "call")


def classic_calls_fast() -> Comparison:
    """The fast classic events of a function's entry and exit"""
    return classic("cyg-profile-fast", "lttng_ust_cyg_profile_fast:*", "call")


BENCHMARKS = [uncontended, short_read, contended, token_futex, token_pipe, classic_mutex,
              classic_malloc, classic_calls, classic_calls_fast]
