"""One row of a comparison: a model's scores over its seeds, or a control's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.evaluation.bootstrap import resampled
from ffbench.evaluation.record import Run

ONE_FRAME = " †"
MEDIAN = " ‡"
FLOOR = "noise floor"
POOLED = "all"
STILL_IMPROVING = 0.01
"""A run was still improving if its last round beat all earlier ones on validation by this share."""
type Key = tuple[str, str]
"""A variable and a metric."""
type Samples = dict[Key, NDArray]


class Score(NamedTuple):
    """``std`` is the bootstrap's, averaged over seeds. ``seed_std`` is that between seeds, if there are several."""

    mean: float
    std: float
    seed_std: float | None = None


@dataclass(eq=False)
class Row:
    """A model with one choice of settings, a control or the noise floor.

    Attributes:
        label: What tables call it.
        name: The model's or control's plain name.
        runs: One per seed. A control has none of its own.
        resample: Gives the scores in each resample of the bootstrap, as far as the runs kept their blocks.
    """

    label: str
    name: str
    scores: dict[Key, Score]
    runs: list[Run] = field(default_factory=list)
    resample: Callable[[], Samples] = dict

    @property
    def plain_label(self) -> str:
        """Without the marks of footnotes."""
        return self.label.removesuffix(MEDIAN).removesuffix(ONE_FRAME)

    @cached_property
    def samples(self) -> Samples:
        return self.resample()

    @property
    def seconds(self) -> float | None:
        """Those of fitting, averaged over seeds."""
        return fmean(run.facts["fit_seconds"] for run in self.runs) if self.runs else None

    @property
    def hardware(self) -> list[str]:
        return sorted(set(map(_hardware, self.runs)))

    @cached_property
    def improving(self) -> bool:
        return any(map(_was_improving, self.runs))


def model_row(label: str, seeds: list[Run], regime: str) -> Row:
    found = defaultdict(list)
    for run in seeds:
        for (_, key), score in _scores(run.scores, regime).items():
            found[key].append(score)
    scores = {}
    for key, own in found.items():
        means = [score.mean for score in own]
        scores[key] = Score(fmean(means), fmean(score.std for score in own), stdev(means) if len(own) > 1 else None)
    return Row(label, seeds[0].facts["model"], scores, seeds, partial(_averaged_samples, seeds, regime))


def yardsticks(runs: list[Run], regime: str) -> list[Row]:
    """The controls that any of ``runs`` scored, and the noise floor if there is one."""
    controls: dict[str, dict[Key, Score]] = defaultdict(dict)
    for run in runs:
        for (name, key), score in _scores(run.controls, regime).items():
            controls[name].setdefault(key, score)
    rows = [
        Row(f"{name} (control)", name, scores, resample=partial(_control_samples, runs, regime, name))
        for name, scores in controls.items()
    ]
    own = _scores(runs[0].scores, regime)
    floor = {(variable, "rmse"): score for (_, (variable, metric)), score in own.items() if metric == "noise_floor"}
    return [*rows, Row(FLOOR, FLOOR, floor)] if floor else rows


def _scores(table: pd.DataFrame, regime: str) -> dict[tuple[str, Key], Score]:
    """By model, variable and metric."""
    lines = zip(
        *(table[name].tolist() for name in ("regime", "model", "variable", "metric", "mean", "std")), strict=True
    )
    return {(model, (variable, metric)): Score(*both) for own, model, variable, metric, *both in lines if own == regime}


def _averaged_samples(seeds: list[Run], regime: str) -> Samples:
    """Nothing unless every seed has its own."""
    samples = [own for run in seeds for own in _samples(run, "blocks", regime).values()]
    if len(samples) < len(seeds):
        return {}
    return {key: np.mean([each[key] for each in samples], 0) for key in samples[0]}


def _control_samples(runs: list[Run], regime: str, name: str) -> Samples:
    return next(filter(None, (_samples(run, "control_blocks", regime).get(name) for run in runs)), {})


@lru_cache(1024)
def _samples(run: Run, table: str, regime: str) -> dict[str, Samples]:
    """Those of each model in a run's ``table`` of blocks. A run stands in several tables, so they are kept."""
    blocks = run.table(table)
    if blocks is None:
        return {}
    return {name: resampled(own) for name, own in blocks[blocks["regime"] == regime].groupby("model")}


def _hardware(run: Run) -> str:
    """What its seconds of fitting were measured on."""
    if run.facts["command"] != "fit":  # which records where it was scored again
        return "unrecorded hardware"
    facts = run.facts["hardware"]
    if facts["device"] != "cpu":
        kind = f"{facts['device']} GPU"
        return f"one {kind}" if facts["processes"] == 1 else f"{facts['processes']} {kind}s"
    threads = facts["threads"] * facts["processes"]
    processor = facts.get("processor") or "processor"
    return f"{threads} thread{'s' * (threads > 1)} of a {facts['cores']}-core {processor} ({facts['machine']})"


@lru_cache(1024)
def _was_improving(run: Run) -> bool:
    curve = run.curve()
    if curve is None:
        return False
    criterion = curve["val_nrmse" if "val_nrmse" in curve else "val_rmse"]
    folds = (errors.to_numpy() for _, errors in criterion.groupby(curve["fold"]))
    return any(len(errors) > 1 and errors[-1] < (1 - STILL_IMPROVING) * errors[:-1].min() for errors in folds)
