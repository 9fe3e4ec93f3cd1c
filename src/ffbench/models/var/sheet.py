"""The series that one autoregression sees."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from ffbench.models.var.series import Holes


@dataclass(eq=False)
class Sheet:
    """Series side by side, in original units.

    Attributes:
        values: (D, T) in float64, NaN where nothing is visible.
        channels: (D,), each row's channel. Covariates follow the channels that are read.
        positions: (D, 2), each row's place.
        hours: (T,), the time of each step.
        step: The hours in a step, or 0 if the steps have no calendar.
    """

    values: NDArray
    channels: NDArray
    positions: NDArray
    hours: NDArray
    step: float

    @cached_property
    def holes(self) -> Holes:
        return Holes(~np.isnan(self.values))

    @cached_property
    def distances(self) -> NDArray:
        """(D, D)."""
        return cdist(self.positions, self.positions)

    @property
    def day(self) -> int:
        """The steps in a day, or 0."""
        return round(24 / self.step) if self.step else 0

    def without(self, hidden: NDArray) -> Sheet:
        return replace(self, values=np.where(hidden, np.nan, self.values))
