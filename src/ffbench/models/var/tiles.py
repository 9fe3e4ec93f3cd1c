"""Cutting a record into sheets of bounded size, and finding the fitted ones again in another record."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ffbench.core.patches import compact_groups
from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.models.var.sheet import Sheet

WHOLE = 256
"""Up to this many series are fitted together."""
CORE, PATCH = 128, 176
"""Past that, a tile answers for up to ``CORE`` series, and reads the nearest others too, ``PATCH`` in all."""
CELLS = 2**21
"""A tile has about this many cells at most."""
MARGIN = 512
"""The steps that a tile reads on either side of those that it answers for."""
LEAST_READINGS = 6


@dataclass(eq=False)
class Tile:
    """Some series of a record over some of its steps.

    Attributes:
        rows: (D,), indices of the record's series, or -1 for a fitted series that the record lacks.
        channels: (D,).
        places: (D, 3), as in :attr:`Table.places`.
        core: The tile answers for this many of its first rows.
        steps: Those that it answers for.
        fitted: What a model has learned of these series; empty if it has not met them.
    """

    rows: NDArray
    channels: NDArray
    places: NDArray
    core: int
    steps: range
    fitted: dict[str, Any]

    @property
    def first(self) -> int:
        """The first step that it reads."""
        return max(self.steps.start - MARGIN, 0)

    def to_plain(self) -> dict[str, Any]:
        return {"channels": self.channels, "places": self.places, "core": self.core, "fitted": self.fitted}


class Table:
    """A record as series: row ``sensor × width + channel``, with the covariates as further channels."""

    def __init__(self, record: Observations, problem: Problem) -> None:
        self.record, self.problem, self.read = record, problem, len(problem.channels)
        self.width = self.read + len(problem.covariates)
        self.hours = problem.domain.hours(torch.arange(record.steps) + record.offset).numpy()
        self.parts = [record.values.cpu().numpy()]
        if record.covariates is not None and record.covariates.shape[-1] == len(problem.covariates):
            self.parts.append(record.covariates.cpu().numpy())

    @property
    def is_small(self) -> bool:
        """Whether it has no more cells than one tile may."""
        return self.record.values.numel() <= CELLS

    @cached_property
    def places(self) -> NDArray:
        """(S, 3): each sensor's position, and then a number that tells apart sensors in the same position."""
        positions = self.record.positions.cpu().double().numpy()
        _, group, counts = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
        rank = np.empty(len(group))
        rank[group.argsort(stable=True)] = np.arange(len(group)) - np.repeat(counts.cumsum() - counts, counts)
        return np.column_stack([positions, rank * self.problem.spacing])

    def values(self, rows: NDArray, steps: slice) -> NDArray:
        """(D, T) in float64."""
        sensors, channels = np.divmod(rows, self.width)
        values = np.full((len(rows), len(self.hours[steps])), np.nan)
        for part, first in zip(self.parts, (0, self.read), strict=False):
            held = (rows >= 0) & (channels >= first) & (channels < first + part.shape[-1])
            values[held] = part[sensors[held], steps, channels[held] - first]
        return values

    def sheet(self, tile: Tile) -> Sheet:
        domain, steps = self.problem.domain, slice(tile.first, tile.steps.stop + MARGIN)
        step = domain.time_step if domain.day or domain.start is not None else 0.0
        return Sheet(self.values(tile.rows, steps), tile.channels, tile.places[:, :2], self.hours[steps], step)

    def extremes(self, steps: range) -> tuple[NDArray, NDArray]:
        """Each row's least and greatest reading within ``steps``; NaN if it has too few to learn from."""
        low, high = np.full((2, len(self.places), self.width), np.nan)
        for part, first in zip(self.parts, (0, self.read), strict=False):
            for sensor, readings in enumerate(part[:, steps.start : steps.stop]):
                enough = np.count_nonzero(readings == readings, 0) >= LEAST_READINGS
                for bound, reduce in ((low, np.fmin.reduce), (high, np.fmax.reduce)):
                    bound[sensor, first : first + part.shape[-1]] = np.where(enough, reduce(readings), np.nan)
        return low.ravel(), high.ravel()

    def spans(self, steps: range) -> list[range]:
        """``steps`` in equal parts that fit in a tile."""
        count = -(-len(steps) * min(len(self.places) * self.width, WHOLE) // CELLS)
        edges = np.linspace(steps.start, steps.stop, count + 1).astype(int).tolist()
        return list(itertools.starmap(range, itertools.pairwise(edges)))

    def new_tiles(self, steps: range, covered: NDArray | None = None) -> Iterator[Tile]:
        """Tiles for the series that vary within ``steps``, apart from those that are ``covered`` already."""
        low, high = self.extremes(range(max(steps.start - MARGIN, 0), steps.stop + MARGIN))
        usable = np.flatnonzero(low < high)
        wanted = usable if covered is None else usable[~covered[usable]]
        wanted = wanted[wanted % self.width < self.read]
        positions = self.places[:, :2].repeat(self.width, 0)
        parts = 1 if len(usable) <= WHOLE else -(-len(wanted) // CORE)
        for core in compact_groups(positions, wanted, parts) if len(wanted) else ():
            others = np.setdiff1d(usable, core)
            if len(usable) > WHOLE:
                distances, _ = KDTree(positions[core]).query(positions[others])
                others = others[distances.argsort(stable=True)[: PATCH - len(core)]]
            rows = np.concatenate([core, others])
            yield Tile(rows, rows % self.width, self.places[rows // self.width], len(core), steps, {})

    def found(self, plain: dict[str, Any], steps: range) -> Tile:
        """A fitted tile, with its series matched to this record's by position."""
        distances, sensors = self._tree.query(plain["places"])
        rows = np.where(distances < 1e-4 * self.problem.spacing, sensors * self.width + plain["channels"], -1)
        return Tile(rows, steps=steps, **plain)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.places)


class Tiling:
    """The tiles that answer for a record.

    Args:
        table: The record.
        periods: The fitted tiles of each period, and the hour at which it ``start``s. The first and last period
            also answer for earlier and later times.
        causal: Whether to leave out series that were not fitted, since fitting them would read their future.
    """

    def __init__(self, table: Table, periods: list[dict[str, Any]], causal: bool) -> None:
        self.table, self.tiles, self.starts = table, list[Tile](), list[int]()
        cuts = np.searchsorted(table.hours, [period["start"] for period in periods[1:]]).tolist()
        owners, lines = [], []
        for period, edges in zip(periods, itertools.pairwise([0, *cuts, len(table.hours)]), strict=True):
            for steps in table.spans(range(*edges)):
                owner, line = np.full((2, len(table.places) * table.width), -1)
                self._add([table.found(plain, steps) for plain in period["tiles"]], owner, line)
                if not causal and (owner.reshape(-1, table.width)[:, : table.read] < 0).any():
                    self._add(list(table.new_tiles(steps, owner >= 0)), owner, line)
                self.starts.append(steps.start)
                owners.append(owner)
                lines.append(line)
        self.owners, self.lines = np.stack(owners), np.stack(lines)

    def _add(self, tiles: list[Tile], owner: NDArray, line: NDArray) -> None:
        for tile in tiles:
            held = np.flatnonzero(tile.rows[: tile.core] >= 0)
            if len(held):
                owner[tile.rows[held]], line[tile.rows[held]] = len(self.tiles), held
                self.tiles.append(tile)

    def owner(self, rows: NDArray, steps: NDArray) -> NDArray:
        """(N,), the index of the tile that answers for each cell, or -1."""
        return self.owners[self._span(steps), rows]

    def _span(self, steps: NDArray) -> NDArray:
        return (np.searchsorted(self.starts, steps, "right") - 1).clip(0)

    def split(self, rows: NDArray, steps: NDArray) -> Iterator[tuple[Tile, NDArray, NDArray, NDArray]]:
        """For each tile that answers for some of these cells (N,): which, and their rows and steps in its sheet."""
        spans, owners = self._span(steps), self.owner(rows, steps)
        order = owners.argsort(stable=True)
        for cells in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1) if len(order) else ():
            if (owner := owners[cells[0]]) >= 0:
                tile = self.tiles[owner]
                yield tile, cells, self.lines[spans[cells], rows[cells]], steps[cells] - tile.first
