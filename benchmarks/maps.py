"""The error of `gp` at stations left out, and what a map costs.

    python benchmarks/maps.py errors [--data croatia_published_folds ...] [--models gp idw ...]
    python benchmarks/maps.py speed

The errors are those of `ffbench fit` on the same data, without its controls and its run folder. Times are processor
seconds, without start-up.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import ffbench
from ffbench.models.settings import instantiate
from ffbench.regimes import Holdout, Regime
from ffbench.runner import configs
from ffbench.sources import PublicNetwork, station_dataset
from ffbench.sources.base import InMemory
from ffbench.workflows.shared.models import new_model

DATA = [
    "croatia_published_folds",
    "catalonia_published_folds",
    "de_rb_2005_leave_one_out",
    "delhi_pollution_kfold",
]


def errors(data: str, models: list[str]) -> None:
    config = configs.read_section("data", data)
    config["init_args"]["validation_share"] = 0.0  # the published scores train on nearly all other stations too
    regime = instantiate(Regime, config)
    for name in models:
        misses, covered = [], []
        for fold in range(regime.folds):
            split = regime.make_split(fold)
            model = new_model(name).fit(split.problem, split.training_record, split.validation)
            targets, everything = split.test_targets[0], slice(None)
            prediction = model.predict(split.test_record, targets.queries(everything))
            truth = targets.truth(everything).values
            inside = (prediction.quantiles[..., 0] <= truth) & (truth <= prediction.quantiles[..., -1])
            misses.append(prediction.mean - truth)
            covered.append(inside.float().masked_fill(truth.isnan(), torch.nan))
        scores = torch.cat(misses).square().nanmean(0).sqrt(), torch.cat(covered).nanmean(0)
        for channel, rmse, coverage in zip(split.problem.channels, *scores, strict=True):
            print(f"{data}, {channel}, {name}: RMSE {rmse:.4g}, coverage {coverage:.1%}", flush=True)


def large_network(stations: int = 10_000, steps: int = 365) -> Regime:
    """Random waves with a lapse rate and noise, of which a tenth is missing."""
    rng = np.random.default_rng(0)
    positions, elevation = rng.random((stations, 2)), rng.random(stations)
    waves = np.cos(positions @ rng.normal(0, 8, (2, 100)) + rng.uniform(0, 2 * np.pi, 100))
    values = waves @ rng.normal(size=(100, steps)) / 7 - 3 * elevation[:, None] + rng.normal(0, 0.2, (stations, steps))
    values[rng.random(values.shape) < 0.1] = np.nan
    dataset = station_dataset("waves", values[..., None], positions, np.arange(steps), ["v"], static={"z": elevation})
    return Holdout(InMemory(dataset), validation_share=0.0)


def speed() -> None:
    croatia = PublicNetwork("croatia").load()
    readings = croatia["readings"][..., 0].to_pandas().stack().rename("temperature").reset_index()
    stations = pd.DataFrame({name: croatia[name].to_numpy() for name in ("sensor", "x", "y")})
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        ffbench.map_field(readings, stations, Path(folder) / "field.nc", quiet=True)
        print(f"A map of Croatia's year: {time.process_time() - start:.1f} s", flush=True)

    regime, start = large_network(), time.process_time()
    split = regime.make_split()
    new_model("gp").fit(split.problem, split.training_record, split.validation)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"Fitting 10,000 stations of 365 steps: {time.process_time() - start:.1f} s, {peak:.1f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["errors", "speed"])
    parser.add_argument("--data", nargs="+", default=DATA)
    parser.add_argument("--models", nargs="+", default=["gp", "idw"])
    chosen = parser.parse_args()
    if chosen.what == "speed":
        speed()
    for each in chosen.data if chosen.what == "errors" else []:
        errors(each, chosen.models)
