"""The control ``linear``."""

import torch
from torch import Tensor

from ffbench.models.control import SeriesControl


class Linear(SeriesControl):
    """Straight lines in time between a sensor's readings, and level before the first and after the last."""

    name = "linear"

    def __init__(self) -> None:
        super().__init__()

    def complete(self, values: Tensor) -> Tensor:
        return interpolate_in_time(values)


def interpolate_in_time(values: Tensor) -> Tensor:
    """Fill the NaN of (S, T, C) along T. A series with no reading stays NaN."""
    series, count = values.mT.contiguous(), values.shape[1]
    steps, gaps = torch.arange(count, device=values.device), series.isnan()
    before = torch.where(gaps, -1, steps).cummax(-1).values
    after = torch.where(gaps, count, steps).flip(-1).cummin(-1).values.flip(-1)
    before, after = torch.where(before < 0, after, before), torch.where(after == count, before, after)
    share = ((steps - before) / (after - before).clamp(min=1)).clamp(0, 1).to(values.dtype)
    ends = (series.gather(-1, index.clamp(0, count - 1)) for index in (before, after))
    return torch.lerp(next(ends), next(ends), share).mT
