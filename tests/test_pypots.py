"""The adapter for PyPOTS. All but the first test need that extra."""

import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import Stations, assert_no_leak, data, fit, refusal, run, scores, stations, tiny_model, write_config

from ffbench.core.errors import FFBenchError
from ffbench.core.records import Observations, Queries
from ffbench.models import PyPOTS
from ffbench.models.pypots import library
from ffbench.regimes import SensorSpace


def with_pypots(test):
    return pytest.mark.slow(pytest.mark.skipif(not find_spec("pypots"), reason="needs the extra pypots")(test))


def fitted(*arguments, steps=80, **settings):
    split = SensorSpace(Stations(steps=steps)).make_split()
    return PyPOTS(*arguments, **settings).fit(split.problem, split.training_record, split.validation), split


def test_a_missing_extra_and_a_forecast_are_refused(monkeypatch, capsys):
    monkeypatch.setattr(library, "find_spec", lambda name: None)
    monkeypatch.setattr(library, "imputation", library.imputation.__wrapped__)
    for regime, cure in (("SensorSpace", "pip install 'ffbench[pypots]'"), ("Forecast", "cannot forecast")):
        config = write_config("run", data(regime, stations()), tiny_model("pypots"))
        assert cure in refusal(capsys, "fit", "--config", config)


@with_pypots
@pytest.mark.parametrize(
    ("imputer", "arguments", "regime"),
    [
        ("SAITS", {"n_layers": 1}, "SensorSpace"),
        ("BRITS", {"rnn_hidden_size": 8}, "Holdout"),
        ("CSDI", {"n_layers": 1, "n_channels": 4, "n_diffusion_steps": 2}, "SensorSpace"),
        ("LOCF", {}, "Holdout"),
    ],
)
def test_trains_reloads_and_does_not_leak(imputer, arguments, regime):
    model = tiny_model("pypots", imputer=imputer, arguments=arguments, window=8, epochs=1, samples=2)
    dataset = data(regime, stations())
    folder = fit("first", dataset, model)
    assert set(scores(folder)["model"]) == {f"pypots_{imputer.lower()}"}
    assert np.isfinite(scores(folder)["mean"]).all()
    run("test", "--ckpt_path", folder / "best.ckpt", "--config", "first.yaml", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores(folder))
    assert_no_leak(folder, dataset, model)


@with_pypots
def test_locf_is_pandas_forward_fill_in_any_order_of_the_sensors():
    model, split = fitted("locf")
    record, order = split.training_record, torch.arange(12).flip(0)
    queries = Queries.at_sensors(record.positions[order], torch.zeros(70, dtype=torch.long), torch.arange(10, 80))
    found = model.predict(Observations(record.positions[order], record.values[order]), queries).mean
    np.testing.assert_allclose(found, pd.DataFrame(record.values[11]).ffill()[10:], rtol=1e-6)


@with_pypots
def test_saits_learns_a_wave_and_answers_anywhere():
    model, split = fitted("SAITS", {"n_layers": 1, "batch_size": 8}, steps=240, window=8, epochs=8)
    record, examples = split.training_record, split.validation
    errors = model.predict(record, examples.queries).mean - examples.values
    assert (errors.square().nanmean(0).sqrt() < 0.4 * model.std).all()

    queries = Queries.anywhere(torch.tensor([[5000.0, 5000.0, 2.0]]))
    moved, short = replace(record, positions=record.positions + 1), replace(record, values=record.values[:, :5])
    for other in (record, moved, short):
        assert model.predict(other, queries).mean[0, 0].item() == pytest.approx(np.sin(np.pi / 10 + 0.25), abs=0.3)


@with_pypots
@pytest.mark.parametrize(
    ("imputer", "arguments", "complaint"),
    [
        ("SAITZ", {}, "such as SAITS"),
        ("SAITS", {"saving_path": "here"}, "cannot hold 'saving_path'"),
        ("DLinear", {}, "needs moving_avg_window_size"),
        ("LOCF", {"first_step_imputation": "other"}, "LOCF failed"),
        ("GPT4TS", {}, "downloads a language model"),
    ],
)
def test_wrong_settings_are_refused(imputer, arguments, complaint, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    with pytest.raises(FFBenchError, match=complaint):
        fitted(imputer, arguments)


@with_pypots
def test_the_import_leaves_no_folder_of_settings():
    library.imputation()
    assert not sys.modules["tsdb.utils.config"].PYPOTS_ECOSYSTEM_HOME_PATH.exists()
