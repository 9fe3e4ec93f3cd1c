"""The regime in which past dense fields are known, and later ones are rebuilt from a few sensors."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

from ffbench.core import placement
from ffbench.core.errors import require, require_at_least
from ffbench.core.history import HistoryCovariance, evenly
from ffbench.core.records import Past
from ffbench.regimes.base import Regime, Stage
from ffbench.regimes.split import Split
from ffbench.regimes.targets import FieldPoints, Snapshots, Targets
from ffbench.sources.base import Role, Source
from ffbench.sources.grids import cell_positions, with_sensors

LEAST_PAST = 10
VALIDATION_POINTS = 100_000


class PastFields(Regime):
    """Learns from the first dense fields, and rebuilds the later ones from the sensors' readings.

    The last tenth of the past validates. The test sees the whole past, and the sensors at every step. Cells that hold
    a sensor are not scored.

    Args:
        source: One with a dense field.
        seed: The seed of the subsample of targets, and of the noise of placed sensors.
        past: How many steps are known; by default the dataset's own number, or else 70% of them.
        sensors: Place this many where they tell most about the past, in place of the source's own.
        field_points: The most test targets, or ``all``.
    """

    name = "past_fields"

    def __init__(
        self,
        source: Source,
        seed: int = 123,
        past: int | None = None,
        sensors: int | None = None,
        field_points: int | Literal["all"] = 500_000,
    ) -> None:
        super().__init__(source, seed)
        if field_points != "all":
            require_at_least(1, field_points=field_points)
        require(
            sensors is None or 1 <= sensors <= placement.MOST_NEW, f"Set sensors to between 1 and {placement.MOST_NEW}."
        )
        self.past, self.sensors, self.field_points = past, sensors, field_points

    @cached_property
    def dataset(self) -> xr.Dataset:
        dataset = self.source.load()
        require(
            "field" in dataset,
            f"{dataset.attrs['name']} has no dense field to learn from; use the holdout regime, or a gridded dataset.",
        )
        if self.sensors is None:
            return dataset
        cells, past = _past(dataset, self._ends(dataset)[1])
        present = (~past.values.isnan()).float().mean((0, 2))
        usable = (present >= 0.9 * present.max()).nonzero()[:, 0]
        require(self.sensors < len(usable), f"Only {len(usable)} cells have a whole past; lower sensors.")
        channels = [
            HistoryCovariance(dataset.attrs["domain"], past.positions, own, self.sensors)
            for own in past.values.unbind(2)
        ]
        candidates = usable[evenly(len(usable), placement.MOST_CANDIDATES)]
        targets = evenly(len(cells), placement.MOST_TARGETS)
        chosen = placement.choose([(each, targets[:0]) for each in channels], candidates, targets, self.sensors)
        return with_sensors(dataset, cells[chosen.numpy()], self.seed)

    def _ends(self, dataset: xr.Dataset) -> tuple[int, int]:
        """The first step of validation, and that of the test."""
        steps = dataset.sizes["time"]
        past = dataset.attrs.get("past_steps", steps * 7 // 10) if self.past is None else self.past
        require(
            LEAST_PAST <= past < steps,
            f"A past of {past} steps does not fit: it needs {LEAST_PAST} or more, and fewer than the record's {steps}.",
        )
        return past - past // 10, past

    def split(self, present: NDArray, fold: int) -> NDArray:
        period = np.digitize(np.arange(present.shape[1]), self._ends(self.dataset))
        return np.tile(np.array([Role.TRAIN, Role.VALIDATION, Role.TEST])[period], (len(present), 1))

    def validation_context(self, roles: NDArray) -> NDArray:
        return roles != Role.TEST

    def test_context(self, roles: NDArray) -> NDArray:
        return np.ones(roles.shape, bool)

    def distribute(self, dataset: xr.Dataset, roles: NDArray) -> Split:
        split = super().distribute(dataset, roles)
        trained, known = self._ends(dataset)
        early = _past(dataset, trained)[1]
        return replace(
            split,
            training_record=replace(split.training_record, past=early),
            validation_record=replace(split.validation_record, past=early),
            test_record=replace(split.test_record, past=_past(dataset, known)[1]),
            validation_targets=self._points(dataset, trained, known, VALIDATION_POINTS),
        )

    def test_targets(self, dataset: xr.Dataset, tested: NDArray) -> list[Targets]:
        return [self._points(dataset, self._ends(dataset)[1], dataset.sizes["time"], self.field_points)]

    def targets(self, stage: Stage) -> list[Targets]:
        first = self._ends(self.dataset)[1]
        own = super().targets(stage)
        return [Snapshots(self.dataset, first) if isinstance(each, Snapshots) else each for each in own]

    def _points(self, dataset: xr.Dataset, start: int, stop: int, most: int | Literal["all"]) -> FieldPoints:
        """The values of those steps away from the sensors, in the channels that sensors read."""
        read = dataset.isel(component=slice(dataset.sizes["channel"]))
        scored = np.isfinite(read["field"].to_numpy()[start:stop]).any(-1)
        i, j = (
            np.abs(dataset[f"grid_{axis}"].to_numpy() - dataset[axis].to_numpy()[:, None]).argmin(1) for axis in "xy"
        )
        scored[:, i, j] = False
        points = np.flatnonzero(scored)
        require(len(points), f"The field has no values from step {start} to {stop}; choose another past.")
        if most != "all" and most < len(points):
            points = np.sort(np.random.default_rng(self.seed).choice(points, most, replace=False))
        return FieldPoints(read, self.name, points + start * scored[0].size)


def _past(dataset: xr.Dataset, steps: int) -> tuple[NDArray, Past]:
    """The cells that have a value in the first ``steps``, and a copy of those values."""
    field = dataset["field"].to_numpy()[:steps, :, :, : dataset.sizes["channel"]]
    field = field.reshape(steps, -1, field.shape[-1])
    cells = np.flatnonzero(np.isfinite(field).any((0, 2)))
    require(len(cells), f"The field has no values in its first {steps} steps; choose another past.")
    positions = torch.from_numpy(cell_positions(dataset, cells)).float()
    return cells, Past(positions, torch.from_numpy(np.take(field, cells, 1)))
