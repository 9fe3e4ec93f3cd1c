"""Published figures. They and the names that go with them are data, in published.csv and published.toml."""

import tomllib
from importlib.resources import files
from typing import Any

import pandas as pd
import yaml

from ffbench.report.comparison import Comparison

_FILE = tomllib.loads((files(__package__) / "published.toml").read_text(encoding="utf-8"))
PAPER: dict[str, Any] = _FILE["paper"]


def paper_figures() -> pd.DataFrame:
    with (files(__package__) / "published.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)


def benchmark_of(comparison: Comparison) -> dict[str, Any]:
    """The published ``scores`` on the targets of ``comparison``, and any ``note`` on them; empty if there are none."""
    own = comparison.dataset, comparison.regime, comparison.count
    for benchmark in _FILE["benchmarks"]:
        same_targets = (benchmark["dataset"], benchmark["regime"], benchmark["targets"]) == own
        if same_targets and ("folds" not in benchmark or benchmark["folds"] == _folds(comparison)):
            return benchmark
    return {}


def _folds(comparison: Comparison) -> object:
    """The setting ``folds`` of the comparison's runs, which all have one split."""
    path = next(iter(comparison.runs.values()))[0].folder / "config.yaml"
    return yaml.safe_load(path.read_bytes())["data"]["init_args"].get("folds") if path.exists() else None
