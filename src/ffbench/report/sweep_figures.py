"""Pictures across runs: error against training time, and against a setting that a sweep varied."""

from collections import defaultdict
from collections.abc import Iterator

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import NullFormatter, ScalarFormatter

from ffbench.evaluation.record import Run
from ffbench.report.comparison import FLOOR, Comparison, yardsticks

STYLES = cycler(marker=list("os^D")) * cycler(color=matplotlib.color_sequences["tab10"])


def time_figure(comparison: Comparison) -> Figure | None:
    """The validation curves of each model's first seed, if there are two or more."""
    kept = {model: runs[0].curve() for model, runs in comparison.runs.items() if runs[0].facts["parameters"]}
    curves = {model: curve[curve["fold"] == 0] for model, curve in kept.items() if curve is not None}
    if len(curves) < 2 or comparison.regime == "full_field":  # which is not validated
        return None
    figure = Figure((8, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(STYLES)
    for model, curve in curves.items():
        axes.plot(curve["seconds"], curve["val_rmse"], label=_literal(model), markersize=4)
    axes.set(xlabel="training seconds", ylabel="validation RMSE", xscale="log", yscale="log")
    axes.set_title(f"{comparison.dataset}, {comparison.regime}", parse_math=False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set(major_formatter="{x:g}", minor_formatter="{x:g}")
    axes.tick_params(which="both", labelsize=7)
    figure.legend(loc="outside right center", frameon=False, fontsize=8)
    return figure


def varied_scores(runs: list[Run]) -> dict[str, pd.DataFrame]:
    """By the setting's name: the pooled RMSE of each model and control at each of its values, averaged over seeds."""
    parts = defaultdict(list)
    for run in (run for run in runs if run.sweep.get("varied")):
        (setting, value), *others = run.sweep["varied"].items()
        own = run.scores.assign(model=run.scores["model"] + "".join(f", {key} {each}" for key, each in others))
        scores = pd.concat([own, yardsticks(run)])
        name = f"{setting.rpartition('.')[2]}_{run.sweep['budget']}"
        scores = scores.query("metric == 'rmse'").assign(value=value if isinstance(value, int | float) else str(value))
        parts[name].append(scores.query("variable == 'all'"))
        field = scores.query("regime == 'full_field' and variable != 'all'")
        if field["variable"].nunique() > 1:  # channels that no sensor reads would hide what sensors add
            read = field["variable"].iloc[0]
            parts[name].append(field[field["variable"] == read].assign(regime=f"full_field, {read}"))
    keys = ["dataset", "regime", "model", "value"]
    return {name: pd.concat(own).groupby(keys)[["mean", "std"]].mean().reset_index() for name, own in parts.items()}


def varied_figures(name: str, scores: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    for dataset, own in scores.groupby("dataset"):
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
            axes.set(xlabel=name.rpartition("_")[0], ylabel="test RMSE", ylim=0)
            axes.set_title(f"{dataset}, {regime}", parse_math=False)
        figure.legend(drawn.values(), drawn.keys(), loc="outside right center", frameon=False, fontsize=8)
        yield f"{name}_{dataset}", figure


def _literal(label: str) -> str:
    return label.replace("$", r"\$")
