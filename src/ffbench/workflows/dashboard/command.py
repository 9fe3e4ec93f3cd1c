"""``ffbench wandb``: uploading finished runs, and the workspace that compares them."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from ffbench.core.errors import FFBenchError, require
from ffbench.evaluation.record import Run
from ffbench.report.comparison import find_runs
from ffbench.runner import configs, tracking


def upload(folders: list[Path], offline: bool = False) -> None:
    """Log each finished run as ``--wandb`` would have. One that has been logged in the same mode is passed over."""
    mode = "offline" if offline else "online"
    runs = find_runs(folders)
    tracking.require_account(mode)
    for run in runs:
        if tracking.was_logged(run.folder, mode):
            print(f"{run.folder} was logged before")
            continue
        names = {key: run.facts[key] for key in ("dataset", "regime", "model")}
        with tracking.wandb_logger(mode, run.folder, names, configs.read(run.folder / "config.yaml")) as logger:
            assert logger is not None
            for step, metrics in _history(run).iterrows():
                logger.log_metrics(metrics.dropna().to_dict(), int(step))
            tracking.log_results(logger, run)
        print(f"Logged {run.folder}")


def _history(run: Run) -> pd.DataFrame:
    """By step, with the folds end to end: the logs, or else the validation curve."""
    paths = sorted(run.folder.glob("logs/version_*/metrics.csv"), key=lambda path: (len(str(path)), path))
    logs, curve = [pd.read_csv(path) for path in paths], run.curve()
    if curve is None:
        logs = logs or [pd.DataFrame({"step": []})]
    elif curve["fold"].nunique() > 1 and not (logs and all("fold" in log for log in logs)):
        steps = curve["step"] + curve["fold"] * curve["step"].max()  # logs without folds cannot be told apart
        logs = [curve[["val_rmse", "fold"]].assign(step=steps)]
    elif not logs:
        logs = [curve[["step", "val_rmse"]]]
    return pd.concat(logs).groupby("step").last()


def workspace(folders: list[Path], entity: str | None = None, dry_run: bool = False) -> None:
    """Save a new view in the W&B project, for the datasets and regimes of the runs under ``folders``."""
    require(find_spec("wandb_workspaces"), 'The workspace needs one more library: pip install "ffbench[workspace]".')
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    view = build_workspace(find_runs(folders), entity or os.environ.get("WANDB_ENTITY", ""))
    if dry_run:
        for section in view.sections:
            print(f"{section.name}: {'; '.join(panel.title for panel in section.panels)}")
        return
    tracking.require_account("online")
    try:
        view.entity = view.entity or wandb.Api().default_entity
        print(f"Saved {view.save().url}")
    except wandb.Error as error:
        raise FFBenchError(f"W&B refused the view ({error}); upload a run first, and check --entity.") from error


def build_workspace(runs: list[Run], entity: str) -> Any:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as views

    def leaderboard(dataset: str, regime: str, metric: str) -> Any:
        key = panels.SummaryMetric(tracking.leaderboard_key(dataset, regime, metric))
        return panels.BarPlot(
            title=f"{regime}: {metric.upper()}", metrics=[key], max_runs_to_show=50, max_bars_to_show=50
        )

    pairs = (
        pd.concat([run.scores[["dataset", "regime"]] for run in runs])
        .drop_duplicates()
        .sort_values(["dataset", "regime"])
    )
    sections = {
        dataset: [leaderboard(dataset, regime, metric) for regime in own["regime"] for metric in ("rmse", "mae")]
        for dataset, own in pairs.groupby("dataset")
    }
    sections["Curves"] = [
        panels.LinePlot(title=name, x="trainer/global_step", y=[name], log_y=True)
        for name in ("val_rmse", "train_loss")
    ]
    sections["Pictures"] = [panels.MediaBrowser(title=name, media_keys=[name]) for name in ("field", "series")]
    shown = [views.Section(name=name, panels=own, is_open=True) for name, own in sections.items()]
    return views.Workspace(entity=entity, project=tracking.project(), name="ffbench comparison", sections=shown)
