"""Estimates from the series that moved most like a gap's own just before and after it."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.var.series import Holes

DONORS, FAR_DONORS = 14, 9
NEAR, FAR = np.array([1, 2, 3, 4, 6, 9]), np.array([1, 3, 7, 13, 22, 36, 60, 100])
"""Two sets of steps beyond either end of a gap, at which the series are compared."""
UNSEEN = 0.1
"""What an estimated value counts for, beside a reading."""
RIDGE = 0.15


def likely_donors(series: NDArray) -> NDArray:
    """(D, K): for each of ``series`` (D, T), those whose levels and changes correlate most with its own."""
    likeness = -9 * np.eye(len(series))
    for part in (series, np.diff(series)):
        centred = part - part.mean(1, keepdims=True)
        products = centred @ centred.T
        size = np.sqrt(products.diagonal()) + 1e-12
        likeness += products / size / size[:, None]
    return np.argsort(-likeness)[:, : min(DONORS, max(len(series) - 1, 1))]


class Donors:
    """Each donor gives its own value, plus its offset from the gap's series, bridged across the gap.

    Args:
        series: (D + E, T): the completed series, and then any others that may lend their changes.
        donors: (D, K), the rows of ``series`` that each may borrow from.
        holes: The N holes to estimate.
        reach: :data:`NEAR` or :data:`FAR`.

    Attributes:
        estimates: (N, K), each donor's.
        gaps: (N,), the index of each hole's gap, of G.
        changes: (G, K, W), those of each offset around the gap and across it.
        drift: (G, K), the sum of their squares.
        trust: (N, K), what each donor's value counts for.
    """

    def __init__(self, series: NDArray, donors: NDArray, holes: Holes, reach: NDArray) -> None:
        steps, (first, last) = series.shape[1], holes.ends
        starts = np.diff(first, prepend=-1).astype(bool) | np.diff(last, prepend=-1).astype(bool)
        self.gaps, rows = starts.cumsum() - 1, holes.rows[starts]
        ends = np.column_stack([first[starts], last[starts]]) % steps
        beyond = (ends[..., None] + np.array([-reach, reach])).reshape(-1, 2 * len(reach)).clip(0, steps - 1)
        window, lent = np.hstack([ends, beyond]), donors[rows] * steps
        own = rows[:, None] * steps + window
        offsets = series.take(own)[:, None] - series.take(lent[..., None] + window[:, None])

        at_ends = offsets[..., :2]
        weights = np.where(holes.seen.take(own[:, 2:]), 1, UNSEEN).astype("f4") * np.tile(reach**-0.5, 2).astype("f4")
        weights /= weights.sum(1, keepdims=True)
        changes = (offsets[..., 2:] - at_ends.repeat(len(reach), -1)) * np.sqrt(weights)[:, None]
        self.changes = np.concatenate([changes, np.diff(at_ends)], -1)
        drift = np.vecdot(self.changes, self.changes)
        self.drift = drift + 0.02 * drift.mean(1, keepdims=True) + 1e-12

        cells = lent[self.gaps] + holes.steps[:, None]
        share = ((holes.cells - first) / np.maximum(last - first, 1)).clip(0, 1).astype("f4")[:, None]
        before, after = at_ends[self.gaps, :, 0], at_ends[self.gaps, :, 1]
        self.estimates = series.take(cells) + before + share * (after - before)
        self.trust = np.where(holes.seen.take(cells, mode="clip") | (cells >= holes.seen.size), 1, UNSEEN).astype("f4")

    def weighted(self) -> tuple[NDArray, NDArray]:
        """The mean (N,) of the estimates and their standard deviation, with little weight on an offset that drifts."""
        weights = self.trust * np.square(self.drift.min(1, keepdims=True) / self.drift)[self.gaps]
        weights /= weights.sum(1, keepdims=True)
        mean = np.vecdot(weights, self.estimates)
        return mean, np.sqrt(np.vecdot(weights, np.square(self.estimates - mean[:, None])))

    def kriged(self) -> tuple[NDArray, NDArray]:
        """The combination (N,) of the estimates whose offset drifted least, and by how much that did."""
        gram = (self.changes @ self.changes.mT).astype(float)
        diagonal = np.arange(gram.shape[1])
        gram[:, diagonal, diagonal] += RIDGE * (self.drift + 0.1 * self.drift.mean(1, keepdims=True))
        weights = np.linalg.solve(gram, np.ones(len(diagonal)))
        total = weights.sum(1)
        return np.vecdot(weights[self.gaps], self.estimates) / total[self.gaps], total[self.gaps] ** -0.5
