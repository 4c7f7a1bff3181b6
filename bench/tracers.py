"""What a workload can run under: nothing, weft, or another tool."""

import json
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lttng
from commands import output, taking_turns
from compare import Figures, IncompleteTrace, InTurns, Turn

Json = dict[str, Any]

TRACE = "{trace}"
PTHREAD = "pthread-wrapper"


@dataclass(frozen=True)
class Tracer:
    """How to start a workload under one tool, in one mode."""

    prefix: tuple[str, ...] = ()  # Goes before the command. TRACE stands for the trace's folder.
    events: str = ""  # Enabled in an ordinary session, if there are any.
    has_report: bool = False


@dataclass
class Run:
    """The last two fields are filled in once the run is over."""

    prefix: list[str]
    trace_kb: float = 0
    report: Json = field(default_factory=dict)


def stock(helper: str, events: str = "") -> Tracer:
    preload = f"LD_PRELOAD=liblttng-ust-{helper}.so"
    return Tracer(("env", "LTTNG_UST_ALLOW_BLOCKING=1", preload), events)


def dropin(helper: str, events: str = "") -> Tracer:
    shell = ("sh", "-ec", 'lines=$(weft env); eval "$lines"; exec "$@"', "sh")
    return Tracer(shell + stock(helper).prefix, events, has_report=events == "weft:*")


def record_with(*flags: str) -> Tracer:
    return Tracer(("weft", "record", *flags, "-o", TRACE, "--"), has_report=True)


BARE = Tracer()
RECORD = record_with()
RECORD_ALL = record_with("--locks=all")
DROPIN = dropin(PTHREAD, "weft:*")
STOCK = stock(PTHREAD, "lttng_ust_pthread:*")
GPROFNG = Tracer(("gprofng", "collect", "app", "-s", "on", "-p", "off", "-O", TRACE + ".er"))


def size_kb(trace: Path) -> float:
    return sum(path.stat().st_size for path in trace.rglob("*") if path.is_file()) / 1000


def whole_report(text: str) -> Json:
    report: Json = json.loads(text)
    # A futex that may or may not be a lock was recorded all the same, at the full cost.
    gaps = [note["message"] for note in report["notes"]
            if note["loss"] or note["not_covered"] and note["code"] != "unknown-futex"]
    if gaps:
        raise IncompleteTrace("; ".join(gaps))
    return report


@contextmanager
def tracing(tracer: Tracer) -> Iterator[Run]:
    """Surrounds one run of a command, and raises IncompleteTrace if the trace lacks anything."""
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as folder:
        trace = Path(folder, "trace")
        run = Run([word.replace(TRACE, str(trace)) for word in tracer.prefix])
        session = lttng.session(tracer.events, trace) if tracer.events else nullcontext(())
        with session as tracked:
            run.prefix[:0] = tracked
            yield run
        run.trace_kb = size_kb(trace)
        if tracer.has_report:
            run.report = whole_report(output("weft", "report", "--json", "-i", str(trace)))


def measure(tracer: Tracer, *command: str) -> tuple[float, Run]:
    """For a command that prints a number on a line of its own. A peer may print around it."""
    with tracing(tracer) as run:
        printed = output(*run.prefix, *command)
    return float(re.findall(r"^-?[\d.]+$", printed, re.MULTILINE)[-1]), run


def in_turns(tracer: Tracer, *command: str, unit: str = "ns",
             choose: Callable[[list[float]], float] = min,
             check: Callable[[Run], None] | None = None) -> InTurns:
    """For a workload that calls take_turns(). The check raises Failure if the trace is wrong."""
    @contextmanager
    def start(_: Figures) -> Iterator[Turn]:
        with tracing(tracer) as run, taking_turns(*run.prefix, *command) as turn:
            yield turn
        if check:
            check(run)

    return InTurns(start, unit, choose)
