"""The report of ``ffbench impute``: one HTML file that loads nothing else."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.io.reading.stations import Stations
from ffbench.report import network_figures as figures
from ffbench.report.templates import inline_svg, render

MOST_DRAWN = 24
"""Further variables get their tables alone."""


def network_page(
    title: str, stations: Stations, summary: dict[str, str], estimates: NDArray, errors: pd.DataFrame
) -> str:
    sections = []
    for index, variable in enumerate(stations.variables):
        own = errors[errors["variable"] == variable.name]
        by_length, pictures = own[own["gap"].str.contains("step")], {}
        if index < MOST_DRAWN:
            pictures["Filled series"] = inline_svg(figures.series_figure(stations, estimates, index))
            pictures["Gaps"] = inline_svg(figures.gaps_figure(stations, index))
            if by_length["gap"].nunique() > 1:
                pictures["Error by method and length of gap"] = inline_svg(figures.errors_figure(by_length))
        used = own[own["used"].astype(bool)]
        sections.append(
            {
                "name": variable.name,
                "filled": int(np.isfinite(estimates[:, :, index, 0]).sum()),
                "used": used.to_dict("records"),
                "tables": [
                    (list(dict.fromkeys(part["method"])), part[part["used"].astype(bool)].to_dict("records"))
                    for _, part in own.groupby(own["gap"].str.contains("station"))
                ],
                "rmse": {(row.gap, row.method): row.rmse for row in own.itertuples()},
                "pictures": pictures,
            }
        )
    network = inline_svg(figures.stations_figure(stations)) if stations.located.sum() > 1 else None
    facts = {"title": title, "summary": summary, "notes": stations.notes}
    return render("network_page.html", network=network, sections=sections, **facts)
