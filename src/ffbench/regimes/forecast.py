"""The regime in which only the past is visible."""

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require_at_least
from ffbench.regimes.base import Regime
from ffbench.sources.base import Role, Source


class Forecast(Regime):
    """An 80/10/10 split in time order. A target at step t is predicted from the readings up to t − ``horizon``.

    The first ``horizon`` − 1 steps of the validation and test periods are not targets, so that nothing after a
    target's origin has been trained or validated on.

    Args:
        source: The simulator or reader.
        horizon: In steps.
    """

    name = "forecast"

    def __init__(self, source: Source, horizon: int = 1) -> None:
        super().__init__(source)
        require_at_least(1, horizon=horizon)
        self.horizon = horizon

    def _ends(self, steps: int) -> tuple[int, int]:
        return steps * 8 // 10, steps * 8 // 10 + steps // 10

    def split(self, present: NDArray, fold: int) -> NDArray:
        training, validation = self._ends(present.shape[1])
        roles = np.full(present.shape, Role.NONE)
        roles[:, :training] = Role.TRAIN
        roles[:, training + self.horizon - 1 : validation] = Role.VALIDATION
        roles[:, validation + self.horizon - 1 :] = Role.TEST
        return roles

    def validation_context(self, roles: NDArray) -> NDArray:
        return np.broadcast_to(np.arange(roles.shape[1]) < self._ends(roles.shape[1])[1], roles.shape)

    def test_context(self, roles: NDArray) -> NDArray:
        return np.ones(roles.shape, bool)  # each target's context ends at its origin; see Sampling.horizon
