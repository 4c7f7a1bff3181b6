"""What --min-wait saves, and what it changes."""

import json
import sys
from functools import partial

from commands import output, workload
from compare import Comparison, Figures, figure, ratio
from tracers import whole_report

MIN_WAIT_US = 100
FLAG = f"--min-wait={MIN_WAIT_US}us"


def query_in_threads(*flags: str) -> Figures:
    """Two runs differ by more than 2%, so the default's own records also go through --min-wait."""
    took_ms = output("weft", "record", *flags, "--", sys.executable, workload("sqlite_threads.py"))
    whole_report(output("weft", "report", "--json"))
    limit = [] if flags else [str(MIN_WAIT_US)]
    figures: Figures = json.loads(output(workload("same-waits"), "weft.trace", *limit))
    return {"ms": float(took_ms), **figures}


def python_min_wait() -> Comparison:
    """python3 and SQLite on four threads, with and without --min-wait"""
    # A change is summed over all stacks, so those of the functions add up to no more.
    changes = [figure("default", f"% change in {name}", at_most=2, every_run=True)
               for name in ("wait time", "blame", "waits")]
    return Comparison(
        {"default": query_in_threads, FLAG: partial(query_in_threads, FLAG)},
        [ratio(FLAG, "default", "kB of lock events", at_most=0.1), *changes,
         ratio(FLAG, "default", "ms")],
    )


BENCHMARKS = [python_min_wait]
