"""The regimes that hide scattered readings of a fixed network."""

from typing import Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.errors import require, require_at_least
from ffbench.regimes.base import Regime
from ffbench.regimes.targets import FieldPoints, Targets
from ffbench.sources.base import Role, Source

SAMPLED_FRAMES = 1000


class SensorSpace(Regime):
    """A random 80/10/10 split of the readings."""

    name = "sensor_space"

    def split(self, present: NDArray, fold: int) -> NDArray:
        readings = np.flatnonzero(present)
        np.random.default_rng(self.seed).shuffle(readings)
        training, validation = len(readings) * 8 // 10, len(readings) // 10
        roles = np.full(present.shape, Role.TRAIN)
        roles.flat[readings[training:]] = Role.VALIDATION
        roles.flat[readings[training + validation :]] = Role.TEST
        return roles


class FullField(SensorSpace):
    """The sensor-space split, also scored against a simulation's clean field.

    Args:
        source: The simulator.
        seed: The seed of the split and of the field's subsample.
        field_points: The size of the subsample, or ``all`` to stream every point.
    """

    name = "full_field"

    def __init__(self, source: Source, seed: int = 123, field_points: int | Literal["all"] = 100_000) -> None:
        super().__init__(source, seed)
        if field_points != "all":
            require_at_least(1, field_points=field_points)
        self.field_points = field_points

    @property
    def reading_regime(self) -> str:
        return SensorSpace.name

    def test_targets(self, dataset: xr.Dataset, tested: NDArray) -> list[Targets]:
        require(
            "field" in dataset,
            f"Full-field scoring needs a simulation, and {dataset.attrs['name']} has no dense field; "
            "use the holdout regime to score away from the sensors.",
        )
        readings = super().test_targets(dataset, tested) if tested.any() else []
        return [*readings, FieldPoints(dataset, self.name, self._subsample(dataset))]

    def _subsample(self, dataset: xr.Dataset) -> NDArray | None:
        """Random nodes of frames spread evenly through time; few frames keep single-frame models cheap to score."""
        frames, width, height = dataset["field"].shape[:3]
        nodes = width * height
        if self.field_points == "all" or self.field_points >= frames * nodes:
            return None
        rng = np.random.default_rng(self.seed)
        strata = min(frames, max(SAMPLED_FRAMES, -(-self.field_points // nodes)))
        edges = np.arange(strata + 1) * frames // strata
        chosen = rng.integers(edges[:-1], edges[1:])
        stratum, node = np.divmod(np.sort(rng.choice(strata * nodes, self.field_points, replace=False)), nodes)
        return chosen[stratum] * nodes + node
