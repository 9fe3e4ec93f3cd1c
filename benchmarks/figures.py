"""Write the tables of the README and of docs/results.md from the kept runs: `python benchmarks/figures.py`.

A table stands between `<!-- figures: NAME -->` and `<!-- end of figures -->`. A dash is a run that is not kept.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ffbench.core.files import write_text
from ffbench.report.captions import variable_title
from ffbench.report.cells import figure, spread
from ffbench.report.comparison import FIELD_REGIMES, Comparison, compare, compare_by_budget, experiment_of, find_runs
from ffbench.report.grid import ABSENT, markdown_table
from ffbench.report.published import PAPER, best_published, paper_figures
from ffbench.report.ranking import ranking_tables
from ffbench.report.rows import FLOOR, POOLED, Row
from ffbench.report.varied import curves, short, tabled_settings, varied_settings

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs/results.md")
BLOCK = re.compile(r"(<!-- figures: ([\w-]+) -->\n).*?(<!-- end of figures -->)", re.DOTALL)
BUDGET = "cpu"
NOT_COMPARABLE = "pollution_sim"
SIMULATIONS = {"`heat`": ("heat", POOLED), "`pollution_sim`": ("pollution_sim", POOLED), "`swe`": ("swe", POOLED)}
FIELDS = SIMULATIONS | {"its height η": ("swe", "eta")}
DELHI = {"Delhi PM10": ("delhi_pollution", "PM10"), "PM2.5": ("delhi_pollution", "PM2.5")}


class Task(NamedTuple):
    """A line of the README. Our own models are named here, so that no test score chooses them."""

    title: str
    dataset: str
    scheme: str
    own: tuple[str, ...]
    variables: tuple[str, ...] = (POOLED,)
    metric: str = "rmse"


HEADLINES = (
    Task("AQI-36 PM2.5, outages, MAE in µg/m³", "aqi36", "outage", ("blend", "hybrid"), metric="mae"),
    Task("Delhi PM10 / PM2.5, gaps, µg/m³", "delhi_pollution", "sensor_space", ("hybrid",), ("PM10", "PM2.5")),
    Task("Croatia's temperature, stations left out, °C", "croatia", "holdout_published_folds", ("gp",)),
    Task("Shallow water, gaps", "swe", "sensor_space", ("hybrid",)),
    Task("Shallow water, whole field", "swe", "full_field", ("assimilation",)),
    Task("The same, height alone", "swe", "full_field", ("assimilation",), ("eta",)),
    Task("Heat, whole field", "heat", "full_field", ("assimilation",)),
    Task("Simulated pollution, whole field", "pollution_sim", "full_field", ("assimilation",)),
)


class Kept:
    """The kept runs, and the tables of them."""

    def __init__(self, folder: Path) -> None:
        runs = find_runs([folder])
        self.comparisons = compare(run for run in runs if not run.sweep.get("varied"))
        self.budgets = compare_by_budget(runs)
        self.settings = [each for each in varied_settings(runs) if each.budget == BUDGET]
        self.paper = paper_figures().query("dataset != @NOT_COMPARABLE")

    def tables(self) -> dict[str, Callable[[], str]]:
        return {
            "headline": self.headline,
            "between-readings": lambda: self.by_model(dict.fromkeys(SIMULATIONS | DELHI, "sensor_space")),
            "away-from-sensors": lambda: self.by_model(
                dict.fromkeys(FIELDS, "full_field") | dict.fromkeys(DELHI, "holdout")
            ),
            "validated-away": lambda: self.by_model(
                dict.fromkeys(FIELDS, "field_holdout") | dict.fromkeys(DELHI, "holdout_5_folds")
            ),
            "sensors": self.sensors,
            "settings": self.by_setting,
            "tuned": self.tuned,
            "networks": self.networks,
        }

    def swept(self, dataset: str, scheme: str) -> Comparison | None:
        return largest(self.budgets.get(BUDGET, []), dataset, scheme)

    def published(self, dataset: str, regime: str, variable: str, metric: str = "rmse") -> dict[str, float]:
        """The paper's figures, by model."""
        own = self.paper.query("dataset == @dataset & regime == @regime & variable == @variable & metric == @metric")
        return dict(zip(own["model"], own["mean"], strict=True))

    def headline(self) -> str:
        lines = [self._headline(task) for task in HEADLINES]
        table = markdown_table(["Task", "Best published", "Best control", "Our FieldFormer", "Our own model"], lines)
        return (
            f"{table}\n\n± is the standard deviation over seeds, where there are several. Times are those of training, "
            "on one processor thread unless stated.\n`assimilation` is told the equation, so it is quoted on "
            "data from a finer grid or scheme than its own, and with wrong coefficients."
        )

    def _headline(self, task: Task) -> list[str]:
        comparison, swept = largest(self.comparisons, *task[1:3]), self.swept(*task[1:3])
        keys = [(variable, task.metric) for variable in task.variables]
        # For each column, its scores: as a number to rank by, as text, and what they are of.
        entries: list[list[tuple[float, str, str]]] = [[], [], [], []]

        def add(column: int, rows: list[Row], words: str) -> None:
            text = " / ".join(score(row, *key) for row, key in zip(rows, keys, strict=True))
            entries[column].append((rows[0].scores[keys[0]].mean, text, words))

        theirs = [self.published(task.dataset, task.scheme, *key).values() for key in keys]
        if all(theirs):
            entries[0].append((min(theirs[0]), " / ".join(f"{min(each):g}" for each in theirs), ""))
        elif best := best_published(task.dataset, task.metric):
            entries[0].append((best[1], f"{best[1]:g}", best[0]))
        if comparison:
            controls = [comparison.best_control(*key) for key in keys]
            add(1, controls, " / ".join(dict.fromkeys(f"`{row.name}`" for row in controls)))
        if swept and (row := swept.row("fieldformer")):
            add(2, [row] * len(keys), "")
        for name in task.own:
            for row in self._hardest(task) if name == "assimilation" else longest_trained(comparison, name):
                add(3, [row] * len(keys), f"`{name}`, {duration(row)}")

        values = [entry[0] for column in entries for entry in column]
        lowest = min(values) if len(values) > 1 else None
        cells = [
            [
                (f"**{text}**" if value == lowest else text) + f" ({words})" * bool(words)
                for value, text, words in column
            ]
            for column in entries
        ]
        return [task.title, *("; ".join(cell) or ABSENT for cell in cells)]

    def _hardest(self, task: Task) -> list[Row]:
        """``assimilation`` on data from the best solver, with the largest error in its coefficients."""
        found = {}
        for each in self.settings:
            options = {short(option): value for option, value in each.options.items()}
            solver = options.pop("refine", 1), options.pop("scheme", "upwind") != "upwind"
            error = abs(options.pop("stated_error", 0))
            is_task = (each.comparison.dataset, each.comparison.scheme) == task[1:3] and not options
            if is_task and solver > (1, False) and error and (row := each.comparison.row("assimilation")):
                found[solver, error] = row
        return [found[max(found)]] if found else []

    def by_model(self, schemes: dict[str, str]) -> str:
        """The sweep's RMSEs, with the paper's in brackets. ``schemes`` has the regime of each column."""
        columns = []
        for title, scheme in schemes.items():
            dataset, variable = (FIELDS | DELHI)[title]
            columns.append((self.swept(dataset, scheme), variable, self.published(dataset, scheme, variable)))
        found = [comparison for comparison, _, _ in columns if comparison]
        ran = {row.name for each in found for row in each.models}
        theirs = [name for name in dict.fromkeys(self.paper["model"]) if name in ran]
        simple = [name for name in PAPER["controls_that_are_runs"] if name in ran]
        names = [
            *sorted(theirs, key=lambda name: not name.startswith("fieldformer")),
            *sorted(ran - {*theirs, *simple}),
        ]

        def line(title: str, name: str) -> list[str]:
            cells = []
            for comparison, variable, published in columns:
                own = score(comparison and comparison.row(name), variable)
                cells.append(f"{own} ({published[name]:g})" if name in published else own)
            return [title, *cells]

        lines = [line(f"`{name}`", name) for name in names + simple]
        if any(each.row("forcing") for each in found):
            lines.append(line("the known `forcing` alone", "forcing"))
        lines.append(["best control", *(control(comparison, variable) for comparison, variable, _ in columns)])
        if any(each.row(FLOOR) for each in found):
            lines.append(line(FLOOR, FLOOR))
        return markdown_table(["Model", *schemes], lines)

    def sensors(self) -> str:
        """The height of shallow water."""
        panels = [
            comparisons
            for curve in curves(self.settings)
            if curve.option == "data.source.sensors"
            for (dataset, _), (variable, comparisons) in curve.panels.items()
            if (dataset, variable) == ("swe", "eta")
        ]
        comparisons = panels[0] if panels else {ABSENT: None}
        names = dict.fromkeys(row.name for each in comparisons.values() if each for row in each.models)
        lines = [[f"`{name}`", *(score(each.row(name), "eta") for each in comparisons.values())] for name in names]
        lines.append(["best control", *(control(each, "eta") for each in comparisons.values())])
        return markdown_table(["Sensors", *map(str, comparisons)], lines)

    def by_setting(self) -> str:
        """``assimilation`` on the whole field, beside the trivial baseline."""
        settings = tabled_settings(self.settings, self.budgets).get(BUDGET, [])
        lines = []
        for setting in sorted(settings, key=lambda each: each.comparison.dataset):
            comparison = setting.comparison
            if comparison.regime in FIELD_REGIMES and (row := comparison.row("assimilation")):
                scores = [score(row, POOLED), score(row, POOLED, "coverage"), score(comparison.row("forcing"), POOLED)]
                lines.append([f"`{comparison.dataset}`", setting.words, *scores, control(comparison, POOLED)])
        header = ["Dataset", "Setting", "RMSE", "90% coverage", "The known `forcing` alone", "Best control"]
        return markdown_table(header, lines or [[ABSENT] * len(header)])

    def tuned(self) -> str:
        """The runs that no sweep made."""
        lines = []
        for comparison in self.comparisons:
            for row in (row for row in comparison.models if not row.runs[0].sweep):
                for place, variable in enumerate(comparison.variables):
                    effort = [f"`{experiment_of(row.runs[0])}`", str(len(row.runs)), duration(row)]
                    title = variable_title(comparison.dataset, comparison, variable)
                    title += ", whole field" * (comparison.regime in FIELD_REGIMES)
                    scores = [score(row, variable, metric) for metric in ("rmse", "mae", "crps", "coverage")]
                    lines.append([*([""] * 3 if place else effort), title, *scores, control(comparison, variable)])
        header = ["Experiment", "Seeds", "Training", "Variable", "RMSE", "MAE", "CRPS", "90% coverage"]
        return markdown_table([*header, "Best control's RMSE"], lines or [[ABSENT] * (len(header) + 1)])

    def networks(self) -> str:
        """The ranking of the sweep ``networks``."""
        grid = next(ranking_tables("networks", self.budgets.get("networks", [])), None)
        ranked = grid.data.dropna(subset="relative_rmse").itertuples() if grid else ()
        lines = [
            [
                re.sub(r"^(\w+).*?( \(control\))?$", r"`\1`\2", each.model),
                f"{each.relative_rmse:.3f}",
                f"{each.worst:.3f}",
                f"{each.seconds:.0f}".replace("nan", ABSENT),
            ]
            for each in ranked
        ]
        return markdown_table(["Model", "Geometric mean", "Worst network", "Seconds in all"], lines or [[ABSENT] * 4])


def largest(comparisons: Iterable[Comparison], dataset: str, scheme: str) -> Comparison | None:
    """Of those on a task, the one with the most models."""
    own = (each for each in comparisons if (each.dataset, each.scheme) == (dataset, scheme))
    return max(own, key=lambda each: len(each.models), default=None)


def is_on_gpu(row: Row) -> bool:
    return row.runs[0].facts["hardware"]["device"] != "cpu"


def longest_trained(comparison: Comparison | None, name: str) -> list[Row]:
    """Of the model's rows, the one that trained longest on a processor, and the one that did on a GPU."""
    rows = (
        sorted((row for row in comparison.models if row.name == name), key=lambda row: row.seconds)
        if comparison
        else []
    )
    return sorted({is_on_gpu(row): row for row in rows}.values(), key=is_on_gpu)


def duration(row: Row) -> str:
    seconds = row.seconds or 0.0
    text = f"{max(seconds, 1):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    hardware = row.runs[0].facts["hardware"]
    threads = hardware["threads"] * hardware["processes"]
    return f"{text} on a GPU" if is_on_gpu(row) else text + f" on {threads} threads" * (threads > 1)


def score(row: Row | None, variable: str, metric: str = "rmse") -> str:
    """With its standard deviation over seeds, if it has several."""
    if row is None or (variable, metric) not in row.scores:
        return ABSENT
    mean, _, seed_std = row.scores[variable, metric]
    if metric == "coverage":
        return f"{mean:.1%}"
    return figure(mean) if seed_std is None else f"{figure(mean)} ± {spread(seed_std, mean)}"


def control(comparison: Comparison | None, variable: str) -> str:
    if comparison is None:
        return ABSENT
    row = comparison.best_control(variable)
    return f"{score(row, variable)}, `{row.name}`"


def current(page: str, kept: Kept) -> str:
    """The text of a page, with its marked tables written anew."""
    tables = kept.tables()
    return BLOCK.sub(lambda found: f"{found[1]}\n{tables[found[2]]()}\n\n{found[3]}", page)


def main() -> None:
    kept = Kept(ROOT / "experiments/results")
    for path in PAGES:
        old = path.read_text(encoding="utf-8")
        new = current(old, kept)
        if new != old:
            write_text(path, new)
        print(f"{path.relative_to(ROOT)} {'was current' if new == old else 'is rewritten'}")


if __name__ == "__main__":
    main()
