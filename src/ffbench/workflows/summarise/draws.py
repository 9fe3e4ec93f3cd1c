"""What the true series may have been: random draws of the steps that were not measured."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ffbench.workflows.summarise.memory import SPANS

Z90 = 1.645
TAIL = 3.0
"""Real errors have heavy tails. Past the ends of a 90% interval, draws reach this many times as far as normal ones."""
MEAN_REACH = (0.3989 + (TAIL - 1) * 0.0209) / Z90
"""The mean of the positive part of such a draw, in half-widths."""
GAP_SHARE, STATION_SHARE = 0.1, 0.01
"""The shares of an error's variance that its whole gap has in common, and all the gaps of its station."""


@dataclass(eq=False)
class Errors:
    """The errors of one series at its n unmeasured ``steps``.

    Attributes:
        loadings: (n, M), which makes correlated standard normal values from independent ones.
        centre: (n,), the median error.
        down: (n,), from there to the lower end of the 90% interval.
        up: (n,), and to its upper end.
    """

    steps: NDArray
    loadings: sparse.csr_array
    centre: NDArray
    down: NDArray
    up: NDArray

    @classmethod
    def of(cls, steps: NDArray, count: int, below: NDArray, above: NDArray, shares: NDArray) -> Errors:
        """Errors of mean zero, as far as their intervals allow.

        Args:
            steps: (n,), rising.
            count: The steps in the whole series.
            below: (n,), how far each interval reaches under its estimate.
            above: (n,), and over it.
            shares: (n, K), those of each error's variance that last for each of ``SPANS``.
        """
        centre = np.clip(MEAN_REACH * (below - above) / (1 - 2 * MEAN_REACH), -below, above)
        return cls(steps, _loadings(steps, count, shares), centre, centre + below, above - centre)

    def draw(self, pairs: int, random: np.random.Generator) -> NDArray:
        """(n, 2 × pairs). The second half mirrors the first, which steadies the median."""
        normal = self.loadings @ random.standard_normal((self.loadings.shape[1], pairs), "f4")
        reach = (TAIL * normal - (TAIL - 1) * normal.clip(-Z90, Z90)) / Z90
        reach = np.hstack([reach, -reach])
        return self.centre[:, None] + reach * np.where(reach < 0, self.down[:, None], self.up[:, None])


def _loadings(steps: NDArray, count: int, shares: NDArray) -> sparse.csr_array:
    """Each step draws on one value for each span: that of the block of its gap in which it lies."""
    opens = np.diff(steps, prepend=-2) > 1
    firsts, gap = np.flatnonzero(opens), opens.cumsum() - 1
    lengths, place = np.diff(firsts, append=len(steps))[gap], np.arange(len(steps)) - firsts[gap]
    # The readings on both sides of a gap give away most of what changes more slowly than the gap is long.
    one_sided = (steps == place) | (steps - place + lengths == count)
    weights = shares * np.minimum((lengths * np.where(one_sided, 1, 1 / 3))[:, None] / SPANS, 1)
    weights[:, 0] = shares[:, 0]
    weights *= (1 - GAP_SHARE - STATION_SHARE) / weights.sum(1, keepdims=True)

    short = lengths.max(initial=1) > SPANS
    begins = [*(place % span == 0 for span in SPANS[short]), opens, np.arange(len(steps)) == 0]
    parts = [*weights.T[short], GAP_SHARE + weights[:, ~short].sum(1), np.full(len(steps), STATION_SHARE)]
    columns = np.concatenate(begins).cumsum() - 1
    rows = np.tile(np.arange(len(steps)), len(parts))
    shape = len(steps), columns.max(initial=-1) + 1
    return sparse.csr_array((np.sqrt(np.concatenate(parts), dtype="f4"), (rows, columns)), shape)
