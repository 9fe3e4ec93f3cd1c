import io
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import torch
from grid_files import two_patterns
from helpers import refusal, run
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import ffbench
from ffbench.core import placement
from ffbench.core.errors import FFBenchError
from ffbench.workflows.place.history import _squared_errors


class Exponential:
    """A field whose covariance is known."""

    noise = 0.05

    def __init__(self, points, length=0.4):
        self.matrix = np.exp(-cdist(points, points) / length)

    def between(self, rows, columns):
        return torch.tensor(self.matrix)[rows][:, columns]

    def variances(self, places):
        return torch.ones(len(places), dtype=torch.float64)

    def weights(self, sensors, targets):
        """Simple kriging's, by the textbook."""
        sensors, targets = [int(each) for each in sensors], np.asarray(targets)
        among = self.matrix[sensors][:, sensors] + self.noise * np.eye(len(sensors))
        return np.linalg.solve(among, self.matrix[sensors][:, targets]), self.matrix[sensors][:, targets]

    def variance(self, sensors, targets):
        return 1 - np.multiply(*self.weights(sensors, targets)).sum(0).mean()


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 999), st.integers(0, 3), st.integers(1, 3))
def test_choices_and_gains_match_kriging_by_brute_force(seed, had, count):
    field = Exponential(np.random.default_rng(seed).random((had + 20, 2)))
    present, candidates, targets = torch.arange(had + 20).split([had, 8, 12])
    new = placement.choose([(field, present)], candidates, targets, count).tolist()
    assert len(set(new)) == count
    reached = field.variance([*present, *new], targets)
    for index, other in itertools.product(range(count), set(candidates.tolist()) - set(new)):
        assert field.variance([*present, *new[:index], other, *new[index + 1 :]], targets) > reached - 1e-9

    sensors = [*present.tolist(), *new]
    expected = [field.variance(sensors[:end], targets) for end in range(len(sensors) + 1)]
    np.testing.assert_allclose(placement.error_variances(field, torch.tensor(sensors), targets), expected, atol=1e-6)
    without = [field.variance(set(sensors) - {each}, targets) - reached for each in sensors]
    np.testing.assert_allclose(placement.removal_losses(field, torch.tensor(sensors), targets), without, atol=1e-6)


def test_measured_errors_match_solving_for_each_set_of_sensors():
    rng = np.random.default_rng(0)
    field, values = Exponential(rng.random((12, 2))), rng.normal(size=(9, 12))
    values[:, 5:][rng.random((9, 7)) < 0.3] = np.nan
    present, new, targets = torch.arange(12).split([3, 2, 7])

    def error(sensors):
        return np.nansum((values[:, sensors] @ field.weights(sensors, targets)[0] - values[:, 5:]) ** 2)

    measured = _squared_errors(field, torch.tensor(values), present, new, targets)
    np.testing.assert_allclose(measured.adding, [error(list(range(end))) for end in (3, 4, 5)], rtol=1e-6)
    np.testing.assert_allclose(measured.removing, [error(each) for each in ([1, 2], [0, 2], [0, 1])], rtol=1e-6)


def network():
    """Twenty stations in the west of a square, two of them twins; the readings of 60 other places; and the field."""
    rng = np.random.default_rng(1)
    points = np.vstack([rng.random((20, 2)) * [0.6, 1], rng.random((60, 2))])
    points[1] = points[0] + 0.002
    field = Exponential(points)
    values = 3 * rng.multivariate_normal(np.zeros(80), field.matrix + field.noise * np.eye(80), 400) + 10
    names = [f"s{index}" for index in range(80)]
    table = pd.DataFrame(values, pd.date_range("2020-01-01", periods=400, name="time"), names)
    sites = pd.DataFrame({"station": names, "x": 1000 * points[:, 0], "y": 1000 * points[:, 1]})
    return table.iloc[:, :20].reset_index(), sites[:20], sites[20:], field


def test_a_networks_expected_errors_are_those_of_the_true_covariance():
    readings, stations, others, field = network()
    result = ffbench.place(readings, stations, count=3, candidates=others[:20], targets=others[20:], quiet=True)
    assert result.present["name"][0] in ("s0", "s1")
    sensors = [*range(20), *(int(name[1:]) for name in result.new["name"])]
    true = np.array([3 * np.sqrt(field.variance(sensors[:end], range(40, 80)) + field.noise) for end in range(20, 24)])
    np.testing.assert_allclose(result.new["rmse_with"], true[1:], rtol=0.06)
    np.testing.assert_allclose(result.new["gain"], -np.diff(true), rtol=0.35)
    best = min(field.variance([*range(20), *each], range(40, 80)) for each in itertools.combinations(range(20, 40), 3))
    assert true[0] - true[-1] > 0.95 * (true[0] - 3 * np.sqrt(best + field.noise))
    assert not list(Path().iterdir())


def test_the_command_keeps_to_a_polygon_and_writes_a_table_and_a_picture(capsys):
    readings, stations, _, _ = network()
    readings.loc[200:, "s5"] = np.nan
    readings.to_csv("readings.csv", index=False)
    stations = pd.DataFrame(
        {"station": stations["station"], "lon": 8 + stations["x"] / 1000, "lat": 47 + stations["y"] / 1000}
    )
    stations.to_csv("stations.csv", index=False)
    triangle = shapely.Polygon([(8, 47), (9, 47), (9, 48)])
    Path("area.geojson").write_text(json.dumps(shapely.geometry.mapping(triangle)))
    command = ("place", "readings.csv", "--sensors", "stations.csv", "--area", "area.geojson", "-o", "places.csv")
    run(*command, "-n", 2)
    assert re.search("Taken as closed.*: s5[.]", capsys.readouterr().out)
    new, present = (rows for _, rows in pd.read_csv("places.csv").groupby("sensor"))
    assert shapely.intersects_xy(triangle, new["longitude"], new["latitude"]).all()
    assert new["rank"].tolist() == [1, 2]
    assert new["rmse_with"].iloc[0] == new["rmse_without"].iloc[1]
    assert set(present["name"]) == set(stations["station"]) - {"s5"}
    assert present["gain"].is_monotonic_increasing
    assert Path("places.png").read_bytes().startswith(b"\x89PNG")
    assert "--overwrite" in refusal(capsys, *command)


def test_elevation_sends_a_sensor_up_to_the_targets():
    """Every station is low, but for two. The targets are high, and two candidates share one spot on the map."""
    readings, stations, others, _ = network()
    rng = np.random.default_rng(2)
    elevation = np.append(rng.uniform(0, 300, 18), [500, 600])
    readings.iloc[:, 1:] += rng.normal(size=(400, 1)) * elevation / 50
    candidates = pd.DataFrame({"station": ["low", "high"], "x": 300, "y": 500, "elevation": [100, 2000]})
    lists = {"candidates": candidates, "targets": others.assign(elevation=2000.0)}
    result = ffbench.place(readings, stations.assign(elevation=elevation), count=2, quiet=True, **lists)
    assert result.new["name"].tolist() == ["high", "low"]
    assert result.new["gain"][0] > 10 * result.new["gain"][1]


def test_a_count_of_zero_only_ranks_the_present_sensors():
    readings, stations, others, _ = network()
    result = ffbench.place(readings, stations, "out.xlsx", count=0, targets=others, quiet=True)
    assert result.new.empty
    assert pd.read_excel(result.path, engine="calamine")["rank"].tolist() == list(range(1, 21))


def test_candidates_outside_the_area_are_left_out():
    candidates = pd.DataFrame({"name": ["west", "east"], "lon": [11, 19], "lat": 44})
    result = ffbench.place(two_patterns(), count=1, candidates=candidates, area=shapely.box(10, 43, 14, 46), quiet=True)
    assert result.new["name"].tolist() == ["west"]
    with pytest.raises(FFBenchError, match="only 1 candidate"):
        ffbench.place(two_patterns(), count=2, candidates=candidates, area=shapely.box(10, 43, 14, 46))


@pytest.mark.slow
def test_the_manuals_example_runs_as_written():
    root = Path(__file__).parents[1]
    Path("examples").symlink_to(root / "examples")
    manual = (root / "docs/place.md").read_text(encoding="utf-8")
    run(*re.search(r"^ffbench (place examples.*)", manual, re.MULTILINE)[1].split())
    shown, written = (
        pd.read_csv(io.StringIO(re.search(r"```csv\n(.*?)```", manual, re.DOTALL)[1])),
        pd.read_csv("places.csv"),
    )
    assert list(shown) == list(written)
    np.testing.assert_allclose(written["rmse_with"][: len(shown)], shown["rmse_with"], rtol=0.1)


def test_two_sensors_are_enough_for_a_history_of_two_patterns():
    result = ffbench.place(two_patterns(240, noise=0.1), count=3, quiet=True)
    assert result.new["rmse_without"][0] == pytest.approx(1.06, abs=0.08)  # the two patterns and the noise
    assert 0.1 < result.new["rmse_with"][1] < 0.2
    assert result.new["gain"][2] < 0.04
    assert not ((result.new["longitude"] < 12) & (result.new["latitude"] > 48)).any()  # land


def test_a_history_takes_present_sensors_and_candidates_by_their_cells(capsys):
    """The present sensors read one mix of the two patterns, and only one candidate reads another."""
    two_patterns(noise=0.1).to_netcdf("history.nc")
    Path("present.csv").write_text("name,lon,lat\nbuoy,19,43\nits twin,18.1,43.2\nashore,10,50\n")
    Path("candidates.csv").write_text("name,lon,lat\nnear,19,44\nacross,10.2,43\ntaken,19.1,43\nfar off,40,43\n")
    run("place", "history.nc", "--sensors", "present.csv", "--candidates", "candidates.csv", "-n", 1, "-o", "out.csv")
    table, printed = pd.read_csv("out.csv"), capsys.readouterr().out
    assert table["name"][0] == "across"
    assert table["gain_percent"][0] > 70
    assert table["gain_percent"][1:].abs().max() < 5
    assert "no values: ashore" in printed
    assert "no values: far off" in printed
    assert "2 present, 2 candidates" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-n", 201), "from 0 to 200"),
        (("-n", 80), "only 76 candidate"),
        (("-n", 0), "name the present sensors"),
        (("--candidates", "planar.csv"), "longitude and latitude"),
        (("--variables", "salt"), "choose from sst"),
        (("-o", "out.nc"), "must end in .csv"),
    ],
)
def test_impossible_requests_are_refused(capsys, arguments, message):
    two_patterns(24).to_netcdf("history.nc")
    Path("planar.csv").write_text("name,x,y\na,1,2\n")
    assert message in refusal(capsys, "place", "history.nc", "-o", "out.csv", *arguments)
    assert not list(Path().glob("out*"))


def test_faulty_readings_and_earlier_estimates_are_not_taken_for_readings():
    readings, stations, others, _ = network()
    gappy = readings.iloc[:150, :9].melt("time", var_name="station")
    closed = (gappy["station"] == "s5") & (gappy["time"] > "2020-03")
    gappy.loc[closed | (gappy.index == 400), "value"] = np.nan
    filled = gappy.assign(value=gappy["value"].fillna(10), value_filled=closed, value_low=np.nan, value_high=np.nan)
    filled.loc[400, "value"] = 5000
    options = {"count": 1, "candidates": others[:5], "targets": others[5:20], "quiet": True}
    right, found = (ffbench.place(table, stations, **options) for table in (gappy, filled))
    assert "s5" not in set(found.present["name"])
    pd.testing.assert_frame_equal(found.new, right.new)
