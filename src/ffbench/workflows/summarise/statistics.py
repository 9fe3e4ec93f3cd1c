"""Means, totals and counts of one series by period, for its estimates and for each draw of their errors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.variables import Variable
from ffbench.workflows.summarise.calendar import Calendar

DAILY = {"mean": np.add, "total": np.add, "max": np.maximum, "min": np.minimum}


@dataclass(eq=False)
class Sample:
    """B versions of a series. They all have ``values`` (N,), but at ``steps`` (n,) they have ``draws`` (n, B)."""

    values: NDArray
    steps: NDArray
    draws: NDArray

    def reduced(self, groups: NDArray, how: np.ufunc = np.add) -> Sample:
        """Over the ``groups`` (N,), which count up from 0."""
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        if not len(self.steps):
            return Sample(how.reduceat(self.values, starts), self.steps, self.draws)
        rest = self.values.copy()
        rest[self.steps] = {np.add: 0, np.maximum: -np.inf, np.minimum: np.inf}[how]
        touched, firsts = np.unique(groups[self.steps], return_index=True)
        draws = how(how.reduceat(self.draws, firsts), how.reduceat(rest, starts)[touched, None])
        return Sample(how.reduceat(self.values, starts), touched, draws)

    def divided(self, sizes: NDArray) -> Sample:
        return Sample(self.values / sizes, self.steps, self.draws / sizes[self.steps, None])

    def over(self, limit: float) -> Sample:
        """1 where a value is above ``limit`` by more than the rounding of a sum, and else 0."""
        limit += 1e-12 * abs(limit)
        return Sample(1.0 * (self.values > limit), self.steps, 1.0 * (self.draws > limit))


@dataclass(frozen=True)
class Statistic:
    """A ``mean``, a ``total``, or a ``count`` over ``limit``: of steps, or of days by their ``daily`` value."""

    kind: str
    limit: float = 0.0
    daily: str | None = None

    def __str__(self) -> str:
        if self.kind != "count":
            return self.kind
        return f"{f'days with a {self.daily}' if self.daily else 'steps'} over {self.limit:.10g}"

    def of(self, sample: Sample, calendar: Calendar, variable: Variable) -> Sample:
        """By period."""
        periods = calendar.period_of
        if self.kind == "total":
            return sample.reduced(periods)
        if self.kind == "mean" and variable.turn:
            return _vector_mean(sample, periods, variable.turn)
        if self.kind == "mean":
            return sample.reduced(periods).divided(np.bincount(periods))
        if self.daily:
            days = calendar.day_of
            sample, periods = sample.reduced(days, DAILY[self.daily]), periods[np.diff(days, prepend=-1) > 0]
            sample = sample.divided(np.bincount(days)) if self.daily == "mean" else sample
        return sample.over(self.limit).reduced(periods)


def _vector_mean(sample: Sample, periods: NDArray, turn: float) -> Sample:
    radians = 2 * np.pi / turn
    arrows = Sample(np.exp(1j * radians * sample.values), sample.steps, np.exp(1j * radians * sample.draws))
    sums = arrows.reduced(periods)
    return Sample(np.angle(sums.values) / radians, sums.steps, np.angle(sums.draws) / radians)
