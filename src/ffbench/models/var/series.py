"""Operations along time on series (D, T) with gaps."""

import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d


class Holes:
    """The cells where ``seen`` (D, T) is false, in row order, with the readings on either side.

    Attributes:
        cells: (M,), flat indices.
        before: (M,), the steps back to a reading; infinite if there is none.
        after: (M,), the steps forward to one.
    """

    def __init__(self, seen: NDArray) -> None:
        self.seen, self.cells = seen, np.flatnonzero(~seen)
        self.rows, self.steps = np.divmod(self.cells, seen.shape[1])
        edges = np.flatnonzero(np.diff(seen, axis=1, prepend=True, append=True))
        first, stop = (edges % (seen.shape[1] + 1)).reshape(-1, 2).T
        first, stop = np.repeat(first, stop - first), np.repeat(stop, stop - first)
        self.before = np.where(first > 0, self.steps - first + 1, np.inf)
        self.after = np.where(stop < seen.shape[1], stop - self.steps, np.inf)

    def subset(self, chosen: NDArray) -> Holes:
        """The holes ``chosen`` (N,) alone."""
        part = copy.copy(self)
        vars(part).pop("ends", None)
        for name in ("cells", "rows", "steps", "before", "after"):
            setattr(part, name, getattr(self, name)[chosen])
        return part

    @property
    def run(self) -> NDArray:
        """(M,), the length of each hole's gap; infinite at the ends of the series."""
        return self.before + self.after - 1

    @cached_property
    def ends(self) -> tuple[NDArray, NDArray]:
        """The flat indices of the readings on either side. A lone one stands for both, and else the cell itself."""
        back, forward = (np.nan_to_num(steps, posinf=0).astype(int) for steps in (self.before, self.after))
        return self.cells + np.where(back > 0, -back, forward), self.cells + np.where(forward > 0, forward, -back)

    def bridge(self, series: NDArray, memory: NDArray | float = 1e9) -> NDArray:
        """(M,): straight lines between the readings, which sag to zero in gaps longer than ``memory`` (D,) steps.

        This is the conditional mean of an Ornstein-Uhlenbeck process. A row without readings gets zeros.
        """
        memory = np.broadcast_to(memory, len(series))[self.rows]
        back, forward = self.before / memory, self.after / memory
        first, last = (np.nan_to_num(series.take(end)) for end in self.ends)
        from_first = np.exp(-back) * np.expm1(-2 * forward) * first
        from_last = np.exp(-forward) * np.expm1(-2 * back) * last
        return (from_first + from_last) / np.expm1(-2 * (back + forward))

    def bridged(self, series: NDArray, memory: NDArray | float = 1e9) -> NDArray:
        """A copy of ``series`` with :meth:`bridge` in its gaps."""
        return self.filled(series, self.bridge(series, memory))

    def filled(self, series: NDArray, values: NDArray | float) -> NDArray:
        """A copy of ``series`` with ``values`` (M,) in its gaps."""
        series = series.copy()
        series.reshape(-1)[self.cells] = values
        return series


def moving_mean(series: NDArray, width: int) -> NDArray:
    """The centred mean of ``width`` steps, mirrored at the ends."""
    return uniform_filter1d(series, max(width, 1), axis=-1, mode="reflect")


def masked(series: NDArray, seen: NDArray) -> NDArray:
    """``np.where(seen, series, 0)``, which is several times slower on scattered gaps. The bits are multiplied."""
    return (series.view(f"i{series.itemsize}") * seen).view(series.dtype)


def row_means(series: NDArray, seen: NDArray, otherwise: float = 0.0) -> NDArray:
    """(D, 1), the mean of each row over the cells that are ``seen``."""
    count = seen.sum(1, keepdims=True, dtype=np.int32)
    total = masked(series, seen).sum(1, keepdims=True, dtype=float)
    return np.where(count > 0, total / np.maximum(count, 1), otherwise).astype(series.dtype)


def memory_of(series: NDArray, seen: NDArray) -> NDArray:
    """(D,): roughly the steps in which each row of centred ``series`` forgets, from its correlation at a few lags."""
    series = masked(series, seen)
    power, memory = row_means(series**2, seen)[:, 0] + 1e-30, np.full(len(series), 0.3)
    for lag in (1, 8):
        if lag < series.shape[1]:
            change = row_means((series[:, lag:] - series[:, :-lag]) ** 2, seen[:, lag:] & seen[:, :-lag], np.inf)
            kept = 1 - change[:, 0].astype(float) / (2 * power)
            memory = np.maximum(memory, (kept > 0.2) * -lag / np.log(kept.clip(0.2, 1 - 1e-9)))
    return memory


def rough_fill(series: NDArray, holes: Holes, channels: NDArray) -> NDArray:
    """Standardised ``series`` completed by their channel's common signal, plus their own deviation bridged in time."""
    seen, completed = holes.seen, np.empty_like(series)
    for channel in np.unique(channels):
        rows = np.flatnonzero(channels == channel)
        own, known = masked(series[rows], seen[rows]), seen[rows]
        count = known.sum(0, dtype=series.dtype)
        level = np.zeros_like(own[:, :1])
        for _ in range(2):  # sensors that report in different seasons have different means
            total = (own - level * known).sum(0)
            level = row_means(own - total / np.maximum(count, 1), known)
        others = count - known
        common = (total - (own - level) * known) / np.maximum(others, 1)
        common = Holes(others > 0).bridged(common, memory_of(common, others > 0))
        common = common - row_means(common, known)
        level = row_means(own, known)
        slope = (row_means(common * own, known) + 1e-3) / (row_means(common**2, known) + 1e-3)
        fitted = level + slope.clip(-1.5, 1.5) * common
        deviation = own - fitted
        completed[rows] = fitted + Holes(known).bridged(deviation, memory_of(deviation, known))
    return holes.filled(series, completed.take(holes.cells))
