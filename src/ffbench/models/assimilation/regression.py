"""Bayesian linear regression from its normal equations, and the contract of a basis of solutions."""

import functools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ffbench.core.records import Observations

DRAWS = 48
"""Posterior draws, from which the field's variance is estimated."""
CHUNK = 8192

Posterior = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Maps coordinates (N, 3) to the field's mean and variance (N, outputs)."""


@dataclass(eq=False)
class Normal:
    """ΦᵀΦ, Φᵀy, yᵀy and the count, for readings y = Φ w + noise."""

    gram: Tensor
    moment: Tensor
    energy: Tensor
    count: float

    @classmethod
    def of(cls, features: Tensor, values: Tensor) -> Normal:
        return cls(features.T @ features, features.T @ values, values @ values, len(values))

    def __add__(self, other: Normal) -> Normal:
        return Normal(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def __mul__(self, weight: float) -> Normal:
        return Normal(*(part * weight for part in vars(self).values()))

    def extended(self, features: Tensor, extra: Tensor, values: Tensor) -> Normal:
        """``Normal.of(cat([features, extra], 1), values)``, reusing this Gram matrix, which is that of ``features``."""
        cross = features.T @ extra
        gram = torch.cat([torch.cat([self.gram, cross], 1), torch.cat([cross.T, extra.T @ extra], 1)])
        return Normal(gram, torch.cat([values @ features, values @ extra]), values @ values, self.count)

    def select(self, kept: Tensor) -> Normal:
        """Those of the features under the mask ``kept`` (M,)."""
        return Normal(self.gram[kept][:, kept], self.moment[kept], self.energy, self.count)

    def squared_error(self, weights: Tensor) -> Tensor:
        return self.energy - 2 * self.moment @ weights + weights @ self.gram @ weights

    def left_out_error(self, parts: Iterable[Normal], trust: float, root: Tensor, noise: Tensor) -> float:
        """The squared error of each of its ``parts`` under the posterior mean of the rest, weighted by ``trust``."""
        error = 0.0
        for part in (part for part in parts if part.count):
            factor, half = ((self + part * -1) * trust)._whitened(root, noise)
            whitened = torch.linalg.solve_triangular(factor.T, half, upper=True)[:, 0]
            error += part.squared_error(root * whitened if root.ndim == 1 else root @ whitened).item()
        return error

    def _whitened(self, root: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """For the prior w = root · z: the Cholesky factor L of z's posterior precision, and Lᵀ times its mean."""
        root = root / noise
        gram = root[:, None] * self.gram * root if root.ndim == 1 else root.T @ self.gram @ root
        factor = torch.linalg.cholesky(gram + torch.eye(len(gram)).to(gram) * (1 + 1e-12 * gram.trace()))
        moment = (root * self.moment if root.ndim == 1 else root.T @ self.moment) / noise
        return factor, torch.linalg.solve_triangular(factor, moment[:, None], upper=False)

    def negative_log_evidence(self, root: Tensor, noise: Tensor) -> Tensor:
        """Up to a constant. ``root`` is a matrix, or the diagonal of one."""
        with torch.set_grad_enabled(torch.is_grad_enabled() and root.ndim > 1):
            factor, half = self._whitened(root, noise)
            misfit = self.energy / noise**2 - half.square().sum()
            cost = misfit / 2 + factor.diagonal().log().sum() + self.count * noise.log()
        if root.ndim > 1:
            return cost
        # The gradient by the logarithms has a closed form, which is far cheaper than going back through the factor.
        mean = torch.linalg.solve_triangular(factor.T, half, upper=True)[:, 0]
        by_root = 1 - torch.cholesky_inverse(factor).diagonal() - mean.square()
        by_noise = self.count - misfit - by_root.sum()
        change = by_root @ root.abs().clamp(min=1e-100).log() + by_noise * noise.log()
        return cost + (change - change.detach())

    def posterior(self, root: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """The weights' mean (M,), and a root (M, M) of their covariance."""
        factor, half = self._whitened(root, noise)
        spread = torch.linalg.solve_triangular(
            factor.T, root.diag() if root.ndim == 1 else root, upper=True, left=False
        )
        return (spread @ half)[:, 0], spread


def total(parts: Iterable[Normal]) -> Normal:
    return functools.reduce(operator.add, parts)


class Basis(nn.Module, ABC):
    """A family of solutions of an equation, linear in its weights, with a Gaussian prior on them.

    Attributes:
        settings: Logarithms of the prior's settings, the first being the noise, each relative to its first guess.
        widening: The factor on the field's standard deviation that makes its intervals hold.
    """

    settings: Tensor
    widening: Tensor

    def __init__(self, settings: int, size: float) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("settings", torch.zeros(settings, dtype=torch.float64))
        self.register_buffer("widening", torch.tensor(1.0))

    def diagnostics(self) -> dict[str, float]:
        return {"noise": self.noise(self.settings).item(), "widening": self.widening.item()}

    def noise(self, settings: Tensor) -> Tensor:
        return self.size * (settings[0].exp() / 2 + 1e-3)

    @abstractmethod
    def prior(self, settings: Tensor, count: int) -> Tensor:
        """A root of the prior covariance of ``count`` weights."""

    @abstractmethod
    def normal(self, record: Observations) -> Normal: ...

    @abstractmethod
    def tune(self, record: Observations) -> Normal:
        """Choose every setting from the training readings, and return their :meth:`normal` under those."""

    @abstractmethod
    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        """The field of the weights ``mean`` (M,), with the variance of ``deviations`` (M, draws)."""

    def fit_settings(self, normal: Normal, iterations: int = 40) -> float:
        """Maximise the evidence under a weak prior on the settings, and return the negative logarithm of that."""
        free = self.settings.clone().requires_grad_()
        optimiser = torch.optim.LBFGS([free], max_iter=iterations, line_search_fn="strong_wolfe")
        stiffness = torch.ones_like(self.settings)
        stiffness[0] = math.sqrt(max(normal.count / 100, 1))  # preconditioning: the noise has the most curvature
        free.data *= stiffness

        def cost() -> Tensor:
            settings = (free / stiffness).clamp(-9, 9)
            root = self.prior(settings, len(normal.moment))
            return normal.negative_log_evidence(root, self.noise(settings)) + (free / stiffness).square().sum() / 8

        def closure() -> Tensor:
            optimiser.zero_grad()
            value = cost()
            value.backward()
            return value

        optimiser.step(closure)
        self.settings.copy_((free.detach() / stiffness).clamp(-9, 9))
        return cost().item()

    def condition(self, normal: Normal) -> Posterior:
        mean, spread = normal.posterior(self.prior(self.settings, len(normal.moment)), self.noise(self.settings))
        draws = torch.randn(len(mean), DRAWS, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
        return self.field(mean, spread @ draws.to(spread))


def readings_of(record: Observations) -> tuple[Tensor, Tensor, Tensor]:
    """The sensor, step and value (N,) of every visible reading, in time order."""
    steps, sensors = record.visible.T.nonzero(as_tuple=True)
    return sensors, steps, record.values[sensors, steps, 0].double()


def corners(positions: Tensor, side: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """The index along x, the index along y and the bilinear weight (N,) of each of the four nodes around."""
    place = positions.clamp(0, 1) * (side - 1)
    corner = place.long().clamp(max=side - 2)
    for offset in ((0, 0), (0, 1), (1, 0), (1, 1)):
        node = corner + corner.new_tensor(offset)
        yield node[:, 0], node[:, 1], (1 - (place - node).abs()).prod(1)


def on_grid(moments: Tensor, steps: int) -> Posterior:
    """Interpolates the mean and variance (times, x, y, 2), which span the unit square and ``steps`` steps evenly."""

    def at(coordinates: Tensor) -> tuple[Tensor, Tensor]:
        place = coordinates[:, 2].double() * (len(moments) - 1) / (steps - 1)
        around = corners(coordinates[:, :2], moments.shape[1])
        values = torch.stack([share[:, None] * between_steps(moments, place, i, j) for i, j, share in around]).sum(0)
        return values[:, :1], values[:, 1:]

    return at


def between_steps(series: Tensor, place: Tensor, *index: Tensor) -> Tensor:
    """``series[place, *index]``, linear between whole places and level beyond the ends."""
    place = place.clamp(0, len(series) - 1)
    before = place.long().clamp(max=len(series) - 2)
    first, second = series[before, *index], series[before + 1, *index]
    share = (place - before).view(-1, *[1] * (first.ndim - 1))
    return first + (second - first) * share.to(first.dtype)
