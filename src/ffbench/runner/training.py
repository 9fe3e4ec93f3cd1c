"""Training one fold."""

from pathlib import Path
from typing import Any

import torch

from ffbench.core.errors import require
from ffbench.core.stopping import stoppable
from ffbench.evaluation.callback import Evaluation
from ffbench.models import Model, Network
from ffbench.models.checkpoint import Fold, History
from ffbench.models.progress import Progress
from ffbench.models.trainers import listed, make_trainer
from ffbench.runner.checkpoints import SafeCheckpointIO
from ffbench.runner.folder import write_config
from ffbench.runner.logs import FoldLogger
from ffbench.runner.parser import Runner
from ffbench.runner.run_checkpoint import RunCheckpoint
from ffbench.runner.time_cap import affordable_steps, clock


def bound_model(runner: Runner, prepared: bool = False) -> Model:
    """A new model with seeded weights for the regime's current fold; if ``prepared``, ready for its first step."""
    model, split = runner.new_model(), runner.regime.current
    torch.manual_seed(runner.seed)
    if prepared:
        model.prepare(split.problem, split.training_record, split.validation)
    else:
        model.bind(split.problem)
    return model.train()


def train_fold(
    runner: Runner, history: History, fold: int, folder: Path, loggers: list[FoldLogger], resume: Path | None
) -> None:
    """Bring ``history.folds[fold]`` to its end. The regime must have that fold selected."""
    regime = runner.regime
    if fold == len(history.folds):
        history.folds.append(Fold(regime.current.problem.to_plain(), regime.current.fingerprints))
        resume = None
    require(
        history.folds[fold].fingerprints == regime.current.fingerprints,
        "The data have changed since this run began, so it cannot resume; restore them or start a new run.",
    )
    if history.folds[fold].done:
        return

    arguments = runner.trainer_arguments()
    start = clock(arguments["accelerator"])
    model = bound_model(runner, prepared=resume is None)
    history.folds[fold].seconds += clock(arguments["accelerator"]) - start
    if history.seconds_cap and fold == 0 and resume is None and isinstance(model, Network):
        left = history.seconds_cap - history.folds[0].seconds
        arguments["max_steps"] = _cap_steps(runner, history, model, arguments, left)
        write_config(folder, runner.settings)
    title = model.label if regime.folds == 1 else f"{model.label}, fold {fold + 1}/{regime.folds}"
    progress = Progress(title, arguments["enable_progress_bar"] is not False)
    arguments |= {
        "max_epochs": -1 if arguments["max_epochs"] is None else arguments["max_epochs"],
        "log_every_n_steps": 1,
        "enable_progress_bar": False,
        "logger": [*loggers, *listed(arguments["logger"])],
        "callbacks": [Evaluation(), progress, *listed(arguments["callbacks"]), RunCheckpoint(folder, history, model)],
        "plugins": [SafeCheckpointIO(), *listed(arguments["plugins"])],
        "default_root_dir": folder,
    }
    with stoppable(held=True):  # until RunCheckpoint has saved
        make_trainer(arguments).fit(model, datamodule=regime, ckpt_path=resume, weights_only=True)


def _cap_steps(runner: Runner, history: History, model: Model, arguments: dict[str, Any], seconds: float) -> int:
    """Limit the run to the steps that the prepared ``model`` takes in ``seconds``. Returns the trainer's limit."""
    wanted, _ = model.schedule(arguments["max_steps"], arguments["max_epochs"])
    steps, once = affordable_steps(model, runner.regime, arguments, seconds)
    history.folds[0].seconds += once
    if steps < wanted:
        runner.limit_steps(steps)
        history.config["trainer"]["max_steps"] = steps
    return runner.settings["trainer"]["max_steps"]
