"""The picture of ``ffbench place``."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ffbench.core.domain import Plane
from ffbench.workflows.place.study import Study

MOST_VARIABLES = 4
MARKED = 3
"""How many of the least useful sensors are marked."""


def placement_figure(study: Study, new: pd.DataFrame, present: pd.DataFrame) -> Figure:
    """For each variable, a map of the present error with the sensors, and the error as sensors are added."""
    variables = list(study.covariances)[:MOST_VARIABLES]
    figure = Figure((12, 4.8 * len(variables)), layout="constrained")
    rows = figure.subplots(len(variables), 2, squeeze=False, width_ratios=[2.2, 1])
    for variable, (left, right) in zip(variables, rows, strict=True):
        added, kept = (table[table["variable"] == variable] for table in (new, present))
        errors = [added["rmse_without"].iloc[0], *added["rmse_with"]] if len(added) else [kept["rmse_with"].iloc[0]]
        _draw_map(left, study, variable, errors[0], added, kept)
        right.plot(errors, "o-", color="tab:red", markersize=4)
        right.set(xlabel="new sensors", ylabel="expected RMSE")
        right.xaxis.set_major_locator(MaxNLocator(integer=True))
        right.grid(alpha=0.3)
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _draw_map(axes: Axes, study: Study, variable: str, rmse: float, new: pd.DataFrame, present: pd.DataFrame) -> None:
    plane, names = Plane.about(study.coordinates, study.degrees), list(new.columns[3:5])
    targets = plane.unwrapped(study.coordinates[study.targets.numpy()])
    size = np.clip(90_000 / len(targets), 20, 120)
    dots = axes.scatter(
        targets[:, 0], targets[:, 1], c=study.error_map(variable, rmse), s=size, marker="s", cmap="YlGnBu", linewidths=0
    )
    assert axes.figure is not None
    axes.figure.colorbar(dots, ax=axes, label="expected RMSE now", shrink=0.7)
    if len(present):
        places = plane.unwrapped(present[names].to_numpy())
        axes.scatter(places[:, 0], places[:, 1], s=22, c="black", edgecolors="white", label="present")
        axes.scatter(
            places[:MARKED, 0],
            places[:MARKED, 1],
            s=90,
            c="orange",
            marker="X",
            edgecolors="black",
            label="present, adds least",
        )
    places = plane.unwrapped(new[names].to_numpy())
    axes.scatter(places[:, 0], places[:, 1], s=170, c="tab:red", edgecolors="white", label="new, by rank")
    for rank, (x, y) in zip(new["rank"], places, strict=True):
        axes.text(x, y, str(rank), color="white", size=7, weight="bold", ha="center", va="center")
    axes.set(xlabel=names[0], ylabel=names[1], aspect=plane.aspect)
    axes.locator_params(nbins=4)
    axes.set_title(variable, parse_math=False)
