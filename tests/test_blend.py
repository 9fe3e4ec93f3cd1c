"""The default model on records that are ordinary but hard, and its learners."""

import numpy as np
import pytest
import torch
from gap_cases import answers, at, cycle, filled, gaps, linear, prepared, record_of, rmse, weather
from helpers import assert_no_leak, data, fit, run, score, stations, tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.models import VAR, Blend, Boosted, FieldFormer, Hybrid
from ffbench.models.blend.shares import fit_shares
from ffbench.models.boosted.practice import hidden_again
from ffbench.models.var.start import Start
from ffbench.models.var.tiles import Table


@pytest.fixture(autouse=True)
def little_practice(monkeypatch):
    monkeypatch.setattr("ffbench.models.boosted.model.ROUNDS", 4)


# Each case gives the truth, the gaps, the hours in a step, and an obvious estimate that a model must nearly match.


def same_phase(truth, hidden, period):
    given = np.where(hidden, np.nan, truth).reshape(len(truth), -1, period)
    return np.tile(np.nanmean(given, 1), given.shape[1])


def late_station(rng):
    levels = rng.normal(size=(6, 1))
    truth, hidden = (
        10 + 8 * cycle(2190, 365.25) + 3 * weather(rng, 6, 2190, 0.8) + levels,
        gaps(rng, 6, 2190, (1, 2), 0.02),
    )
    hidden[0, :1460] = True
    return truth, hidden, 24, np.nanmean(np.where(hidden, np.nan, truth - levels), 0) + levels


def blackout(rng):
    known = 12 + 4 * cycle(4380, 24) + 9 * cycle(4380, 8760) + rng.normal(size=(3, 1))
    truth, hidden = known + 4 * weather(rng, 3, 4380), gaps(rng, 3, 4380, share=0.02)
    hidden[:, 2900 : 2900 + 30 * 24] = True
    return truth, hidden, 1, known


def many_digits(rng):
    truth = (5412345.678 + 0.01 * weather(rng, 1, 1440) + 1e-4 * np.arange(1440)).round(3)
    return truth, (hidden := gaps(rng, 1, 1440)), 1, linear(truth, hidden)


def meters(rng):
    truth = (rng.uniform(2e7, 9e8, (4, 1)) + (5 * np.exp(0.5 * weather(rng, 4, 1440))).cumsum(1)).round()
    return truth, (hidden := gaps(rng, 4, 1440)), 1, linear(truth, hidden)


def weekly(rng):
    hours = np.arange(168 * 12)
    peaks = 50 + 500 * np.exp(-(((hours % 24 - 8) / 2) ** 2)) + 450 * np.exp(-(((hours % 24 - 17) / 2.5) ** 2))
    truth = rng.poisson(peaks * np.where(hours // 24 % 7 >= 5, 0.25, 1), (3, len(hours))).astype(float)
    hidden = gaps(rng, 1, len(hours), (1, 3, 24, 48, 72), 0.12).repeat(3, 0)
    return truth, hidden, 1, same_phase(truth, hidden, 168)


def monthly(rng):
    truth, hidden = 10 + 10 * cycle(360, 12) + rng.normal(size=(1, 360)), gaps(rng, 1, 360, (1, 2, 6, 12), 0.15)
    return truth, hidden, 730.5, same_phase(truth, hidden, 12)


def minutes(rng):
    truth = 15 + 6 * cycle(28800, 1440) + 0.7 * weather(rng, 1, 28800, 0.995)
    return truth, (hidden := gaps(rng, 1, 28800, (1, 5, 30, 360, 720), 0.15)), 1 / 60, same_phase(truth, hidden, 1440)


def one_station(rng):
    truth, hidden = 12 + 5 * cycle(960, 24) + rng.normal(0, 0.3, (1, 960)), gaps(rng, 1, 960, (1, 2, 6, 12), 0.1)
    return truth, hidden, 1, same_phase(truth, hidden, 24)


CASES = [late_station, blackout, many_digits, meters, weekly, monthly, minutes, one_station]
BOTH = [VAR, pytest.param(Blend, marks=pytest.mark.slow)]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kind", BOTH)
def test_nearly_matches_the_obvious_method_and_covers(kind, case):
    truth, hidden, hours, obvious = case(np.random.default_rng(0))
    mean, low, high = filled(kind(), truth, hidden, hours)
    assert rmse(mean - truth[hidden]) < 1.25 * rmse((obvious - truth)[hidden])
    assert ((low <= truth[hidden]) & (truth[hidden] <= high)).mean() > 0.75


@pytest.mark.parametrize("kind", BOTH)
def test_a_brook_does_not_get_the_interval_of_a_river(kind):
    rng = np.random.default_rng(0)
    truth, hidden = np.array([[0.1], [10], [5000]]) * np.exp(0.5 * weather(rng, 3, 2000, 0.995)), gaps(rng, 3, 2000)
    brook = hidden.nonzero()[0] == 0
    mean, low, high = (answer[brook] for answer in filled(kind(), truth, hidden))
    error = rmse(mean - truth[0, hidden[0]])
    assert error < 0.7 * rmse((linear(truth, hidden) - truth)[0, hidden[0]])
    assert error < np.median(high - low) < 6 * error


@pytest.mark.parametrize("sensors", [1, 4])
@pytest.mark.parametrize("kind", BOTH)
def test_a_step_change_is_not_smeared(kind, sensors):
    """Gaps lie just before and after a jump of a hundred standard deviations at one sensor."""
    rng = np.random.default_rng(0)
    truth, hidden = 0.1 * rng.normal(size=(sensors, 1000)), gaps(rng, sensors, 1000, (1, 3))
    truth[0, 600:] += 10
    hidden[0, 590:610], hidden[1:, 599:602] = False, True
    hidden[0, [595, 596, 597, 598, 601, 602, 603, 604]] = True
    assert abs(filled(kind(), truth, hidden)[0] - truth[hidden]).max() < 0.8


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(1, 4), st.integers(1, 40), st.sampled_from([0.0, 0.3, 0.9]), st.sampled_from([1e-8, 1, 1e9]))
def test_any_small_record_gets_finite_and_ordered_answers(sensors, steps, missing, size):
    rng = np.random.default_rng(sensors * steps)
    truth, hidden = size * rng.poisson(1, (sensors, steps)).astype(float), rng.random((sensors, steps)) < missing
    truth[-1], hidden[0, 0] = truth[0], False
    record = record_of(truth, hidden)
    prediction = prepared(Boosted(2, 0.1), record).predict(record, at(record, np.ones_like(hidden)))
    assert prediction.quantiles.isfinite().all()
    assert (prediction.quantiles.diff() >= 0).all()
    assert (prediction.quantiles >= 0).all()
    assert prediction.mean.max() <= 3 * max(truth.max(), size)
    np.testing.assert_array_equal(prediction.mean[~hidden.ravel(), 0], truth[~hidden])


def test_the_learners_find_what_no_linear_model_can():
    """One sensor reads the magnitude of what its twin neighbours read."""
    rng = np.random.default_rng(0)
    signal = rng.normal(size=1500)
    truth = np.stack([abs(signal), signal, signal]) + 0.05 * rng.normal(size=(3, 1500))
    hidden = np.zeros_like(truth, bool)
    hidden[0, rng.random(1500) < 0.1] = True
    plain, blended = (rmse(filled(model, truth, hidden)[0] - truth[hidden]) for model in (VAR(), Blend(0.001)))
    assert plain > 0.5
    assert blended < 0.4 * plain


def test_the_answer_does_not_depend_on_the_number_of_threads(monkeypatch):
    rng = np.random.default_rng(0)
    truth, hidden, results = weather(rng, 5, 800), gaps(rng, 5, 800), []
    monkeypatch.setattr("ffbench.models.boosted.model.HOLES_AT_ONCE", 128)
    monkeypatch.setattr("ffbench.models.var.dynamics.LEAST_TO_SHARE", 0)
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda count=threads: count)
        results.append(filled(Blend(0.001), truth, hidden))
    np.testing.assert_array_equal(*results)


def test_shares_follow_many_examples_and_stay_safe_with_few():
    rng = np.random.default_rng(0)
    corrections, lengths, safe = rng.normal(size=(16_000, 2)), np.repeat([1, 24], 8000), np.array([0.5, 0.5])
    errors = np.where(lengths == 1, *corrections.T) + rng.normal(size=16_000)
    shares = fit_shares(corrections, errors, np.ones(16_000), lengths, safe)
    np.testing.assert_allclose(shares[[0, 3]], np.eye(2), atol=0.12)
    np.testing.assert_allclose(fit_shares(corrections[:3], errors[:3], np.ones(3), lengths[:3], safe), 0.5, atol=0.15)


def test_practice_copies_only_the_gaps_that_are_lent():
    truth, hidden = weather(np.random.default_rng(0), 4, 2000), np.zeros((4, 2000), bool)
    hidden[:, 1000:] = np.arange(1000) % 100 < 50
    record = record_of(truth, hidden, lends_gaps=torch.arange(2000) < 1000)
    table = Table(record, prepared(VAR(), record).problem)
    (tile,) = table.new_tiles(range(2000))
    lent = hidden_again(table, tile, ~hidden, 0).all(0).sum()
    record.lends_gaps = None
    assert lent < 10 < 50 <= hidden_again(table, tile, ~hidden, 0).all(0).sum()


@pytest.mark.parametrize("kind", [Hybrid, FieldFormer])
def test_a_training_target_never_reaches_its_first_guess(kind):
    truth = weather(np.random.default_rng(0), 5, 300)

    def first_batch(values):
        record = record_of(values.astype("f4"))
        model = prepared(kind(start=Start(rounds=1), hide_sensors=0), record)
        batch = model.sampling.draw(record, model.problem.domain, torch.zeros(4, 2).long(), torch.Generator())
        return batch, model.first.rounds[0].record.values[..., 0].isnan().numpy()

    honest, hidden = first_batch(truth)
    poisoned, _ = first_batch(np.where(hidden, 1000, truth))
    assert (poisoned.targets == 1000).all()
    assert honest.sample.fills.isfinite().all()
    torch.testing.assert_close(poisoned.sample.fills, honest.sample.fills, rtol=0, atol=0)
    torch.testing.assert_close(poisoned.sample.values, honest.sample.values, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("kind", [Hybrid, FieldFormer])
def test_an_untrained_network_that_starts_from_the_fills_is_nearly_as_good(kind):
    rng = np.random.default_rng(0)
    truth, hidden = weather(rng, 4, 600, 0.5, 0.99) * np.array([[1], [-1], [2], [-2]]), gaps(rng, 4, 600)
    record = record_of(truth, hidden)
    estimates = prepared(kind(start=Start(rounds=1)), record).predict(record, at(record, hidden)).mean[:, 0].numpy()
    assert rmse(estimates - truth[hidden]) < 1.2 * rmse(
        answers(prepared(VAR(), record), record, hidden)[0] - truth[hidden]
    )


@pytest.mark.slow
@pytest.mark.parametrize("regime", ["SensorSpace", "Holdout"])
@pytest.mark.parametrize(("name", "extra"), [("fieldformer", {}), ("hybrid", {"blended": 0.3})])
def test_the_options_train_reload_and_do_not_leak(name, extra, regime):
    dataset, model = data(regime, stations()), tiny_model(name, start={"rounds": 2}, **extra)
    folder = fit("first", dataset, model)
    run("test", "--ckpt_path", folder / "best.ckpt", "--config", "first.yaml", "--out", "again")
    assert np.isfinite(score(folder))
    assert score("again") == score(folder)
    assert_no_leak(folder, dataset, model)
