"""The pollution simulation: advection and diffusion over Delhi, with open boundaries."""

import cmath
import math
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require, require_positive, require_share
from ffbench.physics.boundaries import apply_open_boundary
from ffbench.physics.derivatives import FiniteDifferences, LimitedDifferences
from ffbench.physics.equations import Equation, TransportEquation
from ffbench.sources import delhi
from ffbench.sources.downloads import local_file, origin_of
from ffbench.sources.simulation import Simulation, smooth_random_field
from ffbench.sources.wind import Wind

CORNER = np.array([77.01, 28.39])
"""The longitude and latitude of (0, 0)."""
SIDE = 0.39
"""Degrees per side."""
START_TIME = pd.Timestamp("2018-06-01 01:00")
LIMITED_COURANT = 0.7
"""The limited scheme's longest step, as a share of the upwind scheme's."""


@dataclass
class PollutionSim(Simulation):
    """Upwind advection, centred diffusion and Heun steps, with the boundary applied to the state itself.

    Args:
        grid: Nodes per side.
        sensors: The number of sensors with generated inputs. With Delhi's inputs the sensors are its stations.
        reference_sensors: With generated inputs, the size of the network that sets the noise.
        stated_error: Models are told a diffusivity and a wind speed that are off by this share, and a wind direction
            that is off by as many radians.
        inputs: ``delhi`` takes the source map, the start and the stations from the downloaded files; ``generated``
            makes them up, needs no download, and is recorded as the dataset ``pollution_sim_generated``.
        start_seed: The seed of generated inputs.
        diffusivity: κ.
        wind: The wind.
        day: The length of a day.
        sponge_nodes: The width of the absorbing layer.
        sponge_damping: The share that it removes per step at the edge.
        scheme: The advection: the paper's first-order ``upwind``, whose numerical diffusion dwarfs κ, or ``limited``,
            a third-order scheme that has very little. The noise is the same for both.
    """

    name = "pollution_sim"

    grid: int = 40
    sensors: int = 32
    reference_sensors: int | None = 32
    inputs: Literal["delhi", "generated"] = "delhi"
    start_seed: int = 0
    diffusivity: float = 3e-4
    wind: Wind = field(default_factory=Wind)
    day: float = 5.0
    sponge_nodes: int = 4
    sponge_damping: float = 0.08
    scheme: Literal["upwind", "limited"] = "upwind"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(day=self.day, sponge_nodes=self.sponge_nodes)
        require_share(sponge_damping=self.sponge_damping)
        require(
            self.inputs == "generated" or self.sensors == PollutionSim.sensors,
            "With inputs: delhi the sensors are Delhi's stations; set inputs: generated to choose their number.",
        )

    @property
    def label(self) -> str:
        return self.name if self.inputs == "delhi" else f"{self.name}_generated"

    @property
    def origin(self) -> str:
        return f"{super().origin}; inputs: {origin_of('delhi') if self.inputs == 'delhi' else 'generated'}"

    def domain(self) -> Domain:
        return Domain((0.0, 0.0), (1.0, 1.0), self.frames, self.time_step, day=self.day / self.time_step)

    def physics(self) -> Equation:
        wind = self.wind.series(np.linspace(0, 24 * self.duration / self.day, self.frames)).tolist()
        width, rate = self.sponge_nodes * self.spacing, self.sponge_damping / self.time_step
        return TransportEquation(wind, self.time_step, self.diffusivity, width, rate)

    def stated_equation(self, equation: Equation) -> dict[str, Any]:
        stated = super().stated_equation(equation)
        factor = cmath.rect(1 + self.stated_error, self.stated_error)
        wind = (complex(*velocity) * factor for velocity in stated["wind"])
        return stated | {"wind": [[velocity.real, velocity.imag] for velocity in wind]}

    def with_usual_solver(self) -> Self:
        return replace(self, refine=1, scheme="upwind")

    def recipe(self, equation: Equation) -> dict[str, Any]:
        return super().recipe(equation) | {"scheme": self.scheme}

    def hidden_inputs(self) -> dict[str, Tensor]:
        return {name: _resized(values, len(self.nodes[0])) for name, values in self._inputs_on_grid().items()}

    def _inputs_on_grid(self) -> dict[str, Tensor]:
        if self.inputs == "delhi":
            return {"start": self._delhi_start(), "source_map": self._delhi_source()}
        rng = np.random.default_rng(self.start_seed)
        start = 0.6 + 0.4 * smooth_random_field(self.grid, 0.15, rng)
        return {"start": start, "source_map": 2 * smooth_random_field(self.grid, 0.08, rng).square()}

    def sensor_nodes(self, rng: np.random.Generator) -> NDArray:
        if self.inputs == "generated":
            return super().sensor_nodes(rng)
        i, j = np.rint(_on_square(delhi.stations()) / self.spacing).clip(0, self.grid - 1).astype(int).T
        return pd.unique(self.grid * i + j)

    def sensor_count(self, reference: int) -> int:
        return self.sensors if self.inputs == "generated" else reference

    def advance(self, equation: Equation, state: list[Tensor], t: Tensor, inputs: dict[str, Tensor]) -> list[Tensor]:
        assert isinstance(equation, TransportEquation)
        (u,), spacing, is_limited = state, self.spacing / self.refine, self.scheme == "limited"
        d = LimitedDifferences(spacing) if is_limited else FiniteDifferences(spacing)
        longest = equation.longest_step(spacing) * (LIMITED_COURANT if is_limited else 1)
        substeps = math.ceil(self.time_step / longest)
        step = self.time_step / substeps
        for substep in range(substeps):
            u = self._heun_step(equation, u, inputs["source_map"], d, t + substep * step, step)
        return [u]

    def _heun_step(
        self, equation: TransportEquation, old: Tensor, source: Tensor, d: FiniteDifferences, t: Tensor, step: float
    ) -> Tensor:
        (x, y), wind = self.nodes, equation.velocity(t)

        def slope(u: Tensor, time: Tensor) -> Tensor:
            return equation.tendency(0, [u], d, x, y, time) + source

        first = slope(old, t)
        trial = old + step * first
        apply_open_boundary(trial, old, wind)
        new = old + step / 2 * (first + slope(trial, t + step))
        apply_open_boundary(new, old, wind)
        return new * (1 - step * equation.damping(x, y))

    def _delhi_source(self) -> Tensor:
        def layer(name: str) -> NDArray:
            return np.load(local_file("delhi", f"{name}_intensity_80x80.npy"))

        traffic = np.mean([layer(f"traffic_{hour:02}") for hour in (0, 6, 12, 18)], axis=0)
        total = layer("brick_kilns") + layer("industries") + layer("population_density") + traffic
        crop = total[21:61, 16:56].T  # the layers' rows run along y
        return _resized(torch.from_numpy(crop / np.percentile(crop, 99)), self.grid)

    def _delhi_start(self) -> Tensor:
        """Universal kriging of the stations' PM2.5, with a linear drift and a fitted spherical variogram."""
        import gstools

        table = delhi.readings(["pm25"])
        values = table[table["time"] == START_TIME].groupby("sensor")["pm25"].mean().dropna()
        require(len(values) >= 6, f"Delhi's readings have too little PM2.5 at {START_TIME}; use inputs: generated.")
        positions = _on_square(delhi.stations().loc[values.index]).T
        variogram = gstools.Spherical(dim=2, var=values.var(), len_scale=0.3)
        lags, semivariance = gstools.vario_estimate(positions, values.to_numpy(), np.linspace(0, 0.7, 7))
        variogram.fit_variogram(lags, semivariance, nugget=False)
        kriging = gstools.krige.Universal(variogram, positions, values.to_numpy(), "linear")
        start = kriging.structured([np.linspace(0, 1, self.grid)] * 2, return_var=False).clip(0)
        return torch.from_numpy(start / np.percentile(start, 99))


def _resized(values: Tensor, side: int) -> Tensor:
    return torch.nn.functional.interpolate(values[None, None], side, mode="bilinear", align_corners=True)[0, 0]


def _on_square(stations: pd.DataFrame) -> NDArray:
    return (stations[["Longitude", "Latitude"]].to_numpy() - CORNER) / SIDE
