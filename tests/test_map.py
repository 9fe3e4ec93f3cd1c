import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import refusal, run, tiny_model
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread
from scipy.stats import norm

import ffbench
from ffbench.io.maps import content
from ffbench.io.reading.variables import Variable
from ffbench.models import InverseDistance
from ffbench.sources.sample import sample_network
from ffbench.workflows.mapping.exceedance import probability_above

HOURS = pd.date_range("2024-01-01", periods=48, freq="h")


@pytest.fixture(autouse=True)
def few_folds(monkeypatch):
    monkeypatch.setattr("ffbench.workflows.mapping.folds.FOLDS", 4)


def plane_network(sensors=30):
    """Readings of x / 100 + the step, at planar coordinates."""
    x, y = np.random.default_rng(0).uniform(0, 1000, (2, sensors))
    table = pd.DataFrame({"station": np.arange(sensors).repeat(48), "time": np.tile(HOURS, sensors)})
    table = table.assign(x=x.repeat(48), y=y.repeat(48))
    return table.assign(**{"level (m/s)": table["x"] / 100 + np.tile(np.arange(48), sensors)})


def test_the_grid_recovers_a_plane_whatever_its_blocks(monkeypatch):
    table = plane_network().sample(frac=0.9, random_state=0)
    result = ffbench.map_field(table, out="whole.nc", resolution=11, bounds=(200, 200, 800, 700), quiet=True)
    field = xr.load_dataset("whole.nc")
    assert field["level"].dims == ("time", "y", "x")
    assert field["level"].attrs["units"] == "m/s"
    np.testing.assert_array_equal(field["time"], HOURS)
    truth = field["x"] / 100 + xr.DataArray(np.arange(48), dims="time")
    assert abs(field["level"] - truth)[2:-2].mean() < 0.15
    assert ((field["level_low"] <= field["level"]) & (field["level"] <= field["level_high"])).all()
    assert (np.ptp(imread(result.picture)[..., :3], axis=-1) > 0.1).mean() > 0.2  # much of the picture is in colour

    monkeypatch.setattr(content, "PLACES_AT_ONCE", 16)
    monkeypatch.setattr(content, "VALUES_AT_ONCE", 100)
    ffbench.map_field(table, out="blocks.nc", resolution=11, bounds=(200, 200, 800, 700), quiet=True)
    xr.testing.assert_allclose(xr.load_dataset("blocks.nc"), field, atol=0.011)


def test_the_stated_error_is_that_of_leaving_stations_out(monkeypatch):
    monkeypatch.setattr("ffbench.workflows.mapping.folds.FOLDS", 10)
    table = plane_network(8)
    errors = ffbench.map_field(table, model="mean", resolution=2, quiet=True).errors.query("used")
    levels = table.groupby("station")["x"].first() / 100
    expected = np.sqrt((((levels.sum() - levels) / 7 - levels) ** 2).mean())
    assert errors["rmse"].item() == pytest.approx(expected, rel=0.01)
    assert xr.load_dataset("field.nc")["level"].attrs["leave_stations_out_rmse"] == errors["rmse"].item()


@pytest.mark.slow
def test_intervals_hold_at_new_places_and_widen_far_away():
    readings, stations = sample_network(60, 4, gaps=False)
    new = stations["station"][40:]
    points = pd.concat([stations[40:], pd.DataFrame({"station": ["=far"], "longitude": 12, "latitude": 49})])
    result = ffbench.map_field(
        readings[~readings["station"].isin(new)], stations[:40], "at.csv", points=points, quiet=True
    )
    table = pd.read_csv("at.csv")
    near, truth = table[table["point"].isin(new)], readings[readings["station"].isin(new)]["temperature"].to_numpy()
    assert 0.8 < ((near["temperature_low"] <= truth) & (truth <= near["temperature_high"])).mean() < 0.98
    stated = result.errors.query("used and variable == 'temperature'")["rmse"].item()
    assert np.sqrt(((near["temperature"] - truth) ** 2).mean()) == pytest.approx(stated, rel=0.3)
    width = (table["temperature_high"] - table["temperature_low"]).groupby(table["point"]).mean()
    assert width.idxmax() == "'=far"


def test_twin_stations_are_left_out_together():
    table = plane_network(8)
    twins = pd.concat([table, table.assign(station=table["station"] + 100)])
    single, double = (
        ffbench.map_field(each, out=f"{len(each)}.nc", model=InverseDistance(2), resolution=2, quiet=True).errors
        for each in (table, twins)
    )
    assert double["rmse"].tolist() == pytest.approx(single["rmse"].tolist(), rel=0.001)


def test_a_step_without_readings_stays_empty_and_a_direction_goes_the_short_way():
    table = plane_network(6)
    table["wind direction"] = np.where(table["station"] % 2, 350, 10) + np.tile(np.arange(48) % 5, 6)
    table.loc[table["time"] == HOURS[5], ["level (m/s)", "wind direction"]] = np.nan
    errors = ffbench.map_field(table, resolution=4, max_distance=np.inf, quiet=True).errors
    field = xr.load_dataset("field.nc")
    assert field["level"].isnull().any(["x", "y"]).to_numpy().nonzero()[0].tolist() == [5]
    assert field["level_high"][5].isnull().all()
    assert abs((field["wind_direction"] + 180) % 360 - 180).max() < 25
    assert errors.query("used and variable == 'wind direction'")["rmse"].item() < 25


def test_one_period_can_be_mapped():
    table = plane_network(12)
    ffbench.map_field(table, every="1month", resolution=3, bounds=(300, 300, 700, 700), quiet=True)
    level = xr.load_dataset("field.nc")["level"]
    assert level.sizes["time"] == 1
    assert abs(level - level["x"] / 100 - 23.5).max() < 0.5


@pytest.mark.parametrize("name", ["kriging", pytest.param("fieldformer", marks=pytest.mark.slow)])
def test_any_model_makes_a_map(name):
    Path("own.yaml").write_text(json.dumps(tiny_model(name, steps=60)))
    errors = ffbench.map_field(plane_network(12), model="own.yaml", resolution=3, quiet=True).errors
    assert errors.query("used")["method"].item() == name == xr.load_dataset("field.nc")["level"].attrs["method"]
    assert errors.query("used")["rmse"].item() < 0.5 * plane_network(12)["level (m/s)"].std()


def test_the_probability_of_exceeding_is_that_of_the_true_law():
    table = plane_network(40).assign(**{"level (m/s)": 10 + np.random.default_rng(1).normal(size=40 * 48)})
    ffbench.map_field(table, resolution=4, exceed=[9, 11.5, 30], max_distance=np.inf, quiet=True)
    field = xr.load_dataset("field.nc").mean()
    assert field["level_above_9"].item() == pytest.approx(norm.sf(-1), abs=0.04)
    assert field["level_above_11p5"].item() == pytest.approx(norm.sf(1.5), abs=0.03)
    assert field["level_above_30"].item() == 0


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(0, 8), min_size=19, max_size=19), st.floats(-2, 10), st.floats(0, 3))
def test_a_higher_limit_is_never_more_likely(values, limit, rise):
    quantiles = torch.tensor([sorted(values)]).float()
    lower, higher = (probability_above(each, quantiles, Variable("v")).item() for each in (limit, limit + rise))
    assert 0 <= higher <= lower <= 1
    assert lower == pytest.approx((quantiles > limit).sum().item() / 20 + 0.025, abs=0.026)


def test_local_days_across_the_180th_meridian():
    readings, stations = sample_network(6, 4, gaps=False)
    readings["time"] = readings["time"].dt.tz_localize("Pacific/Fiji")
    stations["longitude"] = (stations["longitude"] + 350) % 360 - 180
    readings.to_csv("in.csv", index=False)
    stations.to_csv("stations.csv", index=False)
    common = [
        "map",
        "in.csv",
        "--sensors",
        "stations.csv",
        "--every",
        "1D",
        "--start",
        "2024-05-02",
        "--end",
        "2024-05-03",
    ]
    run(*common, "-o", "grid.nc")
    run(*common, "-o", "points.nc", "--points", "stations.csv", "--model", "idw")
    grid, points = xr.load_dataset("grid.nc"), xr.load_dataset("points.nc")
    assert np.ptp(grid["longitude"].values) < 0.3
    assert grid["time"].dt.strftime("%d %H").values.tolist() == ["01 12", "02 12"]  # UTC
    daily = readings.groupby([readings["time"].dt.day, "station"])["pm25"].mean().unstack()
    np.testing.assert_allclose(points["pm25"], daily.loc[2:3], atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.csv"], "must end in .nc"),
        (["-o", "out.nc", "--resolution", "50000"], "over the limit"),
        (["-o", "out.nc", "--start", "2030"], "No step lies"),
        (["-o", "out.nc", "--start", "1/2/2024"], "is no time"),
        (["-o", "out.nc", "--bounds", "5", "0", "1", "1"], "--bounds"),
        (["-o", "out.nc", "--every", "1min"], "shorter"),
        (["-o", "out.nc", "--model", "nearest"], "There is no model"),
        (["-o", "out.nc", "--crs", "EPSG:1"], "no coordinate system"),
        (["-o", "out.nc", "--crs", "EPSG:4326"], "--stations-crs"),
        (["-o", "out.nc", "--cell", "0"], "--cell"),
        (["-o", "out.nc", "--raster", "in.csv"], "cannot be read as a raster"),
        (["-o", "out.nc", "--mask", "in.csv"], "has no polygon"),
        (["-o", "out.nc", "--covariates", "height"], "no covariate"),
        (["-o", "out.nc", "--exceed", "high"], "is no limit"),
        (["-o", "out.nc", "--exceed", "depth=3"], "which the data do not have"),
        (["-o", "out.nc", "--model", "idw", "--bounds", "9000", "9000", "9900", "9900"], "--max-distance inf"),
        (["-o", "taken.nc"], "taken.png exists"),
    ],
)
def test_refusals(capsys, arguments, message):
    plane_network(4).to_csv("in.csv", index=False)
    Path("taken.png").touch()
    assert message in refusal(capsys, "map", "in.csv", *arguments)
    assert not Path("out.nc").exists()


@pytest.mark.slow
def test_the_manuals_examples_run_as_written():
    root = Path(__file__).parents[1]
    Path("examples").symlink_to(root / "examples")
    manual = (root / "docs/map.md").read_text(encoding="utf-8")
    run(*re.search(r"^ffbench (map examples.*--exceed.*)", manual, re.MULTILINE)[1].split())
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], {})
    field = xr.load_dataset("risk.nc")
    assert field["pm25_above_35"].where(field["pm25_low"] > 35).min() >= 0.95
    assert field["pm25_above_35"].where(field["pm25_high"] < 35).max() <= 0.05
    assert Path("daily.tif").exists()


def test_estimates_from_impute_are_not_counted_as_readings():
    table = plane_network(8).sample(frac=0.7, random_state=0)
    ffbench.impute(table, out="filled.csv", model="linear", quiet=True)
    errors = ffbench.map_field("filled.csv", model="idw", resolution=2, quiet=True).errors
    assert errors.query("used")["n"].item() == len(table)


def test_a_map_needs_coordinates(capsys):
    sample_network(4, 1)[0].to_csv("in.csv", index=False)
    assert "--sensors" in refusal(capsys, "map", "in.csv", "-o", "out.nc")
    ffbench.impute("in.csv", out="filled.csv", model="linear", quiet=True)
    assert "the original files" in refusal(capsys, "map", "filled.csv", "-o", "out.nc")
