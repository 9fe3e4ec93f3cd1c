"""Pictures of one run: its series, its fields and its learning curve."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from ffbench.evaluation.record import Run

SHOWN_SENSORS = 3
SHOWN_TARGETS = 120


def run_figures(run: Run) -> dict[str, Figure]:
    """Those of ``series``, ``field`` and ``curve`` that the folder has the files for."""
    figures = {}
    if (predictions := run.arrays("predictions")) is not None and "observed" in predictions:
        figures["series"] = series_figure(predictions)
    if (field := run.arrays("field")) is not None:
        figures["field"] = field_figure(field)
    if (curve := run.curve()) is not None and len(curve) > 1:
        figures["curve"] = curve_figure(curve)
    for figure in figures.values():
        figure.suptitle(", ".join(run.facts[key] for key in ("dataset", "regime", "model")), parse_math=False)
    return figures


def series_figure(predictions: xr.Dataset) -> Figure:
    """A stretch of targets at the sensors that have the most."""
    counts = predictions["observed"].count(["time", "channel"]).to_numpy()
    sensors = np.argsort(-counts, kind="stable")[: min(SHOWN_SENSORS, np.count_nonzero(counts))]
    channels = predictions.sizes["channel"]
    figure = Figure((3 + 4 * channels, 1 + 1.8 * len(sensors)), layout="constrained")
    for (row, channel), axes in np.ndenumerate(figure.subplots(len(sensors), channels, squeeze=False)):
        series = predictions.isel(sensor=sensors[row], channel=channel).dropna("time", subset=["observed"])
        series = series.isel(time=slice(SHOWN_TARGETS))
        if "low" in series:
            axes.vlines(series["time"], series["low"], series["high"], alpha=0.3, label="90% interval")
        axes.plot(series["time"], series["observed"], ".", color="0.3", markersize=3, label="observed")
        axes.plot(series["time"], series["predicted"], "+", markersize=4, label="predicted")
        axes.set_title(f"{series['channel'].item()} at sensor {series['sensor'].item()}", size=9, parse_math=False)
        axes.tick_params(labelsize=7)
        axes.tick_params("x", rotation=20)
    figure.axes[0].legend(fontsize=7)
    return figure


def field_figure(field: xr.Dataset) -> Figure:
    """The first channel's truth, prediction and error, on one colour scale per time, where white is no error."""
    first = field.isel(channel=0)
    rows = {"true": first["true"], "predicted": first["predicted"], "error": first["predicted"] - first["true"]}
    aspect = np.clip(np.ptp(field["y"].to_numpy()) / np.ptp(field["x"].to_numpy()), 0.2, 1.5)
    figure = Figure((2.5 * field.sizes["time"], 1.5 + 6.9 * aspect), layout="constrained")
    grid = figure.subplots(len(rows), field.sizes["time"], squeeze=False)
    for step, column in enumerate(grid.T):
        true = first["true"][step]
        low, high = float(true.min()), float(true.max())
        centre = (low + high) / 2 if min(abs(low), abs(high)) > (high - low) / 2 else 0.0  # as for a temperature
        limit = float(abs(true - centre).max().fillna(0)) or 1.0
        for axes, (name, values) in zip(column, rows.items(), strict=True):
            shown = values[step].where(true.notnull()) + (centre if name == "error" else 0)
            mesh = axes.pcolormesh(
                field["x"], field["y"], shown.T, cmap="RdBu_r", vmin=centre - limit, vmax=centre + limit
            )
            axes.plot(field["sensor_x"], field["sensor_y"], "k.", markersize=3)
            axes.set(xticks=[], yticks=[], aspect="equal")
        time = field["time"].to_numpy()[step]
        when = np.datetime_as_string(time, "auto") if isinstance(time, np.datetime64) else f"t = {time:.3g}"
        column[0].set_title(f"{first['channel'].item()} at {when}", parse_math=False)
        figure.colorbar(mesh, ax=column, location="bottom", shrink=0.8, pad=0.02)
    for axes, name in zip(grid[:, 0], rows, strict=True):
        axes.set_ylabel(name)
    return figure


def curve_figure(curve: pd.DataFrame) -> Figure:
    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    for _, fold in curve.groupby("fold"):
        axes.plot(fold["seconds"], fold["val_rmse"], "o-")
    axes.set(xlabel="training seconds", ylabel="validation RMSE")
    return figure
