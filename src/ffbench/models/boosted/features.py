"""What a learner is told about a hole, so that it can correct the autoregression there."""

from dataclasses import dataclass, fields
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ffbench.models.boosted.donors import FAR, FAR_DONORS, NEAR, Donors
from ffbench.models.boosted.maps import Maps
from ffbench.models.var.analysis import DOWN, MEAN, UP, Analysis
from ffbench.models.var.process import Scale
from ffbench.models.var.series import Holes

LIMIT = 12.0
"""In units: features are cut off here, which bounds what a wild estimate can do."""
LONG = 16
"""The steps beyond which a gap's holes begin to repeat each other."""
EDITION = 2
"""Of the features. A saved fit is given those that it learned from."""

_MAPS: WeakKeyDictionary[Analysis, Maps] = WeakKeyDictionary()


@dataclass(eq=False)
class Features:
    """For N holes.

    Attributes:
        base: (N, 4), the autoregression's answer.
        unit: (N,), the size of its error, in original units.
        others: (N, A), other estimates less its mean, in those units.
        context: (N, F), all else.
        length: (N,), the steps in each hole's gap.
        channels: (N,).
        importance: (N,), the unit over the series' own standard deviation.
        novelty: (N,), up to 1. The holes of a long gap, or of an outage of the whole network, repeat each other.
    """

    base: NDArray
    unit: NDArray
    others: NDArray
    context: NDArray
    length: NDArray
    channels: NDArray
    importance: NDArray
    novelty: NDArray

    @property
    def table(self) -> NDArray:
        return np.hstack([self.others, self.context])

    def in_units(self, readings: NDArray) -> NDArray:
        """(N,), the errors of the mean that a learner is to predict."""
        return ((readings - self.base[:, MEAN]) / self.unit).clip(-LIMIT, LIMIT).astype("f4")

    def weights(self) -> NDArray:
        """(N,), with a mean of 1 in each channel. Larger errors count for more, but only on their series' own scale."""
        weights = np.ones(len(self.unit), "f4")
        for channel in np.unique(self.channels):
            own = self.importance[self.channels == channel]
            own = np.minimum(own, np.quantile(own, 0.995))
            weights[self.channels == channel] = own / own.mean()
        return weights

    def training_weights(self) -> NDArray:
        """(N,), with a mean of 1: :meth:`weights`, less for repetitions, so that no event is learned by heart."""
        weights = self.weights() * self.novelty
        return weights / weights.mean()

    @classmethod
    def joined(cls, parts: list[Features]) -> Features:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, index: NDArray | slice) -> Features:
        return Features(*(getattr(self, field.name)[index] for field in fields(self)))


def features(analysis: Analysis, chosen: NDArray, weights: NDArray, edition: int) -> Features:
    """Those of the holes ``chosen`` (N,) of ``analysis``. ``weights`` are as for :meth:`Analysis.answer`."""
    if analysis not in _MAPS:
        _MAPS[analysis] = Maps(analysis.fills[0])
    return _Builder(analysis, _MAPS[analysis], chosen, analysis.answer(chosen, weights)).build(edition)


type Columns = tuple[list[NDArray], list[NDArray]]
"""Some of :attr:`Features.others`, and some of :attr:`Features.context`."""


class _Builder:
    def __init__(self, analysis: Analysis, maps: Maps, chosen: NDArray, base: NDArray) -> None:
        self.analysis, self.maps, self.chosen, self.base, self.sheet = analysis, maps, chosen, base, analysis.sheet
        self.fill, self.holes = analysis.fills[0], analysis.sheet.holes.subset(chosen)
        self.scale, self.series = self.fill.process.scale, maps.series
        self.rows, self.steps = self.holes.rows, self.holes.steps
        self.unit = (base[:, DOWN] + base[:, UP]) / 2
        self.level = self.at(self.series)
        self.jump = self.at(self.fill.standard) - self.level
        # This turns a change on the standardised scale into units.
        self.gain = (self.scale.slope(self.level + self.jump, self.rows) / self.unit).astype("f4")

    def build(self, edition: int) -> Features:
        pairs = [self._fills(), self._own_readings(), self._residuals(), self._neighbours(), self._setting()]
        if edition >= 2:
            pairs += [self._donors(), self._volatility(), self._blackouts()]
        others, context = (
            np.stack([column for pair in pairs for column in pair[side]], dtype="f4").T.clip(-LIMIT, LIMIT)
            for side in (0, 1)
        )
        before, after = self.holes.before, self.holes.after
        length = np.minimum(before, self.steps + 1) + np.minimum(after, self.series.shape[1] - self.steps) - 1
        importance = self.unit / np.maximum(self.maps.scale[self.rows], self.unit / 3)
        novelty = np.minimum(LONG / length, 1) * np.minimum(0.15 + self.maps.reporting[self.steps], 1)
        channels = self.sheet.channels[self.rows]
        return Features(
            self.base, self.unit, others, context, length, channels, importance, np.sqrt(novelty, dtype="f4")
        )

    def at(self, series: NDArray, shift: int | NDArray = 0, rows: NDArray | None = None) -> NDArray:
        steps = np.clip(self.steps + shift, 0, series.shape[1] - 1)
        return series.take((self.rows if rows is None else rows) * series.shape[1] + steps)

    def in_units(self, standard: NDArray, scale: Scale) -> NDArray:
        """Estimates (N,) on ``scale``, less the mean and in units."""
        return (scale.inverse(standard, self.rows) - self.base[:, MEAN]) / self.unit

    def relative(self, levels: NDArray) -> NDArray:
        """The same for estimates of :attr:`Maps.series`."""
        return self.in_units(levels + self.jump, self.scale)

    def swing(self, series: NDArray) -> NDArray:
        """How far ``series`` departs from its own bridge across the gap."""
        return self.at(series) - self.holes.bridge(series, self.maps.memory)

    def _fills(self) -> Columns:
        fills = [self.analysis.fills[index % len(self.analysis.fills)] for index in range(3)]
        return [self.in_units(self.at(fill.standard), fill.process.scale) for fill in fills], []

    def _own_readings(self) -> Columns:
        series, holes, maps = self.series, self.holes, self.maps
        first, last = holes.ends
        back, forward = first - holes.cells, last - holes.cells
        others = [
            self.relative(np.where(first == holes.cells, self.level, holes.bridge(series))),
            *(self.relative(series.take(end)) for end in (first, last)),
            *(self.relative(self.at(mean)) for mean in maps.nearby),
            self.gain * (self.at(maps.cycles) - holes.bridge(maps.cycles)),
            self.gain * ((self.at(series, -1) + self.at(series, 1)) / 2 - self.level),
        ]
        beyond = (back - 1, forward + 1, back - 2, forward + 2)
        context = [
            *(self.gain * (self.at(series, shift) - self.level) for shift in beyond),
            *(maps.surprises.take(end) for end in (first, last)),
            *(self.relative(quantile[self.rows]) for quantile in maps.quantiles),
        ]
        return others, context

    def _residuals(self) -> Columns:
        maps, holes, own = self.maps, self.holes, self.at(self.maps.residual)
        changes = [
            -own,
            holes.bridge(maps.residual, maps.memory) - own,
            holes.bridge(maps.residual) - own,
            *(self.at(estimate) - own for estimate in [*maps.means, *maps.local]),
            *map(self.swing, [*maps.cyclic, *maps.local, maps.state]),
        ]
        context = [*(maps.residual.take(end) - own for end in holes.ends), self.at(maps.state)]
        return [self.gain * change for change in changes], [self.gain * column for column in context]

    def _neighbours(self) -> Columns:
        series, maps, others, context = self.series, self.maps, [], []
        for rank, (partner, offset) in enumerate(zip(maps.partners.T, maps.offsets, strict=True)):
            rows = partner[self.rows]
            value = self.at(series, 0, rows)
            others.append(self.relative(value + self.holes.bridge(offset, 4 * maps.memory)))
            context += [self.gain * (value - self.level), self.at(maps.surprises, 0, rows)]
            if rank < 2:
                context += [self.gain * (self.at(series, shift, rows) - value) for shift in (-1, 1)]
                context += [value, self.at(self.holes.seen, 0, rows)]
        return others, context

    def _donors(self) -> Columns:
        """Zero in the shortest gaps, which are the most numerous and gain nothing."""
        long, columns = np.flatnonzero(self.holes.run > 2), np.zeros((8, len(self.rows)), "f4")
        near = Donors(*self.maps.lenders, self.holes.subset(long), NEAR)
        far = Donors(self.series, self.maps.donors[:, :FAR_DONORS], self.holes.subset(long), FAR)
        estimates, sizes = zip(near.kriged(), far.kriged(), far.weighted(), strict=True)
        columns[:, long] = [*estimates, np.median(far.estimates, 1), *sizes, far.trust.mean(1)]
        others = [self.relative(each) * (self.holes.run > 2) for each in columns[:4]]
        return others, [*np.log(self.gain * columns[4:7] + 0.02), columns[7]]

    def _volatility(self) -> Columns:
        volatility = self.maps.volatility
        change = self.at(volatility.anomalies) - self.at(self.fill.anomalies)
        context = [np.log(self.at(volatility.shared)), *(volatility.own.take(end) for end in self.holes.ends)]
        return [self.relative(self.level + change)], context

    def _blackouts(self) -> Columns:
        """How much of the network reports, and how its mean entered and left the steps at which little of it does."""
        share, mean = self.maps.reporting, self.maps.network_mean
        dark = Holes(share[None] > 0.25)
        before, after = (
            dark.filled(np.zeros(dark.seen.shape), steps)[0, self.steps] for steps in (dark.before, dark.after)
        )
        back, forward = (steps.clip(max=len(mean)).astype(int) for steps in (before, after))

        def rise(shift: NDArray) -> NDArray:
            return self.gain * (mean.take(self.steps + shift, mode="clip") - mean[self.steps])

        shifts = (-back, forward, -back - 1, forward + 1, -back - 4, forward + 4)
        return [], [share[self.steps], np.log1p(back), np.log1p(forward), *map(rise, shifts)]

    def _setting(self) -> Columns:
        sheet, holes, rows, maps = self.sheet, self.holes, self.rows, self.maps
        hours = sheet.hours[self.steps] * bool(sheet.step)
        places = sheet.positions - sheet.positions.mean(0)
        places = places / (places.std() + 1e-30)
        near, far = np.minimum(holes.before, holes.after), np.maximum(holes.before, holes.after)
        context = [
            self.level,
            self.at(self.fill.anomalies),
            maps.network_mean[self.steps],
            maps.network_std[self.steps],
            np.log(self.gain.clip(1e-6)) / 2,
            self.base[:, DOWN] / self.base[:, UP],
            *(np.log(steps.clip(max=1e4)) / 2 for steps in (holes.before, holes.after, near, far)),
            *self.analysis.signs[self.chosen, 1:].T,
            *(wave(2 * np.pi * hours / period) for period in (24, 8766) for wave in (np.sin, np.cos)),
            (hours // 24 + 3) % 7 >= 5,
            *places[rows].T,
            np.log(maps.memory[rows]) / 2,
            np.log(self.fill.process.dynamics.same_step.diagonal()[rows]) / 4,
            sheet.channels[rows] / (sheet.channels.max() + 1),
        ]
        return [], context
