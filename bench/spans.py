"""Benchmarks of reading the application's own spans."""

import json
from functools import partial
from pathlib import Path

import lttng
from commands import Failure, output, workload
from compare import Comparison, ratio
from reports import first_figures

COUNT = 1_000_000
RULE = "--span=round=loop:begin,loop:end"


def record_spans(trace: str, count: int) -> None:
    output("weft", "record", "--events=loop:*", "-o", trace, "--",
           workload("span-loop"), str(count))
    spans = json.loads(output("weft", "report", "--json", "-i", trace, RULE))["spans"]
    if spans["durations"][0]["count"] != count:
        raise Failure("the trace lacks spans")


def million_spans() -> Comparison:
    """The report on a million spans, and on a million traced calls"""
    calls = workload("call-loop"), str(COUNT)
    record_spans("spans", COUNT)
    record_spans("few", COUNT // 10)
    output("weft", "record", "--calls=trace", "-o", "packed", "--", *calls)
    with lttng.session("lttng_ust_cyg_profile:*", Path("classic").absolute()) as tracked:
        output(*tracked, "env", "LTTNG_UST_ALLOW_BLOCKING=1",
               "LD_PRELOAD=liblttng-ust-cyg-profile.so", *calls)
    return Comparison(
        {"spans": partial(first_figures, "spans", "spans", RULE),
         "by field": partial(first_figures, "spans", "spans", RULE + ",id"),
         "a tenth": partial(first_figures, "few", "spans", RULE),
         "calls as events": partial(first_figures, "classic", "calls"),
         "packed calls": partial(first_figures, "packed", "calls")},
        [ratio("spans", "calls as events", "s to report", at_most=1.5),
         ratio("by field", "calls as events", "s to report", at_most=1.5),
         ratio("spans", "calls as events", "kB to report"),
         ratio("spans", "packed calls", "s to report"),
         ratio("spans", "packed calls", "kB to report", at_most=1.5),
         ratio("spans", "a tenth", "s to report", at_most=11),
         ratio("spans", "a tenth", "kB to report", at_most=1.5)],
    )


BENCHMARKS = [million_spans]
