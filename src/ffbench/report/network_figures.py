"""Pictures of a user's network: its stations, its gaps, the methods' errors and the filled series."""

from unicodedata import east_asian_width

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ffbench.io.reading.names import listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.report.map_figure import draw_stations

MOST_LABELS = 60
SHOWN_STATIONS = 3
SHOWN_STEPS = 240
READING, ESTIMATE = "#33404d", "#d9541e"


def _figure(width: float, height: float, left: float, right: float, top: float, bottom: float) -> Figure:
    """With margins in inches. A layout engine would find them by drawing everything twice more."""
    figure = Figure((width, height), layout="none")  # type: ignore[arg-type]  # documented, but not in the stubs
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height, hspace=0.5)
    return figure


def stations_figure(stations: Stations) -> Figure:
    figure = _figure(9, 6, left=0.9, right=0.1, top=0.25, bottom=0.55)
    axes, missing = figure.subplots(), 100 * (1 - stations.present.mean((1, 2)))[stations.located]
    places = draw_stations(axes, stations, c=missing, cmap="Oranges", vmin=0, vmax=max(missing.max(), 1), s=70)
    figure.colorbar(axes.collections[0], label="% missing", shrink=0.7, fraction=0.1, pad=0.03)
    names = np.array(stations.sensors)[stations.located]
    for name, place in zip(names, places, strict=True) if len(names) <= MOST_LABELS else ():
        axes.annotate(listing([name]), place, (6, 4), textcoords="offset points", size=6.5, parse_math=False)
    axes.margins(0.12)
    return figure


def gaps_figure(stations: Stations, variable: int) -> Figure:
    """The share missing, by station and stretch of time."""
    missing, count = ~stations.present[..., variable], len(stations.sensors)
    starts = np.unique(np.linspace(0, stations.axis.count, 900, endpoint=False).astype(int))
    shares = np.add.reduceat(missing, starts, axis=1, dtype=np.float32) / np.diff(starts, append=stations.axis.count)
    names = [listing([name]) for name in stations.sensors] if count <= MOST_LABELS else []
    letters = max((len(name) + sum(east_asian_width(each) in "WF" for each in name) for name in names), default=0)
    figure = _figure(10, 0.9 + 0.14 * min(count, MOST_LABELS), 0.5 + 0.065 * letters, 0.25, top=0.1, bottom=0.5)
    axes, (first, last) = figure.subplots(), dates.date2num(stations.axis.times[[0, -1]])
    extent = (first, last, count - 0.5, -0.5)
    axes.imshow(shares, "Oranges", vmin=0, vmax=1.3, aspect="auto", extent=extent, interpolation="nearest")
    if names:
        axes.set_yticks([])  # plain texts are drawn several times faster
        beside = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(-0.006, row, name, transform=beside, ha="right", va="center", size=7, parse_math=False)
    date_axis(axes)
    return figure


def errors_figure(errors: pd.DataFrame) -> Figure:
    """One variable's RMSE against the length of the gap, by method."""
    figure = _figure(10, 2.8, left=0.95, right=1.9, top=0.25, bottom=0.55)
    axes = figure.subplots()
    for method, rows in errors.groupby("method", sort=False):
        style = {"color": ESTIMATE, "linewidth": 2.5, "zorder": 3} if rows["used"].any() else {"linewidth": 1}
        axes.plot(rows["gap"].tolist(), rows["rmse"], "o-", label=method, markersize=4, **style)
    axes.set(ylabel="RMSE", xlabel="length of the gap", ylim=0)
    figure.legend(loc="center right", frameon=False)
    return figure


def series_figure(stations: Stations, estimates: NDArray, index: int) -> Figure:
    """For a few stations, the stretch that has the most of both readings and gaps."""
    variable, present = stations.variables[index], stations.present[..., index]
    length = min(SHOWN_STEPS, stations.axis.count)
    starts = np.unique(np.r_[0 : stations.axis.count - length : length // 2 + 1, stations.axis.count - length])
    tally = np.pad(present.cumsum(1, dtype=np.int32), ((0, 0), (1, 0)))
    share = (tally[:, starts + length] - tally[:, starts]) / length
    merit = share**3 * (1 - share)
    sensors = np.argsort(-merit.max(1), kind="stable")[:SHOWN_STATIONS]
    figure = _figure(10, 0.4 + 1.9 * len(sensors), left=0.95, right=0.25, top=0.55, bottom=0.45)
    for axes, sensor in zip(figure.subplots(len(sensors), squeeze=False)[:, 0], sensors, strict=True):
        start = starts[merit[sensor].argmax()]
        part = slice(start, start + length)
        times, (estimate, low, high) = stations.axis.times[part], estimates[sensor, part, index].T
        readings = variable.decode(stations.values[sensor, part, channel_slices(stations.variables)[index]])
        wraps = low > high  # a direction's interval through north
        style = {"color": ESTIMATE, "alpha": 0.25, "linewidth": min(620 / length, 8)}
        axes.vlines(
            times, low, np.where(wraps, np.nanmax(high, initial=variable.highest), high), label="90% interval", **style
        )
        axes.vlines(times[wraps], variable.lowest, high[wraps], **style)
        line = "." if variable.turn else ".-"
        axes.plot(times, readings, line, color=READING, markersize=2.5, linewidth=0.8, label="reading")
        axes.plot(times, estimate, line, color=ESTIMATE, markersize=3.5, linewidth=1, label="estimate")
        axes.set_title(listing([stations.sensors[sensor]]), size=9, loc="left", parse_math=False)
        axes.set_ylabel(listing([variable.name]), size=8, parse_math=False)
        date_axis(axes)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper right", ncols=3, frameon=False)
    return figure


def date_axis(axes: Axes) -> None:
    locator = dates.AutoDateLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    axes.tick_params("x", labelsize=8)
