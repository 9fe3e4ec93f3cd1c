"""The tables that commands print."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from ffbench.evaluation.record import Run
from ffbench.report.grid import printable

COMPARED = ("rmse", "mae", "rmse_clean")


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console


def print_summary(facts: dict[str, str], notes: list[str]) -> None:
    for label, text in [*facts.items(), *(("Note", note) for note in notes)]:
        print(f"{label + ':':11}{printable(text)}", flush=True)


def figure_text(value: float | None) -> str:
    return "" if pd.isna(value) else f"{value:#.4g}"


def share_text(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.0%}"


def range_text(row: Mapping[str, Any]) -> str:
    """The range of a row's RMSE, if it has one."""
    return "" if pd.isna(row.get("rmse_low")) else f"{row['rmse_low']:.3g} to {row['rmse_high']:.3g}"


def print_errors(title: str, errors: pd.DataFrame, notes: list[str]) -> None:
    """Show the errors of the model used, each beside that of the best control."""
    used = errors["used"].astype(bool)
    controls = errors[~used].sort_values("rmse", kind="stable").groupby(["variable", "gap"]).first().to_dict("index")
    lines = []
    for variable, rows in errors[used].groupby("variable", sort=False):
        for place, row in enumerate(rows.to_dict("records")):
            control = controls.get((variable, row["gap"]))
            lines.append(
                {
                    "variable": "" if place else printable(str(variable)),
                    "method": row["method"],
                    "gap": row["gap"],
                    "RMSE": figure_text(row["rmse"]),
                    "its range": range_text(row),
                    "MAE": figure_text(row["mae"]),
                    "90% coverage": share_text(row["coverage"]),
                    "readings": f"{row['n']:,.0f}" if row["n"] else "extrapolated",
                    "RMSE of the best control": f"{figure_text(control['rmse'])} {control['method']}"
                    if control
                    else "",
                }
            )
    table = Table(box=box.SIMPLE_HEAD, title=title, pad_edge=False)
    headings = [heading for heading in (lines[0] if lines else ()) if any(line[heading] for line in lines)]
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for line in lines:
        table.add_row(*(line[heading] for heading in headings))
    if used.any():
        _console().print(table)
    print_summary({}, notes)


def print_scores(run: Run) -> None:
    """Show each score beside that of whichever control did best on it."""
    facts = run.facts
    console = _console()
    best = run.controls.sort_values("mean", kind="stable").groupby(["regime", "variable", "metric"]).first()
    for regime, scores in run.scores.groupby("regime", sort=False):
        if scores["variable"].nunique() == 2:  # a single channel is its own pool
            scores = scores[scores["variable"] != "all"]
        table = Table(
            box=box.SIMPLE_HEAD, title=f"{facts['dataset']}, {regime}, {facts['split']} split", pad_edge=False
        )
        for heading in ("variable", "metric", f"{facts['model']} ± std", "95% interval", "best control"):
            table.add_column(heading, overflow="fold")
        for row in scores.itertuples():
            control = ""
            if row.metric in COMPARED:
                rival = best.loc[regime, row.variable, row.metric]
                control = f"{rival['mean']:#.4g} {rival['model']}"
            interval = f"{row.low:#.4g} to {row.high:#.4g}"
            table.add_row(row.variable, row.metric, f"{row.mean:#.4g} ± {row.std:.2g}", interval, control)
        console.print(table)
