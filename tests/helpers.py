"""Tiny data and models, and ways to run the command."""

import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from ffbench.cli import main
from ffbench.core.domain import Domain
from ffbench.core.files import data_folder
from ffbench.core.problem import Problem
from ffbench.core.records import Observations
from ffbench.runner import configs, leaks
from ffbench.sources import Source, station_dataset

SHIPPED = sorted(path.stem for path in (configs.shipped_experiments() / "models").glob("*.yaml"))
MODELS = [name for name in SHIPPED if name != "pypots"]  # which needs an extra, and has test_pypots.py
TINY = {
    "width": 16,
    "embedding": 8,
    "layers": 1,
    "radius": 2,
    "tokens": 12,
    "window": 8,
    "inducing": 16,
    "grid": 8,
    "modes": 2,
    "periods": 4,
    "heads": 2,
    "margin": 6,
}


def simulation(name="Heat", **settings):
    tiny = {"grid": 12, "frames": 60, "duration": 0.3, "sensors": 9}
    if name == "PollutionSim":
        tiny["inputs"] = "generated"
    return {"class_path": f"ffbench.sources.{name}", "init_args": tiny | settings}


def data(regime="SensorSpace", source=None, **settings):
    return {"class_path": f"ffbench.regimes.{regime}", "init_args": {"source": source or simulation(), **settings}}


def tiny_model(name, steps=4, **settings):
    """A shipped model file, shrunk in whichever sizes the model has."""

    config = configs.read_section("model", name)
    module, _, kind = config["class_path"].rpartition(".")
    accepted = inspect.signature(getattr(importlib.import_module(module), kind)).parameters
    arguments = config.get("init_args", {})
    if "budget" in accepted or name == "assimilation":
        arguments |= {key: value for key, value in TINY.items() if key in accepted}
    if "budget" in accepted:
        arguments["budget"] = {"steps": steps, "batch_size": 8, "rounds": 2}
    if "physics" in arguments:
        arguments["physics"] = {"points": 8, "boundary_points": 8}
    return config | {"init_args": arguments | settings}


def write_config(name, data_config, model_config, **rest):
    path = Path(f"{name}.yaml").resolve()
    path.write_text(json.dumps({"data": data_config, "model": model_config, **rest}))
    return path


def run(*arguments):
    assert main([str(argument) for argument in arguments]) == 0


def fit(out, data_config, model_config, *arguments):
    run("fit", "--config", write_config(out, data_config, model_config), "--out", out, *arguments)
    return Path(out).resolve()


def refusal(capsys, *arguments):
    """The one line with which the command refuses."""
    capsys.readouterr()
    assert main([str(argument) for argument in arguments]) == 2
    line = capsys.readouterr().err.splitlines()[-1]
    assert line.startswith("ffbench: error: ")
    assert len(line) < 420
    return line


def command(*arguments):
    return [sys.executable, "-m", "ffbench", *map(str, arguments)]


def run_process(*arguments, **options):
    result = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=240, **options)
    assert result.returncode == 0, result.stderr[-3000:]
    return result


def scores(folder):
    return pd.read_csv(Path(folder) / "scores.csv")


def score(folder, metric="rmse", variable="all"):
    return scores(folder).query("metric == @metric and variable == @variable")["mean"].iloc[0]


def weights(checkpoint):
    return torch.load(checkpoint, weights_only=True)["state_dict"]


def assert_same(first, second):
    """Of tensors, arrays and plain values, however they are nested."""
    if isinstance(first, dict):
        assert first.keys() == second.keys()
        first, second = list(first.values()), [second[key] for key in first]
    if isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    else:
        np.testing.assert_array_equal(first, second)


def assert_same_weights(first, second):
    assert_same(weights(first), weights(second))


def assert_no_leak(folder, data_config, model_config):
    """Fit again on poisoned data: the weights and every prediction must equal those in ``folder``."""
    with leaks.poisoning(leaks.forecast_origin(folder)):
        poisoned = fit("poisoned", data_config, model_config)
    assert score(poisoned) > 10, "the poison did not reach the targets"
    changed = leaks.difference(folder, poisoned)
    assert not changed, f"{changed} are not equal"


class Stations(Source):
    """Two smooth channels in very different units, with gaps per channel, a blackout and a silent station."""

    def __init__(self, name: str = "stations", first_channel: str = "a", steps: int = 80, noise: float = 0.0):
        self.name, self.first_channel, self.steps, self.noise = name, first_channel, steps, noise

    def load(self):
        rng = np.random.default_rng(5)
        positions, t = rng.uniform(0, 20_000, (12, 2)), np.arange(self.steps)
        phase = 2 * np.pi * t / 40 + positions[:, :1] / 20_000
        readings = np.stack([np.sin(phase), np.cos(phase)], -1) + self.noise * rng.normal(size=(12, self.steps, 2))
        readings = readings * [1, 3] + [0, 1000]
        readings[rng.random(readings.shape) < 0.1] = np.nan
        readings[:, 30:34] = readings[7] = np.nan
        hours = pd.date_range("2020-01-01", periods=self.steps, freq="h")
        return station_dataset(self.name, readings, positions, hours, [self.first_channel, "b"])


def stations(**settings):
    return {"class_path": "helpers.Stations", "init_args": settings}


def random_record(seed, sensors=7, steps=30, channels=2, missing=0.3):
    generator = torch.Generator().manual_seed(seed)
    values = torch.randn(sensors, steps, channels, generator=generator)
    values[torch.rand(values.shape, generator=generator) < missing] = torch.nan
    return Observations(torch.rand(sensors, 2, generator=generator), values)


def bound(model, record, periodic=False, outputs=None, equation=None):
    """``model`` bound to a unit square with unscaled values."""
    channels = [f"c{index}" for index in range(record.values.shape[-1])]
    domain = Domain((0.0, 0.0), (1.0, 1.0), record.steps, periodic=periodic)
    mean, std = [0.0] * len(channels), [1.0] * len(channels)
    torch.manual_seed(0)
    model.bind(Problem(domain, channels, outputs or channels, mean, std, record.positions.tolist(), 0.2, equation))
    return model.eval()


def needs_download(name):
    present = (data_folder() / name / "SOURCE.txt").exists()
    return pytest.mark.skipif(not present, reason=f"needs `ffbench download {name}`")
