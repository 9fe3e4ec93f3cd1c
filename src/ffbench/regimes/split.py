"""One division of a dataset into what is trained on, validated on and tested."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray

from ffbench.core.problem import Problem
from ffbench.core.records import Examples, Observations
from ffbench.regimes.targets import Targets, sensor_positions


@dataclass(frozen=True, eq=False)
class Split:
    """What a model is given, and what it is scored on. Hidden readings are NaN in the records.

    Attributes:
        roles: (S, T) or (S, T, C), the :class:`ffbench.sources.base.Role` of each reading.
        training_record: What a model learns from.
        validation_record: What it answers the validation targets from.
        test_record: What it answers the test targets from.
    """

    dataset: xr.Dataset
    roles: NDArray
    problem: Problem
    training_record: Observations
    validation_record: Observations
    test_record: Observations
    validation_targets: Targets
    test_targets: list[Targets]

    @cached_property
    def validation(self) -> Examples:
        targets, everything = self.validation_targets, slice(None)
        return Examples(self.validation_record, targets.queries(everything), targets.truth(everything).values)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """Short hashes of the data and of the split. Scores are comparable only where both agree."""
        positions = sensor_positions(self.dataset).numpy()
        readings = np.nan_to_num(self.dataset["readings"].to_numpy(), nan=np.inf)
        return {"data": fingerprint(positions, readings), "split": fingerprint(self.roles)}


def observations(dataset: xr.Dataset, visible: NDArray | None = None) -> Observations:
    """The ``visible`` (S, T) or (S, T, C) readings, by default all, with the covariates of ``dataset``."""
    values = dataset["readings"].to_numpy()
    if visible is not None:
        values = np.where(np.atleast_3d(visible), values, np.nan)
    names = ("static", "covariates", "lends_gaps")
    parts: dict[str, Any] = {name: torch.tensor(dataset[name].to_numpy()) for name in names if name in dataset}
    return Observations(sensor_positions(dataset), torch.from_numpy(values), **parts)


def fingerprint(*arrays: NDArray) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(str(array.shape).encode() + array.tobytes())
    return digest.hexdigest()[:16]
