"""Which runs can be compared, and the rows of each comparison."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from ffbench.core.errors import require
from ffbench.evaluation.bootstrap import is_worse
from ffbench.evaluation.record import Run
from ffbench.report.rows import FLOOR, MEDIAN, ONE_FRAME, POOLED, Row, model_row, yardsticks

RANKED = ("rmse", "mae", "crps")
FIELD_REGIMES = ("full_field", "field_holdout", "past_fields")
RECORD = ["dataset", "regime", "model", "name", "variable", "unit", "metric", "mean", "std", "seed_std", "seeds"]
RECORD += ["seconds", "hardware", "improving", "best"]


@dataclass(eq=False)
class Comparison:
    """Models scored on the very same targets.

    Attributes:
        count: How many test values there are.
        runs: All that were scored on them.
        rows: The models, then the controls and the noise floor.
    """

    name: str
    dataset: str
    regime: str
    count: int
    runs: list[Run]
    rows: list[Row]

    @property
    def models(self) -> list[Row]:
        return [row for row in self.rows if row.runs]

    @property
    def controls(self) -> list[Row]:
        return [row for row in self.rows if not row.runs and row.label != FLOOR]

    @property
    def variables(self) -> list[str]:
        """Without their pool."""
        return list(dict.fromkeys(variable for variable, _ in self.rows[0].scores if variable != POOLED))

    @cached_property
    def units(self) -> dict[str, str]:
        """By variable, those that any run knew."""
        return {variable: unit for run in self.runs for variable, unit in run.facts.get("units", {}).items()}

    @cached_property
    def folds(self) -> int | str:
        """The setting ``folds`` of the runs, which all have one split."""
        path = self.runs[0].folder / "config.yaml"
        if self.regime != "holdout" or not path.exists():
            return 1
        return yaml.safe_load(path.read_bytes())["data"]["init_args"].get("folds", 1)

    @property
    def scheme(self) -> str:
        """The regime, with its folds if it has several."""
        return self.regime if self.folds == 1 else f"{self.regime}_{self.folds}_folds"

    def row(self, name: str) -> Row | None:
        """The first of the model or control ``name``."""
        return next((row for row in self.rows if row.name == name), None)

    def among(self, rows: Iterable[Row | None]) -> Comparison:
        """The same with only those rows, so that the best is the best of them."""
        return replace(self, rows=[row for row in rows if row])

    def best_control(self, variable: str, metric: str = "rmse") -> Row:
        return min(self.controls, key=lambda row: row.scores[variable, metric].mean)

    def is_best(self, row: Row, variable: str, metric: str) -> bool:
        """Whether its score is the lowest, or a paired bootstrap cannot tell it from the lowest."""
        key = variable, metric
        if metric not in RANKED or row.label == FLOOR:
            return False
        rivals = (each for each in self.rows if key in each.scores and each.label != FLOOR)
        winner = min(rivals, key=lambda each: each.scores[key].mean)
        if row.scores[key].mean == winner.scores[key].mean:
            return True
        return key in row.samples and key in winner.samples and not is_worse(row.samples[key], winner.samples[key])

    def records(self, metrics: Iterable[str], rows: Iterable[Row] | None = None) -> pd.DataFrame:
        """The numbers behind a table, one score a line."""
        lines: list[list[Any]] = []
        for row in self.rows if rows is None else rows:
            effort = [len(row.runs) or None, row.seconds, "; ".join(row.hardware), row.improving]
            for (variable, metric), score in row.scores.items():
                if metric in metrics:
                    names = [self.dataset, self.regime, row.label, row.name, variable, self.units.get(variable, "")]
                    lines.append([*names, metric, *score, *effort, self.is_best(row, variable, metric)])
        return pd.DataFrame(lines, columns=RECORD)


def find_runs(folders: list[Path]) -> list[Run]:
    """The finished runs under ``folders`` that were scored on the test split, those of ``fit`` first."""
    found = dict.fromkeys(path.parent.resolve() for folder in folders for path in sorted(folder.rglob("run.json")))
    runs = [Run.read(folder) for folder in found if (folder / "scores.csv").exists()]
    tested = [run for run in runs if run.facts["split"] == "test"]
    require(tested, f"No finished test runs under {', '.join(map(str, folders))}; run `ffbench fit` first.")
    return sorted(tested, key=lambda run: run.facts["command"] != "fit")


def compare(runs: Iterable[Run]) -> list[Comparison]:
    """One comparison per dataset, regime, data fingerprint, split and number of targets."""
    groups = defaultdict(list)
    for run in runs:
        data = run.facts["data"]
        for regime, count in run.scores.groupby("regime")["n"].max().items():
            groups[run.facts["dataset"], regime, data["fingerprint"], data["split_fingerprint"], count].append(run)
    comparisons = []
    for (dataset, regime, _, _, count), members in sorted(groups.items()):
        rows = [model_row(label, seeds, regime) for label, seeds in _variants(members, regime).items()]
        rows.sort(key=lambda row: row.name)
        rows += yardsticks(members, regime)
        comparisons.append(Comparison(f"{dataset}_{regime}", dataset, regime, count, members, rows))
    for each in _namesakes(comparisons):
        each.name = f"{each.dataset}_{each.scheme}"
    for each in _namesakes(comparisons):
        data = each.runs[0].facts["data"]
        each.name += f"_{data['fingerprint'][:6]}_{data['split_fingerprint'][:6]}_{each.count}"
    return comparisons


def compare_by_budget(runs: Iterable[Run]) -> dict[str, list[Comparison]]:
    """The comparisons among the runs of each sweep's budget, but for runs with a varied setting."""
    budgets = defaultdict(list)
    for run in runs:
        if run.sweep and not run.sweep["varied"]:
            budgets[run.sweep["budget"]].append(run)
    return {budget: compare(own) for budget, own in budgets.items()}


def _namesakes(comparisons: list[Comparison]) -> list[Comparison]:
    counts = Counter(each.name for each in comparisons)
    return [each for each in comparisons if counts[each.name] > 1]


def _variants(runs: list[Run], regime: str) -> dict[str, list[Run]]:
    """The seeds of each model and its settings, by their label."""
    variants: dict[tuple[str, str], dict[int, Run]] = defaultdict(dict)
    for run in runs:  # the same settings and seed count once, however often they were run or scored
        variants[run.facts["model"], settings_of(run)].setdefault(run.facts["seed"], run)
    namesakes = Counter(model for model, _ in variants)
    labelled: dict[str, list[Run]] = {}
    for (model, _), seeds in variants.items():
        first = next(iter(seeds.values()))
        is_median = first.facts["mae_from_median"] and regime not in FIELD_REGIMES  # a field is scored by the mean
        mark = ONE_FRAME * (not first.facts["sees_adjacent_times"]) + MEDIAN * is_median
        folder = experiment_of(first)
        tellers = [folder, f"{first.folder.parent.name}/{folder}", first.facts["identity"][:6]]
        tellers = [f"{first.sweep['budget']} budget", *tellers] if first.sweep else tellers
        labels = [f"{model} ({teller}){mark}" for teller in tellers] if namesakes[model] > 1 else [model + mark]
        labelled[next(label for label in labels if label not in labelled)] = list(seeds.values())
    return labelled


def experiment_of(run: Run) -> str:
    """The name of its folder, without the seed."""
    return re.sub(r"_seed\d+$", "", run.folder.name)


def settings_of(run: Run) -> str:
    """What the seeds of one row share. Under a cap on time, the cap and the device stand for the steps."""
    facts = run.facts
    trainer = facts["trainer_settings"]
    if cap := facts.get("seconds_cap"):
        trainer = trainer | {"max_steps": [cap, facts["hardware"]["device"]]}
    return json.dumps([facts["model_settings"], trainer, facts["data"] | {"source": None}], sort_keys=True)
