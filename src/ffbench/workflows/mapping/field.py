"""One variable away from the stations, with the error of leaving stations out.

The stations' series are completed first. A place is then a fixed weighted sum of them, so a map does not jump when a
station drops out, and costs one sparse product however many steps it has.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ffbench.core.domain import Domain
from ffbench.core.interpolation import interpolate_in_time
from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.io.reading.variables import Variable
from ffbench.models import Kriging
from ffbench.models.kriging import kriging_weights
from ffbench.models.layers import Warp
from ffbench.workflows.impute.methods import Answer
from ffbench.workflows.impute.trial import COLUMNS, stretch

POWERS = {"idw, power 2": 2, "idw, power 1": 1, "idw, power 3": 3, "mean": 0}
METHODS = (*POWERS, "kriging")
NEIGHBOURS = 24
FOLDS = 10
MOST_CHECKED = 300_000
LEFT_OUT = "station left out"


@dataclass(eq=False)
class Weights:
    """Of S stations at N places.

    Attributes:
        matrix: (N, S).
        variance: (N,), that of kriging on the standardised scale, which grows away from the stations.
    """

    matrix: csr_array
    variance: NDArray


class Spread:
    """What the stations at ``positions`` (S, 2) with ``values`` (S, T, channels) say about other places."""

    def __init__(self, variable: Variable, positions: NDArray, values: NDArray) -> None:
        self.variable, self.tree, self.absent = variable, KDTree(positions), np.isnan(values[..., 0])
        record = Observations(torch.from_numpy(positions), torch.from_numpy(values))
        self.domain, self.warp, kriging = Domain.around(positions, values.shape[1]), Warp(values.shape[-1]), Kriging()
        kriging.bind(Problem.of(self.domain, variable.channels, record))
        kriging.fit_variograms(record)
        self.warp.fit(record.values)
        self.variogram = kriging.variograms.mean(0)

        others = self.weights(positions, "idw, power 1", leave_out=True)
        self.doubt = others.variance[:, None]
        self.series = _completed(values, others.matrix)

    def weights(self, places: NDArray, method: str, leave_out: bool = False) -> Weights:
        """With ``leave_out``, the places are the stations themselves, each estimated from the others."""
        count = min(NEIGHBOURS + leave_out, self.tree.n)
        distances, nearest = (part.reshape(len(places), count) for part in self.tree.query(places, count))
        usable = nearest != np.arange(len(places))[:, None] if leave_out and count > 1 else np.ones_like(nearest, bool)
        offsets = torch.from_numpy(self.tree.data[nearest] - places[:, None])
        weights, variance = (
            part.numpy() for part in kriging_weights(offsets, torch.from_numpy(usable), self.variogram)
        )
        if method in POWERS:
            weights = usable * np.maximum(distances / max(self.domain.size), 1e-6) ** -POWERS[method]
            weights /= weights.sum(1, keepdims=True)
        starts = np.arange(len(places) + 1) * count
        matrix = csr_array((weights.ravel().astype(np.float32), nearest.ravel(), starts), (len(places), self.tree.n))
        return Weights(matrix, variance.clip(0) + float(self.variogram[1]))

    def answer(self, weights: Weights, steps: slice | NDArray) -> Answer:
        """Flattened from (places, steps). It is NaN at a step where no station has a reading."""
        series, absent = self.series[:, steps], self.absent[:, steps]
        mean = torch.from_numpy(weights.matrix @ series.reshape(len(series), -1)).view(-1, series.shape[-1])
        variance = weights.variance[:, None] + weights.matrix.power(2) @ (absent * self.doubt)
        reach = self.warp.slope(self.warp(mean)).numpy() * np.sqrt(variance, dtype=np.float32).reshape(-1, 1)
        return Answer.of(self.variable, mean.numpy(), reach, reach)


@dataclass(eq=False)
class Field:
    """The method that does best at stations left out, with intervals calibrated there.

    Attributes:
        errors: Each method's error. That of the one used is measured with a choice and a calibration that did not
            see the station.
    """

    spread: Spread
    method: str
    factor: float
    errors: pd.DataFrame

    @classmethod
    def fit(cls, variable: Variable, positions: NDArray, values: NDArray, method: str | None = None) -> Field:
        """From stations that each have a reading."""
        folds = list(_left_out(variable, positions, values))
        names = [name for name in METHODS if method in (None, name.partition(",")[0])]

        def choice(among: list[_Fold]) -> tuple[str, float]:
            if not among:
                return names[0], 1.645
            best = min(names, key=lambda name: sum(np.square(fold.errors[name]).sum() for fold in among))
            return best, stretch(np.concatenate([fold.misses[best] for fold in among]))

        rows, (best, factor) = [], choice(folds)
        if folds:
            choices = [choice([other for other in folds if other is not fold]) for fold in folds]
            pairs = list(zip(folds, choices, strict=True))
            coverage = np.concatenate([fold.misses[name] <= size for fold, (name, size) in pairs]).mean()
            for name in METHODS:
                errors = np.concatenate([fold.errors[own if name == best else name] for fold, (own, _) in pairs])
                scores = np.sqrt(np.square(errors).mean()), np.abs(errors).mean(), coverage if name == best else np.nan
                rows.append([variable.name, name, name == best, LEFT_OUT, *scores, len(errors)])
        return cls(Spread(variable, positions, values), best, factor, pd.DataFrame(rows, columns=COLUMNS))

    def at(self, places: NDArray) -> Weights:
        return self.spread.weights(places, self.method)

    def estimate(self, weights: Weights, steps: slice | NDArray = slice(None)) -> NDArray:
        """(3, places, steps): the estimate and the ends of its interval."""
        answer = self.spread.answer(weights, steps)
        ends = self.spread.variable.interval(answer.estimate, self.factor * answer.below, self.factor * answer.above)
        return np.stack([answer.estimate, *ends]).reshape(3, len(weights.variance), -1)


@dataclass(eq=False)
class _Fold:
    errors: dict[str, NDArray]
    misses: dict[str, NDArray]


def _left_out(variable: Variable, positions: NDArray, values: NDArray) -> Iterator[_Fold]:
    sensors, steps, _ = values.shape
    checked = np.sort(np.random.default_rng(0).permutation(steps)[: max(MOST_CHECKED // sensors, 50)])
    for fold in range(min(FOLDS, sensors) if sensors > 1 else 0):
        out = np.arange(sensors) % FOLDS == fold
        spread = Spread(variable, positions[~out], values[~out])
        readings = variable.decode(values[out][:, checked]).ravel()
        answers = {name: spread.answer(spread.weights(positions[out], name), checked) for name in METHODS}
        known = ~np.isnan(readings + answers["mean"].estimate)
        if known.any():
            yield _Fold(
                {name: variable.error(answer.estimate, readings)[known] for name, answer in answers.items()},
                {name: answer.misses(variable, readings)[known] for name, answer in answers.items()},
            )


def _completed(values: NDArray, neighbours: csr_array) -> NDArray:
    """Each gap as the neighbours' mean plus the station's own deviation from that, bridged in time."""
    flat = values.reshape(len(values), -1)
    series, seen = torch.from_numpy(values), (~np.isnan(flat)).astype(np.float32)
    around = (torch.from_numpy(neighbours @ np.nan_to_num(flat)) / torch.from_numpy(neighbours @ seen)).view_as(series)
    bridged = around + interpolate_in_time(series - around).nan_to_num()
    bridged = torch.where(bridged.isnan(), interpolate_in_time(series), bridged)
    return torch.where(series.isnan(), bridged, series).masked_fill(series.isnan().all(0), torch.nan).numpy()
