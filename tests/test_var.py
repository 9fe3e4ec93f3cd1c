"""The autoregression's algebra against dense matrices, and the model on records unlike the one it was fitted to."""

import numpy as np
import pytest
import torch
from gap_cases import answers, at, cycle, filled, gaps, linear, prepared, record_of, rmse, weather
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.core.records import Observations, Queries
from ffbench.models import VAR, SpaceTime
from ffbench.models.var import tiles
from ffbench.models.var.dynamics import Dynamics
from ffbench.models.var.series import Holes

quick = settings(derandomize=True, deadline=None, max_examples=15)


def random_dynamics(rng, count=3):
    mixing = np.stack([np.eye(count), *np.zeros((2, count, count))]) + 0.1 * rng.normal(size=(3, count, count))
    own = np.column_stack([np.ones(count), -rng.uniform(0.3, 0.8, count), 0.04 * rng.normal(size=(count, 3))])
    root = np.eye(count) + 0.2 * rng.normal(size=(count, count))
    return Dynamics(*(part.astype("f4") for part in (mixing, own, np.zeros(count), root @ root.T)))


def dense_precision(dynamics, steps):
    """That of the flattened series (D, T), written out lag by lag. The series start at zero."""
    operator = 0
    for lag in range(dynamics.reach + 1):
        matrix = dynamics.own[:, lag, None] * dynamics.mixing[0] + (dynamics.mixing[lag] if 0 < lag < 3 else 0)
        operator = operator + np.kron(matrix, np.eye(steps, k=-lag))
    return operator.T @ np.kron(dynamics.precision, np.eye(steps)) @ operator


@quick
@given(st.integers(0, 1000))
def test_fills_are_the_conditional_means(seed):
    rng = np.random.default_rng(seed)
    dynamics, series, seen = random_dynamics(rng), rng.normal(size=(3, 30)).astype("f4"), rng.random((3, 30)) > 0.3
    series[:, 0], seen[:, 0], seen[:, 12:16] = 0, True, False
    precision, known = dense_precision(dynamics, 30), seen.ravel()
    expected = -np.linalg.solve(precision[~known][:, ~known], precision[~known][:, known] @ series[seen])
    np.testing.assert_allclose(dynamics.complete(series, Holes(seen), 1e-5)[~seen], expected, atol=1e-3)


@quick
@given(st.integers(0, 1000))
def test_leaving_one_out_is_conditioning_on_the_rest(seed):
    rng = np.random.default_rng(seed)
    dynamics, series, seen = random_dynamics(rng), rng.normal(size=(3, 40)).astype("f4"), np.ones((3, 40), bool)
    series[:, 0], seen[0, 25:28] = 0, False
    holes, known = Holes(seen), seen.ravel()
    marginal = np.linalg.inv(np.linalg.inv(dense_precision(dynamics, 40))[known][:, known])
    errors, stds = np.zeros((2, 3, 40))
    errors[seen], stds[seen] = marginal @ series[seen] / marginal.diagonal(), marginal.diagonal() ** -0.5
    found = dynamics.leave_one_out(dynamics.complete(series, holes, 1e-5), holes)
    np.testing.assert_allclose(found[0][:, 1:18], errors[:, 1:18], atol=2e-3)
    np.testing.assert_allclose(found[1][:, 1:18], stds[:, 1:18], rtol=1e-3)
    np.testing.assert_allclose(found[1][0, [24, 28]], stds[0, [24, 28]], rtol=0.1)


def test_a_forecast_decays_as_a_first_order_process_does():
    dynamics = Dynamics(np.array([1.0, 0, 0]).reshape(3, 1, 1), np.array([[1, -0.5, 0]]), np.zeros(1), np.eye(1))
    forecasts = dynamics.forecast(np.array([[4, 2, np.nan, -4]]), horizon=2)
    np.testing.assert_allclose(forecasts, [[1, 0.5, 0.25, -1]])


@quick
@given(st.integers(0, 1000))
def test_bridges_are_numpys_interp(seed):
    rng = np.random.default_rng(seed)
    series, hidden = rng.normal(size=(4, 20)), rng.random((4, 20)) < 0.6
    hidden[:, seed % 20] = False
    np.testing.assert_allclose(Holes(~hidden).bridged(series), linear(series, hidden), atol=1e-6)


def test_space_time_follows_the_neighbour_and_bridges_the_offset():
    common = np.array([0, 5, -3, 8, 1, 2.0])
    truth, hidden = np.stack([common, common + 10 + np.arange(6)]), np.zeros((2, 6), bool)
    hidden[1, 1:4] = True
    record = record_of(truth, hidden)
    estimates = prepared(SpaceTime(2), record).predict(record, at(record, hidden)).mean[:, 0]
    np.testing.assert_allclose(estimates, truth[hidden])


@pytest.fixture(scope="module")
def network():
    rng = np.random.default_rng(1)
    truth = 3 * weather(rng, 7, 1500) + 2 * cycle(1500, 24) * rng.uniform(0, 2, (7, 1)) + 5 * rng.normal(size=(7, 1))
    hidden = gaps(rng, 7, 1500)
    return truth, hidden, prepared(VAR(), record_of(truth[:6, :1000], hidden[:6, :1000]))


def test_sensors_are_recognised_by_position_and_answers_by_nothing_else(network):
    truth, hidden, model = network
    record, order = record_of(truth[:6], hidden[:6]), torch.tensor([3, 0, 5, 1, 4, 2])
    queries = at(record, hidden[:6])
    expected = model.predict(record, queries).quantiles
    shuffled = Observations(record.positions[order], record.values[order])
    renumbered = Queries(queries.coordinates, order.argsort()[queries.sensors])
    torch.testing.assert_close(model.predict(shuffled, renumbered[::3]).quantiles, expected[::3])


def test_a_later_file_may_have_stations_that_came_and_went(network):
    truth, hidden, model = network
    whole = record_of(truth[:, 1007:], hidden[:, 1007:])
    later = Observations(whole.positions[1:], whole.values[1:], offset=1007)
    truth, hidden = truth[1:, 1007:], hidden[1:, 1007:]
    errors, plain = answers(model, later, hidden)[0] - truth[hidden], (linear(truth, hidden) - truth)[hidden]
    is_new = hidden.nonzero()[0] == 5
    assert rmse(errors[is_new]) < 0.5 * rmse(plain[is_new])
    assert rmse(errors[~is_new]) < 0.4 * rmse(plain[~is_new])


@pytest.mark.parametrize("skewed", [False, True])
def test_a_later_file_may_have_other_levels_and_go_below_zero(skewed):
    rng = np.random.default_rng(0)
    noise, hidden = 0.3 * weather(rng, 3, 1200, 0.1), gaps(rng, 3, 1200)
    truth = 2 + (np.exp(2 * noise) if skewed else noise)
    model = prepared(VAR(), record_of(truth[:, :900], hidden[:, :900]))
    truth, hidden = truth[:, 900:] + np.array([[-10], [0], [5]]), hidden[:, 900:]
    estimates = answers(model, record_of(truth, hidden, offset=900), hidden)[0]
    assert rmse(estimates - truth[hidden]) < 0.7 * truth[0].std()


def test_leaving_one_out_finds_a_spike_and_states_the_others_errors(network):
    truth, hidden, model = network
    spiked = truth[:6].copy()
    step = np.flatnonzero(~hidden[2])[700]
    spiked[2, step] += 6
    predictions, stds = (part[..., 0].numpy() for part in model.leave_one_out(record_of(spiked, hidden[:6])))
    scores = (spiked - predictions) / stds
    np.testing.assert_array_equal(np.isnan(scores), hidden[:6])
    assert np.nanargmax(abs(scores)) == 2 * 1500 + step
    assert predictions[2, step] == pytest.approx(truth[2, step], abs=1)
    assert np.nanstd(scores[:, :500]) == pytest.approx(1, abs=0.12)


def test_widths_are_those_of_a_brownian_bridge_even_in_gaps_longer_than_any_seen():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(4, 4000)).cumsum(1) * np.array([[0.01], [1], [1], [100]])
    model = prepared(VAR(1), record_of(truth, gaps(rng, 4, 4000, (1, 2, 6))))
    hidden = np.zeros_like(truth, bool)
    hidden[0, 1000:1099] = hidden[3, 2000:2099] = True
    _, low, high = answers(model, record_of(truth, hidden), hidden)
    share = np.arange(1, 100) / 100
    exact = 2 * 1.645 * np.sqrt(100 * share * (1 - share)) * np.array([[0.01], [100]])
    ratios = (high - low).reshape(2, 99) / exact
    np.testing.assert_allclose(ratios.mean(1), 1, atol=0.25)
    np.testing.assert_allclose(ratios, 1, atol=0.5)


def test_other_variables_and_covariates_are_inputs():
    rng = np.random.default_rng(0)
    driver, hidden = rng.normal(size=(2, 600)), gaps(rng, 2, 600)
    truth = 3 * driver + 0.1 * rng.normal(size=driver.shape)
    as_channel = record_of(np.stack([np.where(hidden, np.nan, truth), driver], -1))
    as_covariate = record_of(truth, hidden, covariates=torch.from_numpy(driver)[..., None])
    for record, names in ((as_channel, []), (as_covariate, ["driver"])):
        estimates = answers(prepared(VAR(), record, covariates=names), record, hidden)[0]
        assert rmse(estimates - truth[hidden]) < 0.2


def test_tiles_answer_nearly_as_well_as_one_sheet(monkeypatch):
    rng = np.random.default_rng(0)
    truth, hidden = weather(rng, 24, 1200, 0.8), gaps(rng, 24, 1200)
    whole = rmse(filled(VAR(), truth, hidden)[0] - truth[hidden])
    for name, value in {"WHOLE": 16, "CORE": 10, "PATCH": 14, "CELLS": 10_000, "MARGIN": 50}.items():
        monkeypatch.setattr(tiles, name, value)
    model = VAR()
    tiled = rmse(filled(model, truth, hidden)[0] - truth[hidden])
    assert [len(period["tiles"]) for period in model.learned.values["periods"]] == [3, 3]
    assert whole < tiled < 1.1 * whole

    record = record_of(truth, hidden)
    first, again = (answers(model, record, hidden) for _ in range(2))  # the second time from whole tiles of answers
    np.testing.assert_allclose(first, again)


def test_a_constant_series_stays_constant():
    rng = np.random.default_rng(0)
    truth, hidden = weather(rng, 3, 200), gaps(rng, 3, 200, (1, 4), 0.2)
    truth[1] = 7.25
    for answer in filled(VAR(), truth, hidden):
        np.testing.assert_array_equal(answer[hidden.nonzero()[0] == 1], 7.25)
