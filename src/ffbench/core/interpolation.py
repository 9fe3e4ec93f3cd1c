"""Linear interpolation in time across gaps."""

import torch
from torch import Tensor

EVERY_STEP = slice(None)


class Bridge:
    """Interpolates any series (..., T) across the steps where ``known`` (..., T) is false.

    Attributes:
        any: (..., 1), whether any step is known. Where none is, the last step stands in for both ends.
    """

    def __init__(self, known: Tensor) -> None:
        self.known, self.count = known, known.shape[-1]
        count = self.count
        self.steps = torch.arange(count, device=known.device)
        self.before = torch.where(known, self.steps, -1).cummax(-1).values
        self.after = torch.where(known, self.steps, count).flip(-1).cummin(-1).values.flip(-1)
        self.any = self.before[..., -1:] >= 0
        self._first = torch.where(self.before < 0, self.after, self.before).clamp(max=count - 1)
        self._last = torch.where(self.after == count, self._first, self.after)
        self._share = ((self.steps - self._first) / (self._last - self._first).clamp(min=1)).clamp(0, 1)

    def ends(self, series: Tensor, part: slice = EVERY_STEP) -> tuple[Tensor, Tensor]:
        """The known values on either side of each step of ``part``; NaN where no step is known."""
        first, last = self._ends(series, part)
        return first.masked_fill_(~self.any, torch.nan), last

    def _ends(self, series: Tensor, part: slice) -> list[Tensor]:
        return [
            series.gather(-1, index[..., part].expand(*series.shape[:-1], -1)) for index in (self._first, self._last)
        ]

    def between(self, series: Tensor, part: slice) -> Tensor:
        """The interpolation, which is meaningless where no step is known. ``series`` may have more leading axes."""
        first, last = self._ends(series, part)
        return torch.lerp(first, last, self._share[..., part].to(series.dtype))

    def gaps(self, part: slice) -> tuple[Tensor, Tensor]:
        """The steps back and forward to a known one, or T if there is none."""
        steps, before, after = self.steps[part], self.before[..., part], self.after[..., part]
        back = (steps - before).masked_fill(before < 0, self.count)
        forward = (after - steps).masked_fill(after == self.count, self.count)
        return back, forward

    def __call__(self, series: Tensor, part: slice = EVERY_STEP) -> Tensor:
        return self.between(series, part).masked_fill_(~self.any, torch.nan)


def interpolate_in_time(values: Tensor) -> Tensor:
    """Fill the NaN of (S, T, C) along T. A series with no reading stays NaN."""
    series = values.mT.contiguous()
    return Bridge(~series.isnan())(series).mT
