"""Placing sensors from a dense history, whose own later and earlier parts measure the gains."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core import placement
from ffbench.core.errors import require
from ffbench.core.history import MOST_STEPS, HistoryCovariance, evenly
from ffbench.io.maps.areas import Area
from ffbench.io.reading.grids import Grid
from ffbench.io.reading.names import listing
from ffbench.sources.grids import domain_of
from ffbench.workflows.place.study import Expected, Places, Study

FOLDS = 5
LEAST_STEPS = 2 * FOLDS


class HistoryStudy(Study):
    """Every place stands for the grid's cell that it lies in.

    Without ``candidates`` or ``targets``, those are the cells of ``area``, or of the whole grid.
    """

    def __init__(
        self,
        grid: Grid,
        present: Places | None,
        candidates: Places | None,
        targets: Places | None,
        area: Area | None,
        count: int,
        notes: list[str],
    ) -> None:
        steps = len(grid.times)
        require(steps >= LEAST_STEPS, f"A history needs {LEAST_STEPS} steps or more, and this has {steps}.")
        self.grid, self.notes = grid, notes
        field = grid.values.reshape(steps, -1, len(grid.variables))
        self._share = np.isfinite(field).mean(0).min(1)
        self._centres = np.stack(np.meshgrid(grid.x, grid.y, indexing="ij"), -1).reshape(-1, 2)
        inside = np.flatnonzero(self._share > 0)
        inside = inside if area is None else inside[area.contains(self._centres[inside])]
        require(len(inside), "No cell has values of every variable within the area; check --area and --variables.")

        present, occupied = self._cells([], 0) if present is None else self._snapped(present, "Sensors")
        targets, scored = self._snapped(targets, "Targets") if targets else self._cells(inside, placement.MOST_TARGETS)
        whole = inside[self._share[inside] >= 0.9 * self._share[inside].max()]
        candidates, free = (
            self._snapped(candidates, "Candidates") if candidates else self._cells(whole, placement.MOST_CANDIDATES)
        )
        distinct = np.unique(free, return_index=True)[1]
        distinct = distinct[~np.isin(free[distinct], occupied)]
        super().__init__(present, candidates[distinct], targets, grid.degrees, count)

        cells = np.concatenate([occupied, free[distinct], scored])
        self._positions = torch.from_numpy(np.stack(grid.planar(*self._centres[cells].T), 1))
        self._series = {name: torch.from_numpy(field[:, cells, index]) for index, name in enumerate(grid.variables)}
        self.covariances = {name: self._covariance(name) for name in grid.variables}
        self.reading = dict.fromkeys(grid.variables, self.present)
        self.facts = {
            "History": f"{steps:,} steps on {len(grid.x)} × {len(grid.y)} cells of {listing(grid.variables)}",
            "Errors": f"measured on each of {FOLDS} periods, with the covariance of the others",
        }

    def _cells(self, cells: NDArray | list[int], most: int) -> tuple[Places, NDArray]:
        chosen = np.asarray(cells, int)[evenly(len(cells), most).numpy()]
        return Places.unnamed(self._centres[chosen]), chosen

    def _snapped(self, places: Places, kind: str) -> tuple[Places, NDArray]:
        """Those of ``places`` that lie in a cell with values, and those cells."""
        indices, usable = [], np.ones(len(places), bool)
        for axis, own in zip(self.grid.planar_axes(), self.grid.planar(*places.coordinates.T), strict=True):
            indices.append(np.searchsorted((axis[1:] + axis[:-1]) / 2, own))
            usable &= (own >= 1.5 * axis[0] - axis[1] / 2) & (own <= 1.5 * axis[-1] - axis[-2] / 2)
        cells = indices[0] * len(self.grid.y) + indices[1]
        usable &= self._share[cells] > 0
        require(usable.any(), f"None of the {kind.lower()} lies in a cell with values; check their coordinates.")
        if not usable.all():
            self.notes.append(
                f"{kind} left out, for lying where the history has no values: {listing(places[~usable].names)}."
            )
        return places[usable], cells[usable]

    def _covariance(self, variable: str, learned: Tensor | None = None) -> HistoryCovariance:
        sensors = len(self.present) + self.count
        return HistoryCovariance(domain_of(self.grid), self._positions, self._series[variable], sensors, learned)

    def expected(self, variable: str, new: Tensor) -> Expected:
        steps = torch.arange(len(self.grid.times))
        adding, removing, count = torch.zeros(len(new) + 1).double(), torch.zeros(len(self.present)).double(), 0
        for period in steps.tensor_split(FOLDS):
            covariance = self._covariance(variable, steps[~torch.isin(steps, period)])
            departures = covariance.departures[period[evenly(len(period), MOST_STEPS // FOLDS)]].double()
            own = _squared_errors(covariance, departures, self.present, new, self.targets)
            adding, removing = adding + own.adding, removing + own.removing
            count += int(departures[:, self.targets].isfinite().sum())
        return Expected(adding / count, removing / count)


def _squared_errors(
    covariance: HistoryCovariance, departures: Tensor, present: Tensor, new: Tensor, targets: Tensor
) -> Expected:
    """The sums of squared errors on ``departures`` (T, places). A missing reading counts as no departure."""
    sensors, first = torch.cat([present, new]), len(present)
    factor, loadings = placement.whitened(covariance, sensors, targets)
    innovations = torch.linalg.solve_triangular(factor, departures[:, sensors].nan_to_num().T, upper=False)
    known = departures[:, targets].isfinite().double()
    errors = (departures[:, targets].nan_to_num() - innovations[:first].T @ loadings[:first]) * known

    # Without sensor s, the errors grow by the outer product of its own leave-one-out error and its weights.
    inverse = torch.linalg.solve_triangular(factor[:first, :first], torch.eye(first).double(), upper=False)
    left_out = inverse.T @ innovations[:first] / inverse.square().sum(0)[:, None]
    weights = inverse.T @ loadings[:first]
    growth = (2 * (left_out @ errors) * weights + (left_out.square() @ known) * weights.square()).sum(1)

    adding = [errors.square().sum()]
    for innovation, loading in zip(innovations[first:], loadings[first:], strict=True):
        errors -= innovation[:, None] * loading * known
        adding.append(errors.square().sum())
    return Expected(torch.stack(adding), adding[0] + growth)
