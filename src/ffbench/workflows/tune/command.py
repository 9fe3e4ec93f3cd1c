"""``ffbench tune``: short trials of one model on one dataset, judged on validation. The test is never scored."""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import optuna
import pandas as pd
import yaml
from optuna.trial import TrialState, create_trial

from ffbench.core.errors import FFBenchError, require, require_at_least
from ffbench.core.files import require_writable, write_text
from ffbench.core.stopping import stoppable
from ffbench.models.checkpoint import History, portable
from ffbench.runner.configs import Config
from ffbench.runner.folder import RUNS, locked, safe_name
from ffbench.runner.parser import Runner, positive, split_arguments
from ffbench.runner.training import bound_model, train_fold
from ffbench.workflows.tune.space import Space, as_arguments, read_entries, shipped_entries

SEARCH_FILE = "search.json"
RANDOM_TRIALS = 5
"""The trials before Optuna's model of the scores takes over."""
DIGITS = 3


def _options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "ffbench tune",
        description="Search a model's settings on validation. It takes the configs and settings of ffbench fit.",
        allow_abbrev=False,
        exit_on_error=False,
    )
    parser.add_argument("--trials", type=int, default=12, help="in all, with the starting settings (default: 12)")
    parser.add_argument("--seconds", type=positive, default=20.0, help="training time per trial and fold (default: 20)")
    parser.add_argument("--space", type=Path, help="a file of the settings to search, in place of the model's own")
    parser.add_argument("--out", type=Path, help="the folder (default: runs/tuning/DATASET_REGIME_MODEL)")
    return parser


@stoppable()
def tune(arguments: Sequence[str]) -> Path:
    """Run the trials that are missing, and return the model file with the best settings.

    ``arguments`` are the command's.
    """
    options, files, overrides = split_arguments("tune", arguments, _options())
    require_at_least(1, trials=options.trials)
    start = Runner("fit", files, overrides)
    start.regime.select()
    label = bound_model(start).label
    entries = read_entries(options.space) if options.space else shipped_entries(label, start.settings)
    require(entries, f"{label} has no settings to search; name some with --space.")
    space = Space.around(entries, start.settings)
    name = f"{start.regime.dataset.attrs['name']}_{start.regime.name}_{label}"
    folder = options.out or RUNS / "tuning" / safe_name(name)
    search = {
        "config": portable(start.settings),
        "data": start.regime.current.fingerprints,
        "space": entries,
        "seconds": options.seconds,
    }

    def runner_of(values: dict[str, Any]) -> Runner:
        runner = Runner("fit", files, [*overrides, *as_arguments(values), "--trainer.enable_progress_bar=false"])
        runner.regime = start.regime  # which has loaded the data
        return runner

    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        require_writable(folder / SEARCH_FILE)
        trials = _finished_trials(folder, search)
        while len(trials) < options.trials:
            values = _next_values(space, trials, start.seed)
            try:
                result = _trial(runner_of(values), options.seconds)
            except FFBenchError as error:
                if not trials:  # the starting settings are the user's own
                    raise
                result = {"val_nrmse": None, "steps": None, "failure": str(error)}
            trials.append({"values": values, **result})
            write_text(folder / SEARCH_FILE, json.dumps(search | {"trials": trials}, indent=1) + "\n")
            print(f"[{len(trials)}/{options.trials}] {_described(trials[-1])}", flush=True)
        best = min((trial for trial in trials if not trial["failure"]), key=lambda trial: trial["val_nrmse"])
        heading = f"# The best of {len(trials)} trials of {options.seconds:g} seconds on the validation of {name}.\n"
        path = folder / f"{safe_name(label)}.yaml"
        write_text(path, heading + yaml.safe_dump(runner_of(best["values"]).model_file(), sort_keys=False))
        write_text(folder / "trials.csv", _table(trials).to_csv(index_label="trial"))
    print(f"Best: {_described(best)}\nThe starting settings scored {trials[0]['val_nrmse']:.5g}. Wrote {path}")
    return path


def _finished_trials(folder: Path, search: Config) -> list[Config]:
    """Those of an earlier start of the same search."""
    if not (folder / SEARCH_FILE).exists():
        require(not any(folder.glob("[!.]*")), f"{folder} holds other files; choose another --out.")
        return []
    try:
        earlier = json.loads((folder / SEARCH_FILE).read_bytes())
        trials = earlier.pop("trials")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FFBenchError(f"{folder / SEARCH_FILE} is damaged; choose another --out.") from error
    require(
        earlier == json.loads(json.dumps(search)),
        f"{folder} holds a search with other settings, data or seconds; choose another --out.",
    )
    return trials


def _next_values(space: Space, trials: list[Config], seed: int) -> dict[str, Any]:
    """They depend on the finished trials alone, so a search that was stopped goes on as it would have."""
    if not trials:
        return space.start
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=(seed + len(trials)) % 2**32)
    study = optuna.create_study(sampler=sampler)
    worst = max(trial["val_nrmse"] or 0.0 for trial in trials)
    for trial in trials:
        score = 2 * worst if trial["failure"] else trial["val_nrmse"]
        study.add_trial(
            create_trial(
                state=TrialState.COMPLETE, value=score, params=trial["values"], distributions=space.distributions
            )
        )
    values = study.ask(space.distributions).params
    return {option: _rounded(values[option], each) for option, each in space.distributions.items()}


def _rounded(value: Any, distribution: Any) -> Any:
    if not isinstance(value, float):
        return value
    return min(max(float(f"{value:.{DIGITS}g}"), distribution.low), distribution.high)


def _trial(runner: Runner, seconds: float) -> Config:
    history, regime = History(portable(runner.settings), seconds_cap=seconds), runner.regime
    with tempfile.TemporaryDirectory() as scratch:
        for fold in range(regime.folds):
            if regime.folds > 1:
                regime.select(fold)
            train_fold(runner, history, fold, Path(scratch), [], None)
    require(history.folds[0].curve, "Trials are judged on validation; drop the trainer settings that turn it off.")
    steps = history.folds[0].curve[-1][0]
    return {"val_nrmse": fmean(fold.nrmse for fold in history.folds), "steps": steps, "failure": None}


def _described(trial: Config) -> str:
    outcome = f"failed ({trial['failure']})" if trial["failure"] else f"val_nrmse {trial['val_nrmse']:.5g}"
    return f"{outcome} with {' '.join(as_arguments(trial['values']))}"


def _table(trials: list[Config]) -> pd.DataFrame:
    rows = [
        {key: trial[key] for key in ("val_nrmse", "steps")}
        | dict(argument[2:].split("=", 1) for argument in as_arguments(trial["values"]))
        | {"failure": trial["failure"]}
        for trial in trials
    ]
    return pd.DataFrame(rows, range(1, len(rows) + 1)).astype({"steps": "Int64"})
