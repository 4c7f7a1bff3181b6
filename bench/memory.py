"""Checks the split of resident memory against the kernel's figures, and measures what it costs."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from commands import Failure, background, comes_true, output, workload
from compare import Comparison, Figures, Row, ratio
from tracers import RECORD, Json, Tracer, measure, record_with, tracing

ARENAS_MIB = "512"

LIMITS = ("% of the kernel's figure", 95, 105), ("% unexplained", 0, 10)

PYTHON_SCRIPT = """
import json
rows = [{"id": i, "name": str(i) * 8, "tags": [i, i + 1]} for i in range(400_000)]
print(len(json.loads(json.dumps(rows))))
"""

CXX_SOURCE = """
#include <regex>
bool matches(const char *text) { return std::regex_match(text, std::regex("a+b*")); }
"""


def run_redis(prefix: list[str]) -> None:
    socket = Path("redis.socket").absolute()
    with background(*prefix, "redis-server", "--port", "0", "--unixsocket", str(socket),
                    "--save", "", "--logfile", "redis.log"):
        if not comes_true(socket.exists):
            raise Failure("redis-server did not start")
        output("redis-benchmark", "-s", str(socket), "-q", "-n", "500000", "-r", "1000000",
               "-d", "200", "-P", "32", "-c", "8", "-t", "set")
        subprocess.run(["redis-cli", "-s", str(socket), "shutdown", "nosave"], check=False)


def run_command(command: list[str], prefix: list[str]) -> None:
    output(*prefix, *command)


def judge(moment: Json, when: str) -> Figures:
    if not moment["parts"]:
        raise Failure(f"the pages were not read {when}")
    parts = {name: part["resident_bytes"] for name, part in moment["parts"].items()}
    unexplained = parts["unexplained"] + max(moment["unread_bytes"], 0)
    return {
        f"% of the kernel's figure {when}": 100 * sum(parts.values()) / moment["kernel_bytes"],
        f"% unexplained {when}": 100 * unexplained / moment["resident_bytes"],
    }


def account_for(program: Callable[[list[str]], None]) -> Figures:
    with tracing(RECORD) as run:
        program(run.prefix)
    memory = run.report["memory"]
    return judge(memory["peak"], "at the peak") | judge(memory["end"], "at the end")


def resident() -> Comparison:
    """The parts of the resident size, beside the kernel's figure"""
    Path("regex.cpp").write_text(CXX_SOURCE)
    programs: dict[str, Callable[[list[str]], None]] = {
        "redis": run_redis,
        "python3": partial(run_command, [sys.executable, "-c", PYTHON_SCRIPT]),
        "g++": partial(run_command, ["g++", "-O2", "-c", "regex.cpp"]),
        "arenas": partial(run_command, [workload("arenas"), ARENAS_MIB]),
    }
    return Comparison(
        {name: partial(account_for, program) for name, program in programs.items()},
        [Row(f"{name}: {unit} {when}", f"{unit} {when}", (name,), at_least=least, at_most=most,
             every_run=True)
         for name in programs for when in ("at the peak", "at the end")
         for unit, least, most in LIMITS],
    )


def resident_cost() -> Comparison:
    """A program that does nothing but fill 512 MiB of arenas, with and without --memory=off"""
    def fill(tracer: Tracer) -> Figures:
        return {"ms": measure(tracer, workload("arenas"), ARENAS_MIB)[0]}

    return Comparison(
        {"--memory=off": partial(fill, record_with("--memory=off")),
         "weft record": partial(fill, RECORD)},
        [ratio("weft record", "--memory=off", "ms", at_most=1.1)],
    )


BENCHMARKS = [resident, resident_cost]
