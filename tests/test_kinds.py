"""Fills that respect what kind of quantity they are, and its scale."""

import numpy as np
import pandas as pd
import pytest
from helpers import refusal, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import ffbench
from ffbench.workflows.impute.constraints import keep_order, keep_rising
from ffbench.workflows.impute.kinds import kind_of

STEPS, STATIONS = 720, 4


def weather(seed, memory=0.9):
    """(steps, stations) of unit variance, nine tenths of it shared."""
    noise = np.random.default_rng(seed).normal(size=(STEPS, STATIONS + 1))
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, 0)
    return np.sqrt(0.9) * noise[:, :1] + np.sqrt(0.1) * noise[:, 1:]


def gaps(seed):
    rng = np.random.default_rng(seed)
    return (rng.random((STEPS // 6, STATIONS)) < 0.08).repeat(6, 0) | (rng.random((STEPS, STATIONS)) < 0.04)


def table(**variables):
    index = pd.MultiIndex.from_product(
        [pd.date_range("2024-01-01", periods=STEPS, freq="h"), list("ABCD")], names=["time", "station"]
    )
    columns = {name: np.where(gaps(seed), np.nan, each).ravel() for seed, (name, each) in enumerate(variables.items())}
    return pd.DataFrame(columns, index).reset_index()


def filled(model="var", kinds=(), **variables):
    result = ffbench.impute(table(**variables), model=model, kinds=kinds, quiet=True).filled
    return {name: result.pivot(index="time", columns="station", values=name).to_numpy() for name in result.columns[2:]}


SUN = np.maximum(np.sin(2 * np.pi * (np.arange(STEPS)[:, None] - 6) / 24), 0).round(9)
KINDS = {
    "temperature": ("continuous", 12 + 4 * weather(0)),
    "whole degrees": ("continuous", (12 + 2 * weather(0)).round()),
    "pressure in tens": ("continuous", 10 * (101 + 2 * weather(0)).round()),
    "whole amounts with a long tail": ("continuous", np.exp(2 + 0.7 * weather(0)).round()),
    "rain": ("intermittent", (6 * np.maximum(weather(1) - 1, 0) ** 1.5).round(1)),
    "rain in whole millimetres": ("intermittent", (6 * np.maximum(weather(1) - 1, 0) ** 1.5).round()),
    "sun": ("intermittent", (SUN * 500 * np.exp(0.3 * weather(2))).round()),
    "meter": ("cumulative", (3e8 + (5 * np.exp(0.5 * weather(3))).cumsum(0)).round()),
    "meter that is reset": ("cumulative", np.exp(0.5 * weather(3)).cumsum(0) % 400),
    "codes": ("codes", np.array([0.0, 3, 45, 61, 95])[np.digitize(weather(4), [-0.5, 0, 0.5, 1.2])]),
    "switch": ("codes", (weather(4) > 0) * 1.0),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_kind_is_told_from_the_readings(name):
    kind, readings = KINDS[name]
    assert kind_of(np.where(gaps(0), np.nan, readings).T) == kind


def test_dry_hours_stay_dry_and_the_total_holds():
    truth, hidden = KINDS["rain"][1], gaps(0)
    rain = filled(rain=truth)["rain"]
    assert (rain[hidden & (truth == 0)] == 0).mean() > 0.9
    assert rain[hidden].sum() == pytest.approx(truth[hidden].sum(), rel=0.25)
    assert (filled(kinds={"RAIN": "continuous"}, rain=truth)["rain"][hidden & (truth == 0)] > 0).mean() > 0.2


@pytest.mark.parametrize("model", ["var", "linear"])
def test_nights_get_no_sun(model):
    assert (filled(model, sun=KINDS["sun"][1])["sun"][SUN[:, 0] == 0] == 0).all()


def test_codes_stay_codes():
    truth = KINDS["codes"][1]
    answers = filled(state=truth)
    for name in ("state", "state_low", "state_high"):
        assert np.isin(answers[name][gaps(0)], truth).all()
    assert (answers["state"] == truth)[gaps(0)].mean() > 0.6


def test_a_meter_never_runs_backwards():
    truth = KINDS["meter"][1]
    meter = filled(meter=truth)["meter"]
    assert (np.diff(meter, axis=0) >= 0).all()
    assert np.abs(meter - truth)[10:-10].max() < 12  # it gains 5 a step, on top of 300 million


def test_an_order_that_always_holds_is_kept():
    fine = np.exp(3 + 0.6 * weather(5, 0.5)).round(1)
    answers = filled("linear", fine=fine, coarse=fine + np.exp(weather(6)).round(1))
    assert (answers["fine"] <= answers["coarse"]).all()


@pytest.mark.parametrize("model", ["var", "linear"])
def test_a_brook_gets_its_own_interval_and_digits(model):
    truth, hidden = (np.array([0.1, 10, 1000, 5000]) * np.exp(0.5 * weather(7, 0.99))).round(5), gaps(0)
    answers = filled(model, flow=truth)
    errors, widths = (
        (answers["flow"] - truth)[hidden[:, 0], 0],
        (answers["flow_high"] - answers["flow_low"])[hidden[:, 0], 0],
    )
    assert np.sqrt(np.mean(errors**2)) < 0.01
    assert np.median(widths) < 6 * np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize("model", ["var", "linear", "kriging", "siren"])
def test_millimetres_on_five_million_metres(model, monkeypatch):
    truth, hidden = (5412345.678 + 0.01 * weather(8, 0.98)).round(4), gaps(0)
    model = ffbench.models.Siren(width=16, budget=ffbench.models.Budget(steps=5)) if model == "siren" else model
    errors = (filled(model, northing=truth)["northing"] - truth)[hidden]
    assert np.sqrt(np.mean(errors**2)) < (0.005 if isinstance(model, str) else 0.02)  # float32 is 0.5 apart there


def test_the_summary_names_the_kinds_and_the_flag_is_checked(capsys):
    table(rain=KINDS["rain"][1], meter=KINDS["meter"][1]).to_csv("in.csv", index=False)
    run("impute", "in.csv", "-o", "out.csv", "--model", "linear", "--kinds", "meter=continuous")
    assert "rain: intermittent; meter: continuous" in capsys.readouterr().out
    assert "no kind 'wet'" in refusal(capsys, "impute", "in.csv", "-o", "x.csv", "--kinds", "rain=wet")
    assert "choose from rain, meter" in refusal(capsys, "impute", "in.csv", "-o", "x.csv", "--kinds", "snow=codes")


def guesses(rng, readings):
    estimates = np.sort(rng.normal(size=(*readings.shape, 3)) * 5, -1)[..., [1, 0, 2]]
    return np.where(np.isnan(readings)[..., None], estimates, np.nan)


def assert_within_intervals(estimates):
    assert not ((estimates[..., 1] > estimates[..., 0]) | (estimates[..., 0] > estimates[..., 2])).any()


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(0, 10**6), st.floats(0.1, 0.9))
def test_any_estimates_can_be_made_to_rise_or_to_keep_an_order(seed, share):
    rng = np.random.default_rng(seed)
    readings = np.where(rng.random((3, 12)) < share, np.nan, rng.random((3, 12)).cumsum(1))
    estimates = guesses(rng, readings)
    keep_rising(estimates, readings)
    assert (np.diff(np.fmax(readings, estimates[..., 0])) >= 0).all()
    assert_within_intervals(estimates)

    readings = np.where(rng.random((3, 12, 3)) < share, np.nan, np.sort(rng.normal(size=(3, 12, 3))))
    estimates = guesses(rng, readings)
    keep_order(estimates, dict(enumerate(readings.transpose(2, 0, 1))), [(0, 1), (0, 2), (1, 2)])
    assert (np.diff(np.fmax(readings, estimates[..., 0])) >= 0).all()
    assert_within_intervals(estimates)
