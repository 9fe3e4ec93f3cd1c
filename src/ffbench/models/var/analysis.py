"""What the autoregressions say of one sheet."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.process import Fill, Process, Scale, fit_process
from ffbench.models.var.sheet import Sheet
from ffbench.models.var.spread import Variograms, signs

MEAN, MEDIAN, DOWN, UP = range(4)
"""The columns of an answer. The last two are the distances from the median that stand for a standard deviation."""


@dataclass(eq=False)
class Analysis:
    """``fills`` holds the sheet as completed on each scale; ``variograms`` are those of the first."""

    fills: list[Fill]
    variograms: Variograms

    @classmethod
    def fit(cls, sheet: Sheet, powers: tuple[float, ...], variograms: Variograms | None = None) -> Analysis:
        """One fill for each of ``powers``, or a single one if no channel is skewed. ``variograms`` may be known."""
        first = fit_process(sheet, powers[0], with_jumps=True)
        others = [
            fit_process(sheet, power, first, with_jumps=True) for power in powers[1:] if first.process.scale.shift.any()
        ]
        return cls([first, *others], variograms or Variograms.of(first))

    @classmethod
    def of(cls, sheet: Sheet, fitted: dict[str, Any]) -> Analysis:
        fills = [Process.from_plain(process).fill(sheet) for process in fitted["processes"]]
        return cls(fills, Variograms(**fitted["variograms"]))

    def to_plain(self) -> dict[str, Any]:
        return {"processes": [fill.process.to_plain() for fill in self.fills], "variograms": asdict(self.variograms)}

    @property
    def sheet(self) -> Sheet:
        return self.fills[0].sheet

    @cached_property
    def std(self) -> NDArray:
        """(M,), as the variograms give it for each hole, on the first fill's scale."""
        return self.variograms.in_gaps(self.fills[0])

    @cached_property
    def signs(self) -> NDArray:
        return signs(self.fills[0], self.std)

    def answer(self, holes: NDArray, weights: NDArray) -> NDArray:
        """(N, 4) in original units for those ``holes`` (N,), given each channel's ``weights`` (C, K) of the signs."""
        fill, rows = self.fills[0], self.sheet.holes.rows[holes]
        own = weights[self.sheet.channels[rows].clip(max=len(weights) - 1)]
        std = self.std[holes] * np.exp(np.vecdot(self.signs[holes], own))
        return in_original_units(fill.process.scale, rows, fill.standard.take(self.sheet.holes.cells[holes]), std)


def in_original_units(scale: Scale, rows: NDArray, centre: NDArray, std: NDArray) -> NDArray:
    """(N, 4) for normal distributions on the standardised scale of ``rows``."""
    low, median, high = (scale.inverse(centre + side * std, rows) for side in (-1, 0, 1))
    least = 0.05 * std * scale.slope(centre, rows)
    up = np.maximum(high - median, least)
    return np.stack([(low + high) / 2, median, np.maximum(median - low, 0.3 * up), up], 1)
