"""Scoring a model beside the controls, fold by fold, and recording the result."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ffbench.core.errors import require
from ffbench.core.problem import Problem
from ffbench.core.units import units_of
from ffbench.evaluation import record
from ffbench.evaluation.callback import Evaluation
from ffbench.evaluation.environment import environment
from ffbench.evaluation.results import Outcome, Results
from ffbench.models import InverseDistance, KnownForcing, Linear, Mean, Model, Smoother, SpaceTime
from ffbench.models.assimilation.scope import solvable_equation
from ffbench.models.checkpoint import CURVE, Fold, History
from ffbench.models.past_covariance import PastCovariance
from ffbench.models.progress import Progress
from ffbench.regimes.split import Split, fingerprint
from ffbench.regimes.targets import FieldPoints
from ffbench.runner.parser import Runner
from ffbench.runner.time_cap import clock

CONTROLS = (Mean, Linear, Smoother, InverseDistance, SpaceTime)


def _controls(split: Split) -> list[Callable[[], Model]]:
    """Those of every run, and those that past fields or a known equation make possible."""
    kinds: list[Callable[[], Model]] = [*CONTROLS]
    if split.training_record.past is not None:
        kinds.append(PastCovariance)
    if any(isinstance(targets, FieldPoints) for targets in split.test_targets) and solvable_equation(split.problem):
        kinds.append(KnownForcing)
    return kinds


class Scoring:
    """Collects one run's outcomes. ``split`` is ``test``, ``validation``, or ``predict`` for answers without scores."""

    def __init__(self, runner: Runner, history: History, split: str) -> None:
        self.runner, self.regime, self.history, self.split = runner, runner.regime, history, split
        self.evaluation = Evaluation()
        progress = Progress(enabled=runner.settings["trainer"]["enable_progress_bar"] is not False)
        self.trainer = runner.scoring_trainer([self.evaluation, progress])
        self.outcomes: list[Outcome] = []
        self.controls: dict[str, list[Outcome]] = {}
        self.splits: list[str] = []
        self.seconds = 0.0

    def restored(self, fold: Fold) -> Model:
        """``fold``'s model, if it may be scored on the regime's current fold."""
        trained, now = Problem.from_plain(fold.problem), self.regime.current.problem
        require(
            all(getattr(trained, key) == getattr(now, key) for key in ("channels", "outputs", "domain", "horizon")),
            "The checkpoint was trained on other channels, domain or horizon; drop the --data options or fit anew.",
        )
        current = self.regime.current.fingerprints
        require(
            current["data"] != fold.fingerprints.get("data") or current["split"] == fold.fingerprints["split"],
            "The checkpoint was trained on another split of these readings, so it has seen the targets; fit anew.",
        )
        return self.runner.new_model().restore(fold.problem, fold.weights)

    def add(self, fold: Fold) -> None:
        """Ask ``fold``'s model and the controls about the regime's current fold."""
        self.model = self.restored(fold)
        split = self.regime.current
        self.splits.append(split.fingerprints["split"])
        accelerator = self.trainer.strategy.root_device.type
        start = clock(accelerator)
        self.outcomes += self._ask(self.model, draw=True)
        self.seconds += clock(accelerator) - start
        for kind in _controls(split) if self.split != "predict" else ():
            control = kind()
            control.prepare(split.problem, split.training_record, split.validation)
            self.controls.setdefault(control.label, []).extend(self._ask(control, draw=False))

    def _ask(self, model: Model, draw: bool) -> list[Outcome]:
        self.regime.draws_snapshots = draw
        if self.split == "predict":
            self.trainer.predict(model, datamodule=self.regime, return_predictions=False)
        else:
            ask = self.trainer.test if self.split == "test" else self.trainer.validate
            ask(model, datamodule=self.regime, verbose=False)
        return self.evaluation.outcomes

    def write(self, folder: Path) -> None:
        results = Results(self.model.label, self.outcomes)
        record.write_arrays(folder / "predictions.nc", results.predictions())
        if (field := results.field()) is not None:
            record.write_arrays(folder / "field.nc", field)
        if self.split != "predict":
            controls = [Results(name, outcomes) for name, outcomes in self.controls.items()]
            record.write_table(folder / "controls.csv", pd.concat([each.scores for each in controls]))
            record.write_table(folder / "control_blocks.csv", pd.concat([each.blocks for each in controls]), digits=12)
            record.write_table(folder / "blocks.csv", results.blocks, digits=12)
            record.write_table(folder / "scores.csv", results.scores)
        rows = [[*row, index] for index, fold in enumerate(self.history.folds) for row in fold.curve]
        record.write_table(folder / "curve.csv", pd.DataFrame(rows, columns=[*CURVE, "fold"]))
        record.write_facts(folder, self._facts())

    def _facts(self) -> dict[str, Any]:
        attributes, folds, settings = self.regime.dataset.attrs, self.history.folds, self.runner.settings
        return {
            "identity": self.history.identity,
            "command": self.runner.command,
            "split": self.split,
            "dataset": attributes["name"],
            "regime": self.regime.name,
            "model": self.model.label,
            "units": units_of(self.regime.dataset),
            "horizon": self.regime.horizon,
            "seed": self.history.config.get("seed_everything"),
            "data": {
                "source": attributes["origin"],
                "fingerprint": self.regime.current.fingerprints["data"],
                "split_fingerprint": fingerprint(np.array(self.splits)),
                "equation_fingerprint": fingerprint(np.array(json.dumps(folds[0].problem["equation"]))),
                "trained_on": folds[0].fingerprints.get("data"),
            },
            "model_settings": settings["model"],
            "trainer_settings": self.history.config["trainer"],
            "sees_adjacent_times": self.model.sees_adjacent_times,
            "mae_from_median": any(each.has_own_median for each in self.outcomes),
            "parameters": self.model.parameter_count(),
            "learned": self.model.diagnostics(),
            "fit_seconds": round(sum(fold.seconds for fold in folds), 3),
            "seconds_cap": self.history.seconds_cap,
            "predict_seconds": round(self.seconds, 3),
            **environment(self.trainer.strategy.root_device, self.trainer.world_size),
        }
