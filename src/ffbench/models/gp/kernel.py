"""The covariance between places, and its fit by restricted maximum likelihood.

A kernel is a vector of unconstrained parameters: those of :data:`SPATIAL`, then those of :data:`PER_COVARIATE` for
each covariate. It has no overall scale and no constant, since both are estimated from the values that it is used on.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Each parameter's prior mean and standard deviation. Variances and lengths are logarithms, and the powers are logits.
SPATIAL = {
    "long_variance": (-1.0, 2.0),
    "long_length": (0.7, 1.0),
    "long_power": (0.0, 1.0),
    "short_variance": (-2.0, 2.0),
    "short_length": (-1.2, 1.0),
    "short_power": (0.0, 1.0),
    "slope_length": (1.0, 1.0),
    "joint_variance": (-2.0, 2.0),
    "joint_length": (0.0, 1.0),
    "stretch": (0.0, 0.3),
    "shear": (0.0, 0.3),
    "nugget": (-2.5, 2.0),
}
PER_COVARIATE = {
    "fixed_slope_variance": (-2.5, 2.0),
    "local_slope_variance": (-2.5, 2.0),
    "length": (0.0, 1.0),
    "bend": (0.0, 0.5),
}
MOST_DEVIATIONS = 4
JITTER = 1e-6
TINY = 1e-12


@dataclass(eq=False)
class Places:
    """Scaled ``coordinates`` (..., N, D) and standardised static covariates (..., N, K), in float64."""

    coordinates: Tensor
    static: Tensor

    def __getitem__(self, index: Tensor) -> Places:
        return Places(self.coordinates[index], self.static[index])


class Pairs:
    """The differences (..., N, M) between two sets of places, which do not depend on the kernel."""

    def __init__(self, rows: Places, columns: Places) -> None:
        offsets = rows.coordinates[..., :, None, :] - columns.coordinates[..., None, :, :]
        x, y = offsets[..., 0], offsets[..., 1]
        self.squared, self.along, self.across = offsets.square().sum(-1), x * x - y * y, 2 * x * y
        self.rows, self.columns = rows.static, columns.static


def prior(covariates: int) -> tuple[Tensor, Tensor]:
    """The parameters' means and standard deviations. The covariates together are expected to matter as one does."""
    own = torch.tensor(list(PER_COVARIATE.values()), dtype=torch.float64)
    own[:, 0] += torch.tensor([-1.0, -1.0, 0.5, 0.0]) * math.log(max(covariates, 1))
    table = torch.cat([torch.tensor(list(SPATIAL.values()), dtype=torch.float64), own.repeat(covariates, 1)])
    return table[:, 0], table[:, 1]


def nugget(kernel: Tensor) -> Tensor:
    """The variance of what a typical station shares with no other place."""
    return kernel[list(SPATIAL).index("nugget")].exp() + JITTER


def covariance(kernel: Tensor, pairs: Pairs) -> Tensor:
    """(..., N, M), without the nugget.

    It is the sum of two powered exponentials in anisotropic distance, a slope in each covariate that varies slowly
    with place, and an exponential in distance and covariates together.
    """
    raw = dict(zip(SPATIAL, kernel, strict=False))
    size = {name: value.exp() for name, value in raw.items()}
    stretch, shear = raw["stretch"], raw["shear"]
    squared = (1 + stretch**2 + shear**2).sqrt() * pairs.squared + stretch * pairs.along + shear * pairs.across + TINY
    log_distance = squared.log() / 2

    def powered_exponential(part: str) -> Tensor:
        power = 2 * raw[f"{part}_power"].sigmoid()
        return size[f"{part}_variance"] * (-(power * (log_distance - raw[f"{part}_length"])).exp()).exp()

    total = powered_exponential("long") + powered_exponential("short")
    if len(kernel) == len(SPATIAL):
        return total
    own = kernel[len(SPATIAL) :].view(-1, len(PER_COVARIATE))
    (fixed, local, lengths), bends = own[:, :3].exp().unbind(1), own[:, 3]
    rows, columns = (_bent(each, bends) / lengths for each in (pairs.rows, pairs.columns))
    unlikeness = (rows[..., :, None, :] - columns[..., None, :, :]).square().sum(-1)
    total = total + (pairs.rows * fixed) @ pairs.columns.mT
    total = total + (pairs.rows * local) @ pairs.columns.mT * (-squared.sqrt() / size["slope_length"]).exp()
    joint_distance = (squared / size["joint_length"] ** 2 + unlikeness).sqrt()
    return total + size["joint_variance"] * (-joint_distance).exp()


def _bent(static: Tensor, bends: Tensor) -> Tensor:
    """A rising map of each covariate that spreads its low or its high values, as nearness to the sea needs."""
    bends = bends + 1e-6  # the prior's zero would divide by zero
    return (bends * static).clamp(max=30).expm1() / bends


def variance(kernel: Tensor, places: Places) -> Tensor:
    """(N,), the diagonal of :func:`covariance`."""
    alone = Places(places.coordinates[:, None], places.static[:, None])
    return covariance(kernel, Pairs(alone, alone))[:, 0, 0]


def among(kernel: Tensor, pairs: Pairs, noise: Tensor) -> Tensor:
    """The covariance (..., S, S) of stations whose nuggets are ``noise`` (..., S) times the typical one."""
    return covariance(kernel, pairs) + torch.diag_embed(nugget(kernel) * noise)


class System:
    """Ordinary kriging's equations for a covariance (..., S, S): the field has an unknown constant level.

    Attributes:
        precision: (..., S, S), the inverse covariance once the level is integrated out.
        level: (..., S), the weights that estimate the level.
        level_variance: (...), the variance of that estimate.
        log_determinant: (...), that of the restricted likelihood.
    """

    def __init__(self, matrix: Tensor) -> None:
        factor = torch.linalg.cholesky(matrix)
        inverse = torch.cholesky_inverse(factor)
        sums = inverse.sum(-1)
        self.level_variance = 1 / sums.sum(-1)
        self.level = sums * self.level_variance[..., None]
        self.precision = inverse - sums[..., :, None] * self.level[..., None, :]
        self.log_determinant = 2 * factor.diagonal(dim1=-2, dim2=-1).log().sum(-1) - self.level_variance.log()

    def solve(self, towards: Tensor, prior_variance: Tensor) -> tuple[Tensor, Tensor]:
        """The weights (N, S) and error variance (N,) at places whose covariance with the stations is ``towards``."""
        local = towards @ self.precision
        explained = ((local + 2 * self.level) * towards).sum(1) - self.level_variance
        return local + self.level, (prior_variance - explained).clamp(min=0)

    def scale(self, scatter: Tensor) -> Tensor:
        """(...), the most likely factor on the covariance, given the values' second moments (..., S, S)."""
        return ((self.precision * scatter).sum((-2, -1)) / max(scatter.shape[-1] - 1, 1)).clamp(min=TINY)


def most_likely(
    pairs: Pairs, scatter: Tensor, noise: Tensor, draws: float, belief: tuple[Tensor, Tensor], start: Tensor
) -> tuple[Tensor, float]:
    """The kernel of highest posterior density for B independent blocks of S stations, and minus its log density.

    Args:
        pairs: Those within each block.
        scatter: (B, S, S), the values' second moments, so that the cost does not depend on the number of steps.
        noise: (B, S), as in :func:`among`.
        draws: How many independent draws the moments count as.
        belief: The prior's means and standard deviations.
        start: Where the search begins.
    """
    from scipy.optimize import minimize

    centre, spread = belief
    freedom = scatter.shape[-1] - 1
    usual, usual_spread = prior(pairs.rows.shape[-1])
    limits = [(usual + side * MOST_DEVIATIONS * usual_spread - centre) / spread for side in (-1, 1)]

    def objective(point: NDArray) -> tuple[float, NDArray]:
        deviations = torch.tensor(point, requires_grad=True)
        matrix = among(centre + spread * deviations, pairs, noise)
        system = System(matrix.detach())
        scale, precision = system.scale(scatter), system.precision
        misfit = (system.log_determinant + freedom * scale.log()).mean() / 2
        # The likelihood's gradient in the matrix has a closed form, which is cheaper than autograd's.
        slope = (precision - precision @ scatter @ precision / scale[:, None, None]) / (2 * len(scatter))
        penalty = deviations.square().sum() / (2 * draws * len(scatter))
        (gradient,) = torch.autograd.grad((matrix * slope).sum() + penalty, deviations)
        return (misfit + penalty).item(), gradient.numpy()

    with torch.enable_grad():
        found = minimize(
            objective,
            ((start - centre) / spread).numpy(),
            jac=True,
            method="L-BFGS-B",
            bounds=np.stack(limits, 1),
            options={"maxfun": 30, "ftol": 1e-5},
        )
    return centre + spread * torch.from_numpy(found.x), found.fun * draws * len(scatter)
