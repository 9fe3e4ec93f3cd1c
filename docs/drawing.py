"""The manual's pictures. Each is drawn from the files that its page's examples wrote into the current folder."""

import io
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ffbench.report.check_page import COLOURS, EXPECTED
from ffbench.report.figures import field_figure
from ffbench.report.network_figures import ESTIMATE, READING, date_axis
from ffbench.sources import Heat, PollutionSim, ShallowWater

WIDTH = 9
"""In inches, at 100 pixels each."""


def panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def add_legend(figure: Figure) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=4, frameon=False)


def label_series(axes: Axes, title: str) -> None:
    axes.set_title(title, size=10, loc="left")
    date_axis(axes)


def filled(series: list[tuple[str, str]]) -> Figure:
    table = pd.read_csv("filled.csv", parse_dates=["time"]).query("time < '2024-05-11'")
    figure, grid = panels(len(series), 1, 0.5 + 1.9 * len(series))
    for axes, (station, variable) in zip(grid, series, strict=True):
        own = table[table["station"] == station]
        times, is_estimate = own["time"], own[f"{variable}_filled"]
        axes.plot(times, own[variable].mask(is_estimate), ".-", color=READING, ms=2.5, lw=0.8, label="reading")
        axes.plot(times, own[variable].where(is_estimate), ".-", color=ESTIMATE, ms=3.5, lw=1, label="estimate")
        low, high = own[f"{variable}_low"], own[f"{variable}_high"]
        axes.vlines(times, low, high, color=ESTIMATE, alpha=0.25, lw=2.4, label="90% interval")
        label_series(axes, f"{variable} at {station}")
    add_legend(figure)
    return figure


def export() -> Figure:
    table = pd.read_csv("checked.csv", sep=";", decimal=",", parse_dates=["time"])
    series = table.pivot(index="time", columns="variable", values="value").asfreq("h")
    figure, grid = panels(2, 1, 3.6)
    for axes, (variable, values) in zip(grid, series.items(), strict=True):
        axes.plot(values, ".-", color=READING, ms=2.5, lw=0.8)
        label_series(axes, f"{variable} at {table['station'][0]}")
    return figure


def checked() -> Figure:
    table = pd.read_csv("checked.csv", parse_dates=["time"])
    figure, grid = panels(3, 1, 5.4)
    for axes, reason in zip(grid, ("spike", "stuck", "jump"), strict=True):
        station, variable = table[table["reason"] == reason].value_counts(["station", "variable"]).idxmax()
        own = table[(table["station"] == station) & (table["variable"] == variable)].set_index("time").asfreq("h")
        axes.plot(own["value"], ".-", color=READING, ms=2.5, lw=0.8, label="reading")
        axes.plot(own["expected"], color=EXPECTED, lw=1, label="expected")
        for flag, colour in COLOURS.items():
            axes.plot(own["value"].where(own["flag"] == flag), "o", color=colour, ms=3.5, label=flag)
        label_series(axes, f"{reason}: {variable} at {station}")
    add_legend(figure)
    return figure


def monthly() -> Figure:
    table = pd.read_csv("monthly.csv").query("variable == 'pm25' and complete")
    figure, grid = panels(1, 2, 2.8)
    for axes, (statistic, own) in zip(grid, table.groupby("statistic", sort=False), strict=True):
        reach = [own["value"] - own["low"], own["high"] - own["value"]]
        axes.errorbar(own["station"], own["value"], reach, fmt=".", color=READING, ecolor=ESTIMATE, capsize=4)
        axes.set_title(f"pm25 in {own['period'].iloc[0]}: {statistic}", size=10, loc="left")
    return figure


def simulations() -> Figure:
    figure, grid = panels(1, 3, 3.1)
    moments = [(Heat(), 1250), (ShallowWater(), 400), (PollutionSim(inputs="generated"), 5000)]
    for axes, (source, frame) in zip(grid, moments, strict=True):
        dataset = source.load()
        field = dataset["field"].isel(time=frame, component=0)
        axes.pcolormesh(field["grid_x"], field["grid_y"], field.T, cmap="viridis")
        axes.plot(dataset["x"], dataset["y"], "o", color="white", mec="black", ms=4)
        axes.set(title=dataset.attrs["name"], xticks=[], yticks=[], aspect="equal")
    return figure


def run_field(folder: str) -> Figure:
    return field_figure(xr.load_dataset(Path("runs", folder, "field.nc")))


BY_PAGE: dict[str, dict[str, Callable[[], Figure] | str]] = {
    "your-data": {
        "filled": lambda: filled([("S01", "pm25"), ("S01", "temperature")]),
        "readme": lambda: filled([("S01", "pm25")]),
    },
    "reading": {"export": export},
    "check": {"checked": checked},
    "summarise": {"monthly": monthly},
    "map": {"field": "field.png"},
    "place": {"places": "places.png"},
    "benchmark": {"first_run": lambda: run_field("first")},
    "models": {"assimilation": lambda: run_field("assimilation")},
    "datasets": {"simulations": simulations},
}
"""Each page's pictures by name: a function that draws it, or the file in which a command has drawn it."""


def draw(page: str, folder: Path) -> None:
    for name, origin in BY_PAGE.get(page, {}).items():
        file: str | io.BytesIO = origin if isinstance(origin, str) else io.BytesIO()
        if callable(origin):
            origin().savefig(file, dpi=100)
        picture = Image.open(file).convert("RGB")
        picture.thumbnail((100 * WIDTH, 700), Image.Resampling.LANCZOS)
        picture.quantize(dither=Image.Dither.NONE).save(folder / f"{name}.png", optimize=True)
