"""Bayesian linear regression from its normal equations, and the contract of a basis of solutions."""

import functools
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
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

    def squared_error(self, weights: Tensor) -> Tensor:
        return self.energy - 2 * self.moment @ weights + weights @ self.gram @ weights

    def _whitened(self, root: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """For the prior w = root · z: the Cholesky factor L of z's posterior precision, and Lᵀ times its mean."""
        root = root / noise
        gram = root[:, None] * self.gram * root if root.ndim == 1 else root.T @ self.gram @ root
        factor = torch.linalg.cholesky(gram + torch.eye(len(gram)).to(gram) * (1 + 1e-12 * gram.trace()))
        moment = (root * self.moment if root.ndim == 1 else root.T @ self.moment) / noise
        return factor, torch.linalg.solve_triangular(factor, moment[:, None], upper=False)

    def negative_log_evidence(self, root: Tensor, noise: Tensor) -> Tensor:
        """Up to a constant. ``root`` is a matrix, or the diagonal of one."""
        factor, half = self._whitened(root, noise)
        return (
            (self.energy / noise**2 - half.square().sum()) / 2
            + factor.diagonal().log().sum()
            + self.count * noise.log()
        )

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
    """

    settings: Tensor

    def __init__(self, settings: int, size: float) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("settings", torch.zeros(settings, dtype=torch.float64))

    def noise(self, settings: Tensor) -> Tensor:
        return self.size * (settings[0].exp() / 2 + 1e-3)

    @abstractmethod
    def prior(self, settings: Tensor) -> Tensor:
        """A root of the weights' prior covariance."""

    @abstractmethod
    def normal(self, record: Observations) -> Normal: ...

    @abstractmethod
    def tune(self, record: Observations) -> None:
        """Choose every setting from the training readings."""

    @abstractmethod
    def field(self, mean: Tensor, deviations: Tensor) -> Posterior:
        """The field of the weights ``mean`` (M,), with the variance of ``deviations`` (M, draws)."""

    def fit_settings(self, normal: Normal, iterations: int = 40) -> None:
        """Maximise the evidence under a weak prior on the settings."""
        free = self.settings.clone().requires_grad_()
        optimiser = torch.optim.LBFGS([free], max_iter=iterations, line_search_fn="strong_wolfe")
        stiffness = torch.ones_like(self.settings)
        stiffness[0] = math.sqrt(max(normal.count / 100, 1))  # preconditioning: the noise has the most curvature
        free.data *= stiffness

        def closure() -> Tensor:
            optimiser.zero_grad()
            settings = (free / stiffness).clamp(-9, 9)
            cost = (
                normal.negative_log_evidence(self.prior(settings), self.noise(settings))
                + (free / stiffness).square().sum() / 8
            )
            cost.backward()
            return cost

        optimiser.step(closure)
        self.settings.copy_((free.detach() / stiffness).clamp(-9, 9))

    def condition(self, record: Observations) -> Posterior:
        mean, spread = self.normal(record).posterior(self.prior(self.settings), self.noise(self.settings))
        draws = torch.randn(len(mean), DRAWS, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
        return self.field(mean, spread @ draws.to(spread))


def readings_of(record: Observations) -> tuple[Tensor, Tensor, Tensor]:
    """The sensor, step and value (N,) of every visible reading, in time order."""
    steps, sensors = record.visible.T.nonzero(as_tuple=True)
    return sensors, steps, record.values[sensors, steps, 0].double()


def between_steps(series: Tensor, place: Tensor, *index: Tensor) -> Tensor:
    """``series[place, *index]``, linear between whole places and level beyond the ends."""
    place = place.clamp(0, len(series) - 1)
    before = place.long().clamp(max=len(series) - 2)
    first, second = series[before, *index], series[before + 1, *index]
    share = (place - before).view(-1, *[1] * (first.ndim - 1))
    return first + (second - first) * share.to(first.dtype)
