"""The days, months or years into which the steps fall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ffbench.io.reading.axis import Step

UNITS = {"day": "D", "month": "M", "year": "Y"}
TICK = np.timedelta64(1, "us")


@dataclass(eq=False)
class Calendar:
    """P periods over N steps: those of the files, and around them those that complete the first and last period.

    Attributes:
        times: (N,), by the local clock.
        before: The steps that come before the files.
        labels: (P,), such as 2024-05.
        starts: (P,), each period's first step.
        sizes: (P,), the steps in each whole period. Of one that the files cover by under half, ``times`` has fewer.
    """

    times: NDArray
    before: int
    labels: NDArray
    starts: NDArray
    sizes: NDArray

    @classmethod
    def of(cls, walls: NDArray, step: Step, closing: bool, by: str) -> Calendar:
        """``walls`` (T,) are the steps as the files' clock shows them; with ``closing``, each ends its step."""
        times = np.maximum.accumulate(walls - TICK * closing)  # the clock may be put back over midnight
        if by == "all":
            return cls(times, 0, np.array(["all"]), np.array([0]), np.array([len(times)]))
        periods, starts, sizes = np.unique(times.astype(f"M8[{UNITS[by]}]"), return_index=True, return_counts=True)
        unit = "M8[M]" if step.monthly else "M8[us]"
        first, last = times[[0, -1]].astype(unit)
        length = np.timedelta64(step.length, "M" if step.monthly else "us")
        start, stop = periods[0].astype(unit), (periods[-1] + np.ones((), f"timedelta64[{UNITS[by]}]")).astype(unit)
        absent = (first - start) // length, -((last - stop) // length) - 1
        covered = sizes[[0, -1]]
        np.add.at(sizes, [0, -1], absent)
        before, after = np.where(2 * covered >= sizes[[0, -1]], absent, 0).tolist()
        earlier, later = first - length * np.arange(before, 0, -1), last + length * np.arange(1, after + 1)
        times = np.concatenate([earlier.astype(times.dtype), times, later.astype(times.dtype)])
        return cls(times, before, periods.astype(str), np.r_[0, starts[1:] + before], sizes)

    @cached_property
    def period_of(self) -> NDArray:
        """(N,)."""
        return np.repeat(np.arange(len(self.starts)), np.diff(self.starts, append=len(self.times)))

    @cached_property
    def day_of(self) -> NDArray:
        """(N,), counted from 0."""
        return np.unique(self.times.astype("M8[D]"), return_inverse=True)[1]

    def padded(self, series: NDArray) -> NDArray:
        """(T, ...) to (N, ...), with NaN outside the files."""
        padded = np.full((len(self.times), *series.shape[1:]), np.nan)
        padded[self.before : self.before + len(series)] = series
        return padded

    def sums(self, series: NDArray) -> NDArray:
        """(N,) to (P,)."""
        return np.bincount(self.period_of, series, len(self.starts))
