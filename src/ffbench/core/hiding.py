"""Hiding real readings in the shape of a record's own gaps. Masks here are (S, T, V)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SHORTEST = (1, 2, 5, 17, 65, 257, 1025)
"""The shortest gap of each class, in steps."""
TYPICAL = (1, 3, 8, 24, 120, 400, 1600)
CLASSES = len(SHORTEST)
LEAST_SHARE = 0.04
"""Of the hidden readings, each class gets at least this share, so that its error is known for later files."""
SHIFTS = 24


def gap_classes(present: NDArray) -> NDArray:
    """The class of the gap that each cell lies in; -1 for a reading, and :data:`CLASSES` in a series without any."""

    def classes(lengths: NDArray) -> NDArray:
        return np.where(lengths == present.shape[1], CLASSES, np.searchsorted(SHORTEST, lengths, "right") - 1)

    return _by_gap(present, classes, np.int8(-1))


def gap_lengths(present: NDArray) -> NDArray:
    """The length of the gap that each cell lies in; 0 for a reading."""
    return _by_gap(present, np.asarray, np.int32(0))


def _by_gap(present: NDArray, of_lengths: Callable[[NDArray], NDArray], at_readings: np.integer) -> NDArray:
    values = np.full(np.roll(present.shape, 1), at_readings)
    for own, seen in zip(values, present.transpose(2, 0, 1), strict=True):
        starts, ends = np.flatnonzero(np.diff(seen, axis=1, prepend=True, append=True)).reshape(-1, 2).T
        own[~seen] = np.repeat(of_lengths(ends - starts), ends - starts)
    return values.transpose(1, 2, 0)


def class_counts(classes: NDArray) -> NDArray:
    """(CLASSES,), the missing cells in each."""
    return np.array([np.count_nonzero(classes == kind) for kind in range(CLASSES)])


def class_names() -> list[str]:
    longest = [f"-{each - 1}" for each in SHORTEST[2:]]
    return ["1 step", *(f"{least}{most} steps" for least, most in zip(SHORTEST[1:], [*longest, "+"], strict=True))]


def hide(present: NDArray, share: float, count: int, seed: int = 0, lends_gaps: NDArray | None = None) -> list[NDArray]:
    """``count`` disjoint masks, each of about ``share`` of the readings.

    The record's own gaps of each class are copied to other times, all stations and variables together, so a copy
    keeps outages of several stations and of single variables. Plain outages make up for a class that is too rare.
    Only gaps at the steps of ``lends_gaps`` (T,) are copied, or counted towards the mix of lengths.
    """
    rng, classes, steps = np.random.default_rng(seed), gap_classes(present), present.shape[1]
    if lends_gaps is not None:
        classes = gap_classes(present | ~lends_gaps[:, None])
    counts = class_counts(classes)
    # One gap must not use up the share, unless the record itself has such gaps.
    room = share * present.sum() / present.shape[2] * np.where(counts > 0, 2, 0.25)
    fits = np.array(TYPICAL) <= np.minimum(steps // 8, room).clip(1)
    weights = fits * (counts / max(counts[fits].sum(), 1) + LEAST_SHARE)
    quotas = share * present.sum() * weights / weights.sum()
    masks, taken = [np.zeros_like(present) for _ in range(count)], np.zeros_like(present)
    for kind in np.flatnonzero(fits)[::-1]:
        own = _Runs.of(classes == kind)
        for mask in masks:
            hidden = 0
            for turn in range(SHIFTS + 4):
                wanted = quotas[kind] - hidden
                if wanted < max(0.05 * quotas[kind], 0.5):
                    break
                copies = turn < SHIFTS and counts[kind] * SHIFTS > quotas[kind] / 2
                runs = own.shifted(rng, wanted) if copies else _Runs.plain(present.shape, TYPICAL[kind], wanted, rng)
                cells = runs.clear_of(taken, present)
                mask.flat[cells] = taken.flat[cells] = True
                hidden += len(cells)
    lone = (present & ~taken).sum(1, keepdims=True) < present.sum(1, keepdims=True) / 2  # short series keep theirs
    return [mask & ~lone for mask in masks]


@dataclass(eq=False)
class _Runs:
    """Runs of steps in single series of a record of ``shape``: (N, 4) stations, variables, first steps and lengths."""

    shape: tuple[int, ...]
    runs: NDArray

    @classmethod
    def of(cls, mask: NDArray) -> _Runs:
        sensor, variable, edge = np.nonzero(np.diff(mask.transpose(0, 2, 1), axis=2, prepend=False, append=False))
        return cls(mask.shape, np.stack([sensor[::2], variable[::2], edge[::2], edge[1::2] - edge[::2]], 1))

    @classmethod
    def plain(cls, shape: tuple[int, ...], length: int, cells: float, rng: np.random.Generator) -> _Runs:
        """Outages of whole stations."""
        sensors, steps, variables = shape
        slots = sensors * (steps // (length + 1))
        chosen = rng.choice(slots, min(int(np.ceil(cells / length / variables)), slots), replace=False)
        slot, sensor = np.divmod(chosen.repeat(variables), sensors)
        start = slot * (length + 1) + rng.integers(steps % (length + 1) + 1)
        return cls(shape, np.stack([sensor, np.arange(len(start)) % variables, start, start * 0 + length], 1))

    def shifted(self, rng: np.random.Generator, cells: float) -> _Runs:
        """Those that start at some random steps, ``cells`` in all, moved together in time."""
        steps = self.shape[1]
        starts: NDArray = self.runs[:, 2]
        ranks: NDArray = rng.permutation(steps)[starts]
        order = np.argsort(ranks, kind="stable")
        runs = self.runs[order]
        last = min(int(np.searchsorted(runs[:, 3].cumsum(), cells)), len(runs) - 1)
        runs = runs[(np.arange(len(runs)) <= last) | (runs[:, 2] == runs[last, 2])]
        runs[:, 2] = (runs[:, 2] + rng.integers(1, steps)) % steps
        return _Runs(self.shape, runs[runs[:, 2] + runs[:, 3] <= steps])

    def clear_of(self, taken: NDArray, present: NDArray) -> NDArray:
        """The flat indices of the readings under those runs that touch nothing ``taken``."""
        _, steps, variables = self.shape
        sensor, variable, start, length = self.runs.T
        run = np.repeat(np.arange(len(start)), length + 2)
        within = np.arange(len(run)) - np.repeat(np.cumsum(length + 2) - length - 2, length + 2) - 1
        cells = (sensor[run] * steps + (start[run] + within).clip(0, steps - 1)) * variables + variable[run]
        clear = np.bincount(run, taken.flat[cells], len(start)) == 0
        return cells[clear[run] & (within >= 0) & (within < length[run]) & present.flat[cells]]
