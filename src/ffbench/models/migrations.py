"""The chain of steps that brings a checkpoint of any released format to today's.

A step sees plain values only and uses no other part of ffbench, so that it stays right when those parts change.
"""

import math
from typing import Any

import torch
from torch import Tensor

from ffbench.core.errors import require

type Plain = dict[str, Any]


def migrate(checkpoint: Plain, name: object) -> None:
    """Bring ``checkpoint`` to :data:`FORMAT`, in place."""
    found = checkpoint.get("ffbench", checkpoint)["format"]
    require(
        found in range(1, FORMAT + 1),
        f"{name} has format {found}, and this ffbench reads up to {FORMAT}; upgrade ffbench.",
    )
    for step in STEPS[found - 1 :]:
        step(checkpoint)
    checkpoint["ffbench"]["format"] = FORMAT


def _to_format_2(checkpoint: Plain) -> None:
    """Every model gains a calibration, and the fit of ``impute`` becomes a checkpoint like any other."""
    if "filler" in checkpoint:
        _fit_to_format_2(checkpoint)
        return
    folds = checkpoint["ffbench"]["folds"]
    for weights in [checkpoint["state_dict"], *(fold["weights"] for fold in folds)]:
        if weights and "calibration.scale" not in weights:
            weights |= _calibration(len(folds[0]["problem"]["channels"]))
            if "stretch" in weights and "warp.floor" in weights:  # the hybrid had a conformal scale of its own
                weights["calibration.scale"][:] = weights.pop("stretch")[:, None]
                weights["calibration.warp.floor"] = weights["warp.floor"]


def _calibration(channels: int) -> dict[str, Tensor]:
    """The weights of one that is not fitted."""
    values = {
        "warp.shift": 0.0,
        "warp.centre": 0.0,
        "warp.spread": 1.0,
        "warp.floor": -math.inf,
        "variability": math.nan,
    }
    weights = {f"calibration.{name}": torch.full((channels,), value) for name, value in values.items()}
    return weights | {"calibration.scale": torch.full((channels, 8), math.nan)}


def _fit_to_format_2(checkpoint: Plain) -> None:
    """Format 1 had a method per variable, and factors on its interval for six classes of gap."""
    network, methods = checkpoint.pop("filler"), checkpoint.pop("methods")
    widths = [2 if variable["turn"] else 1 for variable in network["variables"]]
    owners = [owner for owner, width in zip(network.pop("methods"), widths, strict=True) for _ in range(width)]
    factors = torch.tensor(network.pop("factors")).repeat_interleave(torch.tensor(widths), 0)[:, [*range(6), 5, 5]]
    weights, classes = _calibration(len(owners)), {"idw": "InverseDistance"}
    problem = methods[0]["problem"] | {key: [] for key in ("channels", "outputs", "mean", "std")}
    for channel, owner in enumerate(owners):
        method = methods[owner]
        own, is_hybrid = channel - method["channels"][0], method["name"] == "hybrid"
        for key in ("channels", "outputs", "mean", "std"):
            problem[key].append(method["problem"][key][own])
        # A control's factor was on the half-width, and the scale is on the standard deviation.
        weights["calibration.scale"][channel] = factors[channel] / (1 if is_hybrid else 1.6448536)
        for key in ("shift", "centre", "spread"):
            weights[f"calibration.warp.{key}"][channel] = method["warp"][key][own]
    problem["directions"] = [sum(widths[:index]) for index, width in enumerate(widths) if width == 2]
    parts = []
    for index, method in enumerate(methods):
        own_weights = _calibration(len(method["problem"]["channels"])) | method["weights"]
        own_weights.pop("stretch", None)
        weights |= {f"models.{index}.{key}": value for key, value in own_weights.items()}
        name = classes.get(method["name"], method["name"].capitalize())
        parts.append({"class_path": f"ffbench.models.{name}", "init_args": method["settings"]})
    arguments = {"models": parts, "problems": [method["problem"] for method in methods], "owners": owners}
    config = {"model": {"class_path": "ffbench.models.by_channel.ByChannel", "init_args": arguments}}
    folds = [{"problem": problem, "fingerprints": {}, "done": True}]
    del checkpoint["format"]
    checkpoint |= {
        "state_dict": weights,
        "ffbench": {"config": config, "folds": folds, "network": network | {"orders": []}},
    }


def _to_format_3(checkpoint: Plain) -> None:
    """Weights are chosen by a standardised RMSE, and holdout validates on more sensors unless it is told otherwise."""
    history = checkpoint["ffbench"]
    for fold in history["folds"]:
        stds = fold["problem"]["std"]
        pooled = math.sqrt(sum(std**2 for std in stds) / len(stds))  # exact for one variable
        fold["nrmse"] = fold.pop("rmse", math.inf) / pooled
        fold["curve"] = [[*row, row[2] / pooled] for row in fold.get("curve", [])]
    data = history["config"].get("data")
    if data and data["class_path"].startswith("ffbench.") and data["class_path"].endswith(".Holdout"):
        data.setdefault("init_args", {})["validation_share"] = 0.0
    _keep_simulated_noise(data or {})
    _keep_assimilation(checkpoint)


def _keep_simulated_noise(data: Plain) -> None:
    """A simulation's noise followed its own sensors, however many they were."""
    source = data.get("init_args", {}).get("source")
    arguments = source.get("init_args", {}) if isinstance(source, dict) else {}
    if {"sensors", "noise", "stated_error"} <= arguments.keys():
        arguments["reference_sensors"] = None


def _keep_assimilation(checkpoint: Plain) -> None:
    """It used all of its modes, the upwind solver, and the calibration of readings on the field too."""
    history = checkpoint["ffbench"]
    model = history["config"]["model"]
    for weights in [checkpoint["state_dict"], *(fold.get("weights", {}) for fold in history["folds"])]:
        if "basis.settings" in weights:
            model["init_args"] = {"modes": 10, "grids": [24, 32, 48]} | model.get("init_args", {})
            weights["basis.widening"] = weights["calibration.scale"][0, -1].nan_to_num(1.0)
        if "basis.dispersion" in weights:
            weights |= {"basis.modes": torch.tensor(model["init_args"]["modes"]), "basis.misfit": torch.tensor(0.0)}


STEPS = (_to_format_2, _to_format_3)
FORMAT = len(STEPS) + 1
"""The version of checkpoints and of the fits of ``impute``. Raise it by adding a step, with a test."""
