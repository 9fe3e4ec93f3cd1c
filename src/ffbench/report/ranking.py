"""One ranking of a sweep's models over all its datasets."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean, stdev

import numpy as np
import pandas as pd

from ffbench.evaluation.record import Run
from ffbench.report.captions import budget_of, captioned, described, targets_of
from ffbench.report.comparison import Comparison
from ffbench.report.grid import ABSENT, Cell, Column, Grid, Line, Panel
from ffbench.report.rows import MEDIAN, Row, model_row

SMALLEST = 1e-30


def ranking_tables(budget: str, comparisons: list[Comparison]) -> Iterator[Grid]:
    """One for each regime with two or more datasets. Holdout in folds is ranked apart from a single split."""
    regimes = defaultdict(list)
    for comparison in comparisons:
        regimes[comparison.regime, comparison.folds != 1].append(comparison)
    for (regime, has_folds), own in regimes.items():
        name = f"{regime}_folds" if has_folds and (regime, False) in regimes else regime
        if len({each.dataset for each in own}) > 1 and (grid := _ranking(f"ranking_{name}_{budget}", budget, own)):
            yield grid


def _ranking(name: str, budget: str, comparisons: list[Comparison]) -> Grid | None:
    namesakes = Counter(each.dataset for each in comparisons)
    named = {each.dataset if namesakes[each.dataset] == 1 else each.name: each for each in comparisons}
    rows = {key: {_label(row): row for row in each.models + each.controls} for key, each in named.items()}
    errors = pd.DataFrame(
        {key: {label: _log_error(named[key], row) for label, row in rows[key].items()} for key in rows}
    )
    seconds = pd.DataFrame(
        {key: {_label(row): _seconds(row.runs) for row in each.models} for key, each in named.items()}
    )
    controls = errors.drop(seconds.index).dropna()
    if controls.empty:
        return None
    control = controls.mean(axis=1).idxmin()
    ratios = np.exp(errors - errors.loc[control])
    summary = {
        "relative_rmse": np.exp(np.log(ratios).mean(axis=1, skipna=False)),
        "worst": ratios.max(axis=1, skipna=False),
        "seconds": seconds.sum(axis=1, skipna=False),
    }
    table = pd.DataFrame(summary).join(ratios.add_prefix("on ")).sort_values("relative_rmse")
    lowest = table.min()

    def cell(model: str, column: str, value: float) -> Cell:
        if np.isnan(value):
            return Cell(ABSENT)
        if column == "seconds":
            machines = (machine for own in rows.values() for machine in own[model].hardware)
            return Cell(f"{value:.0f}", hardware=tuple(dict.fromkeys(machines)))
        key = column.removeprefix("on ")
        spread = _spread(named[key], rows[key][model], errors.loc[control, key]) if column not in summary else ""
        return Cell(f"{value:.3f}", value == lowest[column], seeds=spread)

    groups: list[list[Line]] = [[], []]
    for model, line in table.iterrows():
        groups[pd.isna(line["relative_rmse"])].append([str(model), *(cell(str(model), *each) for each in line.items())])
    columns = [Column("Geometric mean"), Column("Worst"), Column("Seconds"), *map(Column, named)]
    title = (
        f"Models ranked over {len(named)} datasets, on {targets_of(comparisons[0])}. Figures "
        f"are test RMSEs divided by that of {str(control).removesuffix(' (control)')}, the best control over all the "
        "datasets. Datasets count equally, and so do the variables of each. A model that lacks a run is not ranked. "
        f"{budget_of(budget, comparisons)}"
    )
    return captioned(
        name,
        title,
        [Panel(["Model"], columns, groups)],
        table.reset_index(names="model"),
        comparisons,
        bold="Bold marks the lowest.",
        remarks=[f"The datasets are {described(each.dataset for each in comparisons)}."],
        seconds="Seconds are those of training and predicting, summed over the datasets",
    )


def _label(row: Row) -> str:
    """Without the mark for a median, which a model may have on some datasets only."""
    return row.label.removesuffix(MEDIAN)


def _log_error(comparison: Comparison, row: Row) -> float:
    """The mean over the variables of the logarithm of the RMSE."""
    return fmean(np.log(max(row.scores[variable, "rmse"].mean, SMALLEST)) for variable in comparison.variables)


def _spread(comparison: Comparison, row: Row, control: float) -> str:
    """The standard deviation of the ratio between seeds, given the control's :func:`_log_error`."""
    if len(row.runs) < 2:
        return ""
    seeds = [model_row(row.label, [run], comparison.regime) for run in row.runs]
    ratios = [float(np.exp(_log_error(comparison, seed) - control)) for seed in seeds]
    return f"{stdev(ratios):.3f} (n = {len(ratios)})"


def _seconds(seeds: list[Run]) -> float:
    return fmean(run.facts["fit_seconds"] + run.facts["predict_seconds"] for run in seeds)
