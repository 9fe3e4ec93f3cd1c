"""Screening finds the faults that were put in, and leaves alone what only looks like one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import ffbench
from ffbench.cli import main
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.workflows.shared.screening import screened

STEPS = 1200
HOURS = np.arange(STEPS)[:, None]


def weather(seed=0, stations=6, memory=0.97, shared=0.9):
    """(steps, stations), smooth noise of unit variance."""
    noise = np.random.default_rng(seed).normal(size=(STEPS + 300, stations + 1))
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, 0)[300:]
    return np.sqrt(shared) * noise[:, :1] + np.sqrt(1 - shared) * noise[:, 1:]


def temperature(seed=0, stations=6):
    return (12 + 4 * weather(seed, stations) + 4 * np.sin(HOURS * np.pi / 12)).round(1)


def table(values, name="value"):
    times = pd.date_range("2024-01-01", periods=len(values), freq="h", name="time")
    wide = pd.DataFrame(values, times, [f"S{index}" for index in range(values.shape[1])])
    return wide.reset_index().melt("time", var_name="station", value_name=name)


def checked(values, name="value"):
    return ffbench.check(table(values, name), quiet=True)


def runs(result):
    """Each as (station, flag, reason, first hour, readings)."""
    hours = (result.events["start"] - pd.Timestamp("2024-01-01")) // pd.Timedelta("1h")
    return list(result.events.assign(start=hours).drop(columns=["variable", "end"]).itertuples(False, None))


def with_faults():
    values = temperature()
    values[100, 0], values[300, 1] = 1e6, values[300, 1] + 25
    values[500:600, 2] = values[500, 2]
    values[800:900, 3] += 8
    return values


def test_each_kind_of_fault_is_found_and_nothing_else():
    result = checked(with_faults())
    assert runs(result) == [
        ("S0", "faulty", "impossible", 100, 1),
        ("S1", "faulty", "spike", 300, 1),
        ("S2", "faulty", "stuck", 501, 99),
        ("S3", "doubtful", "jump", 800, 100),
    ]
    errors = result.flags["expected"] - temperature().T.ravel()
    assert errors[result.flags["flag"] != "ok"].abs().max() < 4
    assert errors[result.flags["flag"] == "ok"].abs().median() < 0.25  # a station moves by 0.7 an hour


def test_screening_hides_the_faulty_readings_and_says_so():
    values = with_faults()
    stations = read_stations(table(values), None, ReadOptions())
    screening = screened(stations)
    assert np.array_equal(stations.values[..., 0], values.T)
    values[100, 0] = values[300, 1] = values[501:600, 2] = np.nan
    assert np.array_equal(screening.values[..., 0], values.T, equal_nan=True)
    assert "1 impossible, 99 stuck, 1 spike" in stations.notes[-1]


def test_tiles_cover_every_station_and_step(monkeypatch):
    monkeypatch.setattr("ffbench.workflows.shared.tiles.MOST_STATIONS", 3)
    monkeypatch.setattr("ffbench.workflows.shared.tiles.MOST_CELLS", 1300)
    result = checked(with_faults())
    assert result.flags["expected"].notna().all()
    assert [run[:4] for run in runs(result) if run[2] in ("spike", "stuck")] == [
        ("S1", "faulty", "spike", 300),
        ("S2", "faulty", "stuck", 501),
    ]


def test_a_lone_station_has_its_spikes_and_stuck_runs_found():
    values = temperature(stations=1)
    values[200:202] += 30
    values[700:760] = values[700]
    assert runs(checked(values)) == [("S0", "faulty", "spike", 200, 2), ("S0", "faulty", "stuck", 701, 59)]


def flood():
    rain = np.maximum(weather(memory=0.3) - 1.5, 0) ** 2
    rain[600] = 30
    return (1 + lfilter([5], [1, -0.7], rain, 0)).round(2)


def showers():
    rain = (6 * np.maximum(weather(memory=0.5, shared=0.3) - 1.6, 0) ** 1.5).round(1)
    rain[400, 0] = 1.5 * rain.max()
    return rain


SOUND = {
    "flood": flood,
    "flood at one gauge": lambda: flood()[:, :1],
    "showers": showers,
    "showers at one gauge": lambda: showers()[:, :1],
    "sun": lambda: (np.sin(HOURS * np.pi / 12).clip(0) * (600 + 100 * weather())).round(),
    "saturation": lambda: (90 + 15 * weather()).clip(0, 100).round(),
    "meters": lambda: (1e8 + (5 * weather()).clip(0).cumsum(0)).round(),
    "meters that roll over": lambda: np.exp(weather()).cumsum(0).round(1) % 500,
    "codes": lambda: np.array([0.0, 3, 45, 61, 95])[np.digitize(weather(), [-0.5, 0, 0.5, 1.2])],
    "constant": lambda: np.full((STEPS, 3), 7.0),
    "settings": lambda: np.random.default_rng(0).integers(0, 99, (STEPS // 40, 2)).repeat(40, 0).astype(float),
    "a front": lambda: temperature() - 15 * (HOURS > 500),
    "three readings": lambda: np.array([[1.0], [50], [2]]),
}


@pytest.mark.parametrize("case", SOUND)
def test_what_is_no_fault_is_not_hidden(case):
    flags = checked(SOUND[case]()).flags["flag"]
    assert not (flags == "faulty").any()
    assert (flags == "doubtful").mean() < 0.005


@pytest.mark.parametrize(
    ("case", "name", "wrong", "reason"),
    [
        ("showers", "rain", -7, "impossible"),
        ("saturation", "humidity", 130, "impossible"),
        ("meters", "energy", 1e8 + 9000, "spike"),
    ],
)
def test_values_that_their_kind_rules_out(case, name, wrong, reason):
    values = SOUND[case]()
    values[333, 2] = wrong
    assert [run for run in runs(checked(values, name)) if run[1] == "faulty"] == [("S2", "faulty", reason, 333, 1)]


def test_directions_may_pass_north_but_not_stick():
    values = (60 * weather(memory=0.8)).round() % 360
    values[100:160, 1], values[400:403, 2] = 123, [612, 655, 701]
    assert runs(ffbench.check(table(values), angles="value", quiet=True)) == [
        ("S1", "faulty", "stuck", 101, 59),
        ("S2", "faulty", "impossible", 400, 3),
    ]


def test_a_blocked_rain_gauge_is_flagged():
    values = (6 * np.maximum(weather(memory=0.6) - 0.5, 0) ** 1.5).round(1)
    values[300:700, 4] = 0
    (station, _, reason, start, count), *others = [run for run in runs(checked(values)) if run[2] != "spike"]
    assert (station, reason, others) == ("S4", "stuck", [])
    assert 280 < start <= 301 and 399 <= count < 430


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 4), st.integers(4, 150), st.floats(0, 0.7), st.sampled_from([0, 1, 3]))
def test_only_readings_are_flagged_and_no_series_is_emptied(seed, count, steps, missing, decimals):
    random = np.random.default_rng(seed)
    values = random.standard_cauchy((steps, count)).repeat(random.integers(1, 30, steps) ** (seed % 2), 0)[:steps]
    values[2:][random.random((steps - 2, count)) < missing] = np.nan
    screening = checked(values.round(decimals)).screening
    present = screening.stations.present
    assert not screening.reasons[~present].any()
    assert screening.reasons[screening.faulty].all()
    assert (present & ~screening.faulty).any(1).all()


def test_the_command_writes_every_reading_and_a_page_that_keeps_names_as_text(capsys):
    readings = table(with_faults()).replace({"S0": "=<script>$x$"})
    readings.drop(index=[5, 6]).to_csv("in.csv", index=False)
    assert main(["check", "in.csv", "-o", "out.csv"]) == 0
    assert "1 impossible, 99 stuck, 1 spike" in capsys.readouterr().out
    out, page = pd.read_csv("out.csv"), Path("out.html").read_text(encoding="utf-8")
    assert list(out) == ["station", "variable", "time", "value", "flag", "reason", "expected"]
    assert sorted(out["value"]) == sorted(readings["value"].drop(index=[5, 6]))
    wrong = out[out["value"] == 1e6].iloc[0]
    assert list(wrong[:6]) == ["'=<script>$x$", "value", "2024-01-05 04:00:00", 1e6, "faulty", "impossible"]
    assert "<script" not in page and "&lt;script&gt;" in page
    assert page.count("<figure>") == 4
    assert main(["check", "in.csv", "-o", "out.csv"]) == main(["check", "in.csv", "-o", "out.txt.zip"]) == 2


def test_a_page_without_faults():
    ffbench.check(table(temperature()[:50]), out="out.parquet", quiet=True)
    assert set(pd.read_parquet("out.parquet")["flag"]) == {"ok"}
    assert "No reading was flagged" in Path("out.html").read_text(encoding="utf-8")
