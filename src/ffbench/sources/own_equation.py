"""A user's own equation: attached to any data, or simulated."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
import xarray as xr
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.errors import FFBenchError, require
from ffbench.physics.derivatives import Fourier
from ffbench.physics.equations import Equation
from ffbench.sources.base import Source
from ffbench.sources.periodic import PeriodicSimulation

MOST_EVALUATIONS = 5000
"""Of the equation, from one frame to the next."""


class WithEquation(Source):
    """Any data, with the equation that the physics option is to use on them.

    Args:
        source: The data. Their variables are the equation's first channels.
        equation: In the units of the positions, and in hours if the data have dates.
    """

    def __init__(self, source: Source, equation: Equation) -> None:
        self.source, self.equation = source, equation

    def load(self) -> xr.Dataset:
        dataset, channels = self.source.load(), list(self.equation.channels)
        variables = dataset["component" if "field" in dataset else "channel"].to_numpy().tolist()
        require(
            len(variables) == 1 or variables == channels[: len(variables)],
            f"The data have the variables {variables} and {self.equation.name} has the channels {channels}; "
            "begin its channels with those variables, in that order.",
        )
        return dataset.assign_attrs(equation=self.equation.describe())


@dataclass(kw_only=True)
class Simulated(PeriodicSimulation):
    """Any equation on the periodic square, by Fourier derivatives and adaptive Runge-Kutta steps.

    The first channel begins as ``start``, and any others at zero.

    Args:
        equation: The equation.
        grid: Nodes per side.
        frames: Time steps.
        duration: The simulated time.
        start: The starting field: ``random``, or the path of a .npy array of shape (grid, grid).
    """

    name = "simulated"

    equation: Equation
    grid: int = 32
    frames: int = 500
    duration: float = 2.0
    start: str = "random"

    @property
    def label(self) -> str:
        return type(self.equation).__name__.lower()

    def physics(self) -> Equation:
        return self.equation

    def paper_start(self, x: Tensor, y: Tensor) -> Tensor:
        raise FFBenchError("The paper has no start for this equation; set start to random or a .npy file.")

    def recipe(self, equation: Equation) -> dict[str, Any]:
        """With the tendency of a fixed state at every frame, so that a cached field does not outlive an edit."""
        side, generator = self.grid * self.refine, torch.Generator().manual_seed(0)
        state = torch.randn(len(equation.channels), side, side, dtype=torch.float64, generator=generator)
        times = torch.linspace(0, self.duration, self.frames, dtype=torch.float64)
        signature = torch.stack([(self._tendencies(state, t) * state).sum() for t in times])
        return super().recipe(equation) | {"solver": "fourier", "signature": signature}

    def advance(self, equation: Equation, state: list[Tensor], t: Tensor, inputs: dict[str, Tensor]) -> list[Tensor]:
        from scipy.integrate import solve_ivp

        before, evaluations = torch.stack(state), itertools.count()
        complaint = f"{equation.name} blows up or is too stiff at t = {float(t):.3g}; check its signs, or raise frames."

        def slope(elapsed: float, values: NDArray) -> NDArray:
            require(next(evaluations) < MOST_EVALUATIONS, complaint)
            return self._tendencies(torch.from_numpy(values).view_as(before), t + elapsed).flatten().numpy()

        tolerances = {"rtol": 1e-6, "atol": 1e-8 * (float(inputs["start"].abs().max()) or 1.0)}
        solution = solve_ivp(
            slope, (0, self.time_step), before.flatten().numpy(), first_step=self.time_step, **tolerances
        )
        require(solution.success, complaint)
        return list(torch.tensor(solution.y[:, -1]).reshape(before.shape))

    def _tendencies(self, state: Tensor, t: Tensor) -> Tensor:
        """(channels, x, y)."""
        x, y = torch.broadcast_tensors(*self.nodes)
        fields, d, times = state.unbind(), Fourier(self.spacing / self.refine), t.expand_as(x)
        tendencies = [self.equation.tendency(channel, fields, d, x, y, times) for channel in range(len(fields))]
        return torch.stack([torch.as_tensor(each, dtype=state.dtype).expand_as(x) for each in tendencies])
