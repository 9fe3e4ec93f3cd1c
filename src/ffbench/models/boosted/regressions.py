"""Regressions that an autoregression with fixed, linear coefficients cannot make. Series are (D, T)."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from ffbench.models.var.sheet import Sheet

BLOCK = 8
"""The steps that share the coefficients of a local regression."""
LANDMARKS = 160
COMPONENTS = 8


def decayed(series: NDArray, memory: float, axis: int = -1) -> NDArray:
    """The sum of ``series`` on both sides, with weights that fall by e in ``memory`` steps."""
    poles = np.array([1], series.dtype), np.array([1, -np.exp(-1 / memory)], series.dtype)
    backward = np.flip(lfilter(*poles, np.flip(series, axis), axis), axis)
    return lfilter(*poles, series, axis) + backward - series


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
    count, width, steps = inputs.shape
    table = np.zeros((count, width + 2, steps + -steps % BLOCK), "f4")
    table[:, :width, :steps], table[:, -2, :steps], table[:, -1, :steps] = inputs, 1, targets
    blocks = np.ascontiguousarray(table.reshape(count, width + 2, -1, BLOCK).swapaxes(1, 2))
    masked = blocks * np.pad(seen, ((0, 0), (0, -steps % BLOCK))).reshape(count, -1, 1, BLOCK)
    grams, fits = masked[:, :, :-1] @ blocks.mT, []
    for memory in memories:
        local = decayed(grams, memory / BLOCK, 1).astype(float)
        gram, moment = local[..., :-1], local[..., -1:]
        weight = gram[..., -1, -1:] + 1e-6
        spread = (gram.diagonal(0, -2, -1) - gram[..., -1] ** 2 / weight).clip(0) / weight
        ridge = (6 + 0.03 * weight) * (spread + 0.2 * spread.mean(1, keepdims=True)) + 1e-6 * weight + 1e-9
        ridge[..., -1] = 1
        slopes = np.linalg.solve(gram + ridge[..., None] * np.eye(width + 1), moment).astype("f4")
        fits.append((slopes.mT @ blocks[:, :, :-1]).reshape(count, -1)[:, :steps])
    return fits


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
