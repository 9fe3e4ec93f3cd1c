"""Weights & Biases. Nothing here runs, and wandb is not imported, unless the user asks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ffbench.core.errors import FFBenchError
from ffbench.core.files import write_text
from ffbench.evaluation.record import Run
from ffbench.runner.configs import Config
from ffbench.runner.logs import WandbLog


def require_account(mode: str | None) -> None:
    """Refuse ``online`` without a key, before the client can prompt for one."""
    if mode != "online":
        return
    import wandb

    cure = "Run `wandb login` or set WANDB_API_KEY, or work offline."
    try:
        known = wandb.login(prompt=False)
    except wandb.Error as error:
        raise FFBenchError(f"W&B refused the login ({error}). {cure}") from error
    if not known:
        raise FFBenchError(f"W&B needs an API key. {cure}")


@contextmanager
def wandb_logger(
    mode: str | None, folder: Path, names: dict[str, str], settings: Config, identity: str | None = None
) -> Iterator[WandbLog | None]:
    """A logger grouped by dataset and regime, whose W&B run ends with the block; None without a ``mode``.

    A fit gives its ``identity``, by which it finds its W&B run again when it resumes.
    """
    if mode is None:
        yield None
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    note = folder / "wandb" / "run-id"
    if identity:  # a W&B agent chooses the id itself
        identity = note.read_text(encoding="utf-8") if note.exists() else os.environ.get("WANDB_RUN_ID", identity)
    try:
        # Lightning's logger would take over the caller's own run, and leave the whole process offline.
        run = wandb.init(
            id=identity,
            resume="allow" if identity else None,
            reinit="create_new",
            name=folder.resolve().name,
            dir=folder,
            project=project(),
            mode="offline" if mode == "offline" else "online",
            group=f"{names['dataset']}/{names['regime']}",
            job_type=names["model"],
            config={**names, "settings": settings},
            allow_val_change=True,
        )
    except wandb.Error as error:
        raise FFBenchError(f"W&B did not start ({' '.join(str(error).split())[:250]}); try offline.") from error
    with run:
        if identity:
            write_text(note, run.id)
        run.define_metric("trainer/global_step")
        run.define_metric("*", step_metric="trainer/global_step", step_sync=True)
        yield WandbLog(experiment=run, save_dir=folder)
    (folder / "wandb" / f"logged-{mode}").touch()


def was_logged(folder: Path, mode: str) -> bool:
    return (folder / "wandb" / f"logged-{mode}").exists()


def leaderboard_key(dataset: str, regime: str, metric: str) -> str:
    """A summary value that only comparable runs have, so that a chart of it shows them alone."""
    return f"leaderboard/{dataset}/{regime}/{metric}"


def project() -> str:
    return os.environ.get("WANDB_PROJECT", "ffbench")


def log_results(logger: WandbLog, run: Run) -> None:
    """Send the score table, each score as a summary value, and the pictures."""
    import pandas as pd

    from ffbench.report.figures import run_figures

    logger.log_table("scores", dataframe=pd.concat([run.scores, run.controls]))
    scores = {f"{row.regime}/{row.variable}/{row.metric}": row.mean for row in run.scores.itertuples()}
    pooled = run.scores.query("variable == 'all' and metric in ('rmse', 'mae')").itertuples()
    scores |= {leaderboard_key(row.dataset, row.regime, row.metric): row.mean for row in pooled}
    logger.experiment.summary.update(scores | {key: run.facts[key] for key in ("fit_seconds", "parameters")})
    for name, figure in run_figures(run).items():
        logger.log_image(name, [figure])
