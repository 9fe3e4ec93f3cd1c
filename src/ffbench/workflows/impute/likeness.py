"""Positions for stations that have no coordinates, so that those which read alike lie near each other."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse.linalg import eigsh

from ffbench.models.kriging import pair_differences


def placed_by_likeness(positions: NDArray, located: NDArray, values: NDArray) -> NDArray:
    """``positions`` (S, 2) with those that are not ``located`` worked out from ``values`` (S, T, C)."""
    if located.all() or len(positions) < 2:
        return positions
    apart = _unlikeness(values)
    if not located.any():  # classical multidimensional scaling
        centred = apart**2 - (apart**2).mean(0)
        products = -(centred - centred.mean(1, keepdims=True)) / 2
        sizes, axes = np.linalg.eigh(products) if len(apart) <= 500 else eigsh(products, 2, which="LA", v0=apart[0])
        return axes[:, -2:] * np.sqrt(sizes[-2:].clip(1e-6)) + 1e-3 * positions
    weights = (apart[~located][:, located] + 1e-3) ** -6
    placed = positions.copy()
    placed[~located] = weights @ positions[located] / weights.sum(1, keepdims=True) + 1e-3 * positions[located].std()
    return placed


def _unlikeness(values: NDArray) -> NDArray:
    """(S, S): the root mean square of two stations' difference, once each series is standardised."""
    series = torch.from_numpy(values)
    series = series - series.nanmean(1, keepdim=True)
    halves, counts = pair_differences((series / series.square().nanmean(1, keepdim=True).sqrt()).flatten(1))
    return (2 * halves / counts).nan_to_num(2.0).clamp(min=0).sqrt().fill_diagonal_(0).double().numpy()
