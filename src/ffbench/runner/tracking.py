"""Weights & Biases. Nothing here runs, and wandb is not imported, unless the user asks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lightning.pytorch.loggers import WandbLogger

from ffbench.core.errors import FFBenchError
from ffbench.evaluation.record import Run
from ffbench.runner.configs import Config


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
    mode: str | None, folder: Path, names: dict[str, str], settings: Config
) -> Iterator[WandbLogger | None]:
    """A logger grouped by dataset and regime, whose W&B run ends with the block; None without a ``mode``."""
    if mode is None:
        yield None
        return
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    logger = WandbLogger(
        name=folder.name,
        save_dir=folder,
        project=project(),
        offline=mode == "offline",
        mode=mode,
        group=f"{names['dataset']}/{names['regime']}",
        job_type=names["model"],
        config={**names, "settings": settings},
    )
    with logger.experiment:
        yield logger
    (folder / "wandb" / f"logged-{mode}").touch()


def was_logged(folder: Path, mode: str) -> bool:
    return (folder / "wandb" / f"logged-{mode}").exists()


def leaderboard_key(dataset: str, regime: str, metric: str) -> str:
    """A summary value that only comparable runs have, so that a chart of it shows them alone."""
    return f"leaderboard/{dataset}/{regime}/{metric}"


def project() -> str:
    return os.environ.get("WANDB_PROJECT", "ffbench")


def log_results(logger: WandbLogger, run: Run) -> None:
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
