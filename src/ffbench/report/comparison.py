"""Which runs can be compared, and the rows of each comparison."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.evaluation.bootstrap import is_worse, resampled
from ffbench.evaluation.record import Run

SHOWN = {"rmse": "RMSE", "mae": "MAE", "crps": "CRPS", "coverage": "90% coverage"}
ONE_FRAME = " †"
MEDIAN = " ‡"
NOTES = {ONE_FRAME: "Reads one time step only.", MEDIAN: "MAE is that of the predicted median."}
FLOOR = "noise floor"
STILL_IMPROVING = 0.01
"""A run was still improving if its last round beat all earlier ones on validation by this share."""
Samples = dict[tuple[str, str], NDArray]
"""The resampled scores, by variable and metric."""


@dataclass(eq=False)
class Comparison:
    """Models scored on the very same targets.

    Attributes:
        count: How many test values there are.
        targets: Words that say which targets those are.
        rows: ``model`` as tables call it, its plain ``name``, ``variable``, ``metric``, ``mean``, ``std``, ``seeds``,
            ``seconds``, whether it was still ``improving``, and whether it is ``best`` or cannot be told from that.
        runs: Those of each ``model``.
    """

    name: str
    dataset: str
    regime: str
    count: int
    targets: str
    rows: pd.DataFrame
    runs: dict[str, list[Run]]


def find_runs(folders: list[Path]) -> list[Run]:
    """The finished runs under ``folders`` that were scored on the test split, those of ``fit`` first."""
    found = dict.fromkeys(path.parent.resolve() for folder in folders for path in sorted(folder.rglob("run.json")))
    runs = [Run.read(folder) for folder in found if (folder / "scores.csv").exists()]
    tested = [run for run in runs if run.facts["split"] == "test"]
    require(tested, f"No finished test runs under {', '.join(map(str, folders))}; run `ffbench fit` first.")
    return sorted(tested, key=lambda run: run.facts["command"] != "fit")


def compare(runs: list[Run]) -> list[Comparison]:
    """One comparison per dataset, regime, data fingerprint, split and number of targets."""
    groups = defaultdict(list)
    for run in runs:
        data = run.facts["data"]
        for regime, count in run.scores.groupby("regime")["n"].max().items():
            groups[run.facts["dataset"], regime, data["fingerprint"], data["split_fingerprint"], count].append(run)
    rivals = Counter(key[:2] for key in groups)
    comparisons = []
    for (dataset, regime, data, split, count), members in sorted(groups.items()):
        suffix = f"_{data[:6]}_{split[:6]}_{count}" if rivals[dataset, regime] > 1 else ""
        source = members[0].facts["data"]["source"].rstrip(".")
        targets = f"{dataset}: {count:,} test values (data {data[:6]}, split {split[:6]}). Source: {source}."
        if horizon := members[0].facts["horizon"]:
            targets += f" The horizon is {horizon} step{'s' * (horizon > 1)}, and every control is persistence."
        variants = _variants(members)
        rows = _rows(variants, regime)
        comparisons.append(Comparison(f"{dataset}_{regime}{suffix}", dataset, regime, count, targets, rows, variants))
    return comparisons


def yardsticks(run: Run) -> pd.DataFrame:
    """The scores of a run's controls and its noise floor, by ``model`` as tables call it and by plain ``name``."""
    controls = run.controls.assign(name=run.controls["model"], model=run.controls["model"] + " (control)")
    floor = run.scores.query("metric == 'noise_floor'").assign(model=FLOOR, name=FLOOR, metric="rmse")
    return pd.concat([controls, floor])


def _variants(runs: list[Run]) -> dict[str, list[Run]]:
    """The seeds of each model and its settings, by their label."""
    variants: dict[tuple[str, str], dict[int, Run]] = defaultdict(dict)
    for run in runs:  # the same settings and seed count once, however often they were run or scored
        facts = run.facts
        settings = json.dumps([facts["model_settings"], facts["trainer_settings"], facts["data"] | {"source": None}])
        variants[facts["model"], settings].setdefault(facts["seed"], run)
    namesakes = Counter(model for model, _ in variants)
    labelled: dict[str, list[Run]] = {}
    for (model, _), seeds in variants.items():
        first = next(iter(seeds.values()))
        mark = ONE_FRAME * (not first.facts["sees_adjacent_times"]) + MEDIAN * first.facts["mae_from_median"]
        folder = re.sub(r"_seed\d+$", "", first.folder.name)
        tellers = [folder, f"{first.folder.parent.name}/{folder}", first.facts["identity"][:6]]
        tellers = [f"{first.sweep['budget']} budget", *tellers] if first.sweep else tellers
        labels = [f"{model} ({teller}){mark}" for teller in tellers] if namesakes[model] > 1 else [model + mark]
        labelled[next(label for label in labels if label not in labelled)] = list(seeds.values())
    return labelled


def _rows(variants: dict[str, list[Run]], regime: str) -> pd.DataFrame:
    parts, samples = [], {}
    for label, seeds in variants.items():
        scores = pd.concat([run.scores.assign(seconds=run.facts["fit_seconds"]) for run in seeds])
        improving = any(map(_was_improving, seeds))
        parts.append(scores.assign(name=scores["model"], model=label, seeds=len(seeds), improving=improving))
        samples[label] = _averaged([own for run in seeds for own in _samples(run, "blocks", regime).values()], seeds)
    runs = [run for seeds in variants.values() for run in seeds]
    parts.append(yardsticks(runs[0]).assign(improving=False))
    kept = next(filter(None, (_samples(run, "control_blocks", regime) for run in runs)), {})
    samples |= {f"{name} (control)": own for name, own in kept.items()}

    rows = pd.concat(parts)
    rows = rows[(rows["regime"] == regime) & rows["metric"].isin([*SHOWN, "width"])]
    keys = ["model", "name", "variable", "metric", "improving"]
    rows = rows.groupby(keys, sort=False)[["mean", "std", "seeds", "seconds"]].mean().reset_index().assign(best=False)
    ranked = rows[(rows["model"] != FLOOR) & ~rows["metric"].isin(["coverage", "width"])]
    for key, column in ranked.groupby(["variable", "metric"]):
        winner = samples.get(column["model"][column["mean"].idxmin()], {}).get(key)
        for index, row in column.iterrows():
            own = samples.get(row["model"], {}).get(key)
            tied = own is not None and winner is not None and not is_worse(own, winner)
            rows.loc[index, "best"] = tied or row["mean"] == column["mean"].min()
    return rows


@lru_cache(512)
def _samples(run: Run, table: str, regime: str) -> dict[str, Samples]:
    """Those of each model in a run's ``table`` of blocks. A run stands in several tables, so they are kept."""
    blocks = run.table(table)
    if blocks is None:
        return {}
    return {name: resampled(own) for name, own in blocks[blocks["regime"] == regime].groupby("model")}


def _averaged(samples: list[Samples], seeds: list[Run]) -> Samples:
    """Nothing unless every seed has its own."""
    return (
        {key: np.mean([each[key] for each in samples], 0) for key in samples[0]} if len(samples) == len(seeds) else {}
    )


def _was_improving(run: Run) -> bool:
    curve = run.curve()
    folds = () if curve is None else (fold["val_rmse"].to_numpy() for _, fold in curve.groupby("fold"))
    return any(len(errors) > 1 and errors[-1] < (1 - STILL_IMPROVING) * errors[:-1].min() for errors in folds)
