"""Training one fold."""

from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.loggers import Logger

from ffbench.core.errors import require, require_at_least
from ffbench.evaluation.callback import Evaluation
from ffbench.models import Model, Solved
from ffbench.runner.checkpoints import Fold, History, SafeCheckpointIO
from ffbench.runner.keeper import Keeper
from ffbench.runner.parser import Runner, make_trainer
from ffbench.runner.progress import Progress


def bound_model(runner: Runner) -> Model:
    """A new model with seeded weights, for the regime's current fold."""
    model = runner.new_model()
    torch.manual_seed(runner.seed)
    model.bind(runner.regime.problem)
    return model.train()


def schedule(model: Model, arguments: dict[str, Any]) -> tuple[int, int]:
    """The steps in all and per round: the model's budget, unless the user set the trainer's own limits."""
    budget, steps, rounds = model.budget, arguments["max_steps"], arguments["max_epochs"]
    steps = budget.steps if steps == -1 else steps
    require_at_least(1, max_steps=steps, max_epochs=1 if rounds is None else rounds)
    if isinstance(model, Solved):
        return 1, 1
    per_round = budget.steps_per_round(steps)
    if rounds is None:
        return steps, per_round
    return rounds * per_round if arguments["max_steps"] == -1 else min(steps, rounds * per_round), per_round


def train_fold(
    runner: Runner, history: History, fold: int, folder: Path, loggers: list[Logger], resume: Path | None
) -> None:
    """Bring ``history.folds[fold]`` to its end. The regime must have that fold selected."""
    regime = runner.regime
    if fold == len(history.folds):
        history.folds.append(Fold(regime.problem.to_plain(), regime.fingerprints()))
        resume = None
    require(
        history.folds[fold].fingerprints == regime.fingerprints(),
        "The data have changed since this run began, so it cannot resume; restore them or start a new run.",
    )
    if history.folds[fold].done:
        return

    model, arguments = bound_model(runner), runner.trainer_arguments()
    keeper = Keeper(folder, history, model, regime.validation_examples())
    if resume is None:
        model.calibrate(regime.training_record, regime.validation_examples())
    steps, per_round = schedule(model, arguments)
    regime.serve(model.sampling, per_round, runner.seed)

    title = model.label if regime.folds == 1 else f"{model.label}, fold {fold + 1}/{regime.folds}"
    progress = Progress(title, arguments["enable_progress_bar"] is not False)
    clip = arguments["gradient_clip_val"]
    arguments |= {
        "max_steps": steps,
        "max_epochs": -1,
        "gradient_clip_val": model.budget.clip if clip is None else clip,
        "reload_dataloaders_every_n_epochs": 1,  # the last round may be short
        "log_every_n_steps": 1,
        "enable_progress_bar": False,
        "logger": [*loggers, *_listed(arguments["logger"])],
        "callbacks": [Evaluation(regime), progress, *_listed(arguments["callbacks"]), keeper],
        "plugins": [SafeCheckpointIO(), *_listed(arguments["plugins"])],
        "default_root_dir": folder,
    }
    make_trainer(arguments).fit(model, datamodule=regime, ckpt_path=resume, weights_only=True)


def _listed(value: Any) -> list[Any]:
    return [] if value is None or isinstance(value, bool) else value if isinstance(value, list) else [value]
