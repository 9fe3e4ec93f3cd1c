"""The regime that scores the whole field, and validates where that is decided: away from the sensors."""

import numpy as np
from numpy.typing import NDArray

from ffbench.regimes.holdout import VALIDATION_SHARE, Holdout
from ffbench.regimes.sensor_space import FullField
from ffbench.sources.base import Role


class FieldHoldout(FullField):
    """A seeded fifth of the sensors validate, and are never trained on. The test sees every reading.

    Args:
        source: The simulator.
        seed: The seed of the choice of sensors and of the field's subsample.
        field_points: The size of the subsample, or ``all`` to stream every point.
    """

    name = "field_holdout"
    hides_sensors = True
    required_roles = (Role.TRAIN, Role.VALIDATION)

    @property
    def reading_regime(self) -> str:
        return Holdout.name

    def split(self, present: NDArray, fold: int) -> NDArray:
        sensors = np.random.default_rng(self.seed).permutation(np.flatnonzero(present.any(1)))
        roles = np.full(present.shape, Role.TRAIN)
        roles[sensors[: max(round(VALIDATION_SHARE * len(sensors)), 1)]] = Role.VALIDATION
        return roles
