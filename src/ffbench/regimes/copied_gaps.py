"""The regime that hides readings in the shape of the record's own gaps, on which ``impute`` fits and scores."""

from dataclasses import replace

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.hiding import hide
from ffbench.regimes.base import Regime
from ffbench.regimes.targets import Readings, Truth
from ffbench.sources.base import Role

SHARE = 0.04
"""Of the readings, for validation. The test has twice as many."""
MOST_HIDDEN = 40_000
"""Per variable, likewise."""


class CopiedGaps(Regime):
    """Copies the record's gaps to other times, all stations and variables together.

    Args:
        source: The simulator or reader.
        seed: The seed of the copies.
    """

    name = "copied_gaps"

    def split(self, present: NDArray, fold: int) -> NDArray:
        # The sine and the cosine of a direction are one variable, and are hidden together.
        channels = np.arange(self.dataset.sizes["channel"])
        leading = ~np.isin(channels - 1, self.dataset.attrs.get("directions", []))
        readings = self.dataset["readings"].notnull().to_numpy()[..., leading]
        share = min(SHARE, MOST_HIDDEN * leading.sum() / readings.sum())
        lends_gaps = self.dataset["lends_gaps"].to_numpy() if "lends_gaps" in self.dataset else None
        validation, *tests = hide(readings, share, 3, self.seed, lends_gaps)
        roles = np.full(readings.shape, Role.TRAIN, np.int8)
        roles[validation] = Role.VALIDATION
        roles[tests[0] | tests[1]] = Role.TEST
        return roles[..., leading.cumsum() - 1]

    def readings(self, dataset: xr.Dataset, mask: NDArray) -> Readings:
        return ChannelReadings(dataset, self.name, mask)


class ChannelReadings(Readings):
    """The readings under ``mask`` (S, T, C). A target's other channels may be visible, and are not scored."""

    def __init__(self, dataset: xr.Dataset, regime: str, mask: NDArray) -> None:
        super().__init__(dataset, regime, np.asarray(mask.any(-1)))
        self.unscored = torch.from_numpy(~mask[self.sensors, self.steps])

    def truth(self, chunk: slice) -> Truth:
        truth = super().truth(chunk)
        return replace(truth, values=truth.values.masked_fill(self.unscored[chunk], torch.nan))
