"""Pictures across runs: error against training time, and against a setting that a sweep varied."""

from collections.abc import Iterator

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter, ScalarFormatter

from ffbench.report.captions import variable_title
from ffbench.report.comparison import Comparison
from ffbench.report.rows import FLOOR, POOLED
from ffbench.report.varied import Curve, short

STYLES = cycler(marker=list("os^D")) * cycler(color=matplotlib.color_sequences["tab10"])


def time_figure(comparison: Comparison) -> Figure | None:
    """The validation curves of each model's first seed, if there are two or more."""
    kept = {row: row.runs[0].curve() for row in comparison.models if row.runs[0].facts["parameters"]}
    curves = {row: curve[curve["fold"] == 0] for row, curve in kept.items() if curve is not None}
    if len(curves) < 2 or comparison.regime == "full_field":  # which is not validated
        return None
    figure = Figure((8, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(STYLES)
    is_mixed = len({machine for row in curves for machine in row.hardware}) > 1
    for row, curve in curves.items():
        label = f"{row.plain_label}\n{row.hardware[0]}" if is_mixed else row.plain_label
        axes.plot(curve["seconds"], curve["val_rmse"], label=_literal(label), markersize=4)
    axes.set(xlabel="training seconds", xscale="log", yscale="log")
    axes.set_ylabel(f"validation RMSE, {variable_title(comparison.dataset, comparison, POOLED)}", parse_math=False)
    axes.set_title(f"{comparison.dataset}, {comparison.scheme}", parse_math=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter="{x:g}", minor_formatter="{x:g}")
    axes.tick_params(which="both", labelsize=7)
    figure.legend(loc="outside right center", frameon=False, fontsize=8)
    return figure


def curve_figures(curve: Curve) -> Iterator[tuple[str, Figure]]:
    for dataset, own in curve.scores().groupby("dataset"):
        figure = Figure((2 + 4.2 * own["regime"].nunique(), 4), layout="constrained")
        panels = figure.subplots(1, own["regime"].nunique(), squeeze=False)[0]
        styles, drawn = dict(zip(sorted(set(own["model"])), STYLES(), strict=False)), {}
        for axes, (regime, lines) in zip(panels, own.groupby("regime"), strict=True):
            for model, line in lines.groupby("model"):
                dashes = "--" if model == FLOOR else ":" if str(model).endswith("(control)") else "-"
                style = styles[model] | {"linestyle": dashes, "markersize": 4}
                (drawn[_literal(str(model))],) = axes.plot(line["value"], line["mean"], **style)
            if pd.api.types.is_numeric_dtype(lines["value"]) and (lines["value"] > 0).all():
                axes.set(xscale="log", xticks=lines["value"].unique())
                axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
            variable, comparisons = curve.panels[str(dataset), str(regime)]
            title = variable_title(str(dataset), next(iter(comparisons.values())), variable)
            axes.set(xlabel=_literal(short(curve.option)), ylabel=_literal(f"test RMSE, {title}"))
            axes.set_ylim(0, 1.05 * lines["mean"].max() or None)
            axes.set_title(f"{dataset}, {regime}", parse_math=False)
        figure.legend(drawn.values(), drawn.keys(), loc="outside right center", frameon=False, fontsize=8)
        yield f"{curve.name}_{dataset}", figure


def _literal(label: str) -> str:
    return label.replace("$", r"\$")
