"""The page of ``ffbench map``: one HTML file that loads nothing else."""

import base64
import hashlib
import json
from importlib.resources import files
from typing import Any

import matplotlib
import numpy as np
from numpy.typing import NDArray

from ffbench.report.map_view import Shown, View
from ffbench.report.templates import render

PALETTES = ("viridis", "twilight", "Oranges", "Purples", "Reds")
MOST_LISTED = 500


def map_page(title: str, view: View, facts: dict[str, str], notes: list[str]) -> str:
    grid, points = view.grid, view.points
    data = {
        "box": grid.box.tolist(),
        "shape": grid.shape,
        "aspect": grid.aspect,
        "labels": grid.labels,
        "rings": [ring.round(6).tolist() for ring in view.rings],
        "stamps": view.stamps,
        "points": points and {"name": points.names, "x": points.axes[0].tolist(), "y": points.axes[1].tolist()},
        "variables": [_variable(shown) for shown in view.variables],
        "palettes": {
            name: matplotlib.colormaps[name](np.linspace(0, 1, 128), bytes=True)[:, :3].tolist() for name in PALETTES
        },
    }
    script = (files(__package__) / "map_page.js").read_text("utf-8")
    worst = [shown.stations.dropna(subset="rmse").nlargest(MOST_LISTED, "rmse") for shown in view.variables]
    return render(
        "map_page.html",
        title=title,
        view=view,
        worst=worst,
        summary=facts,
        notes=notes,
        data=data,
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _variable(shown: Shown) -> dict[str, Any]:
    unit, turn = shown.layers[0].unit, shown.variable.turn

    def panels(values: NDArray) -> list[NDArray]:
        return [values[0], shown.width(values), *values[3:]]

    start = -turn / 2 if shown.variable.lowest < 0 else 0
    layers: list[dict[str, Any]] = [
        {"title": "Estimate", "unit": unit, "palette": "twilight" if turn else "viridis"},
        {"title": "Width of the 90% interval", "unit": unit, "palette": "Oranges"},
    ]
    layers[0]["range"] = [start, start + turn] if turn else None
    for layer in shown.layers[3:]:
        title = layer.description[0].upper() + layer.description[1:]
        layers.append({"title": title, "unit": "", "palette": "Purples", "range": [0, 1]})
    for index, layer_data in enumerate(layers):
        layer_data["grid"] = _packed(panels(shown.grid)[index], "u1")
        layer_data["points"] = None if shown.points is None else _packed(panels(shown.points)[index], "<u2")
    return {
        "layers": layers,
        "decimals": shown.variable.decimals,
        "readings": _packed(shown.readings, "<u2"),
        "stations": {name: json.loads(column.to_json(orient="values")) for name, column in shown.stations.items()},
    }


def _packed(frames: NDArray, dtype: str) -> dict[str, Any]:
    """``frames`` (F, ...) as whole numbers from each frame's least to its greatest value. The top one is NaN."""
    frames, empty = frames.reshape(len(frames), -1), np.iinfo(dtype).max
    low, high = (np.nan_to_num(end.reduce(frames, 1)) for end in (np.fmin, np.fmax))
    levels = (frames - low[:, None]) / np.where(high > low, high - low, 1)[:, None] * (empty - 1)
    codes = np.nan_to_num(levels.round(), nan=empty).astype(dtype)
    text = base64.b64encode(codes.tobytes()).decode()
    return {"low": low.tolist(), "high": high.tolist(), "empty": int(empty), "codes": text}
