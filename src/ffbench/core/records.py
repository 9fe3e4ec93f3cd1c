"""What goes into a model and what comes out.

Shapes throughout ffbench: S sensors, T time steps, C channels, N queries.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.hiding import gap_classes
from ffbench.core.patches import Patches

QUANTILES = torch.arange(1, 20) / 20
"""The levels 0.05 … 0.95 at which a model states its uncertainty."""
MEDIAN = 9


def quantile_loss(quantiles: Tensor, values: Tensor) -> Tensor:
    """Twice the pinball loss of ``quantiles`` (..., 19), averaged over the levels: an estimate of the CRPS."""
    excess, levels = values[..., None] - quantiles, QUANTILES.to(values)
    return 2 * torch.maximum(levels * excess, (levels - 1) * excess).mean(-1)


@dataclass(eq=False)
class Past:
    """The dense fields of a record's first steps: P cells at ``positions`` (P, 2), and ``values`` (steps, P, C)."""

    positions: Tensor
    values: Tensor

    def to(self, device: torch.device) -> Past:
        return Past(self.positions.to(device), self.values.to(device))


@dataclass(eq=False)
class Observations:
    """The readings that a model may see. Treat the tensors as read-only.

    Attributes:
        positions: (S, 2) in the domain's planar units.
        values: (S, T, C) in original units; NaN where a reading is missing or hidden. They are float32, or
            float64 where that would lose digits.
        static: (S, K), the sensors' static covariates, such as elevation; NaN where unknown.
        covariates: (S, T, F), changing covariates, which are never hidden; NaN where unknown.
        lends_gaps: (T,), the steps whose gaps training may copy to other times; by default all.
        offset: The steps from the domain's first step to the record's, which may start later.
        past: The dense fields that may be learned from, in the regime that has them.
        visible: (S, T), whether any channel has a reading.
        tally: (T + 1, S), the number of visible readings before each step.
    """

    positions: Tensor
    values: Tensor
    static: Tensor | None = None
    covariates: Tensor | None = None
    lends_gaps: Tensor | None = None
    offset: int = 0
    past: Past | None = None
    visible: Tensor = field(init=False, repr=False)
    tally: Tensor = field(init=False, repr=False)

    def __post_init__(self) -> None:
        require(
            self.values.ndim == 3 and self.values.numel() and self.positions.shape == (len(self.values), 2),
            f"Observations need positions (sensors, 2) and values (sensors, steps, channels), "
            f"not {tuple(self.positions.shape)} and {tuple(self.values.shape)}.",
        )
        require(self.positions.isfinite().all(), "A sensor's position is not finite; give every sensor an x and a y.")
        require(not self.values.isinf().any(), "A reading is infinite; mark missing readings with NaN.")
        self.positions = self.positions.float()
        if self.values.dtype != torch.float64:
            self.values = self.values.float()
        self.visible = ~self.values.isnan().all(-1)
        self.tally = torch.nn.functional.pad(self.visible.T.cumsum(0, dtype=torch.int32), (0, 0, 1, 0))

    @property
    def steps(self) -> int:
        return self.values.shape[1]

    @property
    def reporting(self) -> Tensor:
        """(S,), whether the sensor has any visible reading."""
        return self.tally[-1] > 0

    @cached_property
    def lending_steps(self) -> Tensor:
        """The steps that may lend their gaps, and at which any sensor has a visible reading."""
        busy = self.visible.any(0)
        return (busy if self.lends_gaps is None else busy & self.lends_gaps).nonzero()[:, 0]

    @cached_property
    def gap_classes(self) -> Tensor:
        """(S, T, C), as :func:`ffbench.core.hiding.gap_classes` gives them."""
        return torch.from_numpy(gap_classes((~self.values.isnan()).cpu().numpy())).to(self.values.device)

    @cached_property
    def has_negatives(self) -> Tensor:
        """(C,), whether any visible reading is below zero."""
        return (self.values < 0).flatten(0, 1).any(0)

    @cached_property
    def patches(self) -> Patches:
        return Patches.of(self.positions, self.reporting)

    def read(self, sensors: Tensor, steps: Tensor) -> Tensor:
        """A copy (B, K, W, C) of sensors (B, K) at steps (B, W). Steps outside the record are NaN."""
        inside = steps.clamp(0, self.steps - 1)
        values = self.values[sensors[:, :, None], inside[:, None, :]]
        return values.masked_fill_((inside != steps)[:, None, :, None], torch.nan)

    def lent_gaps(self, sensors: Tensor, steps: Tensor) -> Tensor:
        """(B, K, W, C), where :meth:`read` has a gap that training may copy."""
        gaps = self.read(sensors, steps).isnan()
        if self.lends_gaps is None:
            return gaps
        return gaps & self.lends_gaps[steps.clamp(0, self.steps - 1)][:, None, :, None]

    def without(self, hidden: Tensor) -> Observations:
        """A copy that lacks the readings under ``hidden`` (S, T, C or 1)."""
        return replace(self, values=self.values.masked_fill(hidden, torch.nan))

    def to(self, device: torch.device, dtype: torch.dtype | None = None) -> Observations:
        """On ``device``, with the values as ``dtype``."""
        if self.values.device == device and dtype in (None, self.values.dtype):
            return self
        parts = (self.static, self.covariates, self.lends_gaps)
        static, covariates, lends_gaps = (None if part is None else part.to(device) for part in parts)
        values = self.values.to(device, dtype)
        past = None if self.past is None else self.past.to(device)
        return Observations(self.positions.to(device), values, static, covariates, lends_gaps, self.offset, past)


@dataclass(eq=False)
class Queries:
    """Where and when a model is asked.

    Attributes:
        coordinates: (N, 3): x, y and the time in steps, which may be fractional.
        sensors: (N,), the sensor whose reading is asked for, or -1 for the field itself.
        static: (N, K), the static covariates of places that are no sensor, where they are known.
    """

    coordinates: Tensor
    sensors: Tensor
    static: Tensor | None = None

    @classmethod
    def anywhere(cls, coordinates: Tensor, static: Tensor | None = None) -> Queries:
        """Ask for the field at ``coordinates`` (N, 3)."""
        require(coordinates.shape[1:] == (3,), f"Queries need the shape (N, 3), not {tuple(coordinates.shape)}.")
        return cls(coordinates.float(), torch.full((len(coordinates),), -1, device=coordinates.device), static)

    @classmethod
    def at_sensors(cls, positions: Tensor, sensors: Tensor, steps: Tensor) -> Queries:
        """Ask for the readings of ``sensors`` (N,) at ``steps`` (N,)."""
        return cls(torch.cat([positions[sensors].float(), steps[:, None].float()], 1), sensors)

    @property
    def positions(self) -> Tensor:
        return self.coordinates[:, :2]

    @property
    def times(self) -> Tensor:
        return self.coordinates[:, 2]

    @property
    def steps(self) -> Tensor:
        """(N,), the nearest whole step."""
        return self.times.detach().round().long()

    def __len__(self) -> int:
        return len(self.sensors)

    def __getitem__(self, index: Tensor | slice) -> Queries:
        return Queries(
            self.coordinates[index], self.sensors[index], None if self.static is None else self.static[index]
        )

    def to(self, device: torch.device) -> Queries:
        static = None if self.static is None else self.static.to(device)
        return Queries(self.coordinates.to(device), self.sensors.to(device), static)


@dataclass(eq=False)
class Prediction:
    """A model's answer.

    Attributes:
        mean: (N, C).
        quantiles: (N, C, 19) at :data:`QUANTILES`, from models that state their uncertainty.
    """

    mean: Tensor
    quantiles: Tensor | None = None

    @classmethod
    def gaussian(cls, mean: Tensor, std: Tensor) -> Prediction:
        return cls(mean, mean[..., None] + std[..., None] * torch.special.ndtri(QUANTILES).to(mean))


@dataclass(eq=False)
class Examples:
    """Queries with their answers (N, C) in original units, on which a model may choose its settings.

    ``record`` is what they are to be answered from.
    """

    record: Observations
    queries: Queries
    values: Tensor


@dataclass(eq=False)
class EvaluationBatch:
    """Queries to answer from ``record``. It holds no answers: ``group`` and ``chunk`` say where those are."""

    record: Observations
    queries: Queries
    group: int
    chunk: slice
