"""The control ``smoother``."""

import torch
from torch import Tensor

from ffbench.core.errors import require_positive
from ffbench.core.interpolation import interpolate_in_time
from ffbench.models.control import SeriesControl

WIDTHS = [2 ** (half / 2) for half in range(-2, 17)]


class Smoother(SeriesControl):
    """A Gaussian-weighted mean of a sensor's readings in time. Gaps far longer than its width are bridged linearly.

    Args:
        width: The Gaussian's standard deviation in steps. By default validation chooses, from 0.5 to 256.
    """

    name = "smoother"

    def __init__(self, width: float | None = None) -> None:
        if width is not None:
            require_positive(width=width)
        super().__init__(WIDTHS if width is None else (width,))

    def complete(self, values: Tensor) -> Tensor:
        width, count = self.setting.item(), values.shape[1]
        length = 1024 * ((count + min(count, int(8 * width) + 1)) // 1024 + 1)  # padded, so that nothing wraps round
        lags = torch.arange(length, device=values.device, dtype=torch.float64)
        kernel = torch.fft.rfft(torch.exp(-0.5 * (torch.minimum(lags, length - lags) / width) ** 2))

        def blur(series: Tensor) -> Tensor:
            return torch.fft.irfft(torch.fft.rfft(series.mT.double(), length) * kernel, length)[..., :count].mT

        weight = blur(~values.isnan())
        smooth = (blur(values.nan_to_num()) / weight).to(values.dtype)
        return interpolate_in_time(smooth.masked_fill(weight < 1e-2, torch.nan))
