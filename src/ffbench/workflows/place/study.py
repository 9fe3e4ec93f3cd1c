"""What a network and a dense history have in common: places by number, a covariance, and the errors to expect."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core import placement
from ffbench.core.errors import require
from ffbench.core.placement import Covariance


@dataclass(eq=False)
class Places:
    """``coordinates`` (N, 2) in the user's system, with names and static covariates (N,) where they have them."""

    coordinates: NDArray
    names: list[str]
    static: dict[str, NDArray]

    @classmethod
    def unnamed(cls, coordinates: NDArray) -> Places:
        return cls(coordinates, [""] * len(coordinates), {})

    def __len__(self) -> int:
        return len(self.coordinates)

    def __getitem__(self, index: NDArray) -> Places:
        static = {name: values[index] for name, values in self.static.items()}
        return Places(self.coordinates[index], np.array(self.names, object)[index].tolist(), static)


@dataclass(eq=False)
class Expected:
    """One variable's mean squared error at the targets.

    Attributes:
        adding: (N + 1,), with the present sensors, then with each new one added in turn.
        removing: (S,), with all present sensors but one.
    """

    adding: Tensor
    removing: Tensor


class Study(ABC):
    """The present sensors, the candidates and the targets, numbered in that order.

    Attributes:
        covariances: By variable.
        reading: By variable, the numbers of the present sensors that read it.
        facts: What to tell the user, by heading.
    """

    covariances: dict[str, Covariance]
    reading: dict[str, Tensor]
    facts: dict[str, str]

    def __init__(self, present: Places, candidates: Places, targets: Places, degrees: bool, count: int) -> None:
        require(count <= len(candidates), f"There are only {len(candidates)} candidate places; lower --count.")
        parts = present, candidates, targets
        self.degrees, self.count = degrees, count
        self.coordinates = np.concatenate([part.coordinates for part in parts])
        self.names = np.array([name for part in parts for name in part.names], object)
        self.present, self.candidates, self.targets = torch.arange(len(self.names)).split(list(map(len, parts)))

    @abstractmethod
    def expected(self, variable: str, new: Tensor) -> Expected: ...

    def choose(self) -> Tensor:
        channels = [(covariance, self.reading[name]) for name, covariance in self.covariances.items()]
        return placement.choose(channels, self.candidates, self.targets, self.count)

    def tables(self, new: Tensor) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The new sensors, the most useful first, and the present ones, the least useful first."""
        added, removed = [], []
        for variable in self.covariances:
            expected = self.expected(variable, new)
            adding, removing = expected.adding.sqrt().numpy(), expected.removing.sqrt().numpy()
            added.append(self._rows("new", new, variable, adding[:-1], adding[1:]))
            removed.append(self._rows("present", self.reading[variable], variable, removing, adding[0]))
        new_rows, present_rows = pd.concat(added), pd.concat(removed)
        new_rows["rank"] = np.tile(np.arange(len(new)) + 1, len(added))
        usefulness = present_rows["gain_percent"].groupby(level=0).sum()
        present_rows["rank"] = usefulness.rank(method="first").astype(int).reindex(present_rows.index).to_numpy()
        first, second = (
            rows.sort_values("rank", kind="stable", ignore_index=True) for rows in (new_rows, present_rows)
        )
        return first, second

    def _rows(self, kind: str, places: Tensor, variable: str, without: NDArray, with_it: NDArray) -> pd.DataFrame:
        index = places.numpy()
        axes = ("longitude", "latitude") if self.degrees else ("x", "y")
        columns = {
            "sensor": kind,
            "rank": 0,
            "name": self.names[index],
            **dict(zip(axes, self.coordinates[index].T, strict=True)),
            "variable": variable,
            "rmse_without": without,
            "rmse_with": with_it,
            "gain": without - with_it,
            "gain_percent": 100 * (without - with_it) / np.maximum(without, 1e-300),
        }
        return pd.DataFrame(columns, index)

    def error_map(self, variable: str, rmse: float) -> NDArray:
        """(targets,), the RMSE with the present sensors, scaled so that it pools to ``rmse``."""
        covariance = self.covariances[variable]
        explained = placement.whitened(covariance, self.reading[variable], self.targets)[1].square().sum(0)
        variances = (covariance.variances(self.targets) - explained).clamp(min=0) + covariance.noise
        return rmse * (variances / variances.mean()).sqrt().numpy()
