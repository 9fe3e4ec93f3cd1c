"""Each reading against its prediction from all the others, by the autoregression of the model ``var``."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, median_filter

from ffbench.models.var.process import Fill, fit_process
from ffbench.models.var.series import row_means
from ffbench.models.var.sheet import Sheet

POWER = 0.5
"""Skewed variables are compared as square roots, on which their real peaks stand out less."""
BURST = 3
"""A spike lasts for at most this many steps."""


@dataclass(eq=False)
class Residuals:
    """A fit that no likely spike has reached. All arrays are (S, T).

    Attributes:
        values: The readings, with NaN where they are missing or were found faulty before.
        peaks: The readings that stand out both in time and from their prediction. ``fill`` treats them as gaps.
    """

    values: NDArray
    peaks: NDArray
    fill: Fill

    @classmethod
    def of(cls, sheet: Sheet) -> Residuals:
        """Fit without what stands out in time, then put back all that the other stations explain."""
        values, seen = sheet.values, sheet.holes.seen
        heights = np.nan_to_num(values - _running_median(sheet.holes.bridged(values)))
        tall = abs(heights) > 6 * typical_size(heights, seen & (heights != 0))
        first = fit_process(sheet.without(tall), POWER)
        standard = first.process.scale.forward(values) - first.cycles

        def completed(hidden: NDArray) -> Fill:
            rest = sheet.without(hidden)
            guess = np.where(rest.holes.seen, standard, first.anomalies)
            return Fill(first.process, rest, first.process.dynamics.complete(guess, rest.holes, 0.2), first.cycles)

        errors, stds = completed(np.zeros_like(seen)).leave_one_out
        sizes = np.where(seen, errors / stds, 0)
        level = np.where(seen, standard, first.anomalies)
        rises = level - _running_median(level)
        peaks = (abs(sizes) > 3 * typical_size(sizes, seen)) & (rises / np.where(errors, errors, 1) > 0.4) & seen
        peaks |= tall & binary_dilation(peaks, np.ones((1, 3)))
        return cls(values, peaks, completed(peaks))

    @cached_property
    def seen(self) -> NDArray:
        return ~np.isnan(self.values)

    @cached_property
    def errors(self) -> NDArray:
        """Reading less prediction, on the standardised scale; 0 without a reading."""
        hidden = self.fill.process.scale.forward(self.values) - self.fill.standard
        return np.where(self.peaks, hidden, np.where(self.seen, self.fill.leave_one_out[0], 0))

    @cached_property
    def expected(self) -> NDArray:
        """The prediction of every cell, in original units."""
        return self.fill.process.scale.inverse(self.fill.standard - np.where(self.peaks, 0, self.errors))

    @cached_property
    def spread(self) -> NDArray:
        """(S, 1), each station's standard deviation in original units, without its peaks."""
        kept = self.seen & ~self.peaks
        return np.sqrt(row_means(np.square(self.values - row_means(self.values, kept)), kept)) + 1e-30


def typical_size(series: NDArray, seen: NDArray) -> NDArray:
    """(S, 1), the mean absolute value of each row, to which no cell adds more than a few times the usual."""
    sizes = abs(series)
    typical = row_means(sizes, seen)
    for _ in range(2):
        typical = row_means(np.minimum(sizes, 5 * typical), seen)
    return typical + 1e-30


def _running_median(series: NDArray) -> NDArray:
    # SciPy is many times faster on one row than on a table.
    return np.stack([median_filter(row, 2 * BURST + 1, mode="mirror") for row in series])
