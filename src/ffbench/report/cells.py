"""Scores and seconds as the cells of a table."""

import math
from collections.abc import Iterable

from ffbench.report.comparison import Comparison
from ffbench.report.grid import ABSENT, Cell
from ffbench.report.rows import POOLED, Row

TITLES = {"rmse": "RMSE", "mae": "MAE", "crps": "CRPS", "coverage": "90% coverage", "width": "90% width"}
ERRORS = ("rmse", "mae")
IMPROVING = " ↓"


def figure(value: float, digits: int = 4) -> str:
    """With ``digits`` significant digits, and without an exponent unless it is extreme."""
    size = abs(float(f"{value:.{digits}g}"))
    if not 1e-7 <= size < 1e7:  # zero too, and what is no number
        return f"{value:.{digits}g}"
    return f"{value:.{max(digits - 1 - math.floor(math.log10(size)), 0)}f}"


def spread(std: float, mean: float) -> str:
    """With two significant digits, but at most one decimal more than the :func:`figure` of its ``mean``."""
    decimals = len(figure(mean).partition(".")[2]) + 1
    is_negligible = 0 <= std < 10 ** (1 - decimals) and "e" not in figure(mean)
    return f"{std:.{decimals}f}" if is_negligible else figure(std, 2)


def score_cell(comparison: Comparison | None, row: Row | None, variable: str, metric: str) -> Cell:
    if comparison is None or row is None or (variable, metric) not in row.scores:
        return Cell(ABSENT)
    score = row.scores[variable, metric]

    def text(value: float) -> str:
        return f"{100 * value:.1f}" if metric == "coverage" else spread(value, score.mean)

    return Cell(
        f"{score.mean:.1%}" if metric == "coverage" else figure(score.mean),
        comparison.is_best(row, variable, metric),
        error=text(score.std),
        seeds="" if score.seed_std is None else f"{text(score.seed_std)} (n = {len(row.runs)})",
    )


def control_cell(comparison: Comparison | None, variable: str) -> Cell:
    """The lowest RMSE of any control, and its name."""
    if comparison is None or variable not in [*comparison.variables, POOLED]:
        return Cell(ABSENT)
    row = comparison.best_control(variable)
    score = score_cell(comparison, row, variable, "rmse")
    return Cell(f"{score.text} {row.name}", score.bold)


def seconds_cell(rows: Iterable[Row | None]) -> Cell:
    """Those of fitting; for several rows, from the least to the most."""
    timed = [row for row in rows if row and row.runs]
    if not timed:
        return Cell(ABSENT)
    seconds = [row.seconds or 0.0 for row in timed]
    ends = dict.fromkeys(f"{each:.0f}" if each >= 1 else "<1" for each in (min(seconds), max(seconds)))
    hardware = tuple(dict.fromkeys(machine for row in timed for machine in row.hardware))
    return Cell("–".join(ends) + IMPROVING * any(row.improving for row in timed), hardware=hardware)
