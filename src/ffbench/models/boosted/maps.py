"""The series (D, T) from which the features of any hole are read. They are worked out once for a sheet."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.models.boosted.donors import likely_donors
from ffbench.models.boosted.regressions import by_state, local_regressions, same_phase, summed
from ffbench.models.boosted.volatility import Volatility
from ffbench.models.var.process import Fill
from ffbench.models.var.series import memory_of, row_means
from ffbench.models.var.spread import unexplained

PARTNERS = 4


class Maps:
    """All on the standardised scale of ``fill``.

    Attributes:
        series: The completed series, less their jumps.
        residual: What the other series leave unexplained at the same step.
        memory: (D,), the steps in which that residual forgets.
        partners: (D, P), the series with the greatest partial correlations. A small sheet repeats some.
        nearby: Means of the series' own readings, over a few steps and over more.
        means: Such means of the residual.
        cyclic: The residual at the same time on nearby days, on further days, and in other weeks.
        local: The residual as regressions on the partners give it, fitted over short and long periods.
        state: The residual as the state of the whole network gives it.
        surprises: The readings' leave-one-out errors, in standard deviations.
        reporting: (T,), the number of readings at each step, over the greatest.
    """

    def __init__(self, fill: Fill) -> None:
        sheet, dynamics, series = fill.sheet, fill.process.dynamics, fill.anomalies + fill.cycles
        self.fill, self.series = fill, series
        seen, day = sheet.holes.seen.astype("f4"), sheet.day
        residual = unexplained(dynamics.slow, fill.anomalies)
        self.residual = residual = residual - row_means(residual, sheet.holes.seen)
        self.memory = memory_of(residual, sheet.holes.seen)

        precision = dynamics.fast
        nearness = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
        self.partners = np.argsort(-nearness)[:, np.arange(PARTNERS) % max(len(precision) - 1, 1)]
        self.offsets = [series - series[partner] for partner in self.partners.T]

        weights = {span: summed(seen, span) for span in (3, 24, 150)}
        self.nearby = [(summed(series * seen, span) + 1e-3 * series) / (weights[span] + 1e-3) for span in (3, 24)]
        self.means = [summed(residual * seen, span) / (weight + 0.3) for span, weight in weights.items()]
        periods = ((day, 2), (day, 12), (7 * day, 6)) if day > 1 else ((7, 2), (7, 12), (365, 6))
        self.cyclic = [same_phase(residual, seen, period, memory) for period, memory in periods]

        explained = series - residual
        inputs = [explained, *((series[partner] - explained) * (len(series) > 1) for partner in self.partners.T[:3])]
        self.local = local_regressions(residual, np.stack(inputs, 1), seen, (24, 200))
        self.state = by_state(residual, series, sheet)

        errors, expected = fill.leave_one_out
        self.surprises = errors / expected * seen
        self.cycles = np.ascontiguousarray(np.broadcast_to(fill.cycles, series.shape))
        self.quantiles = np.quantile(series[:, :: series.shape[1] // 1000 + 1], [0.03, 0.5, 0.97], axis=1)
        counts = seen.sum(0)
        self.reporting = counts / max(counts.max(), 1)
        self.network_mean, self.network_std = series.mean(0), series.std(0)
        self.scale = np.sqrt(row_means(np.square(sheet.values - row_means(sheet.values, seen > 0)), seen > 0))[:, 0]

    @cached_property
    def donors(self) -> NDArray:
        """(D, K), each series' likeliest donors, the best first."""
        return likely_donors(self.series)

    @cached_property
    def lenders(self) -> tuple[NDArray, NDArray]:
        """:attr:`series` and :attr:`donors` with two more donors for each: its explained part, and a constant."""
        series, count = self.series, len(self.series)
        pool = np.vstack([series, series - self.residual, np.zeros_like(series[:1])])
        return pool, np.column_stack([self.donors, count + np.arange(count), np.full(count, 2 * count)])

    @cached_property
    def volatility(self) -> Volatility:
        return Volatility(self.fill)
