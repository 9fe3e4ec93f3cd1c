"""The part of a sensor's level that its static covariates explain, such as the fall of temperature with height."""

import torch
from torch import Tensor, nn

RIDGE = 1.0
"""The penalty on the slopes of standardised covariates, in sensors."""


class Trend(nn.Module):
    """A ridge regression of the sensors' mean departures from the network on their covariates."""

    centre: Tensor
    slopes: Tensor

    def __init__(self, covariates: int, channels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(covariates))
        self.register_buffer("slopes", torch.zeros(covariates, channels))

    def fit(self, static: Tensor, values: Tensor) -> None:
        """From the covariates (S, F) and the readings (S, T, C) of sensors that report."""
        levels = (values - values.nanmean(0)).nanmean(1).nan_to_num().float()
        self.centre.copy_(static.nanmean(0).nan_to_num())
        offsets = (static - self.centre).nan_to_num()
        spread = offsets.square().mean(0).sqrt().clamp(min=1e-12)
        inputs = offsets / spread
        normal = inputs.T @ inputs + RIDGE * torch.eye(len(spread), device=static.device)
        self.slopes.copy_(torch.linalg.solve(normal, inputs.T @ levels) / spread[:, None])

    def forward(self, static: Tensor) -> Tensor:
        """(S, C) for ``static`` (S, F). An unknown covariate counts as the mean one."""
        return (static - self.centre).nan_to_num() @ self.slopes
