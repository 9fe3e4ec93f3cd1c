"""Choosing the sensors that most lower the mean error variance of a Gaussian field. Places are given by number."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import torch
from torch import Tensor

MOST_CANDIDATES = 5000
MOST_TARGETS = 2000
MOST_NEW = 200
MOST_PRESENT = 3000
SWEEPS = 4
"""The most times that every chosen sensor is taken up and put down again."""


class Covariance(Protocol):
    """That of one channel, in float64. ``noise`` is the variance that a sensor adds to the field."""

    noise: float

    def between(self, rows: Tensor, columns: Tensor) -> Tensor: ...

    def variances(self, places: Tensor) -> Tensor: ...


def among_sensors(covariance: Covariance, sensors: Tensor) -> Tensor:
    """The covariance (S, S) of the readings."""
    return covariance.between(sensors, sensors) + covariance.noise * torch.eye(len(sensors))


def whitened(covariance: Covariance, sensors: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    """The Cholesky factor (S, S) of the readings, and the covariance (S, N) of each one's innovation with ``places``.

    An innovation is what a reading adds to those before it, so row s of the second, squared, is that sensor's gain.
    """
    factor = torch.linalg.cholesky(among_sensors(covariance, sensors))
    return factor, torch.linalg.solve_triangular(factor, covariance.between(sensors, places), upper=False)


def error_variances(covariance: Covariance, sensors: Tensor, targets: Tensor) -> Tensor:
    """(S + 1,): the mean error variance at ``targets`` with none of ``sensors``, with the first, and so on."""
    gains = whitened(covariance, sensors, targets)[1].square().mean(1)
    return (covariance.variances(targets).mean() - torch.nn.functional.pad(gains.cumsum(0), (1, 0))).clamp(min=0)


def removal_losses(covariance: Covariance, sensors: Tensor, targets: Tensor) -> Tensor:
    """(S,): how far that variance rises without each sensor, while all the others stay."""
    precision = torch.linalg.inv(among_sensors(covariance, sensors))
    return (precision @ covariance.between(sensors, targets)).square().mean(1) / precision.diagonal()


class _Gains:
    """One channel's gain at each candidate, as a share of the error variance that the present sensors leave."""

    def __init__(self, covariance: Covariance, present: Tensor, candidates: Tensor, targets: Tensor) -> None:
        both = whitened(covariance, present, torch.cat([candidates, targets]))[1]
        explained, at_targets = both.split([len(candidates), len(targets)], 1)
        left = (covariance.variances(targets).sum() - at_targets.square().sum()).clamp(min=1e-9 * covariance.noise)
        cross = (covariance.between(candidates, targets) - explained.T @ at_targets) / left.sqrt()
        self.noise, self.squares = covariance.noise, cross.square().sum(1)
        self.variances = covariance.variances(candidates) - explained.square().sum(0) + covariance.noise

        @cache
        def rows(index: int) -> Tensor:
            """(2, N): a candidate's covariance with all candidates, and the products of theirs with the targets."""
            own = covariance.between(candidates[[index]], candidates)[0] - explained[:, index] @ explained
            return torch.stack([own, cross @ cross[index]])

        self.rows = rows

    def beside(self, chosen: list[int]) -> Tensor:
        """(N,), once the ``chosen`` candidates are sensors too."""
        if not chosen:
            return self.squares / self.variances
        links, products = torch.stack([self.rows(index) for index in chosen], 1)
        weights = torch.linalg.solve(links[:, chosen] + self.noise * torch.eye(len(chosen)), links)
        squares = self.squares + (weights * (products[:, chosen] @ weights - 2 * products)).sum(0)
        return squares / (self.variances - (weights * links).sum(0)).clamp(min=self.noise)


def choose(channels: Sequence[tuple[Covariance, Tensor]], candidates: Tensor, targets: Tensor, count: int) -> Tensor:
    """``count`` of the candidates, the most useful first. Each channel's gain counts as a share of its own error.

    A channel is its covariance and the present sensors that read it.
    The new ones are chosen greedily, and then each in turn moves to the best place beside the others.
    """
    gains = [_Gains(each, present, candidates, targets) for each, present in channels]

    def best(others: list[int], among: list[int] | None = None) -> int:
        total = torch.stack([each.beside(others) for each in gains]).sum(0)
        total[others] = -torch.inf
        return int(total.argmax()) if among is None else among[int(total[among].argmax())]

    chosen: list[int] = []
    for _ in range(count):
        chosen.append(best(chosen))
    for _ in range(SWEEPS):
        before = list(chosen)
        for index in range(count):
            chosen[index] = best(chosen[:index] + chosen[index + 1 :])
        if chosen == before:
            break
    ranked: list[int] = []
    for _ in range(count):
        ranked.append(best(ranked, chosen))
    return candidates[ranked]
