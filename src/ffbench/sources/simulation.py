"""What the simulated datasets share: the grid, the CFL check, the cache, the sensors and their noise."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
import xarray as xr
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require, require_at_least, require_positive
from ffbench.core.units import DIMENSIONLESS
from ffbench.physics.equations import Equation
from ffbench.sources.base import FIELD, READING, Source, station_dataset
from ffbench.sources.cache import cached_field

MOST_NODE_FRAMES = 2_000_000_000


@dataclass
class Simulation(Source):
    """A field simulated on the unit square and read by noisy sensors.

    Args:
        grid: Nodes per side, at linspace(0, 1, grid).
        frames: Time steps, at linspace(0, duration, frames).
        duration: The simulated time.
        sensors: The number of sensors, placed on random nodes.
        noise: The noise's standard deviation as a share of the largest clean reading of the reference sensors.
        seed: The seed of the sensors' places and their noise.
        stated_error: Models are told coefficients that are off by this share; the simulation uses the true ones.
        refine: Solve on a grid this many times finer, with as many substeps as its CFL limit needs, and read the result
            at the usual nodes and times with the usual noise.
        reference_sensors: The size of the network that sets the noise. A smaller network is its first sensors, and a
            larger one adds to it. With None, each number of sensors has places and a noise level of its own.
    """

    name: ClassVar[str]

    grid: int = 64
    frames: int = 10_000
    duration: float = 20.0
    sensors: int = 20
    noise: float = 0.1
    seed: int = 42
    stated_error: float = 0.0
    refine: int = 1
    reference_sensors: int | None = 20

    def __post_init__(self) -> None:
        require_at_least(4, grid=self.grid, frames=self.frames)
        require_at_least(0, noise=self.noise, seed=self.seed)
        require_at_least(-0.9, stated_error=self.stated_error)
        require_positive(duration=self.duration, sensors=self.sensors)
        require(1 <= self.refine <= 8, f"refine is {self.refine}; set it between 1 and 8.")
        if self.reference_sensors is not None:
            require_positive(reference_sensors=self.reference_sensors)
        require(self.sensors <= self.grid**2, f"{self.sensors} sensors do not fit on the grid; raise grid.")
        require(
            self.grid**2 * self.frames <= MOST_NODE_FRAMES,
            f"grid² × frames is over the limit of {MOST_NODE_FRAMES:,}; lower one of them.",
        )

    @property
    def spacing(self) -> float:
        return 1 / (self.grid - 1)

    @property
    def time_step(self) -> float:
        return self.duration / (self.frames - 1)

    @property
    def nodes(self) -> tuple[Tensor, Tensor]:
        """x (n, 1) and y (1, n) of the grid that the equation is solved on."""
        axis = torch.linspace(0, 1, (self.grid - 1) * self.refine + 1, dtype=torch.float64)
        return axis[:, None], axis[None, :]

    @property
    def label(self) -> str:
        """The dataset's name in scores."""
        return self.name

    @property
    def origin(self) -> str:
        return "simulated by ffbench"

    @abstractmethod
    def domain(self) -> Domain: ...

    @abstractmethod
    def physics(self) -> Equation: ...

    @abstractmethod
    def hidden_inputs(self) -> dict[str, Tensor]:
        """The maps (x, y) that drive the field and that no model is told; ``start`` is always one."""

    @abstractmethod
    def advance(self, equation: Equation, state: list[Tensor], t: Tensor, inputs: dict[str, Tensor]) -> list[Tensor]:
        """The state one step after time ``t``."""

    def sensor_nodes(self, rng: np.random.Generator) -> NDArray:
        """The reference sensors' node numbers, grid × i + j with i along x."""
        return rng.choice(self.grid**2, min(self.reference_sensors or self.sensors, self.grid**2), replace=False)

    def sensor_count(self, reference: int) -> int:
        """How many sensors there are, given the number of reference sensors."""
        return self.sensors

    def with_usual_solver(self) -> Self:
        """The simulation whose noise this one shares."""
        return replace(self, refine=1)

    def stated_equation(self, equation: Equation) -> dict[str, Any]:
        """What models are told."""
        return equation.describe(self.stated_error)

    def recipe(self, equation: Equation) -> dict[str, Any]:
        """What decides the field, beside its shape and the hidden inputs."""
        return {"equation": equation.describe(), "duration": self.duration}

    def load(self) -> xr.Dataset:
        equation = self.physics()
        longest = equation.longest_step(self.spacing)
        require(
            self.time_step <= longest,
            f"The {self.name} time step {self.time_step:.3g} is unstable: the CFL limit on this grid is {longest:.3g}. "
            f"Set frames to {math.ceil(self.duration / longest) + 1} or more, or lower duration or grid.",
        )
        inputs = self.hidden_inputs()
        shape = (self.frames, self.grid, self.grid, len(equation.channels))
        field = cached_field(self.name, self.recipe(equation) | inputs, shape, self._simulate(equation, inputs))

        rng = np.random.default_rng(self.seed)
        reference = self.sensor_nodes(rng)
        sigma = self._noise_level(field, reference)
        i, j = np.divmod(self._network(reference), self.grid)
        clean = np.array(field[:, i, j, :1]).transpose(1, 0, 2)
        readings = clean + rng.normal(0, sigma, clean.shape)  # sensor by sensor, so each keeps its noise in any network

        axis, times = np.linspace(0, 1, self.grid), np.linspace(0, self.duration, self.frames)
        positions = np.stack([axis[i], axis[j]], 1)
        dataset = station_dataset(
            self.label, readings, positions, times, equation.channels[:1], origin=self.origin, domain=self.domain()
        )
        maps = {name: (FIELD[1:3], self._on_grid(values).numpy()) for name, values in inputs.items()}
        dataset = dataset.assign({"clean": (READING, clean), "field": (FIELD, field), **maps})
        dataset = dataset.assign_coords(grid_x=axis, grid_y=axis, component=list(equation.channels))
        dataset.coords["component_unit"] = "component", [DIMENSIONLESS] * len(equation.channels)
        return dataset.assign_attrs(equation=self.stated_equation(equation), sigma=sigma)

    def _network(self, reference: NDArray) -> NDArray:
        """The sensors' nodes: the first of one order that begins with ``reference``, so that networks are nested."""
        others = np.setdiff1d(np.arange(self.grid**2), reference)
        order = np.concatenate([reference, np.random.default_rng([self.seed, 1]).permutation(others)])
        return order[: self.sensor_count(len(reference))]

    def _noise_level(self, field: NDArray, reference: NDArray) -> float:
        if (usual := self.with_usual_solver()) != self:
            return usual.load().attrs["sigma"]
        i, j = np.divmod(reference, self.grid)
        return self.noise * float(np.abs(field[:, i, j, 0]).max())

    def _on_grid(self, values: Tensor) -> Tensor:
        """Values on the solver's grid, at this grid's nodes."""
        return values[:: self.refine, :: self.refine]

    def _simulate(self, equation: Equation, inputs: dict[str, Tensor]) -> Iterator[Tensor]:
        start = inputs["start"]
        state = [start] + [torch.zeros_like(start) for _ in equation.channels[1:]]
        for t in torch.linspace(0, self.duration, self.frames, dtype=torch.float64):
            yield self._on_grid(torch.stack(state, -1))
            state = self.advance(equation, state, t, inputs)


def smooth_random_field(grid: int, length: float, rng: np.random.Generator) -> Tensor:
    """Periodic Gaussian-filtered noise (grid, grid) with a peak magnitude of one."""
    k = 2 * np.pi * np.fft.fftfreq(grid, 1 / (grid - 1))
    blur = np.exp(-0.5 * length**2 * (k[:, None] ** 2 + k[None, :] ** 2))
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=(grid, grid))) * blur).real
    return torch.from_numpy(field / np.abs(field).max())
