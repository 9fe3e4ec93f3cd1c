"""``ffbench tables``: each comparison as LaTeX, Markdown and CSV, and each run's figures."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ffbench.core.errors import require
from ffbench.core.files import atomic, write_text
from ffbench.evaluation.record import write_table
from ffbench.report.comparison import FLOOR, SHOWN, Comparison, compare, find_runs
from ffbench.report.figures import run_figures

MANIFEST = ".written-by-ffbench"
LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "\n": " "}
    | {"†": r"\dag{}", "‡": r"\ddag{}"}
)


def write_tables(folders: list[Path], out: Path) -> None:
    """Replace the files that an earlier call wrote into ``out``. No other file is touched."""
    runs = find_runs(folders)
    require(runs, f"No finished test runs under {', '.join(map(str, folders))}; run `ffbench fit` first.")
    comparisons = {_file_name(comparison.name): comparison for comparison in compare(runs)}
    figures = {
        f"figures/{_file_name(run.folder.name)}_{run.facts['identity'][:6]}_{name}.png": figure
        for run in runs
        for name, figure in run_figures(run).items()
    }
    names = [f"{name}.{ending}" for name in comparisons for ending in ("tex", "md", "csv")] + list(figures)
    manifest = out / MANIFEST
    earlier = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    for name in set(names) - earlier:
        require(not (out / name).exists(), f"{out / name} was not written by ffbench; move it or choose another --out.")

    (out / "figures").mkdir(parents=True, exist_ok=True)
    for path in [*out.iterdir(), *(out / "figures").iterdir()]:
        if path.relative_to(out).as_posix() in earlier - set(names):
            path.unlink()
    write_text(manifest, "\n".join(names))
    for name, comparison in comparisons.items():
        write_text(out / f"{name}.tex", latex(comparison))
        write_text(out / f"{name}.md", markdown(comparison))
        write_table(out / f"{name}.csv", comparison.rows)
    for name, figure in figures.items():
        with atomic(out / name) as scratch:
            figure.savefig(scratch, dpi=110)
    replaced = f", replacing {len(earlier)} earlier files" if earlier else ""
    print(f"Wrote {len(comparisons)} tables and {len(figures)} figures from {len(runs)} runs into {out}{replaced}")


def _file_name(name: str) -> str:
    return re.sub(r"[^\w-]", "_", name)


def _cells(comparison: Comparison, escape: Callable[[str], str], bold: str) -> list[list[str]]:
    """The header and the rows. ``bold`` is a template for the lowest mean of each column."""
    rows = comparison.rows
    columns = list(dict.fromkeys(zip(rows["variable"], rows["metric"], strict=True)))
    lowest = rows[rows["model"] != FLOOR].groupby(["variable", "metric"])["mean"].min()
    lines = [["Model", *(escape(f"{variable} {SHOWN[metric]}") for variable, metric in columns), "Seeds", "Seconds"]]
    for model, part in rows.groupby("model", sort=False):
        cells = dict.fromkeys(columns, "-")
        for row in part.itertuples():
            text = escape(f"{row.mean:#.4g} ± {row.std:.2g}")
            is_best = row.metric != "coverage" and row.mean == lowest[row.variable, row.metric]
            cells[row.variable, row.metric] = bold % text if is_best else text
        counts = ("-" if pd.isna(value) else f"{value:.0f}" for value in part[["seeds", "seconds"]].iloc[0])
        lines.append([escape(str(model)), *cells.values(), *counts])
    return lines


def markdown(comparison: Comparison) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$#!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

    header, *body = _cells(comparison, escape, "**%s**")
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *body)]
    return "\n".join([escape(comparison.caption), "", *lines, ""])


def latex(comparison: Comparison) -> str:
    """A table for a document that loads booktabs and graphicx. It shrinks if it is wider than the text."""
    header, *body = _cells(comparison, lambda text: text.translate(LATEX), r"\textbf{%s}")
    first, *rest = (" & ".join(cells) + r" \\" for cells in (header, *body))
    opening = [r"\begin{table}", r"\centering\small", rf"\caption{{{comparison.caption.translate(LATEX)}}}"]
    tabular = [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule", first, r"\midrule", *rest]
    shrink = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    return "\n".join([*opening, shrink, *tabular, r"\bottomrule", r"\end{tabular}}", r"\end{table}", ""])
