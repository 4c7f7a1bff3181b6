"""Runs a benchmark's variants side by side until its rows are decided, and prints them."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import truediv
from statistics import median

Figures = dict[str, float]  # What one run measured, by unit.
Round = dict[str, Figures]  # One run of each variant, by name.
Variant = Callable[[], Figures]

RISK = 0.05
ANSWER_REPEATS = 3


class IncompleteTrace(Exception):
    """A run does not count, because its trace is not whole."""


def median_interval(values: list[float]) -> tuple[float, float] | None:
    """A 95% confidence interval for the median. It takes eight values.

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


def repeat(comparison: Comparison, budget_s: float) -> tuple[list[Round], Counter[str]]:
    """Returns the rounds, of which there is at least one, and why runs were left out of them."""
    deadline = time.monotonic() + budget_s
    rounds: list[Round] = []
    left_out: Counter[str] = Counter()
    while not rounds or time.monotonic() < deadline:
        wanted = {name for row in comparison.rows if row.is_open(rounds) for name in row.variants}
        if not wanted:
            break
        rounds.append({})
        # In a fixed order, one variant would always run after the same other one.
        for name in random.sample(sorted(wanted), len(wanted)):
            try:
                rounds[-1][name] = comparison.variants[name]()
            except IncompleteTrace as reason:
                left_out[f"{name}: {reason}"] += 1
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
