"""The control ``past_covariance``: the best linear estimate, given the covariance of the past."""

import torch
from torch import Tensor

from ffbench.core.domain import Domain
from ffbench.core.errors import require, require_at_least, require_share
from ffbench.core.history import NUGGET, Taper, cycle_basis, departures_from, mean_cycles
from ffbench.core.records import Observations, Past, Prediction, Queries
from ffbench.models.control import Control, steps_of

MOST_PREDICTORS = 4000
LAG_TAPER = 0.8
"""The factor on a covariance for each step between its two times."""
SEASON_TAPER = 0.6
"""The factor on the part of a covariance that changes with the season."""
NEAREST_CELLS = 4


class PastCovariance(Control):
    """Regresses each cell's departure from its mean cycles on those of the sensors, channel by channel.

    The covariance comes from the record's past dense fields. Without those, the sensors are the only cells and their
    own readings are the past. Places between cells take 1/distance² between the nearest four.

    Args:
        lags: How many steps before and after its own an estimate reads.
        localisation: The share of the covariance that is tapered with distance; by default chosen on validation.
    """

    name = "past_covariance"

    def __init__(self, lags: int = 2, localisation: float | None = None) -> None:
        require_at_least(0, lags=lags)
        require_share(localisation=localisation or 0)
        super().__init__((0.5, 0.0, 0.25, 0.75, 1.0) if localisation is None else (localisation,))
        self.lags = lags
        self._solved: tuple[Observations, float, list[_Regression | None]] | None = None

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        weight = self.setting.item()
        if self._solved is None or self._solved[0] is not record or self._solved[1] != weight:
            channels = range(record.values.shape[2])
            self._solved = record, weight, [self._regression(record, channel, weight) for channel in channels]
        means = self.mean.repeat(len(queries), 1)
        for channel, regression in enumerate(self._solved[2]):
            if regression:
                means[:, channel] = regression.at(queries.positions.cpu(), steps_of(record, queries).cpu()).to(means)
        return Prediction(means)

    def _regression(self, record: Observations, channel: int, weight: float) -> _Regression | None:
        """None for a channel that has no past."""
        past = record.past or Past(record.positions, record.values.transpose(0, 1))
        field, readings = past.values[..., channel].cpu(), record.values[..., channel].T.cpu()
        cells, sensors = ~field.isnan().all(0), ~readings[: len(field)].isnan().all(0)
        if not (cells.any() and sensors.any()):
            return None
        places = past.positions.cpu()[cells], record.positions.cpu()[sensors]
        return _Regression(self.problem.domain, *places, field[:, cells], readings[:, sensors], self.lags, weight)


class _Regression:
    """One channel's estimate of ``field`` (known steps, P) at ``cells`` from ``readings`` (T, S) at ``sensors``."""

    def __init__(
        self, domain: Domain, cells: Tensor, sensors: Tensor, field: Tensor, readings: Tensor, lags: int, weight: float
    ) -> None:
        from scipy.spatial import KDTree

        known = len(field)
        self.domain, self.cells, self.tree = domain, cells, KDTree(cells.numpy())
        self.basis = cycle_basis(domain, max(len(readings), known), known)
        self.cycles = mean_cycles(self.basis[:known], field)
        past = departures_from(self.basis[:known], self.cycles, field).nan_to_num_()
        read = departures_from(self.basis, mean_cycles(self.basis[:known], readings[:known]), readings.double())

        predictors, links = _predictors(read, self.basis[:, 1:3], lags)
        taper, sample = Taper.fitted(domain, cells, past, weight), predictors[:known].nan_to_num()
        among = sample.T @ sample / known * torch.kron(links, taper(sensors, sensors))
        among += (NUGGET * past.square().mean().item() or 1.0) * torch.eye(len(among))
        self.cross = (past.T @ sample.to(past) / known).double()
        self.cross *= torch.kron(links[:1], taper(cells, sensors))
        self.weights = _solve_with_gaps(among, predictors)

    def at(self, positions: Tensor, steps: Tensor) -> Tensor:
        """(N,)."""
        count = min(NEAREST_CELLS, len(self.cells))
        distance, nearest = map(torch.from_numpy, self.tree.query(positions.numpy(), range(1, count + 1)))
        shares = distance.clamp(min=1e-9 * max(self.domain.size)) ** -2
        shares /= shares.sum(1, keepdim=True)
        total = torch.zeros(len(steps), dtype=torch.float64)
        for cells, share in zip(nearest.T, shares.T, strict=True):
            for part in (share > 1e-9).nonzero()[:, 0].split(max(2**18 // self.cross.shape[1], 1)):
                cycle = (self.basis[steps[part]] * self.cycles.T[cells[part]]).sum(1)
                total[part] += share[part] * (cycle + (self.weights[steps[part]] * self.cross[cells[part]]).sum(1))
        return total


def _predictors(read: Tensor, season: Tensor, lags: int) -> tuple[Tensor, Tensor]:
    """B blocks of predictors (T, B × S), and the taper (B, B) between blocks.

    The blocks are ``read`` (T, S) at the step itself, at each lag, and times each wave of ``season`` (T, 0 or 2).
    """
    offsets = [0, *range(-lags, 0), *range(1, lags + 1)]
    count = read.shape[1] * (len(offsets) + season.shape[1])
    require(
        count <= MOST_PREDICTORS,
        f"past_covariance needs {count:,} predictors, over its limit of {MOST_PREDICTORS:,}; lower lags or sensors.",
    )
    padded = torch.nn.functional.pad(read, (0, 0, lags, lags), value=torch.nan)
    blocks = [padded[lags + offset :][: len(read)] for offset in offsets]
    blocks += [2**0.5 * wave[:, None] * read for wave in season.T]
    times = read.new_tensor(offsets + [0] * season.shape[1])
    strengths = read.new_tensor([1] * len(offsets) + [SEASON_TAPER] * season.shape[1])
    links = strengths[:, None] * strengths * LAG_TAPER ** (times[:, None] - times).abs()
    return torch.cat(blocks, 1), links.fill_diagonal_(1)


def _solve_with_gaps(covariance: Tensor, rows: Tensor) -> Tensor:
    """Each of ``rows`` (T, M) times the inverse covariance of the entries that it has; zero at its NaN.

    From the one inverse of the whole, a row costs a solve only in as many unknowns as it has gaps.
    """
    precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    solved, missing = rows.nan_to_num() @ precision, rows.isnan()
    for step in (missing.any(1) & ~missing.all(1)).nonzero()[:, 0].tolist():
        gaps = missing[step].nonzero()[:, 0]
        own = precision[gaps]
        solved[step] -= torch.linalg.solve(own[:, gaps], solved[step, gaps]) @ own
    return solved
