"""Summaries equal those of pandas where nothing is missing, and their intervals hold the truth where something is."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import ffbench
from ffbench.cli import main
from ffbench.core.errors import FFBenchError
from ffbench.io.reading.axis import Step
from ffbench.workflows.summarise.calendar import Calendar
from ffbench.workflows.summarise.draws import Errors
from ffbench.workflows.summarise.memory import SPANS


def wide(values, start="2024-01-01", step="h"):
    times = pd.date_range(start, periods=len(values), freq=step, name="time")
    return pd.DataFrame(values, times).rename(columns="S{:02}".format)


def long(table, name="pm10"):
    return table.reset_index().melt("time", var_name="station", value_name=name)


def as_filled(table, hidden, reach, name="pm10"):
    """As ``impute`` would write it, if the cells of ``table`` under ``hidden`` were estimates within ``reach``."""
    rows = long(table, name).assign(**{f"{name}_filled": hidden.T.ravel()})
    estimates = rows[name].where(hidden.T.ravel())
    return rows.assign(**{f"{name}_low": estimates - reach, f"{name}_high": estimates + reach})


def noise(shape, memory=0.0, seed=0):
    white = np.random.default_rng(seed).normal(size=(shape[0] + 500, shape[1]))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white, 0)[500:]


def summary(readings, **options):
    return ffbench.summarise(readings, quiet=True, **options)


def column(table, statistic, name="value"):
    return table[name][table["statistic"] == statistic].to_numpy()


@pytest.mark.parametrize("daily", ["mean", "total", "max", "min"])
def test_complete_readings_give_what_pandas_gives(daily):
    readings = wide((50 + 15 * noise((24 * 60, 2), 0.95)).round())
    limit = 1200 if daily == "total" else 50
    table = summary(long(readings), statistics=["mean", "total"], over={"pm10": limit}, daily=daily)
    days = readings.resample("D").agg(daily.replace("total", "sum"))
    assert list(table["period"][:6]) == ["2024-01"] * 3 + ["2024-02"] * 3
    assert column(table, "mean") == pytest.approx(readings.resample("MS").mean().T.to_numpy().ravel(), abs=1e-3)
    assert list(column(table, "total")) == list(readings.resample("MS").sum().T.to_numpy().ravel())
    counts = (days > limit).resample("MS").sum().T.to_numpy().ravel()
    assert list(column(table, f"days with a {daily} over {limit}")) == list(counts)
    assert table["low"].equals(table["value"]) and table["high"].equals(table["value"])
    assert (table["measured"] == 1).all()


def test_completeness_is_that_of_the_whole_calendar_period():
    readings = wide((20 + 3 * noise((12 + 29 + 25, 1))).round(1), "2024-01-20", "D")
    table = summary(long(readings), statistics="total")
    assert list(table["measured"]) == pytest.approx([12 / 31, 1, 25 / 31], abs=1e-4)
    assert list(table["complete"]) == [False, True, True]
    assert np.isnan(table["value"][0])
    march = table.iloc[2]
    assert march["value"] == pytest.approx(31 * readings.loc["2024-03"].mean().item(), abs=1e-3)
    assert 6 < march["high"] - march["value"] < 30  # six days of standard deviation 3 give 12
    assert not summary(long(readings), complete=0.9)["complete"][2]
    assert summary(long(readings), by="all")["value"].item() == pytest.approx(readings.mean().item(), abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.sampled_from([("1h", "h", "day"), ("6h", "6h", "month"), ("7D", "7D", "year"), ("1month", "MS", "year")]),
    st.integers(0, 20_000),
    st.integers(2, 300),
    st.booleans(),
)
def test_periods_have_the_calendars_steps(case, first, count, closing):
    step, frequency, by = case
    first = 200 + first % (300 if frequency == "MS" else 3000)
    times = pd.date_range("1990", periods=first + count + 200, freq=frequency, unit="us")
    calendar = Calendar.of(times[first : first + count].to_numpy(), Step.parse(step), closing, by)
    labels = (times - pd.Timedelta(int(closing), "us")).to_period(by[0].upper()).astype(str)
    assert list(calendar.sizes) == list(labels.value_counts()[calendar.labels])
    inside = calendar.period_of[calendar.before : calendar.before + count]
    assert list(calendar.labels[inside]) == list(labels[first : first + count])


def test_days_follow_the_local_clock_and_closing_times():
    times = pd.date_range("2024-03-30", "2024-04-01", freq="h", tz="Europe/Berlin", inclusive="left")
    table = summary(pd.DataFrame({"time": times, "rain": np.arange(47) % 2 + 0.5}), by="day", over=0)
    assert list(column(table, "steps over 0")) == [24, 23]
    assert table["complete"].all()
    rows = [(f"2024-01-0{day} {hour:02}:00", 10 * day + hour % 2) for day in (1, 2) for hour in range(1, 25)]
    table = summary(pd.DataFrame(rows, columns=["time", "no2"]), by="day", statistics="mean")
    assert list(zip(table["period"], table["value"], strict=True)) == [("2024-01-01", 10.5), ("2024-01-02", 20.5)]


def test_a_direction_has_a_vector_mean():
    hidden = np.arange(48)[:, None] >= 44
    table = summary(as_filled(wide(np.tile([[350.0], [20.0]], (24, 1))), hidden, 9, "wind_direction"), by="day")
    assert list(table["value"]) == [5, 5]
    assert table["low"][0] == 5 and 2 < table["low"][1] < 5 < table["high"][1] < 8


def test_a_meter_gives_its_rise_and_is_unsure_only_where_a_gap_spans_midnight():
    rises = np.exp(noise((24 * 4 + 1, 1)) / 3).round(2)
    meter = wide(1000 + rises.cumsum(0))
    hidden = np.isin(np.arange(len(meter)), [5, 6, 47, 48, 49])[:, None]
    table = summary(as_filled(meter, hidden, 0.5, "energy"), by="day")[:4]
    assert set(table["statistic"]) == {"total"}
    assert list(table["value"]) == pytest.approx(rises[1:].reshape(4, 24).sum(1))
    assert list(table["high"] - table["low"]) == pytest.approx([0, 1, 1, 0], abs=0.2)


@pytest.mark.parametrize("memory", [0, 0.9])
def test_intervals_allow_for_the_memory_of_errors(memory):
    """Days 10 to 15 of each month are missing, and each is estimated by its exact conditional distribution."""
    truth = wide(50 + 5 * noise((366, 30), memory), step="D")
    hidden = np.isin(truth.index.day, range(10, 16))[:, None] & np.ones(30, bool)
    covariance = 25 * memory ** abs(np.subtract.outer(range(366), range(366)))
    gaps, rest = hidden[:, 0], ~hidden[:, 0]
    weights = np.linalg.solve(covariance[rest][:, rest], covariance[rest][:, gaps]).T
    errors = covariance[gaps][:, gaps] - weights @ covariance[rest][:, gaps]
    estimates, reach = truth.copy(), np.zeros(366)
    estimates[gaps], reach[gaps] = 50 + weights @ (truth[rest].to_numpy() - 50), 1.645 * np.sqrt(errors.diagonal())
    table = summary(as_filled(estimates, hidden, np.tile(reach, 30)), statistics="total", over=52)
    exact = 2 * 1.645 * np.sqrt(errors[:6, :6].sum())
    assert 0.95 < np.mean(column(table, "total", "high") - column(table, "total", "low")) / exact < 1.7
    for statistic, true in (("total", truth), ("steps over 52", truth > 52)):
        true = true.resample("MS").sum().T.to_numpy().ravel()
        assert np.mean((column(table, statistic, "low") <= true) & (true <= column(table, statistic, "high"))) > 0.87


def test_each_draw_has_its_own_interval_and_no_bias():
    steps, ones = np.r_[0:3, 10, 20:60], np.ones(44)
    errors = Errors.of(steps, 100, ones, 2 * ones, np.full((44, len(SPANS)), 1 / len(SPANS)))
    draws = errors.draw(20_000, np.random.default_rng(0))
    assert np.quantile(draws, [0.05, 0.95], axis=1) == pytest.approx(np.stack([-ones, 2 * ones]), abs=0.2)
    assert abs(draws.mean(1)).max() < 0.04


@pytest.mark.slow
def test_raw_files_are_filled_without_their_faults_as_impute_would(capsys):
    truth = wide((50 + 10 * noise((240, 1), 0.9) + noise((240, 3), seed=1)).round(1))
    given = truth.copy()
    given.iloc[26:30, 0], given.iloc[60, 1] = np.nan, 1e6
    long(given).to_csv("in.csv", index=False)
    assert main(["summarise", "in.csv", "-o", "out.csv", "--by", "day", "--model", "var"]) == 0
    assert "1 impossible" in capsys.readouterr().out
    table = pd.read_csv("out.csv")
    assert list(table["value"]) == pytest.approx(truth.resample("D").mean().T.to_numpy().ravel(), abs=0.4)
    assert list(np.flatnonzero(table["low"] < table["high"])) == list(np.flatnonzero(table["measured"] < 1)) == [1, 12]

    assert main(["impute", "in.csv", "-o", "filled.csv", "--model", "var", "--replace-faulty"]) == 0
    again = summary("filled.csv", by="day")
    assert again[["value", "low", "high"]].to_numpy() == pytest.approx(table[["value", "low", "high"]], abs=0.01)
    assert summary(long(given.fillna(50)), by="day", keep_faulty=True)["value"][12] > 40_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "week"}, "choose from day"),
        ({"by": "day"}, "longer than a day"),
        ({"over": "many"}, "is no limit"),
        ({"over": "pm25=3"}, "choose from pm10"),
        ({"daily": "mean"}, "with --over"),
        ({"complete": 75}, "between 0 and 1"),
        ({"statistics": "median"}, "mean and total"),
        ({"out": "out.nc"}, "must end in"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(FFBenchError, match=message):
        summary(long(wide(noise((24, 2)), step="MS")), **options)


def test_the_summary_of_a_filled_table_counts_its_estimates(capsys):
    table = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=50, freq="h"), "pm25": np.sin(np.arange(50))})
    filled = ffbench.impute(table.drop([10, 11, 30, 40]), model="linear", quiet=True).filled
    ffbench.summarise(filled, by="all")
    assert "pm25 (0.0% missing, 8.0% estimated)" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(("page", "output"), [("check", "checked.csv"), ("summarise", "monthly.csv")])
def test_the_manual_runs_as_written(page, output):
    root = Path(__file__).parents[1]
    Path("examples").symlink_to(root / "examples")
    manual = (root / f"docs/{page}.md").read_text(encoding="utf-8")
    assert main(re.search(r"^ffbench (.*)", manual, re.MULTILINE)[1].split()) == 0
    assert Path(output).read_text().splitlines()[0] in manual
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
