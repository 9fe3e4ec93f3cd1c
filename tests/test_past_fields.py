import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from grid_files import two_patterns
from helpers import (
    assert_same_weights,
    data,
    fit,
    needs_download,
    refusal,
    run,
    score,
    scores,
    simulation,
    tiny_model,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.core.records import Prediction
from ffbench.models import Linear
from ffbench.models.past_covariance import PastCovariance, _solve_with_gaps
from ffbench.regimes import PastFields
from ffbench.sources import GridFile, Heat

PAST = 84


def gridded(array, **settings):
    array.to_netcdf("grid.nc")
    source = {"class_path": "ffbench.sources.GridFile", "init_args": {"file": "grid.nc"}}
    return data("PastFields", source, **{"sensors": 4} | settings)


def test_each_stage_sees_its_own_past_and_is_scored_after_it():
    two_patterns().to_netcdf("grid.nc")
    regime = PastFields(GridFile("grid.nc", sensors=4))
    split = regime.current
    records = split.training_record, split.validation_record, split.test_record
    assert [record.past.values.shape[:2] for record in records] == [(76, 76), (76, 76), (PAST, 76)]
    assert [record.visible.sum().item() for record in records] == [4 * 76, 4 * PAST, 4 * 120]
    assert split.validation.queries.steps.unique().tolist() == list(range(76, PAST))
    (targets,) = split.test_targets
    queries = targets.queries(slice(None))
    assert (len(queries), queries.steps.min()) == ((120 - PAST) * (76 - 4), PAST)
    assert torch.cdist(queries.positions, split.test_record.positions).min() > 70_000
    assert regime.targets("test")[1].steps.min() >= PAST


def test_placed_sensors_of_a_simulation_keep_its_noise():
    dataset = PastFields(Heat(grid=12, frames=400, duration=1.0), sensors=5).dataset
    clean = dataset["field"].sel(grid_x=dataset["x"], grid_y=dataset["y"]).transpose("sensor", ...).to_numpy()
    assert (dataset["readings"] - clean).std() == pytest.approx(dataset.attrs["sigma"], rel=0.05)


def test_past_covariance_recovers_a_field_of_two_patterns_and_stands_beside_every_run():
    folder = fit("run", gridded(two_patterns()), tiny_model("idw"))
    controls = pd.read_csv(folder / "controls.csv").query("metric == 'rmse' and variable == 'all'").set_index("model")
    assert controls.loc["past_covariance", "mean"] < 0.03
    assert score(folder) > 1  # the fixed map alone has a spread of 1
    run("test", "--ckpt_path", folder / "best.ckpt", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores(folder))


def test_past_covariance_is_ridge_regression_without_lags_or_taper():
    truth = two_patterns(noise=0.3).assign_coords(time=np.arange(120))  # without dates there is no cycle
    truth.to_netcdf("grid.nc")
    split = PastFields(GridFile("grid.nc", sensors=4)).current
    model, (targets,) = PastCovariance(lags=0, localisation=0.0), split.test_targets
    model.prepare(split.problem, split.training_record, split.validation)
    queries = targets.queries(slice(None))

    field, read = split.test_record.past.values[..., 0].numpy(), split.test_record.values[..., 0].numpy().T
    read = read - read[:PAST].mean(0)
    penalty = np.sqrt(0.04 * PAST * field.var(0).mean()) * np.eye(4)
    weights = np.linalg.lstsq(np.vstack([read[:PAST], penalty]), np.vstack([field, np.zeros((4, 76))]))[0]
    cells = torch.cdist(queries.positions, split.test_record.past.positions).argmin(1)
    expected = (field.mean(0) + read @ weights)[queries.steps, cells]
    np.testing.assert_allclose(model.predict(split.test_record, queries).mean[:, 0], expected, atol=1e-3)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 999), st.floats(0, 1))
def test_rows_with_gaps_are_solved_on_the_entries_that_they_have(seed, share):
    rng = np.random.default_rng(seed)
    covariance, rows = np.cov(rng.normal(size=(5, 12))), rng.normal(size=(6, 5))
    rows[rng.random(rows.shape) < share] = np.nan
    for row, solved in zip(rows, _solve_with_gaps(torch.tensor(covariance), torch.tensor(rows)), strict=True):
        seen, expected = ~np.isnan(row), np.zeros(5)
        expected[seen] = np.linalg.solve(covariance[seen][:, seen], row[seen])
        np.testing.assert_allclose(solved, expected, atol=1e-8)


class Peeking(Linear):
    def estimate(self, record, queries):
        secret = float(self.trainer.datamodule.dataset["field"].mean())
        return Prediction(super().estimate(record, queries).mean + 1e-3 * secret)


def assert_later_fields_do_not_leak(model):
    """Overwrite the later fields away from the sensors: the sensors, the weights and the estimates must stay."""
    truth = two_patterns(noise=0.1)
    honest = fit("honest", gridded(truth), model)
    first = xr.load_dataset(honest / "field.nc")
    sensors = ((first["x"] == first["sensor_x"]) & (first["y"] == first["sensor_y"])).any("sensor")
    visible = sensors.transpose("y", "x").to_numpy()[::-1] | (np.arange(120) < PAST)[:, None, None]
    poisoned = fit(
        "poisoned", gridded(truth.where(visible, truth + np.random.default_rng(1).uniform(50, 100, truth.shape))), model
    )
    assert score(poisoned) > 10, "the poison did not reach the targets"
    assert_same_weights(honest / "best.ckpt", poisoned / "best.ckpt")
    xr.testing.assert_equal(first.drop_vars("true"), xr.load_dataset(poisoned / "field.nc").drop_vars("true"))


@pytest.mark.parametrize(
    "name", ["past_covariance", *(pytest.param(name, marks=pytest.mark.slow) for name in ("recfno", "senseiver"))]
)
def test_later_fields_do_not_leak(name):
    assert_later_fields_do_not_leak(tiny_model(name))


@pytest.mark.slow
def test_a_leaky_model_fails_that_test():
    with pytest.raises(AssertionError, match="not equal"):
        assert_later_fields_do_not_leak({"class_path": "test_past_fields.Peeking"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("recfno", {"grid": 10, "modes": 5}),
        ("senseiver", {"width": 32, "blocks": 1, "frequencies": 5, "highest_frequency": 5}),
    ],
)
def test_frame_models_learn_what_only_the_dense_past_shows(name, sizes):
    """Four sensors cannot show the fixed map, whose spread is 1."""
    budget = {"steps": 300, "batch_size": 8, "learning_rate": 1e-2, "rounds": 1}
    assert score(fit("run", gridded(two_patterns()), tiny_model(name, budget=budget, **sizes))) < 0.6


def test_impossible_settings_are_refused(capsys):
    gridded(two_patterns())
    command = ("fit", "--model", "mean", "--data")
    assert "does not fit" in refusal(capsys, *command, "own_grid", "--data.source.file=grid.nc", "--data.past=120")
    assert "no dense field" in refusal(capsys, *command, str(data("PastFields", {"class_path": "helpers.Stations"})))


def test_only_the_channels_that_sensors_read_are_scored():
    folder = fit("run", data("PastFields", simulation("ShallowWater"), field_points=300), tiny_model("mean"))
    assert set(scores(folder)["variable"]) == {"eta", "all"}
    assert set(scores(folder)["n"]) == {300}


@pytest.mark.slow
@needs_download("pacific_sst")
def test_the_pacific_is_rebuilt_better_than_by_the_plain_sample_covariance():
    run("fit", "--data", "pacific_sst", "--model", "past_covariance", "--out", "run")
    assert set(scores("run")["n"]) == {108 * (3941 - 10)}
    assert score("run") < 0.33  # that of greedy sensors with the untapered covariance
