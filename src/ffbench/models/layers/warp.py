"""The scale on which skewed readings are modelled."""

import torch
from torch import Tensor, nn


class Warp(nn.Module):
    """Standardises each channel, after a shifted logarithm if it is positive and skewed, as concentrations are."""

    shift: Tensor
    """0 for a channel that is left linear."""
    centre: Tensor
    spread: Tensor
    floor: Tensor
    """0 for a channel that is never negative, and otherwise −∞."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        for name, value in {"shift": 0.0, "centre": 0.0, "spread": 1.0, "floor": -torch.inf}.items():
            self.register_buffer(name, torch.full((channels,), value))

    def fit(self, values: Tensor) -> None:
        """Choose the warp from training readings (..., C)."""
        for channel, readings in enumerate(values.unbind(-1)):
            readings = readings[~readings.isnan()].double()
            mean, std = readings.mean(), readings.std(correction=0)
            if readings.min() >= 0:
                self.floor[channel] = 0
            if (readings < 0).double().mean() < 0.01 and mean > 0 and (readings - mean).pow(3).mean() > 0.5 * std**3:
                self.shift[channel] = mean / 4
                readings = (readings.clamp(min=0) + mean / 4).log()
            self.centre[channel], self.spread[channel] = readings.mean(), readings.std(correction=0).item() or 1.0

    def forward(self, values: Tensor) -> Tensor:
        warped = torch.where(self.shift > 0, (values.clamp(min=0) + self.shift).log(), values)
        return (warped - self.centre) / self.spread

    def inverse(self, warped: Tensor) -> Tensor:
        """Back to original units, for (..., C)."""
        linear = self.centre + self.spread * warped
        return torch.where(self.shift > 0, (linear * (self.shift > 0)).clamp(max=40).exp() - self.shift, linear)

    def slope(self, warped: Tensor) -> Tensor:
        """The derivative of :meth:`inverse`."""
        return self.spread * torch.where(self.shift > 0, self.inverse(warped) + self.shift, 1)
