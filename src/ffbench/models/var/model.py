"""The model ``var``."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.errors import require_share
from ffbench.core.problem import Problem
from ffbench.core.records import QUANTILES, Examples, Observations, Prediction, Queries
from ffbench.models.solved import Solved
from ffbench.models.space_time import SpaceTime
from ffbench.models.var.analysis import DOWN, MEAN, MEDIAN, UP, Analysis
from ffbench.models.var.process import EVERY_ROW
from ffbench.models.var.solution import UNFITTED, Solution
from ffbench.models.var.spread import PRIOR_WEIGHTS, fit_weights
from ffbench.models.var.state import LearnedArrays
from ffbench.models.var.tiles import Table, Tile

NORMAL = torch.special.ndtri(QUANTILES).double().numpy()
MOST_TUNING_TILES = 4
QUERIES_AT_ONCE = 2**17


class VAR(Solved):
    """A vector autoregression over all sensors, channels and covariates. Gaps take their most likely values.

    Each series has its own scale, daily, weekly and yearly cycles, and a level that may drift. A large network is
    fitted in overlapping tiles. Sensors are recognised by position; one that training did not have is fitted on the
    record in which it appears. Places without readings get the answer of ``space_time``.

    Args:
        power: The Box-Cox power for channels that are positive and skewed: 0 is the logarithm, and 1 leaves them.
    """

    name = "var"

    def __init__(self, power: float = 0.5) -> None:
        require_share(power=power)
        super().__init__()
        self.powers: tuple[float, ...] = (power,)

    def build(self, problem: Problem) -> None:
        super().build(problem)
        self.fallback, self.learned, channels = SpaceTime(2), LearnedArrays(), len(problem.channels)
        self.fallback.bind(problem)
        self.fallback.requires_grad_(False)
        self.learned.values = {
            "periods": UNFITTED,
            "floor": np.full(channels, -np.inf),
            "apart": np.array(problem.std),
            "weights": np.tile(PRIOR_WEIGHTS, (channels, 1)),
            "shape": np.tile(NORMAL, (channels, 1)),
        }

    def calibrate(self, record: Observations, validation: Examples) -> None:
        self.refit(record)
        if not self.problem.horizon:
            self._learn_apart(record)
            self._learn_weights(validation)
            self.learn(record, validation)
        self._learn_shape(validation)
        self.solution(validation.record).forget_answers()

    def scales(self) -> tuple[float, ...]:
        """The powers on which it is fitted. The first gives the answer."""
        return self.powers

    def learn(self, record: Observations, validation: Examples) -> None:
        """Fit whatever a subclass's :meth:`answer` needs. The autoregression is fitted by then."""

    def answer(self, analysis: Analysis, holes: NDArray) -> NDArray:
        """(N, 4) for some ``holes`` (N,) of a sheet: the mean, the median and the widths below and above it."""
        return analysis.answer(holes, self.learned.values["weights"])

    def refit(self, record: Observations) -> None:
        """Fit the autoregression to ``record``, and keep all else that :meth:`calibrate` has learned."""
        table, periods = Table(record, self.problem), []
        busy = record.visible.any(0).nonzero()[:, 0].tolist() or [0]
        for steps in table.spans(range(busy[0], busy[-1] + 1)):
            tiles = list(table.new_tiles(steps))
            for tile in tiles:
                tile.fitted = Analysis.fit(table.sheet(tile), self.scales()).to_plain()
            if tiles:
                periods.append({"start": float(table.hours[steps.start]), "tiles": [tile.to_plain() for tile in tiles]})
        least = np.fmin.reduce(table.parts[0], (0, 1))
        self.learned.values |= {
            "periods": periods or UNFITTED,
            "floor": np.where(least >= 0, 0.0, -np.inf),
        }
        self.learned.kept = None

    def solution(self, record: Observations) -> Solution:
        if self.learned.kept is None or self.learned.kept.record is not record:
            self.learned.kept = None  # frees the last one first
            self.learned.kept = Solution(record, self.problem, self.learned.values["periods"], self.scales())
        return self.learned.kept

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        solution, (sensors, steps) = self.solution(record), _cells(queries)
        by_tile = solution.tiling.owner(sensors.clip(0) * solution.table.width, steps).argsort(stable=True)
        yield from torch.from_numpy(by_tile).to(self.device).split(max(QUERIES_AT_ONCE // self.width_out, 1))

    def estimate(self, record: Observations, queries: Queries) -> Prediction:
        values, solution = self.learned.values, self.solution(record)
        answers = solution.answers(*_cells(queries), self.answer)
        if (left := np.isnan(answers[..., MEAN]).any(1)).any():
            apart = self.fallback.uncalibrated(record, queries[torch.from_numpy(left).to(self.device)]).mean
            rest = apart[:, : self.width_out].cpu().numpy()
            plain = np.stack(np.broadcast_arrays(rest, rest, values["apart"], values["apart"]), -1)
            unanswered = np.isnan(answers[..., MEAN, None])
            answers[left] = np.where(unanswered[left], plain, answers[left])
            shape = np.where(unanswered, NORMAL, values["shape"])
        else:
            shape = values["shape"]
        widths = np.where(shape < 0, answers[..., DOWN, None], answers[..., UP, None])
        floor = np.where((answers[..., UP] > 0) & ~solution.has_negatives, values["floor"], -np.inf)
        quantiles = np.maximum(answers[..., MEDIAN, None] + widths * shape, floor[..., None])
        mean = np.maximum(answers[..., MEAN], floor)
        return Prediction(*(torch.from_numpy(part).to(self.mean) for part in (mean, quantiles)))

    def leave_one_out(self, record: Observations) -> tuple[Tensor, Tensor]:
        """Predict each visible reading from all the others, earlier and later ones included.

        Returns:
            The predictions (S, T, C) and their standard deviations under the autoregression, in original units.
            Both are NaN where there is no reading, and in series that are constant or have only a few readings.
        """

        def of_sheet(analysis: Analysis) -> NDArray:
            fill = analysis.fills[0]
            errors, std = fill.leave_one_out
            centre = np.where(fill.sheet.holes.seen, fill.standard - errors, np.nan)
            median, high = (fill.process.scale.inverse(centre + side * std) for side in (0, 1))
            least = std * fill.process.scale.slope(centre, EVERY_ROW)
            return np.stack([median, np.maximum(high - median, least)], -1)

        both = torch.from_numpy(self.solution(record).everywhere(of_sheet, 2)).to(self.device)
        return both[..., 0], both[..., 1]

    def validation_cells(self, validation: Examples) -> Iterator[tuple[Tile, NDArray, NDArray, NDArray]]:
        """For a few tiles: the tile, the rows and steps of its validation cells, and those cells' flat indices."""
        solution = self.solution(validation.record)
        indices, rows, steps = solution.cells(*_cells(validation.queries))
        known = ~validation.values.isnan().cpu().numpy().ravel()[indices]
        parts = list(solution.tiling.split(rows[known], steps[known]))
        for tile, cells, lines, columns in parts[:: max(-(-len(parts) // MOST_TUNING_TILES), 1)]:
            yield tile, lines, columns, indices[known][cells]

    def validation_holes(self, validation: Examples) -> Iterator[tuple[Analysis, NDArray, NDArray]]:
        """For a few tiles: the analysis, the holes (N,) that validate, and their readings (N,)."""
        solution, truth = self.solution(validation.record), validation.values.cpu().double().numpy().ravel()
        for tile, lines, columns, indices in self.validation_cells(validation):
            yield solution.analysis(tile), solution.holes(tile, lines, columns), truth[indices]

    def _learn_weights(self, validation: Examples) -> None:
        """Fit, for each channel, how the signs of unrest scale the variograms' standard deviation."""
        parts: list[Any] = []
        for analysis, holes, truth in self.validation_holes(validation):
            fill, gaps = analysis.fills[0], analysis.sheet.holes
            readings = np.zeros(gaps.seen.shape)
            readings.reshape(-1)[gaps.cells[holes]] = truth
            errors = (fill.process.scale.forward(readings) - fill.standard).take(gaps.cells[holes])
            channels = analysis.sheet.channels[gaps.rows[holes]]
            parts.append((analysis.signs[holes], abs(errors) / analysis.std[holes], channels))
        if parts:
            signs, sizes, channels = map(np.concatenate, zip(*parts, strict=True))
            own = [channels == channel for channel in range(self.width_out)]
            self.learned.values["weights"] = np.stack([fit_weights(signs[each], sizes[each]) for each in own])

    def _learn_shape(self, validation: Examples) -> None:
        """Find each channel's quantiles of the errors, in widths. A few errors only nudge the normal ones."""
        chosen = [indices // self.width_out for *_, indices in self.validation_cells(validation)]
        if not chosen:
            return
        unique = np.unique(np.concatenate(chosen))
        asked = torch.from_numpy(unique[:: -(-len(unique) // 20_000)]).to(validation.values.device)
        answers = self.solution(validation.record).answers(*_cells(validation.queries[asked]), self.answer)
        errors = validation.values[asked].cpu().double().numpy() - answers[..., MEDIAN]
        widths = np.where(errors < 0, answers[..., DOWN], answers[..., UP])
        for shape, error, width in zip(self.learned.values["shape"], errors.T, widths.T, strict=True):
            known = (width > 0) & ~np.isnan(error)
            if count := known.sum():
                measured = np.quantile(error[known] / width[known], QUANTILES.numpy())
                measured -= measured[len(measured) // 2]
                shape[:] = NORMAL + count / (count + 100) * (measured - NORMAL)

    def _learn_apart(self, record: Observations) -> None:
        """Measure the error at a place without readings: that of some sensors' readings, told from the others'."""
        sensors = record.reporting.nonzero()[:, 0]
        steps = record.visible.any(0).nonzero()[:, 0]
        values = record.values[:, steps[:: len(steps) // 256 + 1]].double().flatten(1)
        sensors = sensors[:: len(sensors) // 64 + 1]
        weights = self.problem.domain.inverse_distance(record.positions[sensors], record.positions, 2)
        weights = weights.double().scatter(1, sensors[:, None], 0)
        others = weights @ values.nan_to_num() / (weights @ (~values.isnan()).double())
        apart = (values[sensors] - others).square().view(-1, self.width_out).nanmean(0).sqrt().cpu().numpy()
        self.learned.values["apart"] = np.where(apart > 0, apart, self.problem.std)


def _cells(queries: Queries) -> tuple[NDArray, NDArray]:
    return queries.sensors.cpu().numpy(), queries.steps.cpu().numpy()
