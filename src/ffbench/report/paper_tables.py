"""Tables 1-8 of the FieldFormer paper from a sweep's runs, and the same beside the published figures."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from ffbench.evaluation.record import Run
from ffbench.report.comparison import FLOOR, Comparison, compare
from ffbench.report.grid import Bold, Grid
from ffbench.report.published import PAPER, paper_figures
from ffbench.report.score_tables import ABSENT, METHOD, cell, footnotes, seconds

METRICS = {"rmse": "RMSE", "mae": "MAE"}
CONTROLS = [*PAPER["controls"], FLOOR]
VARIABLES, STAND_INS, DIFFERENCES = PAPER["variables"], PAPER["stand_ins"], PAPER["differences"]
NO_ROWS = pd.DataFrame(columns=["model", "variable", "metric", "seconds"])
OTHER_DATA = " §"
Cell = Callable[[str, str, str, str], str]
"""From a dataset, a model, a variable and a metric."""


@dataclass(eq=False)
class _Layout:
    """One of the paper's tables, over at most one comparison per dataset."""

    published: pd.DataFrame
    found: dict[str, Comparison]

    @property
    def datasets(self) -> list[str]:
        return [name for name in _with_stand_ins(self.published) if name not in STAND_INS or name in self.found]

    @property
    def simulated(self) -> bool:
        return not set(self.datasets) & set(VARIABLES)

    @property
    def models(self) -> list[list[str]]:
        has_floor = self.simulated and "full_field" not in set(self.published["regime"])  # which has no noise
        added = PAPER["added_models"] + (PAPER["added_on_simulations"] if self.simulated else [])
        return [list(dict.fromkeys(self.published["model"])), added, CONTROLS if has_floor else PAPER["controls"]]

    @cached_property
    def _rows(self) -> dict[tuple[str, str], pd.DataFrame]:
        """By dataset and model, of its first variant."""
        return {
            (dataset, model): rows[rows["model"] == rows["model"].iloc[0]]
            for dataset, comparison in self.found.items()
            for model, rows in comparison.rows.groupby("name")
        }

    @cached_property
    def _published(self) -> dict[tuple[str, ...], float]:
        return self.published.set_index(["dataset", "model", "variable", "metric"])["mean"].to_dict()

    def rows(self, dataset: str, model: str) -> pd.DataFrame:
        return self._rows.get((dataset, model), NO_ROWS)

    def label(self, model: str, datasets: list[str]) -> str:
        return next((label for dataset in datasets for label in self.rows(dataset, model)["model"]), model)

    def ours(self, dataset: str, model: str, variable: str, metric: str) -> str:
        return cell(self.rows(dataset, model), variable, metric)

    def beside_published(self, dataset: str, model: str, variable: str, metric: str) -> str:
        own = self.ours(dataset, model, variable, metric)
        theirs = self._published.get((dataset, model, variable, metric))
        text = own.partition(" ±")[0] + ("" if theirs is None else f" ({theirs:g})")
        return Bold(text) if isinstance(own, Bold) else text

    def by_dataset(self, show: Cell, mark: Callable[[str], str]) -> tuple[list[str], list[list[list[str]]]]:
        """Models down, and simulations across."""
        columns = [(dataset, metric) for dataset in self.datasets for metric in METRICS]

        def line(model: str) -> list[str]:
            times = [seconds(self.rows(dataset, model)) for dataset in self.datasets]
            scores = [show(dataset, model, "all", metric) for dataset, metric in columns]
            return [self.label(model, self.datasets), *scores, ABSENT if set(times) == {ABSENT} else " / ".join(times)]

        header = ["Model", *(f"{mark(dataset)} {METRICS[metric]}" for dataset, metric in columns), "Seconds"]
        return header, [[line(model) for model in group] for group in self.models]

    def by_pair(self, show: Cell, mark: Callable[[str], str]) -> tuple[list[str], list[list[list[str]]]]:
        """A group of models for each pair of variables."""
        groups: list[list[list[str]]] = []
        for dataset in self.datasets:
            for pair in zip(VARIABLES[dataset][::2], VARIABLES[dataset][1::2], strict=True):
                groups.append([])
                for index, model in enumerate(model for group in self.models for model in group):
                    scores = [show(dataset, model, variable, metric) for variable in pair for metric in METRICS]
                    title = "" if index else f"{mark(dataset)}: {' / '.join(pair)}"
                    groups[-1].append(
                        [title, self.label(model, [dataset]), *scores, seconds(self.rows(dataset, model))]
                    )
        columns = [f"Variable {number} {metric}" for number in (1, 2) for metric in METRICS.values()]
        return ["Dataset", "Model", *columns, "Seconds"], groups

    def by_variable(self, show: Cell, mark: Callable[[str], str]) -> tuple[list[str], list[list[list[str]]]]:
        """Variables down, and models across."""
        columns = [(model, metric) for model in [*self.models[0], *self.models[1]] for metric in METRICS]
        groups: list[list[list[str]]] = []
        for dataset in self.datasets:
            groups.append([])
            for variable in VARIABLES[dataset]:
                controls = pd.concat([self.rows(dataset, model) for model in CONTROLS])
                controls = controls[(controls["variable"] == variable) & (controls["metric"] == "rmse")]
                rival = controls.sort_values("mean")["name"].iloc[0] if len(controls) else ""
                scores = [show(dataset, model, variable, metric) for model, metric in columns]
                best = show(dataset, rival, variable, "rmse")
                groups[-1].append([mark(dataset), variable, *scores, type(best)(f"{best} {rival}".strip())])
            times = [seconds(self.rows(dataset, model)) if metric == "rmse" else "" for model, metric in columns]
            groups[-1].append(["", "seconds", *times, ""])
        return [
            "Dataset",
            "Variable",
            *(f"{model} {METRICS[metric]}" for model, metric in columns),
            "Best control's RMSE",
        ], groups


def paper_tables(runs: list[Run]) -> Iterator[Grid]:
    """For each budget. Runs on other data or splits than the rest go to a further table of the same number."""
    published = paper_figures()
    budgets = defaultdict(list)
    for run in (run for run in runs if run.sweep and not run.sweep["varied"]):
        budgets[run.sweep["budget"]].append(run)
    for budget, own in budgets.items():
        if not _follows_the_paper(own, published):
            continue
        for number, figures in published.groupby("table"):
            models = {*figures["model"], *PAPER["added_models"], *PAPER["added_on_simulations"], *CONTROLS}
            datasets = _with_stand_ins(figures)
            members = [run for run in own if run.facts["model"] in models and run.facts["dataset"] in datasets]
            versions = defaultdict(list)
            for comparison in sorted(compare(members), key=lambda each: -len(each.runs)):
                if comparison.regime == figures["regime"].iloc[0]:
                    versions[comparison.dataset].append(comparison)
            for version in range(max(map(len, versions.values()), default=1)):
                layout = _Layout(
                    figures, {name: each[version] for name, each in versions.items() if version < len(each)}
                )
                yield from _grids(layout, int(number), budget, f"_other_data_{version}" * bool(version))


def _with_stand_ins(published: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(each for name in published["dataset"] for each in (name, STAND_INS.get(name, name))))


def _follows_the_paper(runs: list[Run], published: pd.DataFrame) -> bool:
    """Whether a sweep ran only the paper's datasets, or ran one of the paper's models on one of them."""
    datasets = _with_stand_ins(published)
    shared = [run for run in runs if run.facts["dataset"] in datasets]
    return len(shared) == len(runs) or bool({run.facts["model"] for run in shared} & set(published["model"]))


def _grids(layout: _Layout, number: int, budget: str, suffix: str) -> Iterator[Grid]:
    name, labels = f"table{number}_{budget}{suffix}", 1 if layout.simulated else 2
    arrange = layout.by_dataset if labels == 1 else layout.by_pair if number < 7 else layout.by_variable
    title = f"The paper's Table {number}, at the {budget} budget. {PAPER['titles'][number - 1]}"
    targets = " ".join(comparison.targets for comparison in layout.found.values())
    parts = [each.rows.assign(dataset=each.dataset, regime=each.regime) for each in layout.found.values()]
    data = (
        pd.concat(parts).query("metric in @METRICS")
        if parts
        else pd.DataFrame(columns=["dataset", "name", "variable", "metric"])
    )

    header, groups = arrange(layout.ours, str)
    caption = f"{title} {METHOD} A dash is a missing run.{footnotes(groups)} {targets}"
    yield Grid(name, caption, header, groups, data, labels)

    header, groups = arrange(layout.beside_published, lambda dataset: dataset + OTHER_DATA * (dataset in DIFFERENCES))
    caption = f"{title} Published figures are in brackets"
    caption += "." if budget == "paper" else ", and come from larger models that trained far longer."
    differences = " ".join(DIFFERENCES[each] for each in layout.datasets if each in DIFFERENCES)
    caption += f"{footnotes(groups)}{OTHER_DATA} {differences}"
    theirs = layout.published.drop(columns=["table", "regime"]).rename(columns={"model": "name"})
    theirs = theirs.rename(columns={"mean": "published_mean", "std": "published_std"})
    yield Grid(f"{name}_published", f"{caption} {targets}", header, groups, data.merge(theirs, "outer"), labels)
