"""What the real W&B client records offline, and the view that it would send."""

import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from helpers import data, fit, refusal, run, score, simulation, tiny_model, write_config
from test_schedulers import signalled

from ffbench.evaluation.record import Run
from ffbench.workflows.dashboard.command import _history

WAVES = data("FullField", simulation("ShallowWater"), field_points=500)


@pytest.fixture(autouse=True)
def own_client(monkeypatch):
    """The client reads its settings once, and keeps a service running."""
    import wandb

    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    yield
    wandb.teardown()


def offline_records(path):
    """The records of a .wandb file: a 7-byte header, then LevelDB log blocks that hold protocol buffers."""
    from wandb.proto.wandb_internal_pb2 import Record

    content, place, payload = path.read_bytes(), 7, b""
    while place + 7 <= len(content):
        if -place % 32768 < 7:
            place += -place % 32768
        length, kind = int.from_bytes(content[place + 4 : place + 6], "little"), content[place + 6]
        payload += content[place + 7 : place + 7 + length]
        place += 7 + length
        if kind in (1, 4):  # a whole record, or the last part of one
            yield Record.FromString(payload)
            payload = b""


@pytest.mark.slow
def test_wandb_offline_records_the_run():
    config = write_config("tiny", WAVES, tiny_model("fieldformer"))
    run("fit", "--config", config, "--wandb", "offline", "--out", "run")
    (file,) = Path("run/wandb").glob("offline-run-*/*.wandb")
    records = list(offline_records(file))
    started = next(record.run for record in records if record.HasField("run"))
    assert (started.run_group, started.job_type) == ("swe/full_field", "fieldformer")
    settings = {item.key: json.loads(item.value_json) for item in started.config.update}["settings"]
    assert settings["model"]["init_args"]["width"] == 16
    logged = {item.key or item.nested_key[0] for record in records for item in record.history.item}
    assert {"train_loss", "val_rmse", "gamma/x", "gamma/t", "scores", "series", "field"} <= logged
    assert len(list(file.parent.rglob("*.png"))) == 3
    assert "WANDB_MODE" not in os.environ
    assert "wandb" not in Path("run/config.yaml").read_text()


@pytest.mark.slow
def test_a_finished_run_is_uploaded_once_and_has_its_leaderboards(capsys, monkeypatch):
    folder = fit("run", WAVES, tiny_model("fieldformer"))
    for _ in range(2):
        run("wandb", "upload", "run", "--offline")
    (file,) = Path("run/wandb").glob("offline-run-*/*.wandb")
    records = list(offline_records(file))
    logged = {item.key or item.nested_key[0] for record in records for item in record.history.item}
    summary = {item.key or item.nested_key[0]: item.value_json for record in records for item in record.summary.update}
    assert {"train_loss", "val_rmse", "trainer/global_step", "scores", "series", "field"} <= logged
    assert float(summary["leaderboard/swe/sensor_space/rmse"]) == score(folder)

    sent = []
    monkeypatch.setattr("ffbench.runner.tracking.require_account", lambda mode: None)
    monkeypatch.setattr("wandb_workspaces.workspaces.Workspace.url", "the address")
    monkeypatch.setattr(
        "wandb_workspaces.workspaces.Workspace.save", lambda view: sent.append(view._to_model()) or view
    )
    run("wandb", "workspace", "run", "--dry-run")
    assert not sent
    assert "swe: full_field: RMSE" in capsys.readouterr().out
    run("wandb", "workspace", "run", "--entity", "team")
    request = sent[0].model_dump_json(by_alias=True)
    assert (sent[0].entity, sent[0].project) == ("team", "ffbench")
    assert set(re.findall(r"leaderboard/[\w/]+", request)) == {key for key in summary if key.startswith("leaderboard")}


@pytest.mark.slow
def test_wandb_online_without_a_key_is_refused_before_training(capsys, monkeypatch, tmp_path):
    monkeypatch.delenv("WANDB_API_KEY", raising=False)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    config = write_config("tiny", WAVES, tiny_model("mean"))
    assert "wandb login" in refusal(capsys, "fit", "--config", config, "--wandb", "online")
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_resumed_fit_continues_its_wandb_run_with_the_folds_end_to_end():
    config = write_config("tiny", data("Holdout", folds=3), tiny_model("fieldformer"))
    assert signalled(["--config", config, "--wandb", "offline", "--out", "run"], 5) == 143
    run("fit", "--ckpt_path", "run/last.ckpt", "--wandb", "offline")
    files = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))
    records = [record for file in files for record in offline_records(file)]
    assert len(files) == 2
    assert len({record.run.run_id for record in records if record.HasField("run")}) == 1
    rows = [{item.key or item.nested_key[0]: item.value_json for item in each.history.item} for each in records]
    validated = [(int(row["trainer/global_step"]), int(row["fold"])) for row in rows if "val_rmse" in row]
    assert validated == [(1, 0), (3, 0), (5, 1), (7, 1), (9, 2), (11, 2)]


def test_an_upload_keeps_every_folds_curve():
    folder = fit("run", data("Holdout", folds=2), tiny_model("fieldformer"))
    expected = pd.read_csv(folder / "curve.csv")["val_rmse"].tolist()
    assert _history(Run.read(folder))["val_rmse"].dropna().tolist() == pytest.approx(expected)
    logs = folder / "logs/version_0/metrics.csv"
    pd.read_csv(logs).drop(columns="fold").eval("step = step % 4").to_csv(logs, index=False)  # as 0.2.0 wrote them
    assert _history(Run.read(folder))["val_rmse"].to_dict() == dict(zip([2, 4, 6, 8], expected, strict=True))
