"""One model's outcomes, pooled over folds, as the tables and arrays of a run folder."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ffbench.evaluation.bootstrap import block_table, score_table
from ffbench.regimes.targets import Readings, Snapshots, Targets
from ffbench.sources.base import READING

KEYS = ["dataset", "regime", "model"]
ANSWERS = ("predicted", "low", "high", "median")


@dataclass(eq=False)
class Outcome:
    """What one pass over one set of targets gave.

    Attributes:
        sums: The state of :class:`ffbench.evaluation.metric.BlockErrors`.
        answers: (N, C, 1 or 4), the :data:`ANSWERS`; None for targets that are too many to keep.
    """

    targets: Targets
    sums: NDArray
    answers: NDArray | None

    @property
    def has_own_median(self) -> bool:
        """Whether the model gave a median that differs from its mean."""
        return self.answers is not None and bool((self.answers[..., -1] != self.answers[..., 0]).any())


@dataclass(eq=False)
class Results:
    """The outcomes of every fold of one model."""

    model: str
    outcomes: list[Outcome]

    @cached_property
    def _blocks(self) -> dict[tuple, pd.DataFrame]:
        """By :data:`KEYS`."""
        tables = {}
        for regime in dict.fromkeys(each.targets.regime for each in self.outcomes if each.targets.regime):
            folds = [each for each in self.outcomes if each.targets.regime == regime]
            targets, sums = folds[0].targets, np.sum([each.sums for each in folds], axis=0)
            tables[targets.dataset.attrs["name"], regime, self.model] = block_table(sums, targets.variables)
        return tables

    @cached_property
    def blocks(self) -> pd.DataFrame:
        return _keyed(self._blocks)

    @cached_property
    def scores(self) -> pd.DataFrame:
        return _keyed({key: score_table(table) for key, table in self._blocks.items()})

    def predictions(self) -> xr.Dataset:
        """The observed and predicted readings (sensor, time, channel), NaN outside the targets."""
        readings = self.outcomes[0].targets.dataset["readings"]
        arrays: dict[str, NDArray] = {}
        for outcome in self.outcomes:
            if isinstance(outcome.targets, Readings) and outcome.answers is not None:
                where = outcome.targets.sensors, outcome.targets.steps
                observed = outcome.targets.truth(slice(None)).values.numpy()
                for name, values in [
                    ("observed", observed),
                    *zip(ANSWERS, outcome.answers.transpose(2, 0, 1), strict=False),
                ]:
                    array = arrays.setdefault(name, np.full(readings.shape, np.nan, readings.dtype))
                    array[where] = np.where(np.isnan(observed), np.nan, values)
        return xr.Dataset({name: (READING, array) for name, array in arrays.items()}, readings.coords)

    def field(self) -> xr.Dataset | None:
        """A simulation's true and predicted fields (time, x, y, channel) at four times, from the first fold."""
        for outcome in self.outcomes:
            if isinstance(outcome.targets, Snapshots) and outcome.answers is not None:
                dataset = outcome.targets.dataset
                true = (
                    dataset["field"]
                    .isel(time=outcome.targets.steps)
                    .rename(grid_x="x", grid_y="y", component="channel")
                )
                sensors = {f"sensor_{axis}": ("sensor", dataset[axis].to_numpy()) for axis in "xy"}
                predicted = true.copy(data=outcome.answers[..., 0].reshape(true.shape))
                return xr.Dataset({"true": true, "predicted": predicted}, sensors)
        return None


def _keyed(tables: dict[tuple, pd.DataFrame]) -> pd.DataFrame:
    """The tables one under another, after the columns of their :data:`KEYS`."""
    keys = np.repeat(list(tables), [len(table) for table in tables.values()], axis=0)
    return pd.concat([pd.DataFrame(keys, columns=KEYS), pd.concat(tables.values(), ignore_index=True)], axis=1)
