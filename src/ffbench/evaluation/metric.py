"""Error sums per bootstrap block."""

import torch
from torch import Tensor
from torchmetrics import Metric

from ffbench.core.records import MEDIAN, Prediction, quantile_loss
from ffbench.evaluation.bootstrap import SUMS
from ffbench.regimes.targets import Truth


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
