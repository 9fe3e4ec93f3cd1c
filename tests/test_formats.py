"""Files written by released versions give their old answers. See formats/README.md."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from helpers import refusal, run, scores

import ffbench
from ffbench.runner import load_model

KEPT = Path(__file__).parent / "formats"


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr("ffbench.models.layers.precision.has_bfloat16", lambda device: False)
    monkeypatch.setattr("ffbench.models.hybrid.muon.has_bfloat16", lambda device: False)


def assert_old_answers(folder, kept, columns=slice(None), atol=1e-5):
    old = pd.read_csv(kept / "predictions.csv", dtype={"sensor": str}).iloc[:, 3:].loc[:, columns]
    new = xr.load_dataset(f"{folder}/predictions.nc").reset_coords(drop=True).to_dataframe().dropna()
    np.testing.assert_allclose(new[old.columns], old, rtol=1e-3, atol=atol)


@pytest.mark.parametrize("kept", sorted(KEPT.glob("1_models/*")), ids=lambda path: path.name)
def test_a_checkpoint_gives_its_answers(kept):
    run("test", "--ckpt_path", kept / "best.ckpt", "--out", "again")
    assert_old_answers("again", kept)
    pd.testing.assert_frame_equal(scores("again"), scores(kept), rtol=1e-3)


@pytest.mark.parametrize("name", ["1", "1_hybrid", "1_outage", "2_holdout"])
def test_a_run_gives_its_scores(name):
    run("test", "--ckpt_path", KEPT / name / "best.ckpt", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores(KEPT / name), rtol=1e-4)


def test_run_folders_make_tables():
    run("tables", KEPT / "1")
    assert len(list(Path("tables/figures").iterdir())) == 3
    run("tables", KEPT / "1_outage", "--out", "outage")
    rmse = scores(KEPT / "1_outage").query("metric == 'rmse'")["mean"].iloc[0]
    assert np.isclose(pd.read_csv("outage/heat_outage.csv")["mean"], rmse, rtol=1e-3).any()


def test_a_run_stopped_midway_ends_as_the_unbroken_one():
    run("fit", "--ckpt_path", shutil.copytree(KEPT / "1_stopped", Path("stopped")) / "last.ckpt")
    assert pd.read_csv("stopped/curve.csv")["step"].tolist() == [6, 12]
    assert_old_answers("stopped", KEPT / "1_stopped", ["predicted", "median"], atol=1e-3)


def test_a_run_resumes_although_its_model_has_gained_settings_since():
    Path("stopped").mkdir()
    run("fit", "--ckpt_path", shutil.copy(KEPT / "1_hybrid/best.ckpt", "stopped"))
    pd.testing.assert_frame_equal(scores("stopped"), scores(KEPT / "1_hybrid"), rtol=1e-4)


def test_each_fold_of_a_checkpoint_opens():
    first, last = (load_model(KEPT / "1_models/kfold/best.ckpt", fold=fold) for fold in (0, 2))
    assert first.problem.sensors != last.problem.sensors


def test_a_later_format_is_refused(capsys):
    checkpoint = torch.load(KEPT / "1/best.ckpt", weights_only=True)
    checkpoint["ffbench"]["format"] = 99
    torch.save(checkpoint, "later.ckpt")
    assert "has format 99" in refusal(capsys, "test", "--ckpt_path", "later.ckpt")


def assert_old_fills(new, old, variables, width=0.02):
    for name in variables:
        filled = old[f"{name}_filled"].to_numpy()
        np.testing.assert_array_equal(new[f"{name}_filled"], filled)
        np.testing.assert_allclose(new[name], old[name], atol=0.06 if name == "wind_dir" else 0.006)  # the old rounding
        widths = [np.median(((each[f"{name}_high"] - each[f"{name}_low"]) % 360)[filled]) for each in (new, old)]
        assert widths[0] == pytest.approx(widths[1], rel=width)


@pytest.mark.parametrize("method", ["default", "linear", "smoother", "mean", "idw", "kriging", "hybrid"])
@pytest.mark.parametrize("file", ["readings", "later"])
def test_a_saved_fit_gives_its_estimates(method, file):
    kept = KEPT / "1_fits"
    old = pd.read_csv(kept / f"{method}.csv", index_col=["file", "row"]).loc[file]
    files = kept / f"{file}.csv", kept / "stations.csv"
    new = ffbench.impute(*files, fitted=kept / f"{method}.ckpt", all_stations=True, quiet=True).filled
    if file == "later":  # S2 has no readings there, and is mapped from the others without the fit
        old = old[new.loc[old.index, "station"] != "S2"]
    width = 0.15 if method == "hybrid" else 0.02  # the hybrid's is now scaled about the median, not the mean
    assert_old_fills(new.loc[old.index], old, ["pm25", "temperature", "wind_dir"], width)


def test_a_saved_fit_of_several_methods_opens_and_is_saved_again():
    kept = KEPT / "1_impute"
    files = [kept / "readings.csv", "--sensors", kept / "stations.csv"]
    run("impute", *files, "--fitted", kept / "filled.ckpt", "-o", "again.csv")
    run("impute", *files, "--fitted", "again.ckpt", "-o", "twice.csv")
    old = pd.read_csv(kept / "filled.csv")
    assert_old_fills(pd.read_csv("again.csv"), old, [name for name in old if f"{name}_filled" in old], 0.15)
    assert Path("twice.csv").read_text() == Path("again.csv").read_text()
