"""Runs a benchmark's variants side by side until its rows are decided, and prints them."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from operator import truediv
from statistics import median

Figures = dict[str, float]  # What one run measured, by unit.
Round = dict[str, Figures]  # One run of each variant, by name.
Turn = Callable[[], float]  # Does a little of a workload, and measures it.

RISK = 0.05
TURNS = 9
ANSWER_REPEATS = 3
INTERVAL_REPEATS = 8  # Fewer values have no confidence interval.


class IncompleteTrace(Exception):
    """A run does not count, because its trace is not whole."""


@dataclass(frozen=True)
class InTurns:
    """A variant whose workload stays up for a round, and works only when it has the turn.

    A shared machine changes speed from one second to the next, which is faster than tools start
    and stop. Turns take milliseconds, so all variants meet the same speeds. The figure is that of
    the best turn, unless threads wait for each other: their best turn is one in which they did not
    meet, so those variants take the median.
    """

    start: Callable[[Figures], AbstractContextManager[Turn]]  # It may add figures as it ends.
    unit: str
    choose: Callable[[list[float]], float] = min
    turns: int = TURNS  # All variants of a round take as many as the one that asks for most.


Variant = Callable[[], Figures] | InTurns


def median_interval(values: list[float]) -> tuple[float, float] | None:
    """A 95% confidence interval for the median.

    The usual one is wrong more often than it says if it is consulted after every repeat. This is a
    confidence sequence (a sign test against a uniform mixture), which holds whenever one stops.
    """
    count = len(values)
    outside = sum(2**count / ((count + 1) * math.comb(count, below)) >= 1 / RISK
                  for below in range(count // 2))
    ordered = sorted(values)
    return (ordered[outside - 1], ordered[-outside]) if outside else None


@dataclass(frozen=True)
class Row:
    """One figure of some variants, combined within each round, and its target if it has one."""

    label: str
    unit: str
    variants: tuple[str, ...]
    combine: Callable[..., float] = float
    at_most: float = math.inf
    at_least: float = -math.inf
    every_run: bool = False  # An answer must be right each time, and not just in the median.

    def values(self, rounds: list[Round]) -> list[float]:
        return [self.combine(*(each[name][self.unit] for name in self.variants))
                for each in rounds if all(name in each for name in self.variants)]

    def interval(self, values: list[float]) -> tuple[float, float] | None:
        return (min(values), max(values)) if self.every_run and values else median_interval(values)

    def target(self) -> str:
        if self.at_most < math.inf and self.at_least > -math.inf:
            return f"from {self.at_least:g} to {self.at_most:g}"
        if self.at_most < math.inf:
            return f"at most {self.at_most:.3g}"
        return f"at least {self.at_least:g}" if self.at_least > -math.inf else ""

    def verdict(self, values: list[float]) -> str:
        if interval := self.interval(values):
            low, high = interval
            if self.at_least <= low and high <= self.at_most:
                return "holds"
            if self.every_run or high < self.at_least or low > self.at_most:
                return "MISSED"
        return "undecided"

    def is_open(self, rounds: list[Round]) -> bool:
        values = self.values(rounds)
        return len(values) < ANSWER_REPEATS or self.verdict(values) == "undecided"


def ratio(variant: str, base: str, unit: str, *,
          at_most: float = math.inf, at_least: float = -math.inf) -> Row:
    return Row(f"{variant} / {base}, {unit}", unit, (variant, base),
               truediv, at_most, at_least)


def figure(variant: str, unit: str, *, at_most: float = math.inf, at_least: float = -math.inf,
           every_run: bool = False) -> Row:
    return Row(unit, unit, (variant,), float, at_most, at_least, every_run)


@dataclass(frozen=True)
class Comparison:
    variants: Mapping[str, Variant]
    rows: list[Row]


def shuffled(names: Iterable[str]) -> list[str]:
    """In a fixed order, one variant would always run after the same other one."""
    return sorted(names, key=lambda _: random.random())


def run_round(variants: Mapping[str, Variant], left_out: Counter[str]) -> Round:
    results: Round = {}

    @contextmanager
    def unless_incomplete(name: str) -> Iterator[None]:
        try:
            yield
        except IncompleteTrace as reason:
            results.pop(name, None)
            left_out[f"{name}: {reason}"] += 1

    for name in shuffled(variants):
        if callable(run := variants[name]):
            with unless_incomplete(name):
                results[name] = run()

    taking_turns = {name: each for name, each in variants.items() if isinstance(each, InTurns)}
    with ExitStack() as running:
        turns: dict[str, Turn] = {}
        for name in shuffled(taking_turns):
            results[name] = {}
            running.enter_context(unless_incomplete(name))
            turns[name] = running.enter_context(taking_turns[name].start(results[name]))
        count = max((variant.turns for variant in taking_turns.values()), default=0)
        passes = [{name: turns[name]() for name in shuffled(turns)} for _ in range(count)]
        for name, variant in taking_turns.items():
            results[name][variant.unit] = variant.choose([each[name] for each in passes])
    return results


def repeat(comparison: Comparison, budget_s: float) -> tuple[list[Round], Counter[str]]:
    """Returns the rounds, of which there is at least one, and why runs were left out of them."""
    deadline = time.monotonic() + budget_s
    rounds: list[Round] = []
    left_out: Counter[str] = Counter()
    needs_interval = any(row.target() and not row.every_run for row in comparison.rows)
    while len(rounds) < (INTERVAL_REPEATS if needs_interval else 1) or time.monotonic() < deadline:
        wanted = {name for row in comparison.rows if row.is_open(rounds) for name in row.variants}
        if not wanted:
            break
        rounds.append(run_round({name: comparison.variants[name] for name in wanted}, left_out))
    return rounds, left_out


def show(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def print_row(row: Row, values: list[float]) -> None:
    middle = show(median(values)) if values else "-"
    interval = row.interval(values)
    span = f"[{show(interval[0])}, {show(interval[1])}]" if interval else "[too few runs]"
    outcome = f"{row.target()}: {row.verdict(values)}" if row.target() else ""
    print(f"  {row.label:<46} {middle:>8} {span:<18} n={len(values):<3} {outcome}".rstrip())


def compare(comparison: Comparison, budget_s: float) -> list[str]:
    """Returns the verdict on each target."""
    rounds, left_out = repeat(comparison, budget_s)
    for name in comparison.variants:
        if runs := [each[name] for each in rounds if name in each]:
            figures = (f"{show(median(run[unit] for run in runs))} {unit}" for unit in runs[0])
            print(f"    {name:<20} {'; '.join(figures)}")
    for reason, count in left_out.items():
        print(f"    left out {count} of {reason}")
    for row in comparison.rows:
        print_row(row, row.values(rounds))
    return [row.verdict(row.values(rounds)) for row in comparison.rows if row.target()]
