"""The tables that any runs give: one per comparison, and overviews across them."""

from collections.abc import Callable, Sequence

import pandas as pd

from ffbench.report.captions import captioned, described, targets_of, tasks_of, variable_title
from ffbench.report.cells import ERRORS, TITLES, control_cell, score_cell, seconds_cell
from ffbench.report.comparison import FIELD_REGIMES, Comparison
from ffbench.report.grid import ABSENT, Cell, Column, Grid, Line, Panel
from ffbench.report.published import benchmark_of
from ffbench.report.rows import POOLED, Row

UNCERTAINTY = ("crps", "coverage", "width")


def comparison_table(comparison: Comparison) -> Grid:
    variables = comparison.variables
    stated = {metric for row in comparison.rows for _, metric in row.scores}
    metrics = [*ERRORS, *(metric for metric in ("crps", "coverage") if metric in stated)]
    shown = metrics if len(variables) == 1 else ERRORS  # the others have a table of their own
    is_pooled = len(variables) > 1 and comparison.regime in FIELD_REGIMES
    keys = [(variable, metric) for variable in [*variables, *[POOLED] * is_pooled] for metric in shown]

    def line(row: Row) -> Line:
        return [row.label, *(score_cell(comparison, row, *key) for key in keys), seconds_cell([row])]

    def published_line(model: str, theirs: dict[str, float]) -> Line:
        scores = [f"{theirs[metric]:.3f}".removesuffix("0") if metric in theirs else ABSENT for _, metric in keys]
        return [f"{model} (published)", *scores, ABSENT]

    benchmark = benchmark_of(comparison)
    groups = [
        [line(row) for row in comparison.models],
        [line(row) for row in comparison.rows if not row.runs],
        [published_line(*each) for each in benchmark.get("scores", {}).items()],
    ]
    columns = [Column(TITLES[metric], variable_title(comparison.dataset, comparison, name)) for name, metric in keys]
    panel = Panel(["Model"], [*columns, Column("Seconds")], groups)
    title = f"Test errors on {targets_of(comparison)}. The data are {described([comparison.dataset])}."
    data = comparison.records(metrics)
    data = data[data["variable"] != POOLED] if len(variables) == 1 else data
    return captioned(comparison.name, title, [panel], data, [comparison], remarks=[benchmark.get("note", "")])


def uncertainty_table(comparisons: list[Comparison]) -> Grid | None:
    """The models that state their uncertainty."""

    def cells(comparison: Comparison, row: Row, variable: str) -> list[Cell]:
        return [score_cell(comparison, row, variable, metric) for metric in UNCERTAINTY]

    chosen = {
        each: [row for row in each.models if any(metric == "crps" for _, metric in row.scores)] for each in comparisons
    }
    title = "The uncertainty that models state, on the test targets."
    columns = [Column(TITLES[metric]) for metric in UNCERTAINTY]
    return _overview("uncertainty", title, chosen, columns, cells, UNCERTAINTY)


def tuned_table(comparisons: list[Comparison]) -> Grid | None:
    """The runs that no sweep made, each beside the best control."""

    def cells(comparison: Comparison, row: Row, variable: str) -> list[Cell]:
        scores = [score_cell(comparison, row, variable, metric) for metric in ERRORS]
        return [*scores, control_cell(comparison, variable), seconds_cell([row])]

    chosen = {each: [row for row in each.models if not row.runs[0].sweep] for each in comparisons}
    title = "Test errors of the runs that have their own settings and budgets, each beside the best control."
    columns = [Column("RMSE"), Column("MAE"), Column("Best control's RMSE"), Column("Seconds")]
    return _overview("tuned", title, chosen, columns, cells, ERRORS)


def _overview(
    name: str,
    title: str,
    chosen: dict[Comparison, list[Row]],
    columns: list[Column],
    cells: Callable[[Comparison, Row, str], list[Cell]],
    metrics: Sequence[str],
) -> Grid | None:
    """A group for each comparison, with a line for each variable of each of its ``chosen`` rows."""
    chosen = {comparison: rows for comparison, rows in chosen.items() if rows}
    if not chosen:
        return None
    groups: list[list[Line]] = []
    for comparison, rows in chosen.items():
        groups.append([[f"{comparison.dataset}, {comparison.name.removeprefix(f'{comparison.dataset}_')}"]])
        for row in rows:
            for place, variable in enumerate(comparison.variables):
                labels = ["" if place else row.label, variable_title(comparison.dataset, comparison, variable)]
                groups[-1].append([*labels, *cells(comparison, row, variable)])
    data = pd.concat([each.records(metrics, rows).assign(table=each.name) for each, rows in chosen.items()])
    bold = "Bold marks a score that is, or ties with, the lowest in the full table of its task."
    panel = Panel(["Model", "Variable"], columns, groups)
    remarks = [f"The data are {described(each.dataset for each in chosen)}. {tasks_of(chosen)}"]
    return captioned(name, title, [panel], data[data["variable"] != POOLED], list(chosen), bold, remarks)
