"""The part of a map that its picture and its page show."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.maps.content import Content
from ffbench.io.maps.places import Places
from ffbench.io.reading.axis import Step
from ffbench.io.reading.stations import Stations
from ffbench.report.map_view import Shown, View
from ffbench.workflows.mapping.estimator import Estimator
from ffbench.workflows.mapping.fitting import FittedVariable

MOST_VARIABLES = 16
MOST_FRAMES = 400
MOST_VALUES = 2_000_000
"""Places times frames, over all variables."""
MOST_POINTS = 2000


def view_of(
    stations: Stations, content: Content, grid: Places, estimators: list[Estimator], members: list[NDArray], step: Step
) -> View:
    """``members`` (S,) are the stations that each estimator was fitted to."""
    estimators, ground = estimators[:MOST_VARIABLES], estimators[0].ground
    points = content.places.part(slice(MOST_POINTS)) if content.places.names else None
    per_frame = len(estimators) * (len(grid) + len(stations.sensors) + len(points or ()))
    frames = _frames(len(content.steps), min(max(MOST_VALUES // per_frame, 24), MOST_FRAMES), step)
    sampled = replace(content, steps=content.steps[frames], times=content.times[frames])
    shown = []
    for estimator, quantity, own in zip(estimators, content.quantities, members, strict=False):
        fitted = estimator.fitted
        table = pd.DataFrame(grid.beside(stations.coordinates[own], ground.crs), columns=["x", "y"])
        table = table.assign(name=np.array(stations.sensors)[own]).join(_station_errors(fitted))
        shown.append(
            Shown(
                fitted.variable,
                quantity.layers,
                replace(sampled, places=grid).array(quantity),
                None if points is None else replace(sampled, places=points).array(quantity),
                table,
                fitted.variable.decode(fitted.record.values[:, sampled.steps].numpy()).T,
                fitted.errors,
            )
        )
    if points:
        points = replace(points, axes=tuple(grid.beside(points.coordinates(points.whole), points.crs).T))
    rings = [ring + (grid.beside(ring[:1], grid.crs) - ring[:1]) for ring in ground.area.rings()] if ground.area else []
    period = tuple(replace(content, times=content.times[[0, -1]]).stamps)
    return View(grid, points, rings, sampled.stamps.tolist(), len(content.steps), period, shown)


def _frames(count: int, most: int, step: Step) -> slice:
    """Evenly spaced steps, which do not all fall at the same times of day or of year."""
    stride, cycle = math.ceil(count / most), 12 if step.monthly else round(step.per_day) or 1
    while math.gcd(stride, cycle) > 1:
        stride += 1
    return slice(0, count, stride)


def _station_errors(fitted: FittedVariable) -> pd.DataFrame:
    """By station: the RMSE, bias and number of its readings that were estimated without it."""
    if fitted.left_out is None:
        return pd.DataFrame(columns=["rmse", "bias", "n"], dtype=float)
    errors = pd.Series(fitted.variable.error(fitted.left_out.estimates[:, 0], fitted.left_out.readings))
    by_station = errors.groupby(fitted.left_out.stations)
    rmse = (errors**2).groupby(fitted.left_out.stations).mean() ** 0.5
    return pd.DataFrame({"rmse": rmse, "bias": by_station.mean(), "n": by_station.size()})
