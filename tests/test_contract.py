"""Every shipped model in every regime, through the command's entry point. A new model file joins by itself."""

import importlib
import inspect
import json
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import (
    MODELS,
    SHIPPED,
    Stations,
    assert_no_leak,
    data,
    fit,
    refusal,
    run,
    score,
    scores,
    simulation,
    stations,
    tiny_model,
    write_config,
)

from ffbench import models
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.regimes import SensorSpace
from ffbench.runner import configs, load_model
from ffbench.runner.parser import Runner

pytestmark = pytest.mark.usefixtures("one_control")

# Between them the regimes cover all three equations, and real-like data with two gappy channels.
REGIMES = {
    "sensor_space": lambda physics: data("SensorSpace", simulation("Heat") if physics else stations()),
    "holdout": lambda physics: data("Holdout", simulation("PollutionSim")),
    "full_field": lambda physics: data("FullField", simulation("ShallowWater"), field_points=200),
    "outage": lambda physics: data("Outage", simulation("Heat") if physics else stations(), lengths=[2, 10]),
    "forecast": lambda physics: data("Forecast", simulation("ShallowWater") if physics else stations(), horizon=3),
}


def test_every_model_class_has_a_file():
    for module in pkgutil.iter_modules(models.__path__):
        importlib.import_module(f"ffbench.models.{module.name}")

    def concrete(kind):
        own = not inspect.isabstract(kind) and kind.__module__.startswith("ffbench.")
        return ({kind.__name__} if own else set()).union(*map(concrete, kind.__subclasses__()))

    shipped = {configs.read_section("model", name)["class_path"].rpartition(".")[2] for name in SHIPPED}
    assert concrete(models.Model) - {"ByChannel"} == shipped


# The quick tests take each model through one regime, and the slow ones through the rest.
PAIRS = [
    pytest.param(name, regime, marks=() if index % len(REGIMES) == place else pytest.mark.slow)
    for index, name in enumerate(MODELS)
    for place, regime in enumerate(REGIMES)
]


@pytest.mark.parametrize(("name", "regime"), PAIRS)
def test_trains_reloads_and_does_not_leak(name, regime):
    model = tiny_model(name)
    dataset = REGIMES[regime]("physics" in model["init_args"] or name in ("assimilation", "forcing"))
    folder = fit("first", dataset, model)

    table = scores(folder)
    assert regime in set(table["regime"])
    assert np.isfinite(table[["mean", "std", "low", "high"]].to_numpy()).all()
    predictions = xr.load_dataset(folder / "predictions.nc")
    assert (np.isfinite(predictions["predicted"]) == predictions["observed"].notnull()).all()

    run("test", "--ckpt_path", folder / "best.ckpt", "--config", "first.yaml", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), table)
    assert_no_leak(folder, dataset, model)

    # The reloaded model answers with a sensor that it has never seen, anywhere, and with nothing to go on.
    reloaded = load_model(folder / "best.ckpt", ["first.yaml"])
    domain, channels = reloaded.problem.domain, len(reloaded.problem.channels)
    positions = domain.from_unit(torch.rand(15, 2))
    queries = Queries.anywhere(domain.from_unit(1.4 * torch.rand(20, 3) - 0.2))
    for fill in (1.0, torch.nan):
        record = Observations(positions, torch.full((15, domain.steps, channels), fill))
        assert reloaded.predict(record, queries).mean.isfinite().all()


class Peeking(models.Linear):
    """Reaches round the contract for a variable of the dataset."""

    def __init__(self, variable: str = "readings"):
        super().__init__()
        self.variable = variable

    def estimate(self, record, queries):
        secret = float(self.trainer.datamodule.dataset[self.variable].mean())
        return Prediction(super().estimate(record, queries).mean + 1e-3 * secret)


@pytest.mark.parametrize("variable", ["readings", "clean", "field", "start", "source_map"])
def test_a_leaky_model_fails_the_leak_test(variable):
    dataset = data("SensorSpace", simulation("PollutionSim"))
    model = {"class_path": "test_contract.Peeking", "init_args": {"variable": variable}}
    folder = fit("first", dataset, model)
    with pytest.raises(AssertionError, match="not equal"):
        assert_no_leak(folder, dataset, model)


class Restless(models.Linear):
    """Never gives the same answer twice."""

    def estimate(self, record, queries):
        return Prediction(super().estimate(record, queries).mean + np.random.default_rng().normal())


@pytest.mark.slow
def test_the_leaks_command_tells_a_leak_from_chance(capsys):
    def command(model):
        return "leaks", "--config", write_config("trial", data(), {"class_path": model})

    run(*command("ffbench.models.Linear"))
    assert capsys.readouterr().out.startswith("No leak")
    assert "hidden values changed its predictions" in refusal(capsys, *command("test_contract.Peeking"))
    assert "Two honest fits differ" in refusal(capsys, *command("test_contract.Restless"))
    assert [path.name for path in Path().iterdir()] == ["trial.yaml"]


LEARNING = {
    "siren": ({"shortest_period": 30, "width": 32, "layers": 2}, 128, 2e-3),
    "fourier_mlp": ({"shortest_period": 30, "width": 32, "layers": 2}, 128, 1e-2),
    "svgp": ({"inducing": 24, "cycles": 2}, 128, 0.1),
    "imputeformer": ({"hide_rates": [0.2], "width": 32}, 8, 1e-2),
}
LEARNED = [name for name in MODELS if "budget" in tiny_model(name)["init_args"] and not name.endswith("_pinn")]


@pytest.mark.slow
@pytest.mark.parametrize("name", LEARNED)
def test_learns_a_travelling_wave(name):
    settings, batch, rate = LEARNING.get(name, ({}, 32, 1e-2))
    budget = {"steps": 150, "batch_size": batch, "learning_rate": rate, "rounds": 1}
    folder = fit("run", data("SensorSpace", stations(steps=160)), tiny_model(name, budget=budget, **settings))
    constant = np.sqrt(0.5)  # the error of the best constant on a unit sine
    assert score(folder, variable="a") < 0.35 * constant
    assert score(folder, variable="b") < 0.35 * 3 * constant


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in MODELS if name.endswith("_pinn")])
def test_physics_informed_models_learn_a_decaying_mode(name):
    """Without forcing, the start sin(2πx) sin(2πy) keeps its shape and decays exponentially."""
    equation = {"class_path": "ffbench.physics.equations.HeatEquation", "init_args": {"forcing_amplitude": 0}}
    source = simulation("Heat", duration=3.0, noise=0.0, sensors=16, equation=equation)
    settings, batch, rate = LEARNING.get(name.removesuffix("_pinn"), ({}, 32, 1e-2))
    budget = {"steps": 100, "batch_size": batch, "learning_rate": rate, "rounds": 1}
    folder = fit("run", data("SensorSpace", source), tiny_model(name, budget=budget, **settings))
    observed = xr.load_dataset(folder / "predictions.nc")["observed"]
    assert score(folder) < 0.35 * float(observed.std())
    assert json.loads((folder / "run.json").read_text())["model"] == name


def test_scaling_comes_from_training_readings_only():
    regime = SensorSpace(Stations())
    regime.select()
    training = regime.dataset["readings"].to_numpy()[regime.current.roles == 1].astype(float)
    np.testing.assert_allclose(regime.current.problem.mean, np.nanmean(training, 0))
    np.testing.assert_allclose(regime.current.problem.std, np.nanstd(training, 0))


@pytest.mark.slow
def test_every_shipped_experiment_parses():
    shipped = configs.shipped_experiments()
    files = [configs.read_experiment(str(path)) for path in shipped.glob("*_*.yaml")]
    linear = configs.read_section("model", "linear")
    datasets = [path.stem for path in (shipped / "data").glob("*.yaml")]
    for name in [*datasets, *(f"heat_{regime}" for regime in configs.shipped_regimes())]:
        files.append(configs.read_experiment(str(write_config("pair", f"data/{name}.yaml", linear))))
        if name.startswith("own"):
            files[-1]["data"]["init_args"]["source"]["init_args"] = {"file" if "grid" in name else "files": "any.nc"}
    for file in files:
        assert Runner("fit", [file]).new_model().label in MODELS
