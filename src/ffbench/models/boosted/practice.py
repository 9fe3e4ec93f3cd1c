"""Examples for the learners: readings that are hidden again, and filled by an autoregression that never saw them."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ffbench.core.hiding import hide
from ffbench.models.var.analysis import Analysis
from ffbench.models.var.spread import Variograms
from ffbench.models.var.tiles import Table, Tile

SHARE = 0.1
"""Of the readings, in each round."""
USUAL_NOVELTY = 0.5
"""The mean square of the examples' novelty under which a round counts for less."""
AMPLE_READINGS, LEAST_WORTH = 1_000_000, 0.2


def hidden_again(table: Table, tile: Tile, seen: NDArray, seed: int, share: float = SHARE) -> NDArray:
    """(D, T): some of the tile's readings ``seen``, in the shapes of the gaps that it may lend. Covariates stay."""
    read = np.flatnonzero(tile.channels < table.read)
    sensors = np.unique(tile.rows[read] // table.width, return_inverse=True)[1]
    present = np.zeros((sensors.max() + 1, seen.shape[1], table.read), bool)
    present[sensors, :, tile.channels[read]] = seen[read]
    lends = table.record.lends_gaps
    lends_gaps = None if lends is None else lends[tile.first :][: seen.shape[1]].cpu().numpy()
    hidden = np.zeros_like(seen)
    hidden[read] = hide(present, share, 1, seed, lends_gaps)[0][sensors, :, tile.channels[read]]
    return hidden


def rounds(table: Table, tiles: list[Tile], powers: tuple[float, ...]) -> Iterator[tuple[Analysis, NDArray, NDArray]]:
    """Without end, a tile at a time: an analysis, the holes (N,) that were readings, and those readings."""
    order = np.random.default_rng(0).permutation(len(tiles))
    for seed, index in enumerate(itertools.cycle(order), 1):
        sheet = table.sheet(tiles[index])
        hidden = hidden_again(table, tiles[index], sheet.holes.seen, seed)
        analysis = Analysis.fit(sheet.without(hidden), powers, Variograms(**tiles[index].fitted["variograms"]))
        cells = analysis.sheet.holes.cells
        holes = np.flatnonzero(hidden.take(cells))
        yield analysis, holes, sheet.values.take(cells[holes])
        del analysis


def worth(novelty: NDArray, readings: int) -> float:
    """What a round counts for, up to 1. Long gaps and blackouts teach less, unless the sheet has many ``readings``."""
    variety = float(np.square(novelty).mean()) / USUAL_NOVELTY if len(novelty) else 1.0
    return min(max(variety**4, readings / AMPLE_READINGS, LEAST_WORTH), 1.0)


def cost(analysis: Analysis) -> float:
    """Roughly the processor seconds of its round, from its size alone."""
    count, steps = analysis.sheet.values.shape
    fit = 0.01 + count * steps * (4e-7 + 2e-9 * count) + 2e-4 * count + 2e-8 * count**3
    return fit * (0.5 + 0.5 * len(analysis.fills)) + 6e-7 * count * steps + 0.01
