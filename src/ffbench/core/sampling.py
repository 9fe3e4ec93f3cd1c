"""How a record is cut into the samples that a network reads.

Training targets are removed here, before a model gets the tensor, so no model can see its own target.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require_at_least, require_share
from ffbench.core.records import Observations, Queries

MOST_QUERIES = 8192
"""The most queries that go through a network at once."""


@dataclass(eq=False)
class Sample:
    """B contexts of K sensors × W steps, and the N queries that they answer.

    Attributes:
        positions: (B, K, 2).
        steps: (B, W).
        values: (B, K, W, C); NaN where a reading is missing, hidden or outside the record.
        owner: (N,), the context that answers each query.
        reporting: (S,), which sensors of the whole record have any visible reading.
        unseen: (B, K), the sensors that a training context wants treated as never seen.
        static: (B, K, F), the static covariates of the contexts' sensors, if the record has any.
            :class:`Points` gives them, and the hybrid adds them to its windows.
        query_static: (N, F), those of the queries, as :func:`static_at` gives them.
    """

    positions: Tensor
    steps: Tensor
    values: Tensor
    queries: Queries
    owner: Tensor
    reporting: Tensor
    unseen: Tensor | None = None
    static: Tensor | None = field(default=None, kw_only=True)
    query_static: Tensor | None = field(default=None, kw_only=True)


def static_at(static: Tensor, queries: Queries) -> Tensor:
    """(N, F): the ``static`` (S, F) covariates of each query's sensor, or else its own; NaN where it has none."""
    own = torch.nan if queries.static is None else queries.static.to(static)
    return torch.where((queries.sensors >= 0)[:, None], static[queries.sensors], own)


@dataclass(eq=False)
class Batch:
    """A training step's sample, its targets (N, C) with NaN for absent channels, and the training record."""

    sample: Sample
    targets: Tensor
    record: Observations


@dataclass(frozen=True, kw_only=True)
class Sampling(ABC):
    """What a model asks of the data layer.

    Attributes:
        batch_size: Contexts per training step.
        hide_sensors: The share of contexts whose targets' sensors are hidden throughout.
        horizon: In forecasting, every context ends this many steps before its queries.
    """

    batch_size: int
    hide_sensors: float = 0.0
    horizon: int = 0

    def __post_init__(self) -> None:
        require_share(hide_sensors=self.hide_sensors)

    @abstractmethod
    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        """Build one context around each of ``readings`` (B, 2: sensor, step), with the targets hidden."""

    @abstractmethod
    def gather(self, record: Observations, domain: Domain, queries: Queries) -> Sample:
        """Build the contexts that answer ``queries``, hiding nothing."""

    @abstractmethod
    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        """Split the indices of ``queries`` into groups of about a batch."""


@dataclass(frozen=True, kw_only=True)
class Points(Sampling):
    """One context per query: the nearest ``sensors`` that report within ``radius`` steps of it, nearest first."""

    sensors: int = 0
    radius: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(0, radius=self.radius)

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        sensors, steps = readings.unbind(1)
        queries = Queries.at_sensors(record.positions, sensors, steps)
        whole = torch.rand(len(queries), generator=generator, device=sensors.device) < self.hide_sensors
        return Batch(self._sample(record, domain, queries, whole), record.values[sensors, steps], record)

    def gather(self, record: Observations, domain: Domain, queries: Queries) -> Sample:
        return self._sample(record, domain, queries, None)

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        size = max(self.batch_size, 4096 if queries.sensors.is_cuda else 256)
        yield from torch.arange(len(queries), device=queries.sensors.device).split(size)

    def _sample(self, record: Observations, domain: Domain, queries: Queries, whole: Tensor | None) -> Sample:
        """With ``whole`` (N,), hide each query's own reading, and where it is true the rest of that sensor too."""
        device = queries.sensors.device
        middle = queries.steps - (self.horizon + self.radius if self.horizon else 0)
        steps = middle[:, None] + torch.arange(-self.radius, self.radius + 1, device=device)
        nearest = self._nearest(record, domain, queries, steps, whole) if self.sensors else steps[:, :0]
        values = record.read(nearest, steps)
        if whole is not None:
            during = whole[:, None] | (steps == queries.steps[:, None])
            hidden = (nearest == queries.sensors[:, None])[:, :, None] & during[:, None, :]
            values.masked_fill_(hidden[..., None], torch.nan)
        owner = torch.arange(len(queries), device=device)
        sample = Sample(record.positions[nearest], steps, values, queries, owner, record.reporting)
        if record.static is not None:
            sample.static, sample.query_static = record.static[nearest], static_at(record.static, queries)
        return sample

    def _nearest(
        self, record: Observations, domain: Domain, queries: Queries, steps: Tensor, whole: Tensor | None
    ) -> Tensor:
        first, last = steps[:, 0].clamp(0, record.steps), (steps[:, -1] + 1).clamp(0, record.steps)
        count = record.tally[last] - record.tally[first]
        own = queries.sensors[:, None] == torch.arange(count.shape[1], device=count.device)
        silent = count == 0
        if whole is not None:
            silent |= own & (whole[:, None] | (count == (0 if self.horizon else 1)))
        distance = domain.distances(queries.positions.detach(), record.positions)
        distance = distance.masked_fill(own, -1).masked_fill(silent, torch.inf)
        return distance.topk(min(self.sensors, count.shape[1]), largest=False).indices


@dataclass(frozen=True, kw_only=True)
class Windows(Sampling):
    """Contexts of all sensors over ``length`` steps; a length of one gives single frames.

    Each training context hides a share of its readings, drawn from ``hide_rates``, and those are its targets.
    """

    length: int = 1
    hide_rates: tuple[float, ...] = (0.2,)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_at_least(1, window=self.length, **{"the number of hide_rates": len(self.hide_rates)})
        for rate in self.hide_rates:
            require_share(hide_rate=rate)

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        def uniform(*shape: int) -> Tensor:
            return torch.rand(len(readings), *shape, generator=generator, device=readings.device)

        sensors, steps = readings.unbind(1)
        if self.horizon:  # every reading of the drawn steps is a target, and lies beyond its context
            owner, sensors = record.visible[:, steps].T.nonzero(as_tuple=True)
            queries = Queries.at_sensors(record.positions, sensors, steps[owner])
            return Batch(self.gather(record, domain, queries), record.values[sensors, steps[owner]], record)
        starts = self._inside(record, steps - (uniform() * self.length).long())
        positions, window, values = self._read(record, starts)

        rate = values.new_tensor(self.hide_rates)[(uniform() * len(self.hide_rates)).long()]
        hidden = uniform(*values.shape[1:3]) < rate[:, None, None]
        # The drawn reading is always a target, so that no batch is empty.
        hidden[torch.arange(len(readings), device=readings.device), sensors, steps - starts] = True
        at_drawn_step = hidden.take_along_dim((steps - starts)[:, None, None], 2)
        hidden = torch.where(uniform(1, 1) < self.hide_sensors, at_drawn_step, hidden)

        owner, sensors, places = (hidden & ~values.isnan().all(-1)).nonzero(as_tuple=True)
        targets = values[owner, sensors, places]
        values.masked_fill_(hidden[..., None], torch.nan)
        queries = Queries.at_sensors(record.positions, sensors, window[owner, places])
        return Batch(Sample(positions, window, values, queries, owner, record.reporting), targets, record)

    def gather(self, record: Observations, domain: Domain, queries: Queries) -> Sample:
        starts, owner = self._starts(record, queries).unique(return_inverse=True)
        return Sample(*self._read(record, starts), queries, owner, record.reporting)

    def groups(self, record: Observations, queries: Queries) -> Iterator[Tensor]:
        group = self._starts(record, queries).unique(return_inverse=True)[1] // self.batch_size
        for members in group.argsort(stable=True).split(group.bincount().tolist()):
            yield from members.split(MOST_QUERIES)

    def _starts(self, record: Observations, queries: Queries) -> Tensor:
        """The first step of the window that has each query in its middle half, or that ends at its origin."""
        if self.horizon:
            return queries.steps - self.horizon - self.length + 1
        stride = max(self.length // 2, 1)
        return self._inside(record, queries.steps // stride * stride - (self.length - stride) // 2)

    def _inside(self, record: Observations, starts: Tensor) -> Tensor:
        return starts.clamp(0, max(record.steps - self.length, 0))

    def _read(self, record: Observations, starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        steps = starts[:, None] + torch.arange(self.length, device=starts.device)
        sensors = torch.arange(len(record.positions), device=starts.device).expand(len(starts), -1)
        return record.positions.expand(len(starts), -1, -1), steps, record.read(sensors, steps)
