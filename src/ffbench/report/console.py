"""The table that a run prints."""

from rich import box
from rich.console import Console
from rich.table import Table

from ffbench.evaluation.record import Run

COMPARED = ("rmse", "mae", "rmse_clean")


def print_scores(run: Run) -> None:
    """Show each score beside that of whichever control did best on it."""
    facts = run.facts
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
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
