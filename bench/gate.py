"""How often weft check is wrong about a contended test suite. It runs only when it is named."""

import json
import os
import random
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from commands import TIME_LIMIT_S, Failure, output, workload
from compare import Comparison, Figures, figure

BASELINE_RUNS = 10
UNCHANGED_RUNS = 40
CHANGED_RUNS = 20

# The threads, rounds and hold of each test. Another test's holds take far longer in all than those
# of the one that changes, so that the suite's totals hide the change.
TESTS = {"test-cache": (4, 60, 200), "test-queue": (3, 60, 50), "test-index": (2, 100, 100)}
CHANGED = "test-queue"

# The targets are for the first rule. The second shows what the time waited would give.
RULES = {"typical-hold-time": "25%,1ms", "lock-wait": "25%,20ms"}


@contextmanager
def busy_machine() -> Iterator[None]:
    """Keeps each CPU busy."""
    with ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            spinner = stack.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"]))
            stack.callback(spinner.kill)
        yield


def record_suite(trace: str, doubled: str = "") -> str:
    script = "; ".join(f"./{name} {threads} {rounds} {hold * (2 if name == doubled else 1)}"
                       for name, (threads, rounds, hold) in TESTS.items())
    output("weft", "record", "--locks=all", "-o", trace, "--", "sh", "-ec", script)
    return trace


def failed_limits(trace: str) -> set[tuple[str, str, str]]:
    """The metric, executable and outcome of each limit that did not pass."""
    rules = [f"--max-growth={metric}={amount}" for metric, amount in RULES.items()]
    done = subprocess.run(["weft", "check", "-i", trace, "--json", "--each-executable",
                           "--baseline=gate.json", *rules],
                          capture_output=True, text=True, timeout=TIME_LIMIT_S, check=False)
    if not done.stdout:
        raise Failure(done.stderr.strip())
    return {(limit["metric"], limit["executable"], limit["outcome"])
            for limit in json.loads(done.stdout)["limits"] if limit["outcome"] != "pass"}


def count_verdicts() -> Figures:
    alarms: Counter[str] = Counter()
    catches: Counter[str] = Counter()
    runs = [""] * UNCHANGED_RUNS + [CHANGED] * CHANGED_RUNS
    random.shuffle(runs)
    for name in TESTS:
        shutil.copy(workload("contended-test"), name)
    with busy_machine():
        output("weft", "diff", "--save=gate.json", "--each-executable",
               *(record_suite(f"base-{run}") for run in range(BASELINE_RUNS)))
        for doubled in runs:
            failed = failed_limits(record_suite("weft.trace", doubled))
            if doubled:
                catches.update(metric for metric in RULES if (metric, doubled, "breach") in failed)
            else:
                alarms.update({metric for metric, _, _ in failed})
    return {**{f"of {UNCHANGED_RUNS} fail {metric}": alarms[metric] for metric in RULES},
            **{f"of {CHANGED_RUNS} caught by {metric}": catches[metric] for metric in RULES},
            "bytes of baseline": os.path.getsize("gate.json")}


def gate() -> Comparison:
    """weft check on a busy machine: unchanged runs of a test suite, and runs with a doubled hold"""
    return Comparison(
        {"gate": count_verdicts},
        [figure("gate", f"of {UNCHANGED_RUNS} fail typical-hold-time", at_most=1, every_run=True),
         figure("gate", f"of {CHANGED_RUNS} caught by typical-hold-time",
                at_least=CHANGED_RUNS - 1, every_run=True)],
    )


BENCHMARKS = [gate]
