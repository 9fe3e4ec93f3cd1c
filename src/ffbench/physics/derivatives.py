"""Spatial derivatives, on a grid, of plane waves, or by autograd. Axis 0 is x and axis 1 is y."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Derivatives(Protocol):
    """What an equation needs in order to state itself."""

    def first(self, field: Tensor, axis: int) -> Tensor: ...

    def second(self, field: Tensor, axis: int) -> Tensor: ...

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        """``velocity`` times the first derivative."""


@dataclass(frozen=True)
class FiniteDifferences:
    """Centred differences and upwind transport on fields (..., x, y).

    Neighbours wrap by index. On an open domain the boundary condition replaces the edge values afterwards.
    """

    spacing: float

    def first(self, field: Tensor, axis: int) -> Tensor:
        return (field.roll(-1, axis - 2) - field.roll(1, axis - 2)) / (2 * self.spacing)

    def second(self, field: Tensor, axis: int) -> Tensor:
        return (field.roll(-1, axis - 2) + field.roll(1, axis - 2) - 2 * field) / self.spacing**2

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        upwind = field.roll(1 if velocity > 0 else -1, axis - 2)
        return (field - upwind) * (velocity.abs() / self.spacing)


@dataclass(frozen=True)
class LimitedDifferences(FiniteDifferences):
    """Third-order upwind-biased transport with Koren's limiter, which makes no new extremes. Edges do not wrap."""

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        dim = axis - 2
        if velocity < 0:
            return self.transport(field.flip(dim), -velocity, axis).flip(dim)
        size = field.shape[dim]
        first, last = field.narrow(dim, 0, 1), field.narrow(dim, size - 1, 1)
        rises = field.diff(dim=dim, prepend=first, append=last)
        behind, ahead = rises.narrow(dim, 0, size), rises.narrow(dim, 1, size)
        highest, lowest = behind.minimum(ahead).clamp(min=0), behind.maximum(ahead).clamp(max=0)
        faces = field + (behind / 6 + ahead / 3).clamp(lowest, highest)
        return faces.diff(dim=dim, prepend=first) * (velocity / self.spacing)


@dataclass(frozen=True)
class Spectral:
    """Exact derivatives of the complex amplitudes (K,) of plane waves with ``wavevectors`` (K, 2)."""

    wavevectors: Tensor

    def first(self, field: Tensor, axis: int) -> Tensor:
        return 1j * self.wavevectors[:, axis] * field

    def second(self, field: Tensor, axis: int) -> Tensor:
        return -self.wavevectors[:, axis].square() * field

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        return velocity * self.first(field, axis)


@dataclass(frozen=True)
class Fourier:
    """Derivatives of periodic fields (..., x, y), exact for the waves that the grid resolves."""

    spacing: float

    def first(self, field: Tensor, axis: int) -> Tensor:
        return self._derivative(field, axis, 1)

    def second(self, field: Tensor, axis: int) -> Tensor:
        return self._derivative(field, axis, 2)

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        return velocity * self.first(field, axis)

    def _derivative(self, field: Tensor, axis: int, order: int) -> Tensor:
        lines = field.movedim(axis - 2, -1)
        cycles = torch.fft.rfftfreq(lines.shape[-1], self.spacing, dtype=field.dtype, device=field.device)
        spectrum = torch.fft.rfft(lines) * (2j * torch.pi * cycles) ** order
        return torch.fft.irfft(spectrum, lines.shape[-1]).movedim(-1, axis - 2)


class Autograd:
    """Exact derivatives of values (N,) with respect to ``points`` (N, 3: x, y, t); axis 2 is time.

    Each value must depend on its own point alone.
    """

    def __init__(self, points: Tensor) -> None:
        self.points = points
        self._gradients: dict[Tensor, Tensor] = {}

    def gradient(self, field: Tensor) -> Tensor:
        """(N, 3), computed once per tensor."""
        if field not in self._gradients:
            self._gradients[field] = (
                torch.autograd.grad(field.sum(), self.points, create_graph=True, materialize_grads=True)[0]
                if field.requires_grad
                else torch.zeros_like(self.points)
            )
        return self._gradients[field]

    def first(self, field: Tensor, axis: int) -> Tensor:
        return self.gradient(field)[:, axis]

    def second(self, field: Tensor, axis: int) -> Tensor:
        return self.first(self.first(field, axis), axis)

    def transport(self, field: Tensor, velocity: Tensor, axis: int) -> Tensor:
        return velocity * self.first(field, axis)
