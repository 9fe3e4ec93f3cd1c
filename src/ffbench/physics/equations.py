"""The base of all equations and the three shipped ones, each as the time derivative of its channels.

An equation holds what a physics-informed model may know: coefficients, the wind and the heat forcing. The starting
field and the pollution source are not part of it.
"""

import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from ffbench.core.errors import FFBenchError, require, require_at_least, require_positive
from ffbench.physics.derivatives import Autograd, Derivatives

_DEFINED: dict[str, type[Equation]] = {}
"""Every equation by its name. A checkpoint can only look one up here, and so makes nothing be imported."""


@dataclass(frozen=True)
class Equation(ABC):
    """An evolution equation in two dimensions: a frozen dataclass of plain values, with a :meth:`tendency`.

    Attributes:
        name: Set for each class: outside ffbench, its class path.
        channels: The fields that it evolves, beginning with those that sensors read.
        coefficients: The attributes that a simulation's ``stated_error`` changes; by default every float.
        has_unknown_source: Whether a steady source of the first channel is to be learned with the field.
    """

    name: ClassVar[str]
    channels: ClassVar[tuple[str, ...]] = ("u",)
    coefficients: ClassVar[tuple[str, ...] | None] = None
    has_unknown_source: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        if cls.__module__ != __name__:
            cls.name = f"{cls.__module__}.{cls.__qualname__}"
        _DEFINED[cls.name] = cls

    @abstractmethod
    def tendency(
        self, channel: int, state: Sequence[Tensor], d: Derivatives, x: Tensor, y: Tensor, t: Tensor
    ) -> Tensor:
        """The time derivative of ``state[channel]``, without any unknown source."""

    def longest_step(self, spacing: float) -> float:
        """The CFL limit of the explicit scheme on a grid of this spacing. An adaptive solver needs none."""
        return math.inf

    @property
    def amplitudes(self) -> tuple[float, ...]:
        """The natural size of each channel, relative to the first."""
        return (1.0,) * len(self.channels)

    def residual(self, state: Sequence[Tensor], d: Autograd, source: Tensor | float = 0.0) -> Tensor:
        """(N, channels): how far values at ``d.points`` are from solving the equation."""
        x, y, t = d.points.unbind(1)
        first, *others = (d.first(field, 2) - self.tendency(i, state, d, x, y, t) for i, field in enumerate(state))
        return torch.stack([first - source, *others], 1)

    def describe(self, error: float = 0.0) -> dict[str, Any]:
        """Plain values from which :func:`equation_from` rebuilds the equation, with coefficients off by ``error``."""
        require(
            set(inspect.signature(type(self)).parameters) == {each.name for each in fields(self)} - {"name"},
            f"{self.name} cannot be saved; make it a @dataclass(frozen=True), with no __init__ and no field 'name'.",
        )
        try:
            values = json.loads(json.dumps(asdict(self)))
        except TypeError as cause:
            raise FFBenchError(f"{self.name} cannot be saved; let it hold only numbers, text and lists.") from cause
        floats = [key for key, value in values.items() if isinstance(value, float)]
        stated = {
            key: values[key] * (1 + error) for key in (floats if self.coefficients is None else self.coefficients)
        }
        return {"name": self.name} | values | stated


@dataclass(frozen=True)
class HeatEquation(Equation):
    """u_t = α_x u_xx + α_y u_yy + A cos(kπx) cos(kπy) sin(2πt / P)."""

    name = "heat"
    coefficients = ("diffusivity_x", "diffusivity_y")
    channels = ("u",)

    diffusivity_x: float = 0.01
    diffusivity_y: float = 0.001
    forcing_amplitude: float = 5.0
    forcing_wavenumber: float = 12.0
    forcing_period: float = 10.0

    def __post_init__(self) -> None:
        require_positive(
            diffusivity_x=self.diffusivity_x, diffusivity_y=self.diffusivity_y, forcing_period=self.forcing_period
        )

    def tendency(
        self, channel: int, state: Sequence[Tensor], d: Derivatives, x: Tensor, y: Tensor, t: Tensor
    ) -> Tensor:
        k = math.pi * self.forcing_wavenumber
        pulse = self.forcing_amplitude * torch.sin(2 * math.pi / self.forcing_period * t)
        diffusion = self.diffusivity_x * d.second(state[0], 0) + self.diffusivity_y * d.second(state[0], 1)
        return diffusion + pulse * torch.cos(k * x) * torch.cos(k * y)

    def longest_step(self, spacing: float) -> float:
        return spacing**2 / (2 * (self.diffusivity_x + self.diffusivity_y))


@dataclass(frozen=True)
class ShallowWaterEquation(Equation):
    """η_t = −H (u_x + v_y), u_t = −g η_x, v_t = −g η_y."""

    name = "swe"
    coefficients = ("gravity", "depth")
    channels = ("eta", "u", "v")

    gravity: float = 9.81
    depth: float = 1.0

    def __post_init__(self) -> None:
        require_positive(gravity=self.gravity, depth=self.depth)

    def tendency(
        self, channel: int, state: Sequence[Tensor], d: Derivatives, x: Tensor, y: Tensor, t: Tensor
    ) -> Tensor:
        eta, u, v = state
        if channel == 0:
            return -self.depth * (d.first(u, 0) + d.first(v, 1))
        return -self.gravity * d.first(eta, channel - 1)

    def longest_step(self, spacing: float) -> float:
        return spacing / math.sqrt(2 * self.gravity * self.depth)

    @property
    def amplitudes(self) -> tuple[float, ...]:
        velocity = math.sqrt(self.gravity / self.depth / 2)  # a wave's energy is half kinetic, shared by u and v
        return (1.0, velocity, velocity)


@dataclass(frozen=True)
class TransportEquation(Equation):
    """u_t = −v(t) · ∇u + κ ∇²u + S(x, y), where S is unknown to models.

    Attributes:
        wind: The velocity (v_x, v_y) at times 0, ``time_step``, 2 ``time_step`` …; linear in between.
        sponge_width: The width of the absorbing layer along the edges.
        sponge_rate: Its damping per unit of time at the edge.
    """

    name = "transport"
    coefficients = ("diffusivity",)
    channels = ("u",)
    has_unknown_source = True

    wind: list[list[float]]
    time_step: float
    diffusivity: float
    sponge_width: float
    sponge_rate: float

    def __post_init__(self) -> None:
        require_at_least(0, diffusivity=self.diffusivity)

    @cached_property
    def _wind(self) -> Tensor:
        return torch.tensor(self.wind, dtype=torch.float64)

    @cached_property
    def _fastest(self) -> float:
        return float(self._wind.abs().sum(1).max())

    def velocity(self, t: Tensor) -> Tensor:
        """The wind (..., 2) at times (...)."""
        step = (t.detach() / self.time_step).clamp(0, len(self.wind) - 1)
        before = step.long().clamp(max=len(self.wind) - 2)
        wind = self._wind.to(t)
        return torch.lerp(wind[before], wind[before + 1], (step - before)[..., None])

    def sponge(self, x: Tensor, y: Tensor) -> Tensor:
        """The layer's strength on the unit square: 0 inside, rising linearly to 1 at the edge."""
        edge = torch.minimum(torch.minimum(x, 1 - x), torch.minimum(y, 1 - y))
        return (1 - edge / self.sponge_width).clamp(0, 1)

    def tendency(
        self, channel: int, state: Sequence[Tensor], d: Derivatives, x: Tensor, y: Tensor, t: Tensor
    ) -> Tensor:
        u, (east, north) = state[0], self.velocity(t).unbind(-1)
        diffusion = self.diffusivity * (d.second(u, 0) + d.second(u, 1))
        return diffusion - d.transport(u, east, 0) - d.transport(u, north, 1)

    def residual(self, state: Sequence[Tensor], d: Autograd, source: Tensor | float = 0.0) -> Tensor:
        return super().residual(state, d, source - self.damping(*d.points[:, :2].detach().unbind(1)) * state[0])

    def damping(self, x: Tensor, y: Tensor) -> Tensor:
        """The rate at which the sponge removes the field. The simulator applies it between steps."""
        return self.sponge_rate * self.sponge(x, y)

    def longest_step(self, spacing: float) -> float:
        return 1 / (self._fastest / spacing + 4 * self.diffusivity / spacing**2 + 1e-12)


def equation_from(description: dict[str, Any]) -> Equation:
    """The inverse of :meth:`Equation.describe`."""
    name = description["name"]
    require(name in _DEFINED, f"The equation {name} is not known here; name your data config, or import its module.")
    try:
        return _DEFINED[name](**{key: value for key, value in description.items() if key != "name"})
    except TypeError as error:
        raise FFBenchError(f"The fields of {name} have changed since this fit; restore them or fit again.") from error
