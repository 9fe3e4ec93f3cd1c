"""``ffbench tables``: every table as LaTeX, Markdown and CSV, and the figures."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from ffbench.core.errors import require
from ffbench.core.files import atomic, write_text
from ffbench.evaluation.record import Run, write_table
from ffbench.report.comparison import Comparison, compare, find_runs
from ffbench.report.figures import run_figures
from ffbench.report.grid import Grid
from ffbench.report.paper_tables import paper_tables
from ffbench.report.ranking import ranking_tables
from ffbench.report.score_tables import ABSENT, comparison_table, tuned_table, uncertainty_table
from ffbench.report.sweep_figures import time_figure, varied_figures, varied_scores

MANIFEST = ".written-by-ffbench"


def write_tables(folders: list[Path], out: Path) -> None:
    """Replace the files that an earlier call wrote into ``out``. No other file is touched."""
    runs = find_runs(folders)
    comparisons, varied = compare([run for run in runs if not run.sweep.get("varied")]), varied_scores(runs)
    tables = [*map(comparison_table, comparisons), *paper_tables(runs), *ranking_tables(runs)]
    tables += filter(None, [tuned_table(comparisons), uncertainty_table(comparisons)])
    tables += [_varied_table(name, scores) for name, scores in varied.items()]
    grids = {_file_name(grid.name): grid for grid in tables}
    figures = {f"figures/{_file_name(name)}.png": figure for name, figure in _figures(runs, comparisons, varied)}
    names = [f"{name}.{ending}" for name in grids for ending in ("tex", "md", "csv")] + list(figures)
    manifest = out / MANIFEST
    earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    for name in set(names) - earlier:
        require(not (out / name).exists(), f"{out / name} was not written by ffbench; move it or choose another --out.")

    (out / "figures").mkdir(parents=True, exist_ok=True)
    for path in [*out.iterdir(), *(out / "figures").iterdir()]:
        if path.relative_to(out).as_posix() in earlier - set(names):
            path.unlink()
    write_text(manifest, "\n".join(names))
    for name, grid in grids.items():
        write_text(out / f"{name}.tex", grid.latex())
        write_text(out / f"{name}.md", grid.markdown())
        write_table(out / f"{name}.csv", grid.data)
    for name, figure in figures.items():
        with atomic(out / name) as scratch:
            figure.savefig(scratch, dpi=110)
    replaced = f", replacing {len(earlier)} earlier files" if earlier else ""
    print(f"Wrote {len(grids)} tables and {len(figures)} figures from {len(runs)} runs into {out}{replaced}")


def _figures(
    runs: list[Run], comparisons: list[Comparison], varied: dict[str, pd.DataFrame]
) -> Iterator[tuple[str, Figure]]:
    for run in (run for run in runs if any(run.folder.glob("*.nc"))):
        yield from (
            (f"{run.folder.name}_{run.facts['identity'][:6]}_{name}", each) for name, each in run_figures(run).items()
        )
    for comparison in comparisons:
        if figure := time_figure(comparison):
            yield f"time_{comparison.name}", figure
    for name, scores in varied.items():
        yield from varied_figures(name, scores)


def _varied_table(name: str, scores: pd.DataFrame) -> Grid:
    means, groups = scores.pivot(index=["dataset", "regime", "model"], columns="value", values="mean"), []
    for _, own in means.groupby(["dataset", "regime"]):
        groups.append(
            [[*keys, *(ABSENT if pd.isna(mean) else f"{mean:#.4g}" for mean in row)] for keys, row in own.iterrows()]
        )
    caption = (
        f"Test RMSE by {name.replace('_', ', at the budget ')}. Each column has its own data, and so its own targets."
    )
    return Grid(name, caption, ["Dataset", "Regime", "Model", *map(str, means.columns)], groups, scores, labels=3)


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)
