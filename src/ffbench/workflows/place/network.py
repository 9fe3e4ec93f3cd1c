"""Placing sensors from a network's own readings, through the covariance of a Gaussian process."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely
import torch
from numpy.typing import NDArray
from pyproj import CRS
from torch import Tensor

from ffbench.core import placement
from ffbench.core.errors import require
from ffbench.core.history import evenly
from ffbench.core.problem import Problem
from ffbench.io.maps.areas import Area
from ffbench.io.reading.names import listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.models.gp import GaussianProcess
from ffbench.regimes.split import observations
from ffbench.workflows.mapping.covariates import Covariates
from ffbench.workflows.mapping.fitting import variable_dataset
from ffbench.workflows.mapping.variables import without_fills
from ffbench.workflows.place.study import Expected, Places, Study
from ffbench.workflows.shared.screening import screened

LEAST_STATIONS = 4
RECENT = 0.2
"""A station is still there if it has a reading in this last share of its variable's record."""
NODES = 1500
CHECKED_STEPS = 1000


@dataclass(eq=False)
class _Process:
    """A fitted process at numbered places."""

    model: GaussianProcess
    positions: Tensor
    static: Tensor
    noise: float

    def between(self, rows: Tensor, columns: Tensor) -> Tensor:
        return self.model.covariance(
            self.positions[rows], self.positions[columns], self.static[rows], self.static[columns]
        )

    def variances(self, places: Tensor) -> Tensor:
        return torch.cat([self.between(block, block).diagonal() for block in places.split(128)])


class NetworkStudy(Study):
    """Without ``candidates`` or ``targets``, those are a lattice over ``area``, or over the hull of the stations."""

    def __init__(
        self,
        stations: Stations,
        candidates: Places | None,
        targets: Places | None,
        area: Area | None,
        rasters: dict[str, Path],
        crs: CRS | None,
        count: int,
    ) -> None:
        located = np.flatnonzero(stations.located)
        require(
            len(located) >= LEAST_STATIONS,
            f"Placing needs {LEAST_STATIONS} stations with coordinates, not {len(located)}; pass --sensors.",
        )
        present = Places(stations.coordinates, stations.sensors, {})[located]
        if not (candidates and targets):
            corners = np.concatenate([each.coordinates for each in (present, candidates, targets) if each])
            lattice = _lattice(area or _hull(stations.plane.unwrapped(corners), stations.degrees), stations.degrees)
            if area is None:
                stations.notes.append("The area is the convex hull of all the places given; pass --area for your own.")
            candidates, targets = candidates or lattice, targets or lattice
        super().__init__(present, candidates, targets, stations.degrees, count)

        listed = {name: values for name, values in candidates.static.items() if name in targets.static}
        covariates = Covariates.choose(stations, rasters, listed, None, crs)
        stations.notes[:] = [
            note.replace("table of --points", "tables of --candidates and --targets") for note in stations.notes
        ]
        at_stations = {name: values[located] for name, values in covariates.at_stations.items()}
        static = torch.zeros(len(self.names), len(at_stations), dtype=torch.float64)
        if at_stations:
            elsewhere = [covariates.at(each.coordinates, each.static) for each in (candidates, targets)]
            static[:] = torch.from_numpy(np.concatenate([np.stack(list(at_stations.values()), 1), *elsewhere]))
        self._positions, self._static = stations.plane.positions(self.coordinates), static

        self.covariances, self.reading, self._scales, checks, skipped = {}, {}, {}, [], []
        readings = without_fills(stations, screened(stations).values)[0]
        for variable, part in zip(stations.variables, channel_slices(stations.variables), strict=True):
            values = readings[located, :, part.start]
            reporting, recent = _reporting(values)
            if variable.turn or recent.sum() < LEAST_STATIONS or np.nanmin(values) == np.nanmax(values):
                skipped.append(variable.name)
                continue
            own = {name: column[reporting] for name, column in at_stations.items()}
            places, axis = self._positions[: len(located)][reporting], stations.axis
            dataset = variable_dataset(variable, values[reporting, :, None], places, own, axis.times[0], axis.step)
            record, model = observations(dataset), GaussianProcess()
            model.bind(replace(Problem.of(dataset.attrs["domain"], ["value"], record), static=list(own)))
            model.calibrate(record)
            process = _Process(model, torch.from_numpy(self._positions), static, model.noise())
            measured, stated = _left_out(process, self.present, torch.from_numpy(values))
            self.covariances[variable.name], self.reading[variable.name] = process, self.present[recent]
            self._scales[variable.name] = measured / stated
            checks.append(f"{variable.name} {math.sqrt(measured):#.4g}")
            if closed := present[reporting & ~recent].names:
                stations.notes.append(f"Taken as closed, for having no recent {variable.name}: {listing(closed)}.")
        why = f"is a direction, is constant, or has under {LEAST_STATIONS} stations"
        require(checks, f"Every variable {why}; there is nothing to place sensors for.")
        if skipped:
            stations.notes.append(f"Not used, since each {why}: {listing(skipped)}.")
        model_name = f"a Gaussian process over {listing(['place', *at_stations])}"
        self.facts = stations.summary() | {
            "Errors": f"from {model_name}, scaled to the RMSE at stations left out: {'; '.join(checks)}"
        }

    def expected(self, variable: str, new: Tensor) -> Expected:
        """The errors against a reading at each target, so they include a station's own noise."""
        process, present, scale = self.covariances[variable], self.reading[variable], self._scales[variable]
        adding = (
            placement.error_variances(process, torch.cat([present, new]), self.targets)[len(present) :] + process.noise
        )
        return Expected(scale * adding, scale * (adding[0] + placement.removal_losses(process, present, self.targets)))


def _reporting(values: NDArray) -> tuple[NDArray, NDArray]:
    """Which stations of ``values`` (S, T) have any reading, and which have a recent one."""
    seen = ~np.isnan(values)
    busy = np.flatnonzero(seen.any(0))
    return seen.any(1), seen[:, busy[int((1 - RECENT) * len(busy)) :]].any(1)


def _left_out(process: _Process, sensors: Tensor, values: Tensor) -> tuple[float, float]:
    """The mean squared error of estimating each reading (S, T) from the other stations: as measured, and as stated."""
    matrix, values = placement.among_sensors(process, sensors), values - values.nanmean()
    counts = values.isfinite().sum(0)
    steps = (counts >= min(LEAST_STATIONS, counts.max().item())).nonzero()[:, 0]
    measured, stated = [], []
    for step in steps[evenly(len(steps), min(max(10**10 // int(counts.max()) ** 3, 2), CHECKED_STEPS))]:
        seen = values[:, step].isfinite()
        precision = torch.cholesky_inverse(torch.linalg.cholesky(matrix[seen][:, seen]))
        stated.append(1 / precision.diagonal())
        measured.append((precision @ values[seen, step] * stated[-1]).square())
    return torch.cat(measured).mean().item(), torch.cat(stated).mean().item()


def _hull(coordinates: NDArray, degrees: bool) -> Area:
    size = np.ptp(coordinates, axis=0).max()
    require(size > 0, "All stations are at one place; give their own coordinates with --sensors.")
    return Area(shapely.MultiPoint(coordinates).convex_hull.buffer(0.01 * size), degrees)


def _lattice(area: Area, degrees: bool) -> Places:
    """About :data:`NODES` places within ``area``, evenly spaced on the ground."""
    west, south, east, north = area.bounds
    stretch = 1 / math.cos(math.radians((south + north) / 2)) if degrees else 1.0
    finest = math.sqrt((east - west) * (north - south) / stretch / 4e6)  # bounds the work on thin or scattered shapes
    step = max(math.sqrt(area.shape.area / stretch / NODES), finest)
    x, y = np.arange(west + step * stretch / 2, east, step * stretch), np.arange(south + step / 2, north, step)
    nodes = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2).round(3 - math.floor(math.log10(step)))
    nodes = nodes[area.contains(nodes) & (np.abs(nodes[:, 1]) <= (90 if degrees else np.inf))]
    require(len(nodes), "The area is too thin to lay places over; give them with --candidates and --targets.")
    return Places.unnamed(nodes[evenly(len(nodes), placement.MOST_TARGETS).numpy()])
