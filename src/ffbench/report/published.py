"""Published figures. They and the names that go with them are data, in published.csv and published.toml."""

import tomllib
from importlib.resources import files
from typing import Any

import pandas as pd

from ffbench.report.comparison import Comparison

_FILE = tomllib.loads((files(__package__) / "published.toml").read_text(encoding="utf-8"))
PAPER: dict[str, Any] = _FILE["paper"]


def paper_figures() -> pd.DataFrame:
    with (files(__package__) / "published.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)


def best_published(dataset: str, metric: str) -> tuple[str, float] | None:
    """The model with the lowest published score on the dataset's standard targets, and that score."""
    own = (each["scores"] for each in _FILE["benchmarks"] if each["dataset"] == dataset)
    scores = [(model, theirs[metric]) for each in own for model, theirs in each.items() if metric in theirs]
    return min(scores, key=lambda pair: pair[1], default=None)


def benchmark_of(comparison: Comparison) -> dict[str, Any]:
    """The published ``scores`` on the targets of ``comparison``, and any ``note`` on them; empty if there are none."""
    own = comparison.dataset, comparison.regime, comparison.count
    for benchmark in _FILE["benchmarks"]:
        same_targets = (benchmark["dataset"], benchmark["regime"], benchmark["targets"]) == own
        if same_targets and benchmark.get("folds", comparison.folds) == comparison.folds:
            return benchmark
    return {}
