"""The scores that follow from error sums per block, and their block bootstrap."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

RESAMPLES = 1000
METRICS = {
    "rmse": "squared_error",
    "mae": "absolute_error",
    "rmse_clean": "squared_clean_error",
    "noise_floor": "squared_noise",
    "crps": "quantile_loss",
    "coverage": "covered",
    "width": "interval_width",
}
"""Each metric is the mean of a summed quantity, or the root of that mean where the quantity is a square."""
SUMS = ["n", *METRICS.values()]


def block_table(sums: NDArray, variables: list[str]) -> pd.DataFrame:
    """One row per variable and block that holds targets, with the sums that apply."""
    index = pd.MultiIndex.from_product([variables, range(len(sums))], names=["variable", "block"])
    table = pd.DataFrame(sums.transpose(1, 0, 2).reshape(-1, len(SUMS)), index, SUMS)
    return table[table["n"] > 0].dropna(axis=1).astype({"n": int}).reset_index()


def resampled(blocks: pd.DataFrame) -> dict[tuple[str, str], NDArray]:
    """By variable and metric, the score and then its value in each resample; NaN in one that has no target.

    The resamples depend on the number of blocks alone, so they are the same for every model.
    """
    sums = [name for name in SUMS if name in blocks and blocks[name].notna().all()]
    pooled = blocks.groupby("block")[sums].sum()
    parts = {name: part.set_index("block")[sums] for name, part in blocks.groupby("variable", sort=False)}
    scores = {}
    for variable, part in {**parts, "all": pooled}.items():
        totals = _weights(len(pooled)) @ part.reindex(pooled.index, fill_value=0).to_numpy(float)
        means = dict(zip(sums, (totals / np.where(totals[:, :1] > 0, totals[:, :1], np.nan)).T, strict=True))
        for metric, name in METRICS.items():
            if name in sums:
                scores[variable, metric] = means[name] ** (0.5 if name.startswith("squared") else 1)
    return scores


def score_table(blocks: pd.DataFrame) -> pd.DataFrame:
    """Every metric per variable and pooled, with the standard deviation and 95% interval of its bootstrap."""
    counts, rows = blocks.groupby("variable")["n"].sum().to_dict() | {"all": blocks["n"].sum()}, []
    for (variable, metric), values in resampled(blocks).items():
        low, high = np.nanpercentile(values[1:], [2.5, 97.5])
        rows.append((variable, metric, values[0], np.nanstd(values[1:], ddof=1), low, high, counts[variable]))
    return pd.DataFrame(rows, columns=["variable", "metric", "mean", "std", "low", "high", "n"])


def is_worse(scores: NDArray, best: NDArray) -> bool:
    """Whether the 95% interval of the paired difference of two :func:`resampled` scores lies above zero."""
    return bool(np.nanpercentile((scores - best)[1:], 2.5) > 0)


@cache
def _weights(blocks: int) -> NDArray:
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), draws])
