import json

import numpy as np
import pytest
import torch
import xarray as xr
from helpers import bound, data, fit, random_record, score, stations, tiny_model

from ffbench.core.records import Observations, Queries
from ffbench.models import Budget, Hybrid
from ffbench.models.hybrid.first_guess import first_guess
from ffbench.models.layers import Warp
from ffbench.models.var.start import Start
from ffbench.regimes import Holdout
from ffbench.sources import station_dataset
from ffbench.sources.base import InMemory


def stirred(record, **settings):
    """An untrained hybrid whose head is not zero, so that its attention shows."""
    model = bound(Hybrid(window=8, margin=10, **settings), record)
    torch.nn.init.normal_(model.head[-1].weight, std=0.1)
    return model


def test_the_first_guess_bridges_an_outage_longer_than_the_window():
    signal = torch.randn(60, generator=torch.Generator().manual_seed(0))
    truth = signal + torch.arange(5.0)[:, None]  # one signal, and a level per sensor
    values = truth.clone()
    values[2, 10:50] = torch.nan
    positions = torch.rand(5, 2)
    first = first_guess(values[None, ..., None], torch.cdist(positions, positions), slice(26, 34), 0)
    torch.testing.assert_close(first.guess[0, ..., 0], truth[:, 26:34], atol=0.02, rtol=0)


@pytest.mark.parametrize("seed", range(3))
def test_an_answer_does_not_depend_on_what_else_is_asked(seed):
    record = random_record(seed)
    model, points = stirred(record), Queries.anywhere(torch.rand(30, 3) * torch.tensor([1, 1, 29]))
    together = model.predict(record, points)
    alone = torch.cat([model.predict(record, points[index : index + 1]).mean for index in range(5)])
    torch.testing.assert_close(alone, together.mean[:5], atol=1e-4, rtol=0)
    assert (together.quantiles.diff() > 0).all()


def test_the_order_of_sensors_changes_nothing():
    record, steps = random_record(0), torch.arange(30)
    model, flipped = stirred(record), Observations(record.positions.flip(0), record.values.flip(0))
    first, second = (
        model.predict(each, Queries.at_sensors(each.positions, torch.full((30,), sensor), steps)).mean
        for each, sensor in ((record, 1), (flipped, 5))
    )
    torch.testing.assert_close(first, second, atol=1e-4, rtol=0)


def test_the_warp_is_logarithmic_only_for_skewed_positive_channels():
    normal = torch.randn(5000, generator=torch.Generator().manual_seed(0))
    values, warp = torch.stack([normal.exp(), 20 * normal, 290 + normal], 1), Warp(3)
    warp.fit(values)
    assert (warp.shift > 0).tolist() == [True, False, False]
    assert warp.floor.tolist() == [0, -np.inf, 0]
    warped = warp(values).requires_grad_()
    torch.testing.assert_close(warp.inverse(warped), values, atol=1e-4, rtol=1e-5)
    torch.testing.assert_close(torch.autograd.grad(warp.inverse(warped).sum(), warped)[0], warp.slope(warped))


def test_intervals_are_calibrated_and_mae_uses_the_median():
    model = tiny_model("hybrid", budget={"steps": 80, "batch_size": 8, "learning_rate": 0.01, "rounds": 1})
    folder = fit("run", data("SensorSpace", stations(steps=1500, noise=0.2)), model)
    assert score(folder, "coverage") == pytest.approx(0.9, abs=0.025)
    assert score(folder, "width", "a") == pytest.approx(2 * 1.645 * 0.2, rel=0.25)  # the noise's own interval
    answers = xr.load_dataset(folder / "predictions.nc")
    assert score(folder, "mae") == pytest.approx(float(abs(answers["median"] - answers["observed"]).mean()), rel=1e-4)
    assert json.loads((folder / "run.json").read_text())["mae_from_median"]


@pytest.mark.parametrize("start", [None, Start(rounds=1)], ids=["plain", "from var"])
def test_covariates_give_unseen_places_their_lapse_rate(start):
    rng = np.random.default_rng(0)
    heights = rng.uniform(0, 2000, 30)
    readings = 15 + 3 * np.sin(np.arange(60) / 5) - 0.0065 * heights[:, None] + rng.normal(0, 0.05, (30, 60))
    dataset = station_dataset(
        "alps", readings[..., None], rng.random((30, 2)), np.arange(60), ["t"], static={"height": heights}
    )
    split = Holdout(InMemory(dataset)).current
    model = Hybrid(8, 6, 12, 1, budget=Budget(steps=2, batch_size=2), start=start, covariates=True)
    model.fit(split.problem, split.training_record, split.validation)
    targets = split.test_targets[0]
    errors = model.predict(split.test_record, targets.queries(slice(None))).mean - targets.truth(slice(None)).values
    assert errors.abs().max() < 0.6  # the heights alone spread the readings over 13 degrees
    places = Queries.anywhere(torch.tensor([[0.5, 0.5, 20], [0.5, 0.51, 20]]), torch.tensor([[500.0], [1500.0]]))
    low, high = model.predict(split.test_record, places).mean[:, 0]
    assert low - high == pytest.approx(6.5, abs=0.4)
