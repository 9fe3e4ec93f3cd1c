"""The picture of a map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.report.map_view import View


def map_figure(view: View) -> Figure:
    """Per variable, the mean estimate and the mean width of its interval."""
    grid, count = view.grid, len(view.variables)
    figure = Figure((10.5, 0.5 + 4 * count), layout="constrained")
    for row, shown in zip(figure.subplots(count, 2, squeeze=False), view.variables, strict=True):
        title = "mean width of the 90% interval"
        for used in shown.errors[shown.errors["used"].astype(bool)].itertuples():
            title += f"\n{used.method}: RMSE {used.rmse:.3g} at stations left out"
        headings = f"{shown.variable.name}, mean", title
        palettes = "twilight" if shown.variable.turn else "viridis", "Oranges"
        for panel, values, heading, colours in zip(row, shown.means(), headings, palettes, strict=True):
            figure.colorbar(panel.pcolormesh(*grid.axes, values, cmap=colours), shrink=0.85)
            panel.set_title(heading, size=10, parse_math=False)
            size = np.clip(2000 / len(shown.stations), 1, 14)
            _mark(panel, shown.stations[["x", "y"]].to_numpy(), grid.aspect, grid.labels, color="white", s=size)
            for ring in view.rings:
                panel.plot(*ring.T, color="black", linewidth=0.6)
            if view.points:
                panel.plot(*view.points.axes, "r+")
            else:
                panel.set(xlim=grid.box[:, 0], ylim=grid.box[:, 1])
    figure.suptitle(" to ".join(view.period))
    return figure


def draw_stations(axes: Axes, stations: Stations, **style: object) -> NDArray:
    """Mark the stations that have coordinates, on axes of true proportions. Returns where they are."""
    plane = stations.plane
    places = plane.unwrapped(stations.coordinates[stations.located])
    _mark(axes, places, plane.aspect, ("longitude", "latitude") if plane.degrees else ("x", "y"), **style)
    return places


def _mark(axes: Axes, places: NDArray, aspect: float, labels: tuple[str, str], **style: object) -> None:
    axes.scatter(*places.T, edgecolors="black", linewidths=0.6, zorder=3, **style)  # type: ignore[arg-type]
    axes.set(aspect=aspect, xlabel=labels[0], ylabel=labels[1])
    axes.locator_params(nbins=5)
    axes.tick_params(labelsize=8)
