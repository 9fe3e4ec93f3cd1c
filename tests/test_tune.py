"""The search of settings, the time cap, and the validation that both rest on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
import yaml
from helpers import (
    Stations,
    assert_same_weights,
    data,
    fit,
    refusal,
    run,
    score,
    simulation,
    stations,
    tiny_model,
    write_config,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from ffbench.regimes import FieldHoldout, Holdout, SensorSpace
from ffbench.runner import configs
from ffbench.runner.leaks import poisoning
from ffbench.runner.parser import Runner
from ffbench.runner.time_cap import Stopwatch
from ffbench.sources import Heat
from ffbench.sources.base import Role
from ffbench.workflows.tune.command import _next_values
from ffbench.workflows.tune.space import Space, shipped_entries

RATE = "model.budget.learning_rate"


@pytest.fixture
def steady_clock(monkeypatch):
    """A step takes ten seconds by the stopwatch, whatever the machine."""
    timed = Stopwatch.time

    def time(watch, *arguments):
        watch.seconds = 0
        timed(watch, *arguments)
        watch.warm_up, watch.per_step = 30.0, 10.0

    monkeypatch.setattr(Stopwatch, "time", time)


def search(space, *arguments):
    Path("space.yaml").write_text(yaml.safe_dump(space))
    config = write_config("start", data(source=stations()), tiny_model("siren"))
    return ["tune", "--config", config, "--space", "space.yaml", "--seconds", 1000, *arguments]


def test_a_search_finds_its_best_trial_without_the_test_and_resumes(steady_clock, capsys):
    space = {RATE: {"low": "1e-3", "high": 0.1, "log": True}, "model.layers": [0, 2]}
    run(*search(space, "--trials", 4, "--out", "whole"))
    trials = pd.read_csv("whole/trials.csv")
    assert trials.loc[0, [RATE, "model.layers"]].tolist() == [1e-4, 1]
    assert trials["failure"].notna().tolist() == (trials["model.layers"] == 0).tolist()

    run("fit", "--config", "start.yaml", "--model", "whole/siren.yaml", "--score", "validation", "--out", "best")
    assert pd.read_csv("best/curve.csv")["val_nrmse"].min() == pytest.approx(trials["val_nrmse"].min(), rel=1e-5)

    with poisoning():
        run(*search(space, "--trials", 2, "--out", "parts"))
        run(*search(space, "--trials", 4, "--out", "parts"))
    assert Path("parts/trials.csv").read_text() == Path("whole/trials.csv").read_text()
    assert "other settings" in refusal(capsys, *search(space, "--out", "whole", "--model.width", 8))
    assert "other files" in refusal(capsys, *search(space, "--out", "best"))


@pytest.mark.parametrize(
    ("space", "cause"),
    [
        ({"data.seed": [1, 2]}, "Only the model"),
        ({"model.widht": [1, 2]}, "no setting model.widht"),
        ({"model.width": 3}, "list of choices"),
        ({"model.width": {"low": 9, "high": 8}}, "above high"),
        ({"model.width": {"low": "few", "high": 8}}, "give numbers"),
        ({RATE: {"low": 0, "high": 1, "log": True}}, "above 0"),
    ],
)
def test_a_bad_space_is_refused(capsys, space, cause):
    assert cause in refusal(capsys, *search(space))


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.floats(1e-6, 1), st.integers(1, 99), st.floats(1, 9), st.integers(0, 2**32 - 1))
def test_trials_stay_within_their_space(rate, width, factor, seed):
    entries = {"model.rate": {"factor": factor}, "model.width": {"low": 4, "high": 8}, "model.kind": ["a", [1, 2]]}
    space = Space.around(entries, {"model": {"init_args": {"rate": rate, "width": width, "kind": None}}})
    trials = []
    for number in range(7):
        values = _next_values(space, trials, seed)
        assert rate / factor <= values["model.rate"] <= rate * factor
        assert min(4, width) <= values["model.width"] <= max(8, width)
        assert json.loads(values["model.kind"]) in ("a", [1, 2], None)
        trials.append({"values": values, "val_nrmse": float(number), "failure": None})


def test_every_shipped_space_names_settings_of_its_model():
    spaces = configs.read(configs.shipped_experiments() / "sweeps/spaces.yaml")
    for name in spaces.keys() - {"any"}:
        known = Runner("fit", [{"data": data(), "model": configs.read_section("model", name)}]).settings
        assert Space.around(shipped_entries(name, known), known).start.keys() == {*spaces["any"], *spaces[name]}


@pytest.mark.parametrize("name", ["siren_pinn", pytest.param("hybrid", marks=pytest.mark.slow)])
def test_a_capped_run_is_repeated_by_its_config(steady_clock, name):
    capped = fit("capped", data(), tiny_model(name, steps=50), "--seconds", 49.9)
    assert pd.read_csv(capped / "curve.csv")["step"].tolist() == [2, 4]
    assert json.loads((capped / "run.json").read_text())["seconds_cap"] == 49.9
    run("fit", "--config", capped / "config.yaml", "--out", "again")
    assert_same_weights(capped / "last.ckpt", "again/last.ckpt")


def test_the_criterion_puts_each_variable_in_its_own_standard_deviations():
    folder = fit("run", data(source=stations()), tiny_model("siren"), "--score", "validation")
    readings = SensorSpace(Stations()).current.training_record.values.numpy()
    ratios = [score(folder, variable=name) for name in "ab"] / np.nanstd(readings, (0, 1))
    assert pd.read_csv(folder / "curve.csv")["val_nrmse"].min() == pytest.approx(np.mean(ratios**2) ** 0.5, rel=1e-4)


def test_rounds_validate_on_some_periods_and_the_score_on_all():
    source, model = stations(steps=192), tiny_model("siren")
    folder = fit("run", data(source=source), model, "--score=validation", "--model.budget.validation_targets=120")
    answers = xr.load_dataset(folder / "predictions.nc")
    errors = (answers["predicted"] - answers["observed"]).to_numpy()
    first_and_third = np.concatenate([errors[:, :48], errors[:, 96:144]], 1)
    curve = pd.read_csv(folder / "curve.csv").sort_values("val_nrmse")
    assert curve["val_rmse"].iloc[0] == pytest.approx(np.nanmean(first_and_third**2) ** 0.5, rel=1e-4)
    assert score(folder) == pytest.approx(np.nanmean(errors**2) ** 0.5, rel=1e-4)


def sensors_with(role, regime):
    return set(np.flatnonzero((regime.current.roles == role).any(1)))


@pytest.mark.parametrize("folds", [1, 5, "each"])
def test_a_fifth_of_the_sensors_validate_a_holdout_and_the_test_stays(folds):
    source = Heat(**simulation(sensors=40)["init_args"])
    few, more = Holdout(source, folds=folds, validation_share=0), Holdout(source, folds=folds)
    assert [len(sensors_with(Role.VALIDATION, each)) for each in (few, more)] == [3, 8]
    assert sensors_with(Role.TEST, few) == sensors_with(Role.TEST, more)


def test_the_field_is_validated_at_sensors_that_training_never_sees():
    regime = FieldHoldout(Heat(**simulation(sensors=20)["init_args"]))
    left_out, split = sorted(sensors_with(Role.VALIDATION, regime)), regime.current
    assert len(left_out) == 4
    assert split.training_record.values[left_out].isnan().all()
    assert split.validation_record.values[left_out].isnan().all()
    assert not split.test_record.values.isnan().any()
    folder = fit("run", data("FieldHoldout"), tiny_model("fieldformer"))
    assert set(pd.read_csv(folder / "scores.csv")["regime"]) == {"field_holdout"}
