"""One ranking of a sweep's models over all its datasets."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ffbench.evaluation.record import Run
from ffbench.report.comparison import FLOOR, Comparison, compare
from ffbench.report.grid import Bold, Grid
from ffbench.report.score_tables import ABSENT, footnotes


def ranking_tables(runs: list[Run]) -> Iterator[Grid]:
    """One for each budget and regime with two or more datasets."""
    budgets = defaultdict(list)
    for run in (run for run in runs if run.sweep and not run.sweep["varied"]):
        budgets[run.sweep["budget"]].append(run)
    for budget, own in budgets.items():
        regimes = defaultdict(list)
        for comparison in compare(own):
            regimes[comparison.regime].append(comparison)
        for regime, comparisons in regimes.items():
            if len({each.dataset for each in comparisons}) > 1 and (grid := _ranking(budget, regime, comparisons)):
                yield grid


def _ranking(budget: str, regime: str, comparisons: list[Comparison]) -> Grid | None:
    namesakes = Counter(each.dataset for each in comparisons)
    named = {each.dataset if namesakes[each.dataset] == 1 else each.name: each for each in comparisons}
    errors = pd.DataFrame({name: _log_errors(each) for name, each in named.items()})
    seconds = pd.DataFrame({name: _seconds(each) for name, each in named.items()})
    controls = errors.drop(seconds.index).dropna()
    if controls.empty:
        return None
    control = controls.mean(axis=1).idxmin()
    ratios = np.exp(errors - errors.loc[control])
    summary = pd.DataFrame(
        {
            "relative_rmse": np.exp(np.log(ratios).mean(axis=1, skipna=False)),
            "worst": ratios.max(axis=1, skipna=False),
            "seconds": seconds.sum(axis=1, skipna=False),
        }
    )
    table = summary.join(ratios.add_prefix("on ")).sort_values("relative_rmse")
    lowest = table.min()

    def text(column: str, value: float) -> str:
        if np.isnan(value):
            return ABSENT
        return f"{value:.0f}" if column == "seconds" else (Bold if value == lowest[column] else str)(f"{value:.3f}")

    groups: list[list[list[str]]] = [[], []]
    for model, row in table.iterrows():
        groups[pd.isna(row["relative_rmse"])].append([str(model), *(text(*each) for each in row.items())])
    caption = (
        f"{regime}, at the {budget} budget: test RMSE relative to {control}, the best control over all "
        f"{len(named)} datasets. Datasets count equally, and so do the variables of each. Seconds are those of fitting "
        f"and predicting, over all datasets. Bold marks the lowest. A model that lacks a run is not ranked."
        f"{footnotes(groups)}"
    )
    header = ["Model", "Geometric mean", "Worst", "Seconds", *named]
    return Grid(f"ranking_{regime}_{budget}", caption, header, groups, table.reset_index(names="model"))


def _log_errors(comparison: Comparison) -> pd.Series:
    """By model, the mean over the variables of the logarithm of the RMSE."""
    rows = comparison.rows[comparison.rows["model"] != FLOOR].query("metric == 'rmse' and variable != 'all'")
    return np.log(rows["mean"].clip(lower=1e-30)).groupby(rows["model"]).mean()


def _seconds(comparison: Comparison) -> pd.Series:
    """By model, averaged over seeds."""
    return pd.Series(
        {
            model: np.mean([run.facts["fit_seconds"] + run.facts["predict_seconds"] for run in runs])
            for model, runs in comparison.runs.items()
        }
    )
