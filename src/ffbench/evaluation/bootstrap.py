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
    variable, block = np.nonzero(sums[..., 0].T > 0)
    columns = dict(zip(SUMS, sums[block, variable].T, strict=True))
    columns = {name: values for name, values in columns.items() if not np.isnan(values).any()}
    columns["n"] = columns["n"].astype(int)
    return pd.DataFrame({"variable": np.array(variables)[variable], "block": block, **columns})


def resampled(blocks: pd.DataFrame) -> dict[tuple[str, str], NDArray]:
    """By variable and metric, the score and then its value in each resample; NaN in one that has no target.

    The resamples depend on the number of blocks alone, so they are the same for every model.
    """
    columns = {name: blocks[name].to_numpy(float) for name in SUMS if name in blocks}
    sums = [name for name, values in columns.items() if not np.isnan(values).any()]
    variable_of, variables = pd.factorize(blocks["variable"])
    distinct, block_of = np.unique(blocks["block"].to_numpy(), return_inverse=True)
    parts = np.zeros((len(variables), len(distinct), len(sums)))
    parts[variable_of, block_of] = np.stack([columns[name] for name in sums], 1)
    scores = {}
    for variable, part in zip([*variables, "all"], [*parts, parts.sum(0)], strict=True):
        totals = resampling_weights(len(distinct)) @ part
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
def resampling_weights(blocks: int) -> NDArray:
    """(1 + :data:`RESAMPLES`, blocks): how often each block counts in the score itself, and in each resample."""
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), draws])
