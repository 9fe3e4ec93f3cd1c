"""Error sums per bootstrap block, and the scores that follow from them."""

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchmetrics import Metric

from ffbench.core.records import MEDIAN, Prediction, quantile_loss
from ffbench.regimes.targets import Truth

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


class BlockErrors(Metric):
    """Sums (blocks, channels, :data:`SUMS`) in float64. A sum that does not apply is NaN."""

    full_state_update = False
    sums: Tensor

    def __init__(self, blocks: int, channels: int) -> None:
        super().__init__(compute_with_cache=False)
        self.add_state("sums", torch.zeros(blocks, channels, len(SUMS), dtype=torch.float64), "sum")

    def update(self, prediction: Prediction, truth: Truth) -> None:
        values = truth.values.to(self.sums)
        mean = prediction.mean[:, : values.shape[1]].to(values)
        terms = {"squared_error": (mean - values).square(), "absolute_error": (mean - values).abs()}
        if truth.clean is not None:
            clean = truth.clean.to(values)
            terms |= {"squared_clean_error": (mean - clean).square(), "squared_noise": (values - clean).square()}
        if prediction.quantiles is not None:
            quantiles = prediction.quantiles[:, : values.shape[1]].to(values)
            low, median, high = quantiles[..., [0, MEDIAN, -1]].unbind(-1)
            terms |= {"absolute_error": (median - values).abs(), "quantile_loss": quantile_loss(quantiles, values)}
            terms |= {"covered": ((low <= values) & (values <= high)).to(values), "interval_width": high - low}
        terms["n"], absent = torch.ones_like(values), torch.full_like(values, torch.nan)
        stacked = torch.stack([terms.get(name, absent) for name in SUMS], -1)
        self.sums.index_add_(0, truth.blocks.to(self.device), stacked.masked_fill(values.isnan()[..., None], 0))

    def compute(self) -> Tensor:
        return self.sums.clone()


def block_table(sums: NDArray, variables: list[str]) -> pd.DataFrame:
    """One row per variable and block that holds targets, with the sums that apply."""
    index = pd.MultiIndex.from_product([variables, range(len(sums))], names=["variable", "block"])
    table = pd.DataFrame(sums.transpose(1, 0, 2).reshape(-1, len(SUMS)), index, SUMS)
    return table[table["n"] > 0].dropna(axis=1).astype({"n": int}).reset_index()


def score_table(blocks: pd.DataFrame) -> pd.DataFrame:
    """Every metric per variable and pooled, with the standard deviation and 95% interval of its block bootstrap.

    The resamples depend on the number of blocks alone, so they are the same for every model.
    """
    blocks = blocks.dropna(axis=1)
    sums = [name for name in SUMS if name in blocks]
    pooled = blocks.groupby("block")[sums].sum()
    draws = np.random.default_rng(0).multinomial(len(pooled), np.full(len(pooled), 1 / len(pooled)), RESAMPLES)
    weights = np.vstack([np.ones(len(pooled)), draws])  # row 0 is the score itself
    parts = {name: part.set_index("block")[sums] for name, part in blocks.groupby("variable", sort=False)}
    rows = []
    for variable, part in {**parts, "all": pooled}.items():
        totals = pd.DataFrame(weights @ part.reindex(pooled.index, fill_value=0).to_numpy(float), columns=sums)
        totals = totals[totals["n"] > 0]
        for metric, name in METRICS.items():
            if name in sums:
                values = (totals[name] / totals["n"]).to_numpy() ** (0.5 if name.startswith("squared") else 1)
                low, high = np.percentile(values[1:], [2.5, 97.5])
                rows.append((variable, metric, values[0], values[1:].std(ddof=1), low, high, part["n"].sum()))
    return pd.DataFrame(rows, columns=["variable", "metric", "mean", "std", "low", "high", "n"])
