"""The numerical parts of the learners, against plain versions of the same sums."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from gap_cases import weather
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

import ffbench
from ffbench.models.blend import gating
from ffbench.models.blend.optimiser import MEMORY, MOMENTUM, AdamW
from ffbench.models.boosted.donors import FAR, Donors, likely_donors
from ffbench.models.boosted.regressions import decayed, local_regressions
from ffbench.models.boosted.volatility import Volatility
from ffbench.models.var.process import fit_process
from ffbench.models.var.series import Holes, masked
from ffbench.models.var.sheet import Sheet


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(1, 200), st.floats(0.5, 300), st.integers(0, 2))
def test_a_decay_is_the_sum_under_an_exponential_kernel(steps, memory, axis):
    series, lags = np.random.default_rng(steps).normal(size=(2, 3, steps)), np.arange(steps)
    expected = series @ np.exp(-abs(lags - lags[:, None]) / memory)
    found = decayed(np.moveaxis(series, -1, axis), memory, axis)
    np.testing.assert_allclose(np.moveaxis(found, axis, -1), expected, atol=1e-9)


def test_masking_removes_even_what_is_not_a_number():
    series = np.array([[np.nan, -1.5, np.inf, 2.0]])
    for kind in ("f4", "f8"):
        np.testing.assert_array_equal(masked(series.astype(kind), np.isfinite(series)), [[0, -1.5, 0, 2]])


def test_a_local_regression_follows_a_slope_that_changes():
    inputs = np.random.default_rng(0).normal(size=(40, 2, 1000)).astype("f4")
    targets = np.where(np.arange(1000) < 500, 1, -2).astype("f4") * inputs[:, 0] + inputs[:, 1]
    (fit,) = local_regressions(targets, inputs, np.ones_like(targets), (48,))
    away = abs(np.arange(1000) - 500) > 250
    assert np.std((fit - targets)[:, away]) < 0.15 * np.std(targets)


def test_a_gap_borrows_from_the_series_that_is_its_twin_just_then():
    series = weather(np.random.default_rng(0), 4, 1000, shared=0).astype("f4")
    series[0] = np.where(np.arange(1000) < 500, series[1] + 1, series[2] - 1)
    seen = np.ones(series.shape, bool)
    seen[0, 200:230] = seen[0, 700:730] = False
    holes = Holes(seen)
    donors = Donors(holes.bridged(series), likely_donors(series), holes, FAR)
    for estimates, _ in (donors.weighted(), donors.kriged()):
        np.testing.assert_allclose(estimates, series[~seen], atol=0.05)


def test_a_gap_takes_its_change_when_the_network_is_restless():
    """All series move by amounts of their own, in both directions, at the same few steps."""
    rng = np.random.default_rng(0)
    truth = (rng.normal(size=(12, 800)) * np.where(np.arange(800) % 40 == 5, 1, 0.03)).cumsum(1)
    hidden = np.zeros(truth.shape, bool)
    for row in range(12):
        hidden[row, 40 * row + 42 : 40 * row + 72] = True
    sheet = Sheet(np.where(hidden, np.nan, truth), np.zeros(12, int), rng.random((12, 2)), np.arange(800.0), 0)
    fill = fit_process(sheet, 1)
    plain, timed = (fill.process.scale.inverse(each) - truth for each in (fill.anomalies, Volatility(fill).anomalies))
    assert timed[hidden].std() < 0.7 * plain[hidden].std()


def test_the_network_trains_as_it_would_in_torch():
    rng = np.random.default_rng(0)
    weights = {name: rng.normal(0, 0.4, each.shape) for name, each in gating.initial_weights(5, 3, 8, rng).items()}
    batch = [rng.normal(size=(64, 5)), rng.normal(size=(64, 3)), rng.random((64, 4)), 3 * rng.normal(size=64)]
    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
    hidden, others, base, errors = map(torch.tensor, batch)
    for layer in gating.LAYERS:
        outputs = functional.linear(hidden, tensors[f"{layer}.weight"], tensors[f"{layer}.bias"])
        hidden = functional.silu(outputs)
    mean, median = (base[:, :2] + outputs[:, :2] + 0.1 * (outputs[:, 4:].view(64, 2, 3) * others[:, None]).sum(2)).T
    down, up = (base[:, 2:] * (2 * torch.tanh(outputs[:, 2:4] / 2)).exp()).T
    loss = functional.huber_loss(mean, errors, reduction="sum", delta=2.5)
    for level, quantile in ((0.1587, median.detach() - down), (0.5, median), (0.8413, median.detach() + up)):
        loss = loss + torch.maximum(level * (errors - quantile), (level - 1) * (errors - quantile)).sum()
    loss.backward()

    forward = gating.Pass(weights, *batch[:3])
    gradient = forward.gradient(gating.loss_gradient(forward.answers, batch[3]))
    np.testing.assert_allclose(forward.answers, torch.stack([mean, median, down, up], 1).detach())
    for name, tensor in tensors.items():
        np.testing.assert_allclose(gradient[name], tensor.grad, atol=1e-9)

    ours, theirs = AdamW(weights, 0.5), torch.optim.AdamW(tensors.values(), 0.1, (MOMENTUM, MEMORY), weight_decay=0.5)
    for _ in range(3):
        ours.step(gradient, 0.1)
        theirs.step()
    for name, tensor in tensors.items():
        np.testing.assert_allclose(weights[name], tensor.detach(), atol=1e-4)


def test_a_blend_saved_before_the_later_features_gives_its_estimates():
    kept = Path(__file__).parent / "formats"
    old = pd.read_csv(kept / "2_blend/filled.csv", index_col="row").select_dtypes("number")
    files = kept / "1_fits/readings.csv", kept / "1_fits/stations.csv"
    new = ffbench.impute(*files, fitted=kept / "2_blend/blend.ckpt", quiet=True).filled
    np.testing.assert_allclose(new.loc[old.index, old.columns], old, atol=0.011, rtol=1e-3)  # the last digit written
