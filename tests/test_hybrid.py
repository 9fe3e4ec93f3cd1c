import json

import numpy as np
import pytest
import torch
import xarray as xr
from helpers import bound, data, fit, random_record, score, stations, tiny_model

from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Batch
from ffbench.models import Budget, Hybrid
from ffbench.models.hybrid.blocks import SpaceTimeBlock
from ffbench.models.hybrid.first_guess import first_guess, step_features
from ffbench.models.hybrid.gains import with_gains
from ffbench.models.layers import Warp
from ffbench.models.var.start import FilledSample, Start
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


@pytest.mark.parametrize(("seed", "convolve"), [(0, False), (1, False), (2, True)])
def test_an_answer_does_not_depend_on_what_else_is_asked(seed, convolve):
    record = random_record(seed)
    model, points = stirred(record, convolve=convolve), Queries.anywhere(torch.rand(30, 3) * torch.tensor([1, 1, 29]))
    together = model.predict(record, points)
    alone = torch.cat([model.predict(record, points[index : index + 1]).mean for index in range(5)])
    torch.testing.assert_close(alone, together.mean[:5], atol=1e-4, rtol=0)
    assert (together.quantiles.diff() > 0).all()


def test_a_convolving_block_reaches_one_step_either_way():
    tokens = torch.randn(1, 3, 8, 4, requires_grad=True)
    SpaceTimeBlock(4, 2, 8, 0.0, convolve=True)(tokens, torch.zeros(1, 2, 3, 3))[0, 0, 4].sum().backward()
    assert tokens.grad.any((0, 1, 3)).nonzero()[:, 0].tolist() == [3, 4, 5]


def test_step_features_hold_changes_gap_ends_and_repeats():
    values, window = torch.tensor([1, 1, 4, torch.nan, 2]).view(1, 1, 5, 1), slice(0, 5)
    first = first_guess(values, torch.zeros(1, 1), window, 0)
    features = step_features(first, values, torch.full_like(values, 3), window)[0, 0, :, 0]
    changes = [[0, 0, 0, -2, -2], [0, 3, -3, -2, -2], [3, 0, 0, 1, 1], [0, 0, 0, 1, -1], [0, 0, 0, -1, -1]]
    torch.testing.assert_close(features[:, :5].sinh() * first.scale.item() / 2, torch.tensor(changes).float())
    assert features[:, 5:].nonzero().tolist() == [[0, 1], [1, 0]]


def test_gains_scale_a_target_like_its_sensors_readings_and_fills():
    record = random_record(0)
    model = stirred(record)
    drawn = model.sampling.draw(record, model.problem.domain, record.visible.nonzero()[:4], torch.Generator()).sample
    drawn.values = torch.ones(*drawn.values.shape[:3], 2)
    ones = FilledSample.of(drawn, torch.ones(*drawn.values.shape[:2], 8, 2, 3))
    batch = with_gains(Batch(ones, torch.ones(len(drawn.queries), 2), record), 0.3, torch.tensor([True, False]))
    at = drawn.owner, drawn.queries.sensors
    assert (batch.sample.values[at] == batch.targets[:, None]).all()
    assert (batch.sample.fills[at] == batch.targets[:, None, :, None]).all()
    assert (batch.targets == 1).unique(dim=0).tolist() == [[False, True]]


def test_a_large_record_gets_fewer_rounds():
    record = random_record(0)
    first = stirred(record, start=Start(rounds=9, points=0.2, cells=2 * record.values.numel())).first
    first.draw(record, 1, 0.0, torch.Generator())
    assert len(first.rounds) == 2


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
    model = tiny_model(
        "hybrid", convolve=True, even_out=0.5, budget={"steps": 80, "batch_size": 8, "learning_rate": 0.01, "rounds": 1}
    )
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
    model = Hybrid(
        8, 6, 12, 1, budget=Budget(steps=2, batch_size=2), start=start, covariates=True, convolve=bool(start)
    )
    model.fit(split.problem, split.training_record, split.validation)
    targets = split.test_targets[0]
    errors = model.predict(split.test_record, targets.queries(slice(None))).mean - targets.truth(slice(None)).values
    assert errors.abs().max() < 0.6  # the heights alone spread the readings over 13 degrees
    places = Queries.anywhere(torch.tensor([[0.5, 0.5, 20], [0.5, 0.51, 20]]), torch.tensor([[500.0], [1500.0]]))
    low, high = model.predict(split.test_record, places).mean[:, 0]
    assert low - high == pytest.approx(6.5, abs=0.4)
