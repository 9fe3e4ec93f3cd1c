"""The summary of one station's variable."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.variables import Variable
from ffbench.workflows.shared.estimates import half_widths
from ffbench.workflows.summarise.calendar import Calendar
from ffbench.workflows.summarise.draws import Errors
from ffbench.workflows.summarise.memory import ALONE, BESIDE, EMPTY
from ffbench.workflows.summarise.statistics import Sample, Statistic

PAIRS = 250
"""Of mirrored draws."""
CELLS_AT_ONCE = 2**21


@dataclass(eq=False)
class Series:
    """One station's variable over the N steps of ``calendar``.

    Attributes:
        cells: (N, 3), each value and the ends of its interval. The ends are NaN for a reading, and all for nothing.
        alone: (N,), whether no other station has a reading.
        shares: (3, K), as :func:`ffbench.workflows.summarise.memory.error_shares` gives them.
    """

    variable: Variable
    calendar: Calendar
    cells: NDArray
    alone: NDArray
    shares: NDArray

    def summary(self, statistics: list[Statistic], least: float) -> tuple[NDArray, NDArray, NDArray]:
        """Summarise the periods of which at least the share ``least`` was measured, and half has values.

        Returns:
            Each statistic with the ends of its interval (K, P, 3), the measured shares (P,), and which periods are
            complete (P,).
        """
        calendar, values = self.calendar, self.cells[:, 0]
        measured = calendar.sums(~np.isnan(values) & np.isnan(self.cells[:, 1])) / calendar.sizes
        if self.variable.kind == "cumulative":
            values = np.diff(values, append=np.nan)
            values[values < 0] = np.nan  # a reset
        complete = (measured >= least - 1e-9) & (2 * calendar.sums(~np.isnan(values)) >= calendar.sizes)
        table = np.full((len(statistics), len(complete), 3), np.nan)
        if complete.any():
            results = [
                [statistic.of(sample, calendar, self.variable) for statistic in statistics]
                for sample in self._samples(values, complete[calendar.period_of])
            ]
            for rows, statistic, batches in zip(table, statistics, zip(*results, strict=True), strict=True):
                rows[complete] = self._with_interval(statistic, batches)[complete]
        return table, measured, complete

    def _samples(self, values: NDArray, wanted: NDArray) -> Iterator[Sample]:
        """Batches of draws of ``values`` (N,), which for a meter are its rises, at the ``wanted`` steps (N,)."""
        is_meter, count, random = self.variable.kind == "cumulative", len(values), np.random.default_rng(0)
        filled, empty = np.flatnonzero(~np.isnan(self.cells[:, 1]) & (wanted | is_meter)), np.isnan(values)
        company: NDArray = np.where(self.alone[filled], ALONE, BESIDE)
        shares = self.shares[company]
        of_fills = Errors.of(filled, count, *half_widths(self.variable, self.cells[filled]), shares)
        values, of_empty = self._guessed(values, np.flatnonzero(empty & wanted))

        touched = np.union1d(filled, filled[filled > 0] - 1) if is_meter else filled
        steps = np.union1d(touched, of_empty.steps)
        batch = int(np.clip(CELLS_AT_ONCE // (2 * len(steps) + 1), 1, PAIRS))
        for done in range(0, PAIRS, batch):
            pairs = min(batch, PAIRS - done)
            draws, errors = np.repeat(values[steps, None], 2 * pairs, 1), of_fills.draw(pairs, random)
            if is_meter:  # an error in its count adds to the rise before, and takes from the rise after
                draws[np.searchsorted(steps, filled[filled > 0] - 1)] += errors[filled > 0]
            draws[np.searchsorted(steps, filled)] += -errors if is_meter else errors
            draws[np.searchsorted(steps, of_empty.steps)] += of_empty.draw(pairs, random)
            yield Sample(values, steps, draws if is_meter or self.variable.turn else draws.clip(*self.variable.bounds))

    def _guessed(self, values: NDArray, steps: NDArray) -> tuple[NDArray, Errors]:
        """``values`` with its period's mean at each empty step, and the errors of that at those ``steps`` (n,)."""
        known, periods, turn = ~np.isnan(values), self.calendar.period_of, self.variable.turn
        if turn:
            sums = (
                self.calendar.sums(wave(np.nan_to_num(values) * 2 * np.pi / turn) * known) for wave in (np.sin, np.cos)
            )
            means = np.arctan2(*sums) * turn / (2 * np.pi)
        else:
            means = self.calendar.sums(np.nan_to_num(values)) / np.maximum(self.calendar.sums(known), 1)
        low, high = np.quantile(self.variable.error(values, means[periods])[known], [0.05, 0.95])
        below, above = np.full(len(steps), max(-low, 0)), np.full(len(steps), max(high, 0))
        errors = Errors.of(steps, len(values), below, above, self.shares[np.full(len(steps), EMPTY)])
        return np.where(known, values, means[periods]), errors

    def _with_interval(self, statistic: Statistic, batches: tuple[Sample, ...]) -> NDArray:
        """(P, 3). Estimates are smoother than the truth, which biases their counts, so a count is the draws' median."""
        variable, values, touched = self.variable, batches[0].values, batches[0].steps
        errors = variable.error(np.hstack([each.draws for each in batches]), values[touched, None])
        reach = np.zeros((len(values), 3))
        reach[touched] = np.quantile(errors, [0.5, 0.05, 0.95], axis=1, method="nearest").T
        if statistic.kind == "count":
            return values[:, None] + reach
        table = values[:, None] + reach.clip([0, -np.inf, 0], [0, 0, np.inf])
        if variable.turn:
            return variable.wrapped(table)
        unit = 10.0 ** (variable.decimals + 2)
        table = (table.clip(0) if variable.kind == "cumulative" else table) * unit
        low, high = table[touched, 1:].round(3).T
        table[touched, 1], table[touched, 2] = np.floor(low), np.ceil(high)  # rounding must not narrow an interval
        return table.round() / unit + 0.0
