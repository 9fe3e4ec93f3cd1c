"""The answers for one record, worked out tile by tile and kept, since they are asked for in chunks."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.var.analysis import Analysis, in_original_units
from ffbench.models.var.cycles import cycles_at
from ffbench.models.var.process import Process, Scale
from ffbench.models.var.spread import Variograms
from ffbench.models.var.tiles import Table, Tile, Tiling

UNFITTED: list[dict[str, Any]] = [{"start": 0.0, "tiles": []}]
"""The periods of a model that has met no series."""

type Answerer = Callable[[Analysis, NDArray], NDArray]
"""Gives (N, 4) for some holes (N,) of an analysis."""


class Solution:
    """A small record keeps all its analyses, and a large one only the last.

    A tile that is asked again after its analysis has gone is answered in full, and those answers are kept.
    """

    def __init__(
        self, record: Observations, problem: Problem, periods: list[dict[str, Any]], powers: tuple[float, ...]
    ) -> None:
        self.record, self.horizon, self.powers = record, problem.horizon, powers
        self.table = Table(record, problem)
        self.tiling = Tiling(self.table, periods, causal=bool(self.horizon))
        self.small = self.table.is_small
        self._analyses: dict[Tile, Analysis] = {}
        self._asked: set[Tile] = set()
        self._answers: dict[Tile, tuple[NDArray, NDArray]] = {}
        self._forecasts: dict[Tile, tuple[NDArray, NDArray]] = {}

    def analysis(self, tile: Tile) -> Analysis:
        if tile not in self._analyses:
            if not self.small:
                self._analyses.clear()
            sheet = self.table.sheet(tile)
            is_known = tile.fitted and Scale(**tile.fitted["processes"][0]["scale"]).suits(sheet)
            self._analyses[tile] = Analysis.of(sheet, tile.fitted) if is_known else Analysis.fit(sheet, self.powers)
        return self._analyses[tile]

    def forget_answers(self) -> None:
        """For a model that has learned more since it gave them. The analyses stay."""
        self._asked.clear()
        self._answers.clear()

    def cells(self, sensors: NDArray, steps: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        """The cells of queries (N,) that are to be estimated: their indices in (N, C) flattened, rows and steps.

        In forecasting the steps are the origins.
        """
        table, steps = self.table, steps - self.horizon
        wanted = np.repeat(((sensors >= 0) & (steps >= 0) & (steps < self.record.steps))[:, None], table.read, 1)
        if not self.horizon:
            wanted &= np.isnan(table.parts[0][sensors, steps.clip(0, self.record.steps - 1)])
        query, channel = wanted.nonzero()
        return np.flatnonzero(wanted), sensors[query] * table.width + channel, steps[query]

    def answers(self, sensors: NDArray, steps: NDArray, answer: Answerer) -> NDArray:
        """(N, C, 4); NaN where no tile has an answer. A visible reading is its own answer, with no width."""
        answers = np.full((len(sensors), self.table.read, 4), np.nan)
        flat, (indices, rows, at) = answers.reshape(-1, 4), self.cells(sensors, steps)
        for tile, cells, lines, columns in self.tiling.split(rows, at):
            if self.horizon:
                flat[indices[cells]] = self._forecast(tile, lines, columns)
            else:
                flat[indices[cells]] = self._fill(tile, lines, columns, answer)
        if not self.horizon:
            left = np.isnan(flat[indices, 0])
            if left.any():
                flat[indices[left]] = self._constants[rows[left], None] * [1, 1, 0, 0]
            inside = np.flatnonzero((sensors >= 0) & (steps >= 0) & (steps < self.record.steps))
            readings = self.table.parts[0][sensors[inside], steps[inside]][..., None]
            answers[inside] = np.where(np.isnan(readings), answers[inside], readings * [1, 1, 0, 0])
        return answers

    def everywhere(self, compute: Callable[[Analysis], NDArray], width: int) -> NDArray:
        """(S, T, C, width), from what ``compute`` gives (D, T, width) for each tile; NaN where there is no tile."""
        result = np.full((*self.record.values.shape, width), np.nan, self.table.parts[0].dtype)
        for tile in self.tiling.tiles:
            lines = np.flatnonzero(tile.rows[: tile.core] >= 0)
            sensors, channels = np.divmod(tile.rows[lines], self.table.width)
            start, stop = tile.steps.start, tile.steps.stop
            within = slice(start - tile.first, stop - tile.first)
            result[sensors, start:stop, channels] = compute(self.analysis(tile))[lines, within]
        return result

    def holes(self, tile: Tile, lines: NDArray, columns: NDArray) -> NDArray:
        """(N,), the indices of these cells among the holes of the tile's sheet."""
        holes = self.analysis(tile).sheet.holes
        return np.searchsorted(holes.cells, lines * holes.seen.shape[1] + columns)

    @cached_property
    def has_negatives(self) -> NDArray:
        """(C,). A forecast may not know."""
        return np.fmin.reduce(self.table.parts[0], (0, 1)) < (-np.inf if self.horizon else 0)

    @cached_property
    def _constants(self) -> NDArray:
        """The value of each row that never changes, and NaN for the others."""
        low, high = self.table.extremes(range(self.record.steps))
        return np.where(low == high, low, np.nan)

    def _fill(self, tile: Tile, lines: NDArray, columns: NDArray, answer: Answerer) -> NDArray:
        if tile not in self._answers and (tile in self._analyses or tile not in self._asked):
            self._asked.add(tile)
            return answer(self.analysis(tile), self.holes(tile, lines, columns))
        if tile not in self._answers:
            holes, steps = self.analysis(tile).sheet.holes, tile.steps
            at = holes.steps + tile.first
            own = np.flatnonzero((holes.rows < tile.core) & (at >= steps.start) & (at < steps.stop))
            keys = (holes.rows[own] * len(steps) + at[own] - steps.start).astype(np.int32)
            self._answers[tile] = keys, answer(self.analysis(tile), own)
        keys, answers = self._answers[tile]
        asked = lines * len(tile.steps) + columns + tile.first - tile.steps.start
        return answers[np.searchsorted(keys, asked.astype(np.int32))]

    def _forecast(self, tile: Tile, lines: NDArray, origins: NDArray) -> NDArray:
        process = Process.from_plain(tile.fitted["processes"][0])
        if tile not in self._forecasts:
            sheet = self.table.sheet(tile)
            anomalies = process.scale.forward(sheet.values) - cycles_at(process.cycles, sheet.hours)
            later = cycles_at(process.cycles, sheet.hours + self.horizon * sheet.step)
            ages = sheet.holes.filled(np.zeros_like(anomalies), sheet.holes.before)
            self._forecasts[tile] = process.dynamics.forecast(anomalies, self.horizon) + later, ages
        forecasts, ages = (part[lines, origins] for part in self._forecasts[tile])
        std = Variograms(**tile.fitted["variograms"]).ahead(lines, ages + self.horizon)
        return in_original_units(process.scale, lines, forecasts, std)
