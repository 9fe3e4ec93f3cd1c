"""What a table says around its figures, so that it can be read alone. The words for names are in words.toml."""

import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files

import pandas as pd

from ffbench.core.units import DIMENSIONLESS
from ffbench.report.cells import IMPROVING, TITLES
from ffbench.report.comparison import Comparison
from ffbench.report.grid import ABSENT, Grid, Panel
from ffbench.report.rows import FLOOR, MEDIAN, ONE_FRAME, POOLED

WORDS = tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))
MEANINGS = {
    "crps": "CRPS is the continuous ranked probability score.",
    "coverage": "Coverage is the share of the targets within the stated 90% interval.",
    "width": "Width is that interval's mean width.",
}
TIES = "Bold marks the lowest score, and those that a paired bootstrap cannot tell from it at 95%."
MARKS = {
    ONE_FRAME: "Reads one time step only.",
    MEDIAN: "Its MAE is that of the predicted median.",
    IMPROVING: "Still improving on validation when its budget ended.",
}
FOLDS = {"each": "each sensor in turn", "published": "the published folds"}


def targets_of(comparison: Comparison) -> str:
    """What is scored, in words that follow "on"."""
    words = WORDS["regimes"].get(comparison.regime, f"the targets of the regime {comparison.regime}")
    if comparison.folds != 1:
        words += f" ({FOLDS.get(str(comparison.folds), f'every sensor once, in {comparison.folds} folds')})"
    if horizon := comparison.runs[0].facts["horizon"]:
        words += f", {horizon} step{'s' * (horizon > 1)} ahead"
    return words


def tasks_of(comparisons: Iterable[Comparison]) -> str:
    """A sentence on the targets of each regime."""
    schemes = {each.scheme: targets_of(each) for each in comparisons}
    if len(schemes) == 1:
        return f"The targets are {next(iter(schemes.values()))}."
    return " ".join(f"In {scheme} the targets are {words}." for scheme, words in schemes.items())


def budget_of(budget: str, comparisons: Iterable[Comparison]) -> str:
    """A sentence on a sweep's budget, with its cap on training time if every network has one."""
    runs = [run for each in comparisons for row in each.models for run in row.runs if run.facts["parameters"]]
    caps = {run.facts.get("seconds_cap") or 0 for run in runs}
    if not caps or 0 in caps:
        return f"The runs are those of the budget {budget}."
    seconds = " or ".join(f"{cap:g}" for cap in sorted(caps))
    return (
        f"The runs are those of the budget {budget}, "
        f"which caps training at about {seconds} seconds a fit, besides validation."
    )


def described(datasets: Iterable[str]) -> str:
    """Their names, each with what it is."""
    known = WORDS["datasets"]
    return listed(f"{name} ({known[name]})" if name in known else name for name in dict.fromkeys(datasets))


def listed(words: Iterable[str]) -> str:
    *first, last = list(words) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def variable_title(dataset: str, comparison: Comparison | None, variable: str) -> str:
    """Its name and its unit. The caption says which are pure numbers."""
    if variable == POOLED:
        own = comparison.variables if comparison else list(WORDS["variables"].get(dataset, ()))
        return variable_title(dataset, comparison, own[0]) if len(own) == 1 else "all variables pooled"
    name = WORDS["variables"].get(dataset, {}).get(variable, variable)
    unit = comparison.units.get(variable, "") if comparison else ""
    is_named = name.endswith((f"({unit})", f"[{unit}]", f", {unit}"))
    return name if is_named or unit in ("", DIMENSIONLESS) else f"{name} ({unit})"


def captioned(
    name: str,
    title: str,
    panels: list[Panel],
    data: pd.DataFrame,
    comparisons: Sequence[Comparison],
    bold: str = TIES,
    remarks: Sequence[str] = (),
    seconds: str = "Seconds are those of training and validation",
) -> Grid:
    """A table whose caption and notes explain whatever its cells hold.

    Args:
        title: The caption's start: what was measured, and on what.
        comparisons: Those that it shows.
        bold: What bold marks.
        remarks: Further notes.
        seconds: What its seconds count, in words that "on" a machine can follow.
    """
    grid = Grid(name, title, panels, data)
    cells = list(grid.cells())
    headings = [part for panel in panels for column in panel.columns for part in column]
    text = "\n".join([*headings, *(cell.text for cell in cells)])
    titles = {column.title for panel in panels for column in panel.columns}
    sentences = [title, *(meaning for metric, meaning in MEANINGS.items() if TITLES[metric] in titles)]
    sentences.append(_pure_numbers(comparisons))
    if any(cell.error for cell in cells):
        sentences.append(f"± is the standard deviation of a bootstrap over {_resampled(comparisons)}.")
    if any(cell.seeds for cell in cells):
        sentences.append(
            "Where a figure in italics stands beneath a score, the score is the mean over n training seeds, and the "
            "figure is the standard deviation between them. Other scores have one seed."
        )
    else:
        sentences.append("Each model has one training seed.")
    sentences.append(bold * any(cell.bold for cell in cells))
    sentences.append("A dash is a figure that was not measured." * any(cell.text == ABSENT for cell in cells))
    grid.caption = " ".join(filter(None, sentences))
    footnotes = [f"{mark.strip()} {note}" for mark, note in MARKS.items() if mark in text]
    notes = [" ".join(filter(None, [*footnotes, _timing(grid, comparisons, seconds)])), _methods(text, comparisons)]
    grid.notes = list(filter(None, [*notes, *remarks, _sources(comparisons)]))
    return grid


def _pure_numbers(comparisons: Sequence[Comparison]) -> str:
    pure = [each.dataset for each in comparisons if set(each.units.values()) == {DIMENSIONLESS}]
    if not pure:
        return ""
    if len(pure) == len(comparisons):
        return "All variables are dimensionless."
    return f"The variables of {listed(dict.fromkeys(pure))} are dimensionless."


def _resampled(comparisons: Sequence[Comparison]) -> str:
    by_sensor = {each.folds != 1 for each in comparisons}
    if len(by_sensor) > 1:
        return "the test's blocks of time, or its sensors where there are folds"
    return "the test's sensors" if True in by_sensor else "the test's blocks of time"


def _timing(grid: Grid, comparisons: Sequence[Comparison], seconds: str) -> str:
    letters = grid.hardware()
    if not letters:
        return ""
    seconds += ", over all folds" * any(each.folds != 1 for each in comparisons)
    seconds += " (the least and the most of any dataset)" * any(
        "–" in cell.text for cell in grid.cells() if cell.hardware
    )
    if len(letters) == 1:
        return f"{seconds}, on {next(iter(letters))}."
    machines = "; ".join(f"({letter}) {machine}" for machine, letter in letters.items())
    return f"{seconds}. The hardware differs, so compare only seconds with the same letter: {machines}."


def _methods(text: str, comparisons: Sequence[Comparison]) -> str:
    """What the controls are that ``text`` names, and what a model is told."""
    words = set(text.replace(",", " ").split())
    names = dict.fromkeys(row.name for each in comparisons for row in each.controls if row.name in words)
    meanings = "; ".join(f"{name}, {WORDS['controls'][name]}" for name in names if name in WORDS["controls"])
    sentences = [f"Controls are simple methods scored on the same targets: {meanings}."] if meanings else []
    if names and any(each.regime == "forecast" for each in comparisons):
        sentences.append("In forecasts every control is persistence.")
    if FLOOR in text:
        sentences.append("The noise floor is the RMSE of the readings' own noise.")
    sentences += dict.fromkeys(note for name, note in WORDS["models"].items() if name in words)
    return " ".join(sentences)


def _sources(comparisons: Sequence[Comparison]) -> str:
    """Where each dataset came from. A table of many leaves that to the table of each."""
    datasets: dict[str, list[Comparison]] = {}
    for each in comparisons:
        datasets.setdefault(each.dataset, []).append(each)
    if len(datasets) > 3:
        return "The table of each dataset names its source."
    sentences = []
    for dataset, (first, *others) in datasets.items():
        data = first.runs[0].facts["data"]
        targets = f"{first.count:,} test values; data {data['fingerprint'][:6]}, split {data['split_fingerprint'][:6]}"
        source = data["source"].rstrip(".") or "no source is recorded"
        sentences.append(f"{dataset}: {source}." if others else f"{dataset} ({targets}): {source}.")
    return " ".join(sentences)
