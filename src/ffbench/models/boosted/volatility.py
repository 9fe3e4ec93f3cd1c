"""A fill that changes when the network does. With constant variances, a gap's change is spread evenly over it."""

import numpy as np
from numpy.typing import NDArray

from ffbench.models.boosted.regressions import summed
from ffbench.models.var.process import Fill
from ffbench.models.var.series import row_means

POWER = 0.7
"""Draws the variances towards constant ones."""
OWN_STEPS, BRIDGE_STEPS = 3, 30
"""A series' own volatility is a mean over about the first, and is forgotten within a gap in about the second."""


class Volatility:
    """The variances of the innovations of ``fill``, relative to their usual ones, and the fill under them.

    Attributes:
        shared: (D, T), that of the series that are usually restless at the same times as each.
        own: (D, T), the logarithm of the series' own over that.
        anomalies: (D, T), completed again.
    """

    def __init__(self, fill: Fill) -> None:
        dynamics, holes = fill.process.dynamics, fill.sheet.holes
        measured = holes.seen & np.roll(holes.seen, 1, 1)
        known = measured.astype("f4")
        squares = np.square(dynamics.innovations(fill.anomalies)) * known
        squares /= row_means(squares, measured) + 1e-9

        peers, network = _peers(np.sqrt(squares), measured), (squares.sum(0) + 1) / (known.sum(0) + 1)
        self.shared = (peers @ squares + 0.5 * network) / (peers @ known + 0.5) + 0.1
        ratio = (summed(squares / self.shared, OWN_STEPS) + 0.02) / (summed(known, OWN_STEPS) + 0.02)
        self.own = holes.bridged(np.log(ratio + 0.03), BRIDGE_STEPS)
        calm = np.exp(-POWER * (np.log(self.shared) + self.own))
        self.anomalies = dynamics.complete(fill.anomalies, holes, 0.06, calm)


def _peers(sizes: NDArray, measured: NDArray) -> NDArray:
    """(D, D): weights up to 1 on the other series, by how the ``sizes`` (D, T) of their innovations correlate."""
    centred = (sizes - row_means(sizes, measured)) * measured
    products = centred @ centred.T
    likeness = (products / (np.sqrt(products.diagonal()) + 1e-9)).clip(0)
    np.fill_diagonal(likeness, 0)
    return (likeness / (likeness.max(1, keepdims=True) + 1e-9)).clip(1e-3) ** 4
