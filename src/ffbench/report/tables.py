"""``ffbench tables``: every table as LaTeX, Markdown and CSV, one PDF of them all, and the figures."""

import re
from collections.abc import Iterator
from pathlib import Path

from matplotlib.figure import Figure

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import atomic, write_text
from ffbench.evaluation.record import Run, write_table
from ffbench.report.comparison import Comparison, compare, compare_by_budget, find_runs
from ffbench.report.figures import run_figures
from ffbench.report.grid import Grid
from ffbench.report.latex import latex, pdf
from ffbench.report.paper_tables import field_tables, paper_tables
from ffbench.report.ranking import ranking_tables
from ffbench.report.score_tables import comparison_table, tuned_table, uncertainty_table
from ffbench.report.sweep_figures import curve_figures, time_figure
from ffbench.report.varied import Setting, curve_table, curves, settings_table, tabled_settings, varied_settings

MANIFEST = ".written-by-ffbench"
PDF = "all_tables.pdf"


def write_tables(folders: list[Path], out: Path, with_pdf: bool = True) -> None:
    """Replace the files that an earlier call wrote into ``out``. No other file is touched."""
    runs = find_runs(folders)
    comparisons = compare(run for run in runs if not run.sweep.get("varied"))
    settings = varied_settings(runs)
    grids = all_tables(comparisons, compare_by_budget(runs), settings)
    sources = {grid.name: latex(grid) for grid in grids}
    figures = {f"figures/{_file_name(name)}.png": figure for name, figure in _figures(runs, comparisons, settings)}
    names = [f"{name}.{ending}" for name in sources for ending in ("tex", "md", "csv")] + list(figures)
    document, remark = None, ""
    if with_pdf:
        try:
            document = pdf(sources)
            names.append(PDF)
        except FFBenchError as error:
            remark = f"There is no {PDF}, since {error}. It needs LaTeX with booktabs, graphicx and geometry."

    replaced = _claim(out, names)
    for grid in grids:
        write_text(out / f"{grid.name}.tex", sources[grid.name])
        write_text(out / f"{grid.name}.md", grid.markdown())
        write_table(out / f"{grid.name}.csv", grid.data)
    for name, figure in figures.items():
        with atomic(out / name) as scratch:
            figure.savefig(scratch, dpi=110)
    if document:
        with atomic(out / PDF) as scratch:
            scratch.write_bytes(document)
        remark = f"{out / PDF} has all the tables."
    earlier = f", replacing {replaced} earlier files" if replaced else ""
    print(f"Wrote {len(grids)} tables and {len(figures)} figures from {len(runs)} runs into {out}{earlier}")
    if remark:
        print(remark)


def all_tables(
    comparisons: list[Comparison], budgets: dict[str, list[Comparison]], settings: list[Setting]
) -> list[Grid]:
    """In the order of the PDF, each with a name of its own that suits a file."""
    grids: list[Grid] = []
    for tables in (paper_tables, field_tables, ranking_tables):
        grids += [grid for budget, own in budgets.items() for grid in tables(budget, own)]
    grids += [settings_table(*each) for each in tabled_settings(settings, budgets).items()]
    grids += map(curve_table, curves(settings))
    grids += filter(None, [tuned_table(comparisons), uncertainty_table(comparisons)])
    grids += map(comparison_table, comparisons)
    taken: set[str] = set()
    for grid in grids:
        grid.name = _file_name(grid.name)
        while grid.name.casefold() in taken:
            grid.name += "_"
        taken.add(grid.name.casefold())
    return grids


def _claim(out: Path, names: list[str]) -> int:
    """Make ``out`` ready for the files ``names``, and remove the others of an earlier call. Counts that call's."""
    manifest = out / MANIFEST
    earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    for name in set(names) - earlier:
        require(not (out / name).exists(), f"{out / name} was not written by ffbench; move it or choose another --out.")
    (out / "figures").mkdir(parents=True, exist_ok=True)
    stale = earlier - set(names)
    for path in [*out.iterdir(), *(out / "figures").iterdir()]:
        if path.relative_to(out).as_posix() in stale:
            path.unlink()
    write_text(manifest, "\n".join(names))
    return len(earlier)


def _figures(runs: list[Run], comparisons: list[Comparison], settings: list[Setting]) -> Iterator[tuple[str, Figure]]:
    for run in (run for run in runs if any(run.folder.glob("*.nc"))):
        for name, each in run_figures(run).items():
            yield f"{run.folder.name}_{run.facts['identity'][:6]}_{name}", each
    for comparison in comparisons:
        if figure := time_figure(comparison):
            yield f"time_{comparison.name}", figure
    for curve in curves(settings):
        yield from curve_figures(curve)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)
