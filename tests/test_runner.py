"""The run folder, resuming, checkpoints and errors, in this process."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
import yaml
from helpers import (
    assert_same_weights,
    data,
    fit,
    refusal,
    run,
    score,
    scores,
    simulation,
    stations,
    tiny_model,
    write_config,
)
from lightning.pytorch import Callback

from ffbench.cli import main
from ffbench.core.records import Prediction
from ffbench.models import Linear, Mean, SpaceTime
from ffbench.sources import ShallowWater

pytestmark = pytest.mark.usefixtures("one_control")

WAVES = data("FullField", simulation("ShallowWater"), field_points=500)
MODEL = tiny_model("fieldformer", dropout=0.1, budget={"steps": 11, "batch_size": 8, "rounds": 4})


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("finished"))
        return fit("run", WAVES, MODEL)


def test_the_run_folder(finished):
    names = "best.ckpt blocks.csv config.yaml controls.csv curve.csv field.nc last.ckpt logs predictions.nc run.json"
    assert {path.name for path in finished.iterdir()} == {*names.split(), "scores.csv", "control_blocks.csv"}
    table = scores(finished)
    assert ",".join(table) == "dataset,regime,model,variable,metric,mean,std,low,high,n"
    assert table.groupby("regime")["variable"].agg(set).to_dict() == {
        "sensor_space": {"eta", "all"},
        "full_field": {"eta", "u", "v", "all"},
    }
    assert pd.read_csv(finished / "curve.csv")["step"].tolist() == [3, 6, 9, 11]
    facts = json.loads((finished / "run.json").read_text())
    assert {"format", "seed", "versions", "git_commit", "hardware", "parameters", "predict_seconds"} < set(facts)
    assert "gamma/t" in pd.read_csv(finished / "logs/version_0/metrics.csv")

    predictions = xr.load_dataset(finished / "predictions.nc")
    error = predictions["predicted"] - predictions["observed"]
    assert error.dims == ("sensor", "time", "channel")
    assert int(error.count()) == 54
    assert score(finished) == pytest.approx(float(np.sqrt((error**2).mean())), rel=1e-5)
    blocks = pd.read_csv(finished / "blocks.csv").query("regime == 'sensor_space'")
    assert score(finished, "mae") == pytest.approx(blocks["absolute_error"].sum() / blocks["n"].sum(), rel=1e-5)
    field = xr.load_dataset(finished / "field.nc")
    assert dict(field["predicted"].sizes) == {"time": 4, "x": 12, "y": 12, "channel": 3}


def test_the_printed_table_has_the_best_control(capsys, monkeypatch):
    monkeypatch.setattr("ffbench.runner.scoring.CONTROLS", (Mean, Linear, SpaceTime))
    folder = fit("run", data("SensorSpace", stations()), tiny_model("mean"))
    best = pd.read_csv(folder / "controls.csv").query("variable == 'a' and metric == 'rmse'").nsmallest(1, "mean")
    assert f"{best['mean'].item():#.4g} {best['model'].item()}" in capsys.readouterr().out
    assert best["mean"].item() < score(folder, variable="a")


def test_streaming_the_whole_field_gives_its_exact_score(finished):
    run("test", "--ckpt_path", finished / "best.ckpt", "--data.field_points", "all", "--out", "all")
    u = ShallowWater(**WAVES["init_args"]["source"]["init_args"]).load()["field"].sel(component="u")
    assert score("all", variable="u") == pytest.approx(float(np.sqrt((u**2).mean())), rel=1e-5)


def test_config_yaml_repeats_the_run_and_another_seed_does_not(finished):
    run("fit", "--config", finished / "config.yaml", "--out", "same")
    run("fit", "--config", finished / "config.yaml", "--out", "other", "--seed_everything", 7)
    assert Path("same/scores.csv").read_bytes() == (finished / "scores.csv").read_bytes()
    assert score("other") != score(finished)


def test_validate_and_predict(finished):
    run("validate", "--ckpt_path", finished / "best.ckpt", "--out", "validated")
    assert score("validated") == pytest.approx(pd.read_csv(finished / "curve.csv")["val_rmse"].min(), rel=1e-5)
    run("predict", "--ckpt_path", finished / "best.ckpt", "--out", "predicted")
    for name in ("predictions.nc", "field.nc"):
        xr.testing.assert_equal(xr.load_dataset(f"predicted/{name}"), xr.load_dataset(finished / name))


class Crash(Callback):
    """Fails at the start of the given training batch, counted over all folds."""

    def __init__(self, batch: int):
        self.batch = batch

    def on_train_batch_start(self, *_):
        Crash.seen += 1
        if Crash.seen == self.batch:
            raise ZeroDivisionError


def interrupted(dataset, batch, model=MODEL):
    Crash.seen = 0
    callbacks = [{"class_path": "test_runner.Crash", "init_args": {"batch": batch}}]
    config = write_config("crash", dataset, model, trainer={"callbacks": callbacks})
    with pytest.raises(ZeroDivisionError):
        main(["fit", "--config", str(config), "--out", "crashed"])
    assert not Path("crashed/scores.csv").exists()
    return Path("crashed").rename("moved")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dataset", "batch"), [(WAVES, 8), (data("Holdout", folds=3), 12), (data("Holdout", folds=3), 19)]
)
def test_a_resumed_run_ends_as_an_unbroken_one(dataset, batch):
    whole, folder = fit("whole", dataset, MODEL), interrupted(dataset, batch)
    run("fit", "--ckpt_path", folder / "last.ckpt")
    assert_same_weights(whole / "last.ckpt", folder / "last.ckpt")
    pd.testing.assert_frame_equal(scores(folder), scores(whole))
    run("test", "--ckpt_path", folder / "best.ckpt", "--out", "again")
    pd.testing.assert_frame_equal(scores("again"), scores(whole))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["hybrid", "svgp", "siren_pinn"])
def test_models_with_state_of_their_own_resume_exactly(name):
    model = tiny_model(name, steps=6)
    whole, folder = fit("whole", WAVES, model), interrupted(WAVES, 5, model)
    run("fit", "--ckpt_path", folder / "last.ckpt")
    assert_same_weights(whole / "last.ckpt", folder / "last.ckpt")


def test_a_resumed_run_cannot_change_its_model(capsys):
    folder = interrupted(WAVES, 5)
    assert "cannot change model" in refusal(capsys, "fit", "--ckpt_path", folder / "last.ckpt", "--model.radius", 1)


class Worsening(Callback):
    def on_train_epoch_start(self, trainer, model):
        model.head[-1].bias.data += 10 * trainer.current_epoch


def test_patience_stops_the_run_and_the_best_weights_are_scored():
    model = tiny_model("fieldformer", budget={"steps": 20, "batch_size": 8, "rounds": 10, "patience": 2})
    folder = fit("run", WAVES, model, "--trainer.callbacks=test_runner.Worsening", "--score=validation")
    curve = pd.read_csv(folder / "curve.csv")["val_rmse"]
    assert len(curve) == 3
    assert score(folder) == pytest.approx(curve[0], rel=1e-5)


@pytest.mark.parametrize(("option", "steps"), [("max_steps=5", [2, 4, 5]), ("max_epochs=2", [3, 6])])
def test_the_trainers_limits_override_the_budget(option, steps):
    assert pd.read_csv(fit("run", WAVES, MODEL, f"--trainer.{option}") / "curve.csv")["step"].tolist() == steps


def test_a_second_run_never_overwrites_the_first(finished, capsys):
    before = (finished / "run.json").read_bytes()
    config = finished / "config.yaml"
    assert "not an empty folder" in refusal(capsys, "fit", "--config", config, "--out", finished)
    assert "not an empty folder" in refusal(capsys, "test", "--ckpt_path", finished / "best.ckpt", "--out", finished)
    assert "has finished" in refusal(capsys, "fit", "--ckpt_path", finished / "last.ckpt")
    assert (finished / "run.json").read_bytes() == before
    for _ in range(3):
        run("fit", "--config", config, "--model", "mean")
    assert len(list(Path("runs").glob("*/scores.csv"))) == 3


def test_a_model_file_replaces_the_experiments_model_whole(finished):
    run("fit", "--config", finished / "config.yaml", "--model", "siren", "--trainer.max_steps", 1, "--out", "run")
    assert yaml.safe_load(Path("run/config.yaml").read_text())["model"]["init_args"]["width"] == 256


def test_a_local_file_wins_over_a_shipped_one():
    Path("experiments").mkdir()
    write_config("experiments/swe_fieldformer", data(), "models/mean.yaml")
    run("fit", "--config", "experiments/swe_fieldformer.yaml", "--out", "run")
    assert scores("run").loc[0, ["dataset", "model"]].tolist() == ["heat", "mean"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--model.widht 3", "'model.widht' is not a setting; did you mean 'width'?"),
        ("--model.budget.stepz 3", "did you mean 'budget.steps'?"),
        ("--data.source.gird 3", "'data.source.gird' is not a setting; did you mean 'grid'?"),
        ("--trainer.devcies 2", "did you mean 'trainer.devices'?"),
        ("--model.width wide", "model.width: Expected a int"),
        ("--model.width 0", "width is 0"),
        ("--model.heads 3", "multiple of heads"),
        ("--model.radius 9999 --model.tokens null", "over the limit"),
        ("--model fieldfromer", "fieldformer"),
        ("--data.source.duration 50", "unstable"),
        ("--data.source.grid 100000", "over the limit"),
        ("--trainer.precision bf16-mixed", "Drop trainer.precision"),
        ("--trainer.max_steps 0", "max_steps is 0"),
        ("--wandb yes", "invalid choice"),
        ("--config absent.yaml", "no config file"),
    ],
)
def test_bad_settings_are_refused_before_any_folder_is_made(capsys, arguments, message):
    assert message in refusal(capsys, "fit", "--config", write_config("tiny", WAVES, MODEL), *arguments.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("dataset", "model", "message"),
    [
        (data("FullField", stations()), MODEL, "Full-field scoring needs a simulation"),
        (data("SensorSpace", stations()), tiny_model("siren_pinn"), "physics option needs a simulation"),
        (data("SensorSpace", stations()), tiny_model("assimilation"), "assimilation needs a simulation"),
        (WAVES, {"class_path": "absent.Model"}, "put a module of your own on PYTHONPATH"),
        (WAVES, tiny_model("siren", widht=3), "did you mean 'width'?"),
        (WAVES, tiny_model("siren", budget={"stepz": 3}), "stepz"),
    ],
)
def test_impossible_configs_are_refused(capsys, dataset, model, message):
    assert message in refusal(capsys, "fit", "--config", write_config("pair", dataset, model))
    assert not Path("runs").exists()


class Infinite(Linear):
    def estimate(self, record, queries):
        return Prediction(torch.full((len(queries), 1), torch.inf))


@pytest.mark.parametrize(
    "model", [tiny_model("fourier_mlp", budget={"steps": 40, "learning_rate": 1e30}), "test_runner.Infinite"]
)
def test_what_is_not_finite_is_never_recorded(capsys, model):
    assert "not finite" in refusal(capsys, "fit", "--config", write_config("wild", WAVES, model), "--out", "run")
    assert not list(Path("run").glob("*.csv"))


def test_a_checkpoint_is_not_scored_on_targets_that_it_trained_on(finished, capsys):
    assert "another split" in refusal(capsys, "test", "--ckpt_path", finished / "best.ckpt", "--data.seed", 1)


def test_a_config_does_not_undo_the_overrides_that_a_checkpoint_was_trained_with(capsys):
    folder = fit("run", WAVES, MODEL, "--model.radius=1")
    run("test", "--ckpt_path", folder / "best.ckpt", "--config", "run.yaml", "--out", "again")
    assert score("again") == score(folder)
    assert "holds a FieldFormer" in refusal(capsys, "test", "--ckpt_path", folder / "best.ckpt", "--model", "idw")


def tampered(finished, change):
    checkpoint = torch.load(finished / "best.ckpt", weights_only=True)
    change(checkpoint["ffbench"])
    torch.save(checkpoint, "tampered.ckpt")
    return "tampered.ckpt"


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["config"]["model"].update(class_path="marker.Model"),
        lambda saved: saved["config"]["data"]["init_args"].update(source="marker.Source"),
        lambda saved: saved["config"].update(model="marker.Model"),
    ],
)
def test_a_checkpoint_cannot_import_a_foreign_class(finished, capsys, monkeypatch, change):
    Path("marker.py").write_text("open('imported', 'w').close()")
    monkeypatch.syspath_prepend(".")
    assert "names the class marker." in refusal(capsys, "test", "--ckpt_path", tampered(finished, change))
    assert not Path("imported").exists()


def test_unusable_checkpoints_are_refused(finished, capsys):
    newer = tampered(finished, lambda saved: saved.update(format=99))
    assert "upgrade ffbench" in refusal(capsys, "test", "--ckpt_path", newer)
    pickled = tampered(finished, lambda saved: saved.update(extra=Path("an object")))
    assert "not an ffbench checkpoint" in refusal(capsys, "test", "--ckpt_path", pickled)
    Path("cut.ckpt").write_bytes((finished / "best.ckpt").read_bytes()[:5000])
    assert "damaged" in refusal(capsys, "test", "--ckpt_path", "cut.ckpt")
    shutil.copy(finished / "scores.csv", "text.ckpt")
    assert "damaged" in refusal(capsys, "test", "--ckpt_path", "text.ckpt")
    assert "needs --ckpt_path" in refusal(capsys, "test")
