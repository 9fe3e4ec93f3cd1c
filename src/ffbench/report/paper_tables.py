"""Tables 1-8 of the FieldFormer paper from a sweep's runs, alone and beside the published figures.

The fields of ``field_holdout`` get a table that is arranged like the paper's table of the whole field.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import pandas as pd

from ffbench.report.captions import WORDS, budget_of, captioned, described, variable_title
from ffbench.report.cells import ERRORS, TITLES, control_cell, score_cell, seconds_cell
from ffbench.report.comparison import RECORD, Comparison
from ffbench.report.grid import Cell, Column, Grid, Line, Panel
from ffbench.report.published import PAPER, paper_figures
from ffbench.report.rows import POOLED, Row

VARIABLES, STAND_INS, DIFFERENCES = PAPER["variables"], PAPER["stand_ins"], PAPER["differences"]
OTHER_DATA = " §"
FIRST_BY_VARIABLE = 7


@dataclass(eq=False)
class _Layout:
    """Chosen models on several datasets, with at most one comparison for each.

    Attributes:
        models: Their names, in groups. The controls follow as the last group.
        published: By dataset, model, variable and metric, the figures that stand beside ours, if any do.
    """

    datasets: list[str]
    found: dict[str, Comparison]
    models: list[list[str]]
    published: dict[tuple[str, ...], float] = field(default_factory=dict)

    @classmethod
    def of(cls, datasets: list[str], found: dict[str, Comparison], listed: list[str], unlisted: set[str]) -> _Layout:
        """With the ``listed`` models first, whether they were run or not, and then all others but the ``unlisted``."""
        rows = [row for each in found.values() for row in each.rows]
        others = [name for name in dict.fromkeys(row.name for row in rows if row.runs) if name not in unlisted]
        simple = [name for name in others if name in PAPER["controls_that_are_runs"]]
        controls = list(dict.fromkeys(row.name for row in rows if not row.runs))
        models = [listed, [name for name in others if name not in [*listed, *simple]], simple + controls]
        shown = {name: each.among(each.row(model) for model in chain(*models)) for name, each in found.items()}
        return cls(datasets, shown, models)

    def row(self, dataset: str, model: str) -> Row | None:
        return self.found[dataset].row(model) if dataset in self.found else None

    def label(self, model: str, datasets: list[str]) -> str:
        return next((row.label for dataset in datasets if (row := self.row(dataset, model))), model)

    def marked(self, dataset: str) -> str:
        return dataset + OTHER_DATA * bool(self.published and dataset in DIFFERENCES)

    def title(self, dataset: str, variable: str) -> str:
        return variable_title(dataset, self.found.get(dataset), variable)

    def cell(self, dataset: str, model: str, variable: str, metric: str) -> Cell:
        own = score_cell(self.found.get(dataset), self.row(dataset, model), variable, metric)
        if not self.published:
            return own
        theirs = self.published.get((dataset, model, variable, metric))
        return replace(own, error="", published="" if theirs is None else f"{theirs:g}")

    def records(self) -> pd.DataFrame:
        parts = [each.records(ERRORS) for each in self.found.values()]
        return pd.concat(parts) if parts else pd.DataFrame(columns=RECORD)

    def by_model(self, pairs: list[tuple[str, str]], timed: bool = True) -> Panel:
        """Models down, and pairs of a dataset and a variable across."""
        datasets = list(dict.fromkeys(dataset for dataset, _ in pairs))
        keys = [(dataset, variable, metric) for dataset, variable in pairs for metric in ERRORS]

        def line(model: str) -> Line:
            scores = [self.cell(dataset, model, variable, metric) for dataset, variable, metric in keys]
            seconds = seconds_cell(self.row(dataset, model) for dataset in datasets)
            return [self.label(model, datasets), *scores, *[seconds] * timed]

        def is_shown(model: str) -> bool:
            return model in self.models[0] or any(self.row(dataset, model) for dataset in datasets)

        def span(dataset: str, variable: str) -> str:
            return f"{self.marked(dataset)}: " * (len(datasets) > 1) + self.title(dataset, variable)

        columns = [Column(TITLES[metric], span(dataset, variable)) for dataset, variable, metric in keys]
        groups = [[line(model) for model in group if is_shown(model)] for group in self.models]
        return Panel(
            ["Model"], columns + [Column("Seconds")] * timed, groups, self.marked(datasets[0]) * (len(datasets) == 1)
        )

    def by_dataset(self) -> list[Panel]:
        """The simulations side by side, and beneath them the single variables of those that pool several."""
        pooled = self.by_model([(dataset, POOLED) for dataset in self.datasets])
        several = {name: each.variables for name, each in self.found.items() if len(each.variables) > 1}
        return [pooled, *(self.by_model([(name, each) for each in own], timed=False) for name, own in several.items())]

    def by_network(self) -> list[Panel]:
        """A panel for each, with its variables across."""
        return [self.by_model([(dataset, variable) for variable in VARIABLES[dataset]]) for dataset in self.datasets]

    def by_variable(self) -> list[Panel]:
        """Variables down, and models across."""
        keys = [(model, metric) for model in [*self.models[0], *self.models[1]] for metric in ERRORS]
        groups: list[list[Line]] = []
        for dataset in self.datasets:
            groups.append([[self.marked(dataset)]])
            for variable in VARIABLES[dataset]:
                scores = [self.cell(dataset, model, variable, metric) for model, metric in keys]
                control = control_cell(self.found.get(dataset), variable)
                groups[-1].append([self.title(dataset, variable), *scores, control])
            times = [seconds_cell([self.row(dataset, model)]) if metric == "rmse" else "" for model, metric in keys]
            groups[-1].append(["seconds", *times, ""])
        columns = [Column(TITLES[metric], self.label(model, self.datasets)) for model, metric in keys]
        return [Panel(["Variable"], [*columns, Column("RMSE", "best control")], groups)]


def paper_tables(budget: str, comparisons: list[Comparison]) -> Iterator[Grid]:
    """Runs on other data or splits than the rest go to a further table of the same number."""
    published = paper_figures()
    if not _follows_the_paper(comparisons, published):
        return
    for number, figures in published.groupby("table"):
        datasets, regime = _with_stand_ins(figures), figures["regime"].iloc[0]
        own = [each for each in comparisons if each.dataset in datasets and each.scheme == regime]
        for suffix, found in _versions(own):
            shown = [name for name in datasets if name not in STAND_INS or name in found]
            layout = _Layout.of(shown, found, list(dict.fromkeys(figures["model"])), set(published["model"]))
            yield from _grids(f"table{number}_{budget}{suffix}", layout, figures, budget)


def field_tables(budget: str, comparisons: list[Comparison]) -> Iterator[Grid]:
    """The simulations of ``field_holdout`` side by side."""
    own = [each for each in comparisons if each.regime == "field_holdout"]
    for suffix, found in _versions(own) if own else ():
        ran = {row.name for each in found.values() for row in each.models}
        listed = [model for model in dict.fromkeys(paper_figures()["model"]) if model in ran]
        layout = _Layout.of(list(found), found, listed, set())
        title = _title(layout, "field_holdout", budget)
        yield captioned(f"field_holdout_{budget}{suffix}", title, layout.by_dataset(), layout.records(), own)


def _versions(comparisons: list[Comparison]) -> Iterator[tuple[str, dict[str, Comparison]]]:
    """The end of a table's name, and its comparisons by dataset. The first table has those with the most models."""
    versions = defaultdict(list)
    for comparison in sorted(comparisons, key=lambda each: (each.dataset, -len(each.models))):
        versions[comparison.dataset].append(comparison)
    for version in range(max(map(len, versions.values()), default=1)):
        found = {name: each[version] for name, each in versions.items() if version < len(each)}
        yield f"_other_data_{version}" * bool(version), found


def _with_stand_ins(published: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(each for name in published["dataset"] for each in (name, STAND_INS.get(name, name))))


def _follows_the_paper(comparisons: list[Comparison], published: pd.DataFrame) -> bool:
    """Whether a sweep ran only the paper's datasets, or ran one of the paper's models on one of them."""
    datasets = _with_stand_ins(published)
    shared = [each for each in comparisons if each.dataset in datasets]
    models = {row.name for each in shared for row in each.models}
    return len(shared) == len(comparisons) or bool(models & set(published["model"]))


def _title(layout: _Layout, regime: str, budget: str) -> str:
    task = f"Test errors on {WORDS['regimes'][regime]}. The data are {described(layout.datasets)}."
    return f"{task} {budget_of(budget, layout.found.values())}"


def _grids(name: str, layout: _Layout, published: pd.DataFrame, budget: str) -> Iterator[Grid]:
    number = int(published["table"].iloc[0])
    arrange: Callable[[_Layout], list[Panel]] = _Layout.by_dataset
    if set(layout.datasets) & set(VARIABLES):
        arrange = _Layout.by_network if number < FIRST_BY_VARIABLE else _Layout.by_variable
    title = f"{PAPER['titles'][number - 1]}, as in Table {number} of the FieldFormer paper. "
    title += _title(layout, published["regime"].iloc[0], budget)
    data, comparisons = layout.records(), list(layout.found.values())
    yield captioned(name, title, arrange(layout), data, comparisons)

    figures = published.set_index(["dataset", "model", "variable", "metric"])["mean"].to_dict()
    title += " The paper's figures are in brackets"
    title += "." if budget == "paper" else ", and come from larger models that trained far longer."
    differences = " ".join(DIFFERENCES[each] for each in layout.datasets if each in DIFFERENCES)
    theirs = published.drop(columns=["table", "regime"])
    theirs = theirs.rename(columns={"model": "name", "mean": "published_mean", "std": "published_std"})
    yield captioned(
        f"{name}_published",
        title,
        arrange(replace(layout, published=figures)),
        data.merge(theirs, "outer"),
        comparisons,
        bold="Bold marks the lowest of our scores, and those that a paired bootstrap cannot tell from it at 95%.",
        remarks=[f"{OTHER_DATA.strip()} {differences}"],
    )
