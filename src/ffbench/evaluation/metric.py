"""Error sums per bootstrap block."""

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchmetrics import Metric

from ffbench.core.records import MEDIAN, QUANTILES, Prediction, quantile_loss
from ffbench.evaluation.bootstrap import SUMS, block_table
from ffbench.regimes.targets import Truth


class BlockErrors(Metric):
    """Sums (blocks, channels, :data:`SUMS`) in float64. A sum that does not apply is NaN."""

    full_state_update = False
    sums: Tensor

    def __init__(self, blocks: int, channels: int) -> None:
        super().__init__(compute_with_cache=False)
        self.add_state("sums", torch.zeros(blocks, channels, len(SUMS), dtype=torch.float64), "sum")

    def update(self, prediction: Prediction, truth: Truth, use_median: bool = True) -> None:
        """With ``use_median``, the absolute error is that of the median, if the prediction has quantiles."""
        values = truth.values.to(self.sums)
        mean = prediction.mean[:, : values.shape[1]].to(values)
        terms = {"squared_error": (mean - values).square(), "absolute_error": (mean - values).abs()}
        if truth.clean is not None:
            clean = truth.clean.to(values)
            terms |= {"squared_clean_error": (mean - clean).square(), "squared_noise": (values - clean).square()}
        if prediction.quantiles is not None:
            quantiles = prediction.quantiles[:, : values.shape[1]].to(values)
            low, median, high = quantiles[..., [0, MEDIAN, -1]].unbind(-1)
            if use_median:
                terms["absolute_error"] = (median - values).abs()
            terms["quantile_loss"] = quantile_loss(quantiles, values)
            terms |= {"covered": ((low <= values) & (values <= high)).to(values), "interval_width": high - low}
        terms["n"], absent = torch.ones_like(values), torch.full_like(values, torch.nan)
        stacked = torch.stack([terms.get(name, absent) for name in SUMS], -1)
        self.sums.index_add_(0, truth.blocks.to(self.device), stacked.masked_fill(values.isnan()[..., None], 0))

    def compute(self) -> Tensor:
        return self.sums.clone()


def interval_errors(variable: str, errors: NDArray, below: NDArray, above: NDArray, blocks: NDArray) -> pd.DataFrame:
    """The block table of estimates as a user gets them, for :func:`ffbench.evaluation.bootstrap.score_table`.

    Args:
        variable: Its name.
        errors: (N,), each estimate less its reading.
        below: (N,), how far its 90% interval reaches down.
        above: (N,), and up.
        blocks: (N,), the bootstrap block of each, from 0.
    """
    normal = torch.special.ndtri(QUANTILES.double())
    ladder = normal / normal.abs()[[0, -1]][(normal > 0).long()]  # from exactly -1 to exactly 1
    reach = torch.where(ladder < 0, torch.tensor(below)[:, None], torch.tensor(above)[:, None])
    prediction = Prediction(torch.zeros(len(errors), 1), (ladder * reach)[:, None])
    metric = BlockErrors(int(np.max(blocks, initial=0)) + 1, 1)
    metric.update(prediction, Truth(-torch.tensor(errors)[:, None], None, torch.tensor(blocks).long()))
    return block_table(metric.compute().numpy(), [variable])
