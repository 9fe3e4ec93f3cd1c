"""The tables that any runs give: one per comparison, and overviews across them."""

from collections.abc import Iterable

import pandas as pd

from ffbench.report.comparison import FLOOR, NOTES, SHOWN, Comparison
from ffbench.report.grid import Bold, Grid
from ffbench.report.published import benchmark_of

IMPROVING = " ↓"
ABSENT = "-"
METHOD = (
    "Mean ± bootstrap std, averaged over seeds. Bold marks the lowest, and those that a paired block bootstrap "
    "cannot tell from it."
)


def cell(rows: pd.DataFrame, variable: str, metric: str) -> str:
    """The score of the one model that ``rows`` hold."""
    keys = list(zip(rows["variable"].tolist(), rows["metric"].tolist(), strict=True))
    if (variable, metric) not in keys:
        return ABSENT
    row = rows.iloc[keys.index((variable, metric))]
    return (Bold if row["best"] else str)(f"{row['mean']:#.4g} ± {row['std']:.2g}")


def seconds(rows: pd.DataFrame) -> str:
    if rows["seconds"].isna().all():
        return ABSENT
    return f"{rows['seconds'].iloc[0]:.0f}{IMPROVING * bool(rows['improving'].iloc[0])}"


def footnotes(groups: Iterable[list[list[str]]]) -> str:
    text = " ".join(cell for group in groups for row in group for cell in row)
    notes = NOTES | {IMPROVING: "Still improving on validation when its budget ended."}
    return "".join(f"{mark} {note}" for mark, note in notes.items() if mark in text)


def variables_of(rows: pd.DataFrame, pooled: bool = True) -> list[str]:
    """A single channel is its own pool."""
    variables = list(dict.fromkeys(rows["variable"]))
    return variables if pooled and len(variables) > 2 else [name for name in variables if name != "all"]


def comparison_table(comparison: Comparison) -> Grid:
    rows = comparison.rows[comparison.rows["metric"].isin(SHOWN)]
    rows = rows[rows["variable"].isin(variables_of(rows))]
    columns = list(dict.fromkeys(zip(rows["variable"], rows["metric"], strict=True)))
    groups: list[list[list[str]]] = [[], [], []]
    for model, own in rows.groupby("model", sort=False):
        seeds = own["seeds"].iloc[0]
        counts = [ABSENT if pd.isna(seeds) else f"{seeds:.0f}", seconds(own)]
        groups[pd.isna(seeds)].append([str(model), *(cell(own, *column) for column in columns), *counts])
    benchmark = benchmark_of(comparison)
    for model, theirs in benchmark.get("scores", {}).items():
        scores = [f"{theirs[metric]:.3f}".removesuffix("0") if metric in theirs else ABSENT for _, metric in columns]
        groups[2].append([f"{model} (published)", *scores, ABSENT, ABSENT])
    header = ["Model", *(f"{variable} {SHOWN[metric]}" for variable, metric in columns), "Seeds", "Seconds"]
    caption = f"{comparison.regime}, {comparison.targets} {METHOD}{footnotes(groups)} {benchmark.get('note', '')}"
    return Grid(comparison.name, caption.strip(), header, groups, rows.drop(columns="name"))


def uncertainty_table(comparisons: list[Comparison]) -> Grid | None:
    def lines(comparison: Comparison) -> Iterable[tuple[list[str], pd.DataFrame]]:
        for model, own in comparison.rows.groupby("model", sort=False):
            for variable in variables_of(own, pooled=False) if "crps" in set(own["metric"]) else ():
                scores = [cell(own, variable, metric) for metric in ("crps", "coverage", "width")]
                yield (
                    [str(model), variable, *scores],
                    own[(own["variable"] == variable) & ~own["metric"].isin(["rmse", "mae"])],
                )

    header = ["Model", "Variable", "CRPS", "90% coverage", "90% width"]
    return _overview(
        "uncertainty", "The models that state their uncertainty.", header, {each: lines(each) for each in comparisons}
    )


def tuned_table(comparisons: list[Comparison]) -> Grid | None:
    """The runs that no sweep made, each beside the best control."""

    def lines(comparison: Comparison) -> Iterable[tuple[list[str], pd.DataFrame]]:
        rows = comparison.rows[comparison.rows["metric"].isin(["rmse", "mae"])]
        controls = rows[rows["seeds"].isna() & (rows["model"] != FLOOR) & (rows["metric"] == "rmse")]
        for model in (model for model, runs in comparison.runs.items() if not runs[0].sweep):
            own = rows[rows["model"] == model]
            for variable in ["all"] if comparison.regime == "full_field" else variables_of(own, pooled=False):
                rival = controls[controls["variable"] == variable].sort_values("mean").iloc[0]
                scores = [
                    cell(own, variable, "rmse"),
                    cell(own, variable, "mae"),
                    f"{rival['mean']:#.4g} {rival['name']}",
                ]
                yield (
                    [model, variable, *scores, f"{own['seeds'].iloc[0]:.0f}", seconds(own)],
                    own[own["variable"] == variable],
                )

    header = ["Model", "Variable", "RMSE", "MAE", "Best control's RMSE", "Seeds", "Seconds"]
    return _overview(
        "tuned", "Runs with their own settings and budgets.", header, {each: lines(each) for each in comparisons}
    )


def _overview(
    name: str, title: str, header: list[str], lines: dict[Comparison, Iterable[tuple[list[str], pd.DataFrame]]]
) -> Grid | None:
    groups: list[list[list[str]]] = []
    data = []
    for comparison, own in lines.items():
        groups.append([])
        for index, (cells, rows) in enumerate(own):
            groups[-1].append(["" if index else comparison.name, *cells])
            data.append(rows.drop(columns="name").assign(table=comparison.name))
    if not data:
        return None
    caption = f"{title} Each group has a full table of its name. {METHOD}{footnotes(groups)}"
    return Grid(name, caption, ["Table", *header], groups, pd.concat(data), labels=3)
