"""The GPyTorch modules behind :class:`ffbench.models.SVGP`."""

import math
from typing import Any

import gpytorch
import torch
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel
from torch import Tensor, nn


class FieldKernel(Kernel):
    """RBF(space) × Matérn(time) + RBF(space) × Σ cos(ω Δt), one per channel. Periodic axes are wrapped onto circles."""

    frequencies: Tensor

    def __init__(self, channels: torch.Size, cycles: int, periods: list[float] | None) -> None:
        super().__init__(batch_shape=channels)
        self.periods = periods
        self.drift_space, self.cycle_space = RBFKernel(batch_shape=channels), RBFKernel(batch_shape=channels)
        self.drift_time = MaternKernel(2.5, batch_shape=channels)
        self.drift_space.lengthscale, self.cycle_space.lengthscale, self.drift_time.lengthscale = 4.0, 1.0, 10.0
        self.log_drift = nn.Parameter(torch.full((*channels, 1, 1), math.log(0.3)))
        self.log_cycles = nn.Parameter(torch.zeros(*channels, 1, cycles))
        self.register_buffer("frequencies", torch.zeros(*channels, 1, cycles))

    @torch.no_grad()
    def start_cycles(self, frequencies: Tensor, variances: Tensor) -> None:
        """Fix the frequencies (C, cycles), and start the cosines at these variances."""
        self.frequencies.copy_(frequencies[:, None])
        self.log_cycles.copy_(variances[:, None].clamp(min=1e-4).log())

    def forward(self, x1: Tensor, x2: Tensor, diag: bool = False, **params: Any) -> Tensor:
        if diag:
            return (self.log_drift.exp() + self.log_cycles.exp().sum(-1, keepdim=True))[..., 0].expand(x1.shape[:-1])
        places = self._places(x1), self._places(x2)
        drift = self.drift_space.forward(*places) * self.drift_time.forward(x1[..., 2:], x2[..., 2:])
        cycles = self.cycle_space.forward(*places) * (self._waves(x1) @ self._waves(x2).mT)
        return self.log_drift.exp() * drift + cycles

    def _places(self, x: Tensor) -> Tensor:
        if self.periods is None:
            return x[..., :2]
        radii = x.new_tensor(self.periods) / (2 * math.pi)
        return torch.cat([radii * torch.cos(x[..., :2] / radii), radii * torch.sin(x[..., :2] / radii)], -1)

    def _waves(self, x: Tensor) -> Tensor:
        phases, amplitudes = 2 * math.pi * self.frequencies * x[..., 2:], (self.log_cycles / 2).exp()
        return torch.cat([amplitudes * phases.cos(), amplitudes * phases.sin()], -1)


class Process(gpytorch.models.ApproximateGP):
    """A whitened, full-covariance variational posterior with a Gaussian likelihood, batched over channels."""

    def __init__(self, inducing: Tensor, channels: int, cycles: int, periods: list[float] | None) -> None:
        batch = torch.Size([channels])
        posterior = gpytorch.variational.CholeskyVariationalDistribution(len(inducing), batch, mean_init_std=0.0)
        points = inducing.repeat(channels, 1, 1)
        super().__init__(gpytorch.variational.VariationalStrategy(self, points, posterior, jitter_val=1e-5))
        self.level = gpytorch.means.ConstantMean(batch_shape=batch)
        self.kernel = FieldKernel(batch, cycles, periods)
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood(batch_shape=batch)

    def forward(self, x: Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(self.level(x), self.kernel(x))
