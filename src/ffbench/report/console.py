"""The tables that commands print."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from ffbench.evaluation.record import Run

COMPARED = ("rmse", "mae", "rmse_clean")


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    return console


def _printable(text: str) -> str:
    """Without control characters, by which a name could steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_summary(facts: dict[str, str], notes: list[str]) -> None:
    for label, text in [*facts.items(), *(("Note", note) for note in notes)]:
        print(f"{label + ':':11}{_printable(text)}", flush=True)


def print_errors(title: str, errors: pd.DataFrame, notes: list[str]) -> None:
    """Show the errors of the methods used, each beside that of the best other method."""
    used = errors["used"].astype(bool)
    rivals = errors[~used].sort_values("rmse", kind="stable").groupby(["variable", "gap"]).first()
    table = Table(box=box.SIMPLE_HEAD, title=title, pad_edge=False)
    for heading in ("variable", "method", "gap", "RMSE", "MAE", "90% coverage", "readings", "RMSE of the best other"):
        table.add_column(heading, overflow="fold")
    for variable, rows in errors[used].groupby("variable", sort=False):
        for place, row in enumerate(rows.itertuples()):
            rival = rivals.loc[variable, row.gap] if (variable, row.gap) in rivals.index else None
            table.add_row(
                *(
                    "" if place else _printable(str(variable)),
                    row.method,
                    row.gap,
                    f"{row.rmse:#.4g}",
                    f"{row.mae:#.4g}",
                ),
                *(
                    f"{row.coverage:.0%}",
                    f"{row.n:,}",
                    "" if rival is None else f"{rival['rmse']:#.4g} {rival['method']}",
                ),
            )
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
