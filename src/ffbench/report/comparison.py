"""Which runs can be compared, and the rows of each comparison."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ffbench.evaluation.record import Run

SHOWN = {"rmse": "RMSE", "mae": "MAE", "crps": "CRPS", "coverage": "90% coverage"}
ONE_FRAME = " †"
MEDIAN = " ‡"
NOTES = {ONE_FRAME: "Reads one time step only.", MEDIAN: "MAE is that of the predicted median."}
FLOOR = "noise floor"


@dataclass(eq=False)
class Comparison:
    """Models scored on the very same targets.

    Attributes:
        rows: ``model``, ``variable``, ``metric``, ``mean``, ``std``, ``seeds`` and ``seconds``.
    """

    name: str
    caption: str
    rows: pd.DataFrame


def find_runs(folders: list[Path]) -> list[Run]:
    """The finished runs under ``folders`` that were scored on the test split, those of ``fit`` first."""
    found = sorted({path.parent.resolve() for folder in folders for path in folder.rglob("run.json")})
    runs = [Run.read(folder) for folder in found if (folder / "scores.csv").exists()]
    return sorted((run for run in runs if run.facts["split"] == "test"), key=lambda run: run.facts["command"] != "fit")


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
        rows = _rows(members, regime)
        caption = (
            f"{dataset}, {regime}: mean ± bootstrap std over {count:,} test values, averaged over seeds "
            f"(data {data[:6]}, split {split[:6]}). Source: {members[0].facts['data']['source'].rstrip('.')}."
        )
        if horizon := members[0].facts["horizon"]:
            caption += f" The horizon is {horizon} steps, and every control is persistence."
        caption += "".join(f"{mark} {note}" for mark, note in NOTES.items() if rows["model"].str.contains(mark).any())
        comparisons.append(Comparison(f"{dataset}_{regime}{suffix}", caption, rows))
    return comparisons


def _rows(runs: list[Run], regime: str) -> pd.DataFrame:
    variants: dict[tuple[str, str], dict[int, Run]] = defaultdict(dict)
    for run in runs:  # the same settings and seed count once, however often they were run or scored
        facts = run.facts
        settings = json.dumps([facts["model_settings"], facts["trainer_settings"], facts["data"] | {"source": None}])
        variants[facts["model"], settings].setdefault(facts["seed"], run)
    namesakes = Counter(model for model, _ in variants)

    parts: list[pd.DataFrame] = []
    for (model, _), seeds in variants.items():
        first = next(iter(seeds.values()))
        label = f"{model} ({first.folder.name})" if namesakes[model] > 1 else model
        if any(label == part["model"].iloc[0].rstrip("".join(NOTES)) for part in parts):
            label = f"{model} ({first.folder.parent.name}/{first.folder.name})"
        scores = pd.concat([run.scores.assign(seconds=run.facts["fit_seconds"]) for run in seeds.values()])
        mark = ONE_FRAME * (not first.facts["sees_adjacent_times"]) + MEDIAN * first.facts["mae_from_median"]
        parts.append(scores.assign(model=label + mark, seeds=len(seeds)))
    controls = runs[0].controls
    parts.append(controls.assign(model=controls["model"] + " (control)"))
    floor = runs[0].scores.query("metric == 'noise_floor'")
    parts.append(floor.assign(model=FLOOR, metric="rmse"))

    rows = pd.concat(parts)
    rows = rows[(rows["regime"] == regime) & rows["metric"].isin(SHOWN)]
    if rows["variable"].nunique() == 2:  # a single channel is its own pool
        rows = rows[rows["variable"] != "all"]
    keys = ["model", "variable", "metric"]
    return rows.groupby(keys, sort=False)[["mean", "std", "seeds", "seconds"]].mean().reset_index()
