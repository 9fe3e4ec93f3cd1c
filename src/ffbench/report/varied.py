"""The runs whose options a sweep varied: the error along one option, and by combinations of several."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ffbench.evaluation.record import Run
from ffbench.report.captions import WORDS, budget_of, captioned, described, tasks_of, variable_title
from ffbench.report.cells import ERRORS, TITLES, control_cell, score_cell
from ffbench.report.comparison import FIELD_REGIMES, Comparison, compare, settings_of
from ffbench.report.grid import Cell, Column, Grid, Line, Panel
from ffbench.report.rows import POOLED


@dataclass(eq=False)
class Setting:
    """One comparison among the runs of a budget that share their varied ``options``."""

    budget: str
    options: dict[str, Any]
    comparison: Comparison

    @property
    def words(self) -> str:
        return ", ".join(f"{short(option)} {value}" for option, value in self.options.items()) or "nothing varied"


@dataclass(eq=False)
class Curve:
    """Errors along one option.

    Attributes:
        panels: By dataset and by the words for what else was fixed: a variable, and its comparison at each value.
    """

    option: str
    budget: str
    panels: dict[tuple[str, str], tuple[str, dict[Any, Comparison]]]

    @property
    def name(self) -> str:
        return f"{short(self.option)}_{self.budget}"

    def scores(self) -> pd.DataFrame:
        """The RMSE of each model and control at each value."""
        lines = [
            [dataset, regime, row.plain_label, value, *row.scores[variable, "rmse"], len(row.runs) or None]
            for (dataset, regime), (variable, comparisons) in self.panels.items()
            for value, comparison in comparisons.items()
            for row in comparison.rows
        ]
        return pd.DataFrame(lines, columns=["dataset", "regime", "model", "value", "mean", "std", "seed_std", "seeds"])


def short(option: str) -> str:
    return option.rpartition(".")[2]


def varied_settings(runs: list[Run]) -> list[Setting]:
    groups: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.sweep.get("varied"):
            groups[repr([run.sweep["budget"], run.sweep["varied"]])].append(run)
    return [
        Setting(own[0].sweep["budget"], own[0].sweep["varied"], comparison)
        for own in groups.values()
        for comparison in compare(own)
    ]


def curves(settings: list[Setting]) -> list[Curve]:
    """One for each option that takes several values: two if it is varied alone, and three if it leads others."""
    leading = defaultdict(list)
    for setting in settings:
        leading[setting.budget, next(iter(setting.options))].append(setting)
    combined = {(each.budget, option) for each in settings if len(each.options) > 1 for option in each.options}
    found = []
    for (budget, option), own in leading.items():
        values = {repr(each.options[option]) for each in own}
        if len(values) >= (3 if (budget, option) in combined else 2):
            found.append(_curve(budget, option, own))
    return found


def _curve(budget: str, option: str, settings: list[Setting]) -> Curve:
    is_numeric = all(isinstance(each.options[option], int | float) for each in settings)
    placed = [(each.options[option] if is_numeric else str(each.options[option]), each) for each in settings]
    panels: dict[tuple[str, str], tuple[str, dict[Any, Comparison]]] = {}
    for value, setting in sorted(placed, key=lambda pair: pair[0]):
        comparison = setting.comparison
        fixed = "".join(f", {short(key)} {each}" for key, each in setting.options.items() if key != option)
        for variable in _variables(comparison):
            words = comparison.scheme + ("" if variable == POOLED else f", {variable}") + fixed
            panels.setdefault((comparison.dataset, words), (variable, {}))[1][value] = comparison
    return Curve(option, budget, dict(sorted(panels.items())))


def _variables(comparison: Comparison) -> list[str]:
    """The pool, and in a field also the variable that sensors read, since the others would hide what they add."""
    is_mixed = comparison.regime in FIELD_REGIMES and len(comparison.variables) > 1
    return [POOLED, comparison.variables[0]] if is_mixed else [POOLED]


def curve_table(curve: Curve) -> Grid:
    panels: list[Panel] = []
    shown: list[Comparison] = []
    for (dataset, words), (variable, comparisons) in curve.panels.items():
        first = next(iter(comparisons.values()))
        labels = dict.fromkeys((row.label, bool(row.runs)) for each in comparisons.values() for row in each.rows)
        groups: list[list[Line]] = [[], []]
        for label, is_model in labels:
            rows = {each: next((row for row in each.rows if row.label == label), None) for each in comparisons.values()}
            cells = [replace(score_cell(each, row, variable, "rmse"), error="") for each, row in rows.items()]
            groups[not is_model].append([label, *cells])
        task = words if variable == POOLED else words.replace(f", {variable}", "", 1)
        columns = [Column(str(value), short(curve.option)) for value in comparisons]
        panels.append(
            Panel(["Model"], columns, groups, f"{dataset}, {task}: {variable_title(dataset, first, variable)}")
        )
        shown += comparisons.values()
    title = (
        f"Test RMSE by {WORDS['options'].get(curve.option, curve.option)}. {tasks_of(shown)} The data are "
        f"{described(each.dataset for each in shown)}. Where the option changes them, each column has its own "
        f"targets. {budget_of(curve.budget, shown)}"
    )
    return captioned(curve.name, title, panels, curve.scores(), shown)


def tabled_settings(settings: list[Setting], unvaried: dict[str, list[Comparison]]) -> dict[str, list[Setting]]:
    """By budget and in order, the settings that no curve shows in full, and the same models with nothing varied.

    Where a dataset's field is scored, its readings are left out.
    """
    on_curves = {(curve.budget, curve.option) for curve in curves(settings)}
    budgets = defaultdict(list)
    for each in settings:
        if len(each.options) > 1 or (each.budget, *each.options) not in on_curves:
            budgets[each.budget].append(each)
    tabled = {}
    for budget, own in budgets.items():
        fields = {each.comparison.dataset for each in own if each.comparison.regime in FIELD_REGIMES}
        own = [each for each in own if each.comparison.regime in FIELD_REGIMES or each.comparison.dataset not in fields]
        options = _options(own)
        own.sort(key=lambda each: [len(each.options), *(_order(each.options.get(option)) for option in options)])
        tabled[budget] = [*_unvaried(budget, own, unvaried.get(budget, [])), *own]
    return tabled


def _options(settings: list[Setting]) -> list[str]:
    return sorted({option for each in settings for option in each.options})


def _unvaried(budget: str, settings: list[Setting], comparisons: list[Comparison]) -> Iterator[Setting]:
    """The models of ``settings`` with nothing varied, unless one of the settings is the same as that."""
    for comparison in comparisons:
        task = comparison.dataset, comparison.scheme
        varied = [each.comparison for each in settings if (each.comparison.dataset, each.comparison.scheme) == task]
        rows = [row for each in varied for row in each.models]
        known = {settings_of(row.runs[0]) for row in rows}
        names = {row.name for row in rows}
        own = [row for row in comparison.models if row.name in names]
        if any(settings_of(row.runs[0]) not in known for row in own):
            yield Setting(budget, {}, comparison.among([*own, *comparison.controls]))


def settings_table(budget: str, settings: list[Setting]) -> Grid:
    options = _options(settings)
    has_coverage = any((POOLED, "coverage") in row.scores for each in settings for row in each.comparison.models)
    metrics = ("rmse", "coverage") if has_coverage else ERRORS
    trivial = [name for name in WORDS["trivial"] if any(each.comparison.row(name) for each in settings)]
    models = list(dict.fromkeys(row.label for each in settings for row in each.comparison.models))
    groups: dict[tuple[str, str, str], list[Line]] = defaultdict(list)
    for setting in settings:
        comparison = setting.comparison
        rows = {row.label: row for row in comparison.models}
        for variable in _variables(comparison):
            group = groups[comparison.dataset, comparison.scheme, variable]
            title = f"{comparison.dataset}: {variable_title(comparison.dataset, comparison, variable)}"
            cells: list[Cell] = [
                score_cell(comparison, rows.get(model), variable, metric) for model in models for metric in metrics
            ]
            cells += [
                replace(score_cell(comparison, comparison.row(name), variable, "rmse"), error="") for name in trivial
            ]
            group.append(["" if group else title, setting.words, *cells, control_cell(comparison, variable)])
    columns = [Column(TITLES[metric], model) for model in models for metric in metrics]
    columns += [Column("RMSE", title) for title in [*trivial, "best control"]]
    shown = [each.comparison for each in settings]
    meanings = [f"{short(option)} is {WORDS['options'].get(option, f'the option {option}')}" for option in options]
    title = (
        f"Test errors by setting. {tasks_of(shown)} The data are {described(each.dataset for each in shown)}. "
        f"Of the settings, {'; '.join(meanings)}. Each line has its own targets. {budget_of(budget, shown)}"
    )
    records = [each.comparison.records([*ERRORS, "coverage"]).assign(**_plain(each.options)) for each in settings]
    panel = Panel(["Dataset", "Setting"], columns, [groups[key] for key in sorted(groups)])
    return captioned(f"settings_{budget}", title, [panel], pd.concat(records), shown)


def _order(value: Any) -> tuple[int, float, str]:
    """What is not varied comes first, then numbers, then words."""
    if isinstance(value, int | float):
        return 1, value, ""
    return (0, 0, "") if value is None else (2, 0, str(value))


def _plain(options: dict[str, Any]) -> dict[str, str]:
    return {option: str(value) for option, value in options.items()}
