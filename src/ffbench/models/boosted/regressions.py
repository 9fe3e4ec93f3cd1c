"""Regressions that an autoregression with fixed, linear coefficients cannot make. Series are (D, T)."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from ffbench.models.var.sheet import Sheet

BLOCK = 8
"""The steps that share the coefficients of a local regression."""
CELLS_AT_ONCE = 2**15
"""Of local regressions, whose arrays then stay in the processor's cache."""
LANDMARKS = 160
COMPONENTS = 8
CHUNK = 32
"""The steps over which a decay is one matrix product."""


def decayed(series: NDArray, memory: float, axis: int = -1) -> NDArray:
    """The sum of ``series`` on both sides, with weights that fall by e in ``memory`` steps."""
    series = np.moveaxis(series, axis, -1)
    *shape, steps = series.shape
    size = min(CHUNK, steps)
    padded = np.zeros((*shape, steps + -steps % size), series.dtype)
    padded[..., :steps] = series
    chunks, lags = padded.reshape(-1, size), np.arange(size)
    kernel = np.exp(-abs(lags - lags[:, None]) / memory).astype(series.dtype)
    sums = chunks @ kernel
    if size < steps:
        # What reaches a chunk from all earlier ones, and from all later ones, is a recursion over their edges.
        within = sums.reshape(-1, padded.shape[-1] // size, size)
        poles = [0, np.exp(-1 / memory)], [1, -np.exp(-size / memory)]
        earlier, later = lfilter(*poles, within[..., -1]), lfilter(*poles, within[:, ::-1, 0])[:, ::-1]
        sums += np.stack([earlier, later], -1, dtype=series.dtype).reshape(-1, 2) @ kernel[[0, -1]]
    return np.moveaxis(sums.reshape(padded.shape)[..., :steps], -1, axis)


def summed(series: NDArray, memory: float) -> NDArray:
    """:func:`decayed` for series with gaps, in which a plain decay would reach subnormal numbers. Those are slow."""
    return decayed(series + np.float32(1e-20), memory)


def same_phase(series: NDArray, seen: NDArray, period: int, memory: float) -> NDArray:
    """The mean of the readings a whole number of periods away, drawn towards zero where there are few."""
    steps = series.shape[1]
    if not 1 < period < steps / 2:
        return np.zeros_like(series)
    parts = np.pad(np.stack([series * seen, seen]), ((0, 0), (0, 0), (0, -steps % period)))
    parts = parts.reshape(2, len(series), -1, period)
    total, count = (decayed(parts, memory, 2) - parts).reshape(2, len(series), -1)[..., :steps]
    return total / (count + 1)


def local_regressions(targets: NDArray, inputs: NDArray, seen: NDArray, memories: tuple[int, ...]) -> list[NDArray]:
    """Each row of ``targets`` as a ridge regression on its ``inputs`` (D, K, T) predicts it from nearby readings."""
    size = max(CELLS_AT_ONCE // targets.shape[1], 1)
    groups = [slice(first, first + size) for first in range(0, len(targets), size)]
    parts = [_local_regressions(targets[rows], inputs[rows], seen[rows], memories) for rows in groups]
    return [np.vstack(fits) for fits in zip(*parts, strict=True)]


def _local_regressions(targets: NDArray, inputs: NDArray, seen: NDArray, memories: tuple[int, ...]) -> list[NDArray]:
    count, width, steps = inputs.shape
    table = np.zeros((count, width + 2, steps + -steps % BLOCK), "f4")
    table[:, :width, :steps], table[:, -2, :steps], table[:, -1, :steps] = inputs, 1, targets
    blocks = np.ascontiguousarray(table.reshape(count, width + 2, -1, BLOCK).swapaxes(1, 2))
    masked = blocks * np.pad(seen, ((0, 0), (0, -steps % BLOCK))).reshape(count, -1, 1, BLOCK)
    grams, fits = np.ascontiguousarray((masked[:, :, :-1] @ blocks.mT).transpose(2, 3, 0, 1)), []
    diagonal = np.arange(width + 1)
    for memory in memories:
        system = decayed(grams, memory / BLOCK).astype(float)
        weight = system[width, width] + 1e-6
        spread = (system[diagonal, diagonal] - system[:, width] ** 2 / weight).clip(0) / weight
        ridge = (6 + 0.03 * weight) * (spread + 0.2 * spread.mean(2, keepdims=True)) + 1e-6 * weight + 1e-9
        ridge[-1] = 1
        system[diagonal, diagonal] += ridge
        slopes = _solved(system).transpose(1, 2, 0).astype("f4", order="C")
        fits.append((slopes[:, :, None] @ blocks[:, :, :-1]).reshape(count, -1)[:, :steps])
    return fits


def _solved(system: NDArray) -> NDArray:
    """(K, ...), from positive definite systems (K, K + 1, ...) with their right sides last, which are overwritten.

    Elimination over all of them at once is several times faster than a call of LAPACK for each.
    """
    for pivot, row in enumerate(system):
        row[pivot + 1 :] /= row[pivot]
        for other in system[pivot + 1 :]:
            other[pivot + 1 :] -= other[pivot] * row[pivot + 1 :]
    for pivot in reversed(range(len(system))):
        system[:pivot, -1] -= system[:pivot, pivot] * system[pivot, -1]
    return system[:, -1]


def by_state(targets: NDArray, series: NDArray, sheet: Sheet) -> NDArray:
    """``targets`` as a kernel regression on the state of the whole network predicts them, and on the time of day."""
    steps = series.shape[1]
    centred = series - series.mean(1, keepdims=True)
    sizes, axes = np.linalg.eigh((centred @ centred.T).astype(float) / steps)
    leading = axes[:, -COMPONENTS:] / (sizes[-COMPONENTS:].clip(0) + 1e-9) ** 0.35
    state = leading.T.astype("f4") @ centred
    state /= np.sqrt(state.var(1).sum()) + 1e-9
    angles = [2 * np.pi * sheet.hours / period for period in (24, 8766) if sheet.step and period > 3 * sheet.step]
    clock = [0.4 * wave(angle) for angle in angles for wave in (np.sin, np.cos)]
    state = np.vstack([state, *clock], dtype="f4")
    landmarks = state[:, np.random.default_rng(0).permutation(steps)[: min(LANDMARKS, steps // 4 + 1)]]
    squares = np.square(landmarks).sum(0)[:, None] + np.square(state).sum(0) - 2 * landmarks.T @ state
    basis = (1 + squares.clip(0)) ** -2
    basis /= np.sqrt(np.square(basis).sum(0))
    gram = (basis @ basis.T).astype(float) + 3 * np.eye(len(basis))
    return np.linalg.solve(gram, basis @ targets.T).T.astype("f4") @ basis
