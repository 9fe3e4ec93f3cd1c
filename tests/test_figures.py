"""The figures of the README and of docs/results.md are those of the kept runs."""

import runpy
from pathlib import Path
from types import SimpleNamespace

from altered_runs import altered
from helpers import data, fit, tiny_model

ROOT = Path(__file__).parents[1]
figures = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/figures.py")))


def test_the_pages_hold_the_kept_runs():
    kept = figures.Kept(ROOT / "experiments/results")
    pages = [path.read_text(encoding="utf-8") for path in figures.PAGES]
    assert {found[2] for page in pages for found in figures.BLOCK.finditer(page)} == set(kept.tables())
    for page in pages:
        assert page == figures.current(page, kept), "Run `python benchmarks/figures.py`."


def test_the_headline_quotes_assimilation_where_it_is_hardest_and_has_dashes_for_the_rest():
    template = fit("template", data("FullField"), tiny_model("mean"))
    for seed, rmse in enumerate([0.2, 0.4]):
        altered(template, f"kept/fieldformer{seed}", rmse, model="fieldformer", seed=seed, sweep={})
    for refine, error, rmse in [(1, 0, 1e-5), (2, 0, 2e-5), (1, 0.1, 3e-5), (2, 0.1, 4e-5)]:
        varied = {"data.source.refine": refine, "data.source.stated_error": error}
        altered(template, f"kept/{refine}_{error}", rmse, model="assimilation", sweep=varied, fit_seconds=30)
    page = "Before\n<!-- figures: headline -->\nold\n<!-- end of figures -->\nAfter"
    kept = figures.Kept(Path("kept"))
    lines = figures.current(page, kept).splitlines()
    assert (lines[0], lines[-1], "old" in lines) == ("Before", "After", False)
    rows = {line.split(" | ")[0]: line.removesuffix(" |").split(" | ")[1:] for line in lines}
    published, _, fieldformer, own = rows["| Heat, whole field"]
    assert (published, fieldformer, own) == ("0.1594", "0.3000 ± 0.14", "**0.00004000** (`assimilation`, 30 s)")
    assert rows["| Shallow water, whole field"] == ["0.1799", "-", "-", "-"]
    assert all(table().startswith("| ") for table in kept.tables().values())
