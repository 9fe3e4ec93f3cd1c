"""The jobs behind ``ffbench fit``, ``test``, ``validate`` and ``predict``. Each takes that command's arguments."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ffbench.core.errors import require
from ffbench.core.stopping import stoppable
from ffbench.evaluation.record import Run
from ffbench.models import Model
from ffbench.models.checkpoint import History, classes_in, portable, read_checkpoint
from ffbench.report.console import print_scores
from ffbench.runner import folder as folders
from ffbench.runner import tracking
from ffbench.runner.configs import Config
from ffbench.runner.logs import CsvLog, FoldLogger
from ffbench.runner.parser import Runner, split_arguments
from ffbench.runner.scoring import Scoring
from ffbench.runner.training import bound_model, train_fold


@stoppable()
def fit(arguments: Sequence[str]) -> Path:
    """Train, restore the best weights, score them and print the table. Returns the run folder."""
    options, files, overrides = split_arguments("fit", arguments)
    resume = options.ckpt_path
    if resume is None:
        runner = Runner("fit", files, overrides)
        history = History(portable(runner.settings), split=options.score or "test", seconds_cap=options.seconds)
    else:
        history, _ = read_checkpoint(resume, classes_in(files))
        runner = Runner("fit", [history.config, *_without_model(files, history)], overrides)
        require(options.seconds is None, "A resumed run keeps its steps; drop --seconds.")
        _require_resumable(resume, options.out, runner, history)
    scoring, regime = Scoring(runner, history, options.score or history.split), runner.regime

    regime.select()
    model = bound_model(runner)  # whatever is impossible fails here, before a folder is made
    limits = runner.settings["trainer"]
    model.schedule(limits["max_steps"], limits["max_epochs"])
    with _recorded(scoring, model, options.out, options.wandb, resume) as (folder, loggers):
        loggers = [CsvLog(folder, name="logs"), *loggers]
        for fold in range(regime.folds):
            if fold:
                regime.select(fold)
            for logger in loggers if regime.folds > 1 else ():
                logger.begin_fold(fold, model.schedule(limits["max_steps"], limits["max_epochs"])[0])
            train_fold(runner, history, fold, folder, loggers, resume)
            scoring.add(history.folds[fold])
    return folder


@stoppable()
def evaluate(command: str, arguments: Sequence[str]) -> Path:
    """Run ``test``, ``validate`` or ``predict`` on a checkpoint, into a folder of its own, which is returned."""
    options, files, overrides = split_arguments(command, arguments)
    if options.ckpt_path is None and any(word == "-h" or word.endswith("help") for word in overrides):
        Runner(command, files, overrides)  # prints the help and exits
    require(options.ckpt_path, f"ffbench {command} needs --ckpt_path RUN/best.ckpt.")
    require(command != "predict" or not options.wandb, "predict has no scores to log; drop --wandb.")
    history, weights = read_checkpoint(options.ckpt_path, classes_in(files))
    history.folds[-1].weights = weights
    runner = Runner(command, [history.config | {"trainer": {}}, *_without_model(files, history)], overrides)
    scoring, regime = Scoring(runner, history, "validation" if command == "validate" else command), runner.regime
    require(
        len(history.folds) == regime.folds,
        f"The checkpoint holds {len(history.folds)} folds and the data have {regime.folds}; "
        "finish the run with `ffbench fit --ckpt_path RUN/last.ckpt`, or drop the --data options.",
    )

    regime.select()
    with _recorded(scoring, scoring.restored(history.folds[0]), options.out, options.wandb) as (folder, _):
        for index, fold in enumerate(history.folds):
            if index:
                regime.select(index)
            scoring.add(fold)
    return folder


def _without_model(files: list[Config], history: History) -> list[Config]:
    """A file may vouch for a checkpoint's model class, but the settings stay those of the trained weights."""
    trained = history.config["model"]["class_path"].rpartition(".")[2]
    for model in (file["model"] for file in files if "model" in file):
        named = model.get("class_path", trained) if isinstance(model, dict) else model
        require(
            str(named).rpartition(".")[2] == trained, f"The checkpoint holds a {trained}, not a {named}; drop that."
        )
    return [{key: value for key, value in file.items() if key != "model"} for file in files]


def _require_resumable(checkpoint: Path, out: Path | None, runner: Runner, history: History) -> None:
    folder = checkpoint.parent
    require(out is None or out.resolve() == folder.resolve(), "A run resumes in its own folder; drop --out.")
    require(
        not (folder / "run.json").exists(),
        f"{folder} has finished. Score it again with `ffbench test --ckpt_path {folder / 'best.ckpt'}`.",
    )
    begun = Runner("fit", [history.config]).settings  # with the defaults of any settings added since
    for key in ("model", "data", "seed_everything"):
        require(runner.settings[key] == begun[key], f"A resumed run cannot change {key}; drop that option.")


@contextmanager
def _recorded(
    scoring: Scoring, model: Model, out: Path | None, wandb: str | None, resume: Path | None = None
) -> Iterator[tuple[Path, list[FoldLogger]]]:
    """Give the block a folder and any W&B logger, then write and show what it scored. Only process zero writes."""
    runner, regime = scoring.runner, scoring.regime
    if not scoring.trainer.is_global_zero:
        yield Path(), []
        return
    tracking.require_account(wandb)
    names = {"dataset": regime.dataset.attrs["name"], "regime": regime.name, "model": model.label}
    title = "_".join([*names.values(), *([] if runner.command == "fit" else [runner.command])])
    place = folders.reopened(resume.parent) if resume else folders.claimed(out, title, runner.settings)
    identity = scoring.history.identity if runner.command == "fit" else None
    with place as folder, tracking.wandb_logger(wandb, folder, names, runner.settings, identity) as logger:
        yield folder, [logger] if logger else []
        scoring.write(folder)
        if scoring.split != "predict":
            run = Run.read(folder)
            print_scores(run)
            if logger:
                tracking.log_results(logger, run)
    print(f"Wrote {folder}")
