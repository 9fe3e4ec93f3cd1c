"""A scale for each series, their cycles and their autoregression: all that is fitted to one sheet."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.cycles import cycles_at, fit_cycles
from ffbench.models.var.dynamics import Dynamics
from ffbench.models.var.fitting import fit_dynamics
from ffbench.models.var.jumps import jump_offsets
from ffbench.models.var.series import rough_fill, row_means
from ffbench.models.var.sheet import Sheet

MOST_RECENTRINGS = 4
MOST_NEGATIVE = 0.01
"""The share of its readings that may be negative in a channel that is transformed."""
EVERY_ROW = (slice(None), None)


@dataclass(eq=False)
class Scale:
    """Standardises each series, after a shifted Box-Cox transform if its channel is positive and skewed.

    Attributes:
        power: That of the transform; 0 is the logarithm.
        shift: (D,), 0 for a series that is left linear.
        centre: (D,).
        spread: (D,).
    """

    power: float
    shift: NDArray
    centre: NDArray
    spread: NDArray

    @classmethod
    def of(cls, sheet: Sheet, power: float) -> Scale:
        values, seen = sheet.values, sheet.holes.seen
        mean, std = _moments(values, seen)
        shift = np.zeros_like(mean)
        if power != 1:
            standard = (values - mean[:, None]) / std[:, None]
            skew, negative = row_means(standard * standard * standard, seen)[:, 0], row_means(1.0 * (values < 0), seen)
            for channel in np.unique(sheet.channels):
                rows = sheet.channels == channel
                if np.median(skew[rows]) > 0.5 and negative[rows].mean() < MOST_NEGATIVE:
                    shift[rows] = mean[rows].clip(0) / 4
        if shift.any():
            mean, std = _moments(_warped(values, shift, power), seen)
        return cls(power, shift, mean, std)

    def suits(self, sheet: Sheet) -> bool:
        """Whether the transformed series are still positive."""
        rows = self.shift > 0
        return (sheet.values[rows] < 0).sum() <= 2 * MOST_NEGATIVE * sheet.holes.seen[rows].sum()

    def forward(self, values: NDArray) -> NDArray:
        return ((_warped(values, self.shift, self.power) - self.centre[:, None]) / self.spread[:, None]).astype("f4")

    def inverse(self, standard: NDArray, rows: Any = EVERY_ROW) -> NDArray:
        """Back to original units, for series (D, T) or for cells (N,) of ``rows`` (N,)."""
        warped, shift = self.centre[rows] + self.spread[rows] * standard, self.shift[rows]
        if not self.shift.any():
            return warped
        positive = (warped * (shift > 0)).clip(0)
        ratio = np.exp(positive.clip(max=40)) if self.power == 0 else (1 + self.power * positive) ** (1 / self.power)
        return np.where(shift > 0, shift * (ratio - 1), warped)

    def slope(self, standard: NDArray, rows: Any) -> NDArray:
        """The derivative of :meth:`inverse`. Below zero it stays as it is at zero."""
        shift = self.shift[rows]
        ratio = 1 + self.inverse(standard, rows) * (shift > 0) / np.where(shift > 0, shift, 1)
        return self.spread[rows] * np.where(shift > 0, shift * ratio ** (1 - self.power), 1)


def _warped(values: NDArray, shift: NDArray, power: float) -> NDArray:
    rows, warped = shift > 0, values.copy()
    ratio = 1 + values[rows].clip(0) / shift[rows, None]
    warped[rows] = np.log(ratio) if power == 0 else (ratio**power - 1) / power
    return warped


def _moments(values: NDArray, seen: NDArray) -> tuple[NDArray, NDArray]:
    mean = row_means(values, seen)
    std = np.sqrt(row_means(np.square(values - mean), seen))
    return mean[:, 0], np.where(std > 0, std, 1e-9 * abs(mean) + 1e-30)[:, 0]


@dataclass(eq=False)
class Process:
    """Standardised series are their ``cycles`` (profiles by period) plus anomalies that follow ``dynamics``."""

    scale: Scale
    cycles: dict[float, NDArray]
    dynamics: Dynamics

    def fill(self, sheet: Sheet) -> Fill:
        cycles = cycles_at(self.cycles, sheet.hours)
        anomalies = self.scale.forward(sheet.values) - cycles
        jumps = jump_offsets(anomalies, sheet.holes.seen)
        guess, dynamics = rough_fill(anomalies - jumps, sheet.holes, sheet.channels), self.dynamics
        anomalies = dynamics.complete(guess, sheet.holes)
        for _ in range(MOST_RECENTRINGS):  # a sensor may have been replaced since the fit
            if not (moved := dynamics.recentred(anomalies, sheet.holes)):
                break
            dynamics, anomalies = moved, moved.complete(anomalies, sheet.holes)
        return Fill(replace(self, dynamics=dynamics), sheet, anomalies, cycles, jumps)

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Process:
        return cls(Scale(**plain["scale"]), plain["cycles"], Dynamics(**plain["dynamics"]))


@dataclass(eq=False)
class Fill:
    """A sheet as a process completes it. Its three parts are standardised, and each is (D, T) or zero."""

    process: Process
    sheet: Sheet
    anomalies: NDArray
    cycles: NDArray
    jumps: NDArray = field(default_factory=lambda: np.zeros((), "f4"))

    @cached_property
    def standard(self) -> NDArray:
        return self.anomalies + self.cycles + self.jumps

    @cached_property
    def leave_one_out(self) -> tuple[NDArray, NDArray]:
        return self.process.dynamics.leave_one_out(self.anomalies, self.sheet.holes)


def fit_process(sheet: Sheet, power: float, start: Fill | None = None, *, with_jumps: bool = False) -> Fill:
    """Fit and fill in turn: twice, or once from another fill of the same sheet. Nothing else reaches the result.

    Without ``with_jumps``, sudden changes of level stay in the anomalies.
    """
    scale, holes, channels = Scale.of(sheet, power), sheet.holes, sheet.channels
    standard, trusted = scale.forward(sheet.values), holes.seen.any(0)

    def profiles_of(completed: NDArray) -> dict[float, NDArray]:
        return fit_cycles(completed, trusted, channels, sheet.hours, sheet.step) if sheet.step else {}

    if start:
        completed = np.where(holes.seen, standard, scale.forward(start.process.scale.inverse(start.standard)))
    else:
        anomalies = rough_fill(standard, holes, channels)
        cycles = cycles_at(profiles_of(anomalies), sheet.hours)
        if cycles.ndim:
            anomalies = rough_fill(standard - cycles, holes, channels)
        completed = fit_dynamics(anomalies, sheet).complete(anomalies, holes, 0.1) + cycles

    profiles = profiles_of(completed)
    cycles = cycles_at(profiles, sheet.hours)
    jumps = jump_offsets(completed - cycles, holes.seen) if with_jumps else np.zeros((), "f4")
    anomalies = completed - cycles - jumps
    if jumps.ndim:  # the fills so far are smeared
        near = holes.subset(np.flatnonzero(jumps.take(holes.cells)))
        anomalies = near.filled(anomalies, near.bridge(anomalies))
    process = Process(scale, profiles, fit_dynamics(anomalies, sheet))
    return Fill(process, sheet, process.dynamics.complete(anomalies, holes), cycles, jumps)
