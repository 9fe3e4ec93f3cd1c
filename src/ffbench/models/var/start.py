"""The autoregression's fills as a network's first guess.

A fill must never have seen the reading that the network is trained to find. So training does not cut its own gaps.
It draws from rounds, in each of which some readings were hidden before an autoregression was fitted afresh.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ffbench.core.domain import Domain
from ffbench.core.errors import require, require_at_least, require_share
from ffbench.core.gaps import GappedWindows
from ffbench.core.hiding import hide
from ffbench.core.problem import Problem
from ffbench.core.records import Observations, Queries
from ffbench.core.sampling import Batch, Points, Sample
from ffbench.models.var.analysis import Analysis
from ffbench.models.var.model import VAR
from ffbench.models.var.solution import UNFITTED, Solution

FILLS = 3
"""For each cell: the fill, the fill on another scale, and the first plus its standard deviation.

At a reading they come from all the other readings.
"""


@dataclass(frozen=True)
class Start:
    """Start from the fills of ``var``. Forecasts, and places without readings, do without.

    Args:
        rounds: How many sets of gaps training draws from.
        copied: The share of the readings that a round hides in the shapes of the record's own gaps.
        points: The mean share that it hides one by one.
        cells: A large record gets fewer rounds, so that together they hold at most this many values, or else one.
    """

    rounds: int = 24
    copied: float = 0.12
    points: float = 0.03
    cells: int = 2**25

    def __post_init__(self) -> None:
        require_at_least(1, rounds=self.rounds, cells=self.cells)
        require_share(copied=self.copied, points=self.points)
        require(0 < self.copied + self.points <= 0.5, "copied and points must add up to more than 0, and at most 0.5.")


@dataclass(eq=False)
class FilledSample(Sample):
    """``fills`` is (B, K, W, C, :data:`FILLS`) for windows and (N, C, :data:`FILLS`) for points; NaN where none is."""

    fills: Tensor = field(kw_only=True)

    @classmethod
    def of(cls, sample: Sample, fills: Tensor) -> FilledSample:
        return cls(**{each.name: getattr(sample, each.name) for each in fields(Sample)}, fills=fills)


def unfilled(sample: Sample) -> Sample:
    return Sample(**{each.name: getattr(sample, each.name) for each in fields(Sample)})


@dataclass(eq=False)
class Round:
    """A record that lacks the ``hidden`` (N, 2: sensor, step) readings, and its ``fills`` (S, T, C, :data:`FILLS`)."""

    record: Observations
    fills: Tensor
    hidden: Tensor


class FirstFills(nn.Module):
    """The autoregression that a network keeps, and while it trains the rounds."""

    def __init__(self, start: Start, problem: Problem) -> None:
        super().__init__()
        self.start, self.var = start, VAR()
        self.rounds: list[Round] | None = None
        self.var.powers = (0.5, 0.0)
        self.var.bind(problem)
        self.var.requires_grad_(False)
        self._kept: tuple[Solution, Tensor] | None = None

    def _rounds_of(self, record: Observations) -> Iterator[Round]:
        present = ~record.values.isnan().cpu().numpy()
        lends_gaps = None if record.lends_gaps is None else record.lends_gaps.cpu().numpy()
        for seed in range(min(self.start.rounds, max(self.start.cells // present.size, 1))):
            rng = np.random.default_rng(seed)
            hidden = present & (rng.random(present.shape[:2]) < self.start.points * rng.uniform(0.5, 1.5))[..., None]
            if self.start.copied:
                hidden |= hide(present, self.start.copied, 1, seed, lends_gaps)[0]
            if hidden.any():
                mask = torch.from_numpy(hidden).to(record.values.device)
                thinned = record.without(mask)
                thinned.patches = record.patches
                fills = _fills(Solution(thinned, self.var.problem, UNFITTED, self.var.powers))
                yield Round(thinned, fills, mask.any(-1).nonzero())

    def of(self, record: Observations) -> Tensor:
        """(S, T, C, :data:`FILLS`)."""
        solution = self.var.solution(record)
        if self._kept is None or self._kept[0] is not solution:
            self._kept = solution, _fills(solution)
        return self._kept[1]

    def draw(
        self, record: Observations, count: int, unseen: float, generator: torch.Generator
    ) -> tuple[Round, Tensor] | None:
        """A round and ``count`` of its hidden readings; None in the share ``unseen`` of the steps."""
        if self.rounds is None:
            self.rounds = list(self._rounds_of(record))
        chance, which, *picks = torch.rand(2 + count, generator=generator, device=generator.device).tolist()
        if chance < unseen or not self.rounds:
            return None
        chosen = self.rounds[int(which * len(self.rounds))]
        return chosen, chosen.hidden[[int(pick * len(chosen.hidden)) for pick in picks]]


def _fills(solution: Solution) -> Tensor:
    def of_sheet(analysis: Analysis) -> np.ndarray:
        first, holes = analysis.fills[0], analysis.sheet.holes
        ends: list[tuple[Any, np.ndarray | float]] = [(fill, 0.0) for fill in (first, analysis.fills[-1])]
        ends.append((first, holes.filled(first.leave_one_out[1], analysis.std)))
        centres = [fill.standard - fill.leave_one_out[0] * holes.seen + above for fill, above in ends]
        return np.stack([fill.process.scale.inverse(each) for (fill, _), each in zip(ends, centres, strict=True)], -1)

    return torch.from_numpy(solution.everywhere(of_sheet, FILLS)).to(solution.record.values.device)


@dataclass(frozen=True, kw_only=True)
class FilledWindows(GappedWindows):
    """Windows with their fills. The steps that hide whole sensors have none."""

    first: Any = field(default=None, compare=False, repr=False)

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        drawn = self.first.draw(record, len(readings), self.hide_sensors, generator)
        if drawn is None:
            return GappedWindows.draw(replace(self, hide_sensors=1.0), record, domain, readings, generator)
        chosen, readings = drawn
        members, _ = self._patch(record, readings[:, 0])
        place = torch.randint(self.length, (len(readings),), generator=generator, device=readings.device)
        positions, steps, values = self._context(chosen.record, members, readings[:, 1] - place)
        window = steps[:, self.window]
        answers = record.read(members.expand(len(window), -1), window)
        answers.masked_fill_(~values[:, :, self.window].isnan(), torch.nan)
        owner, asked, places = (~answers.isnan().all(-1)).nonzero(as_tuple=True)
        queries = Queries.at_sensors(positions[0], asked, window[owner, places])
        sample = Sample(positions, steps, values, queries, owner, record.reporting[members])
        return Batch(self._filled(sample, chosen.fills, members), answers[owner, asked, places], record)

    def _sample(self, record: Observations, members: Tensor, starts: Tensor, queries: Queries) -> Sample:
        return self._filled(super()._sample(record, members, starts, queries), self.first.of(record), members)

    def _filled(self, sample: Sample, fills: Tensor, members: Tensor) -> Sample:
        steps = sample.steps[:, self.window].clamp(0, fills.shape[1] - 1)
        return FilledSample.of(sample, fills[members[:, None], steps[:, None]])


@dataclass(frozen=True, kw_only=True)
class FilledPoints(Points):
    """Points with the fills at their queries. The steps that hide whole sensors have none."""

    first: Any = field(default=None, compare=False, repr=False)

    def draw(self, record: Observations, domain: Domain, readings: Tensor, generator: torch.Generator) -> Batch:
        drawn = self.first.draw(record, len(readings), self.hide_sensors, generator)
        if drawn is None:
            return Points.draw(replace(self, hide_sensors=1.0), record, domain, readings, generator)
        chosen, readings = drawn
        at = readings.unbind(1)
        sample = super().gather(chosen.record, domain, Queries.at_sensors(record.positions, *at))
        targets = record.values[at].masked_fill(~chosen.record.values[at].isnan(), torch.nan)
        return Batch(FilledSample.of(sample, chosen.fills[at]), targets, record)

    def gather(self, record: Observations, domain: Domain, queries: Queries) -> Sample:
        fills = self.first.of(record)[queries.sensors, queries.steps.clamp(0, record.steps - 1)]
        fills.masked_fill_(queries.sensors[:, None, None] < 0, torch.nan)
        return FilledSample.of(super().gather(record, domain, queries), fills)
