"""The report of ``ffbench check``: one HTML file that loads nothing else."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ffbench.io.reading.names import listing
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import channel_slices
from ffbench.report.network_figures import MOST_LABELS, READING, date_axis
from ffbench.report.templates import inline_svg, render

COLOURS = {"doubtful": "#e69f00", "faulty": "#c51b3c"}
EXPECTED = "#4a90c2"
MOST_DRAWN, MOST_LISTED, MOST_POINTS = 24, 300, 600
"""Runs that get a picture, rows in the table by station, and readings in a picture."""


def check_page(title: str, stations: Stations, events: pd.DataFrame, totals: dict[str, str], expected: Any) -> str:
    """``events`` has a row for each run of flagged readings, and ``expected`` is (S, T, V)."""
    events = _ranked(stations, events, expected)
    drawn = events.head(MOST_DRAWN).sort_values(["variable", "station", "start"])
    series = events.groupby(["variable", "station", "flag", "reason"], as_index=False)["readings"].sum()
    return render(
        "check_page.html",
        title=title,
        summary=stations.summary() | totals,
        notes=stations.notes,
        count=len(events),
        overview=inline_svg(_overview(stations, events)) if len(events) else None,
        series=series.sort_values(["flag", "readings"], ascending=False).head(MOST_LISTED).to_dict("records"),
        series_count=len(series),
        pictures=[(event, inline_svg(_close_up(stations, events, event, expected))) for event in drawn.itertuples()],
    )


def _ranked(stations: Stations, events: pd.DataFrame, expected: NDArray) -> pd.DataFrame:
    """With their places in the arrays, and in an order that takes the worst of each kind by turns."""
    times = stations.axis.times
    events = events.assign(
        sensor=pd.Index(stations.sensors).get_indexer(events["station"]),
        layer=pd.Index([each.name for each in stations.variables]).get_indexer(events["variable"]),
        first=np.searchsorted(times, events["start"].dt.tz_localize(None)),
        last=np.searchsorted(times, events["end"].dt.tz_localize(None)),
    )
    channels = np.array([part.start for part in channel_slices(stations.variables)])
    sensor, first, layer = events[["sensor", "first", "layer"]].to_numpy().T
    events["harm"] = events["readings"] * abs(
        stations.values[sensor, first, channels[layer]] - expected[sensor, first, layer]
    )
    events = events.sort_values(["flag", "harm"], ascending=False, kind="stable")
    turn = events.groupby(["variable", "flag", "reason"]).cumcount()
    return events.iloc[turn.argsort(kind="stable")]


def _overview(stations: Stations, events: pd.DataFrame) -> Figure:
    """When each station has flagged readings, in any variable."""
    sensors, times = np.unique(events["sensor"]), stations.axis.times
    figure = Figure((10, 1.1 + 0.16 * min(len(sensors), MOST_LABELS)), layout="constrained")
    axes = figure.subplots()
    for flag, colour in COLOURS.items():
        own = events[events["flag"] == flag]
        rows = np.searchsorted(sensors, own["sensor"])
        style: dict[str, Any] = {"color": colour, "rasterized": len(own) > 2000}
        axes.hlines(rows, times[own["first"]], times[own["last"]], linewidth=5, **style)
        axes.plot(times[own["first"]], rows, "|", markersize=7, markeredgewidth=1.5, label=flag, **style)
    named = sensors if len(sensors) <= MOST_LABELS else sensors[:0]
    axes.set_yticks(range(len(named)), [listing([stations.sensors[each]]) for each in named], size=7, parse_math=False)
    axes.update_datalim([(axes.xaxis.convert_units(time), 0) for time in times[[0, -1]]])
    axes.autoscale_view()
    axes.set_ylim(len(sensors) - 0.5, -0.5)
    axes.grid(axis="y", color="#e3e7eb")
    axes.set_axisbelow(True)
    date_axis(axes)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return figure


def _close_up(stations: Stations, events: pd.DataFrame, event: Any, expected: NDArray) -> Figure:
    """One run among the readings around it. Impossible values are drawn at the edge, so that the rest can be seen."""
    margin = max(event.last - event.first, 36)
    steps = np.arange(max(event.first - margin, 0), min(event.last + margin + 1, stations.axis.count))
    steps = steps[:: len(steps) // MOST_POINTS + 1]
    variable, times = stations.variables[event.layer], stations.axis.times[steps]
    readings = stations.values[event.sensor, steps, channel_slices(stations.variables)[event.layer]]
    readings = variable.decode(readings) if variable.turn else readings[:, 0]
    flags, impossible = np.full(len(steps), "", object), np.zeros(len(steps), bool)
    near = (events["last"] >= steps[0]) & (events["first"] <= steps[-1])
    for other in events[near & (events["sensor"] == event.sensor) & (events["layer"] == event.layer)].itertuples():
        inside = (steps >= other.first) & (steps <= other.last)
        flags[inside], impossible[inside] = other.flag, other.reason == "impossible"

    figure = Figure((5, 2.1), layout="constrained")
    axes = figure.subplots()
    axes.plot(times, expected[event.sensor, steps, event.layer], color=EXPECTED, linewidth=1)
    axes.plot(times, np.where(impossible, np.nan, readings), ".-", color=READING, markersize=2, linewidth=0.7)
    low, high = axes.get_ylim()
    for flag, colour in COLOURS.items():
        for marker, among in (("o", ~impossible), ("X", impossible)):
            shown = among & (flags == flag)
            size = 7 if marker == "X" else 4.5 if shown.sum() < 10 else 2.5
            axes.plot(times[shown], readings[shown].clip(low, high), marker, color=colour, markersize=size)
    axes.tick_params("y", labelsize=8)
    date_axis(axes)
    axes.xaxis.get_offset_text().set_fontsize(8)
    return figure
