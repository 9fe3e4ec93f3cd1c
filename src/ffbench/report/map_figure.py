"""The picture of a map."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable

MOST_SHOWN = 16


def map_figure(
    stations: Stations,
    axes: tuple[NDArray, NDArray],
    layers: dict[Variable, NDArray],
    errors: pd.DataFrame,
    times: NDArray,
    points: NDArray | None,
) -> Figure:
    """Per variable, the mean estimate and the mean width of its interval, both (y, x) in ``layers``."""
    shown = list(layers.items())[:MOST_SHOWN]
    figure = Figure((10.5, 0.5 + 4 * len(shown)), layout="constrained")
    used = errors[errors["used"].astype(bool)].set_index("variable")
    for row, (variable, (mean, width)) in zip(figure.subplots(len(shown), 2, squeeze=False), shown, strict=True):
        title = "mean width of the 90% interval"
        if variable.name in used.index:
            title += f"\n{used['method'][variable.name]}: RMSE {used['rmse'][variable.name]:.3g} at stations left out"
        panels = (
            (mean, f"{variable.name}, mean", "twilight" if variable.turn else "viridis"),
            (width, title, "Oranges"),
        )
        for panel, (values, heading, colours) in zip(row, panels, strict=True):
            figure.colorbar(panel.pcolormesh(*axes, values, cmap=colours), shrink=0.85)
            panel.set_title(heading, size=10, parse_math=False)
            draw_stations(panel, stations, color="white", s=14)
            if points is not None:
                panel.plot(*stations.plane.unwrapped(points).T, "r+")
            else:
                panel.set(xlim=axes[0][[0, -1]], ylim=axes[1][[0, -1]])
    figure.suptitle(f"{pd.Timestamp(times[0])} to {pd.Timestamp(times[-1])}{' UTC' * stations.in_utc}")
    return figure


def draw_stations(axes: Axes, stations: Stations, **style: object) -> NDArray:
    """Mark the stations that have coordinates, on axes of true proportions. Returns where they are."""
    plane = stations.plane
    places = plane.unwrapped(stations.coordinates[stations.located])
    axes.scatter(*places.T, edgecolors="black", linewidths=0.6, zorder=3, **style)  # type: ignore[arg-type]
    axes.set_aspect(1 / np.clip(math.cos(math.radians(plane.centre[1])), 0.05, 1) if plane.degrees else 1)
    axes.set(xlabel="longitude" if plane.degrees else "x", ylabel="latitude" if plane.degrees else "y")
    axes.locator_params(nbins=5)
    axes.tick_params(labelsize=8)
    return places
