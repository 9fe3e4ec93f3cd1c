"""RecFNO: a Fourier neural operator on a Voronoi image of the readings (Zhao et al., 2024)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ffbench.core.errors import require, require_at_least
from ffbench.core.problem import Problem
from ffbench.core.sampling import Sample
from ffbench.models.base import Budget
from ffbench.models.frames import Frames
from ffbench.models.layers import mlp
from ffbench.models.network import Network, mean_where_known


class FourierLayer(nn.Module):
    """A spectral convolution over the lowest ``modes`` of each axis, plus a pointwise linear map."""

    def __init__(self, width: int, modes: int) -> None:
        super().__init__()
        self.modes = modes
        self.spectral = nn.Parameter(torch.rand(2 * modes, modes, width, width, 2) / width**2)
        self.pointwise = nn.Linear(width, width)

    def forward(self, image: Tensor) -> Tensor:
        """(G, G, B, D) to the same. Products with the kept rows of the DFT matrix are cheaper than whole FFTs."""
        grid, modes = len(image), self.modes
        nodes = torch.arange(grid, device=image.device, dtype=image.dtype) * (2 * torch.pi / grid)
        rows = torch.exp(-1j * torch.arange(-modes, modes, device=image.device)[:, None] * nodes)
        columns = torch.view_as_real(rows[modes:]).permute(2, 0, 1).flatten(0, 1)  # real parts, then imaginary
        spectrum = torch.complex(*(columns @ image.flatten(2)).chunk(2, 1))
        spectrum = (rows @ spectrum.flatten(1)).view(2 * modes, modes, *image.shape[2:])
        spectrum = spectrum @ torch.view_as_complex(self.spectral)
        spectrum = (rows.mH @ spectrum.flatten(1)).view(grid, modes, -1)
        # Every column but the constant one also stands for its mirror image.
        weights = (2 - (torch.arange(2 * modes, device=image.device) % modes == 0).to(image.dtype)) / grid**2
        waves = (columns.T * weights) @ torch.cat([spectrum.real, spectrum.imag], 1)
        return waves.view_as(image) + self.pointwise(image)


class RecFNO(Network):
    """Reads one frame. It learns from past dense fields where the regime has them, and otherwise by hiding sensors.

    Queries read the last feature map bilinearly. A frame with no readings gives the training mean.

    Args:
        grid: Nodes per side of the operator's own grid.
        width: Features per node.
        modes: Fourier modes kept per axis and sign.
        layers: Fourier layers.
        hide_rate: The share of a training frame's sensors that become its targets.
        budget: The training settings.
    """

    name = "recfno"
    sees_adjacent_times = False
    nodes: Tensor

    def __init__(
        self,
        grid: int = 20,
        width: int = 24,
        modes: int = 6,
        layers: int = 4,
        hide_rate: float = 0.1,
        budget: Budget = Budget(steps=3000, batch_size=32, learning_rate=5e-3),
    ) -> None:
        require_at_least(1, width=width, modes=modes, layers=layers)
        require(2 * modes <= grid, f"A grid of {grid} holds only {grid // 2} modes; lower modes or raise grid.")
        super().__init__(Frames(batch_size=budget.batch_size, hide_rates=(hide_rate,)), budget)
        self.grid, self.width, self.modes, self.layers = grid, width, modes, layers

    def build(self, problem: Problem) -> None:
        self.cells = self.grid if problem.domain.periodic else self.grid - 1
        axis = torch.arange(self.grid) / self.cells
        self.register_buffer("nodes", torch.cartesian_prod(axis, axis), persistent=False)
        self.lift = nn.Linear(2 * len(problem.channels) + 2, self.width)
        layers = [part for _ in range(self.layers) for part in (FourierLayer(self.width, self.modes), nn.GELU())]
        self.body = nn.Sequential(*layers[:-1])
        self.head = mlp(self.width, 128, self.width_out)

    def voronoi(self, positions: Tensor, values: Tensor) -> Tensor:
        """(G², B, 2C + 2) from values (B, S, C): the nearest reading, a map of the reporting sensors, and x and y."""
        domain, readings = self.problem.domain, values.transpose(0, 1).flatten(1)
        distance, absent = domain.distances(domain.from_unit(self.nodes), positions), readings.isnan()
        nearest = torch.where(absent.T, torch.inf, distance[:, None]).min(-1).indices
        filled = readings.nan_to_num().gather(0, nearest)
        marks = torch.zeros_like(filled).index_add_(0, distance.argmin(0), (~absent).to(filled.dtype)).clamp(max=1)
        maps = [part.view(len(self.nodes), len(values), -1) for part in (filled, marks)]
        return torch.cat([*maps, self.nodes[:, None].expand(-1, len(values), -1)], -1)

    def forward(self, sample: Sample) -> Tensor:
        values = sample.values[:, :, 0]
        image = self.voronoi(sample.positions[0], values).unflatten(0, (self.grid, self.grid))
        features = self._read(self.body(self.lift(image)), sample)
        return self.head(features) * ~values.isnan().flatten(1).all(1)[sample.owner, None]

    def _read(self, features: Tensor, sample: Sample) -> Tensor:
        """(N, D), interpolated between the four nodes around each query."""
        place = self.problem.domain.to_unit(sample.queries.positions) * self.cells
        if not self.problem.domain.periodic:
            place = place.clamp(0, self.cells)
        corner = place.floor()
        i, j = ((corner.long()[..., None] + torch.arange(2, device=place.device)) % self.grid).unbind(1)
        index = (i[:, :, None] * self.grid + j[:, None, :]) * features.shape[2] + sample.owner[:, None, None]
        around = functional.embedding(index, features.flatten(0, 2))
        a, b = (place - corner).unbind(1)
        along_x = torch.lerp(around[:, 0], around[:, 1], a[:, None, None])
        return torch.lerp(along_x[:, 0], along_x[:, 1], b[:, None])

    def loss(self, sample: Sample, targets: Tensor) -> Tensor:
        return mean_where_known((self(sample) - targets.nan_to_num()).abs(), targets)
