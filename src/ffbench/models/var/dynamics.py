"""A vector autoregression as a precision operator, and the most likely values in gaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import lapack

from ffbench.models.var.series import Holes

SLOW, FAST = 0.03, 1.5
"""Two frequencies, in radians per step, that stand for drifts and for changes from step to step."""
MOST_ITERATIONS = 60
LEAST_TO_RECENTRE = 12
LEAST_TO_SHARE = 2**18
"""Transforms of more cells are shared out among the threads, row by row."""


@dataclass(eq=False)
class Dynamics:
    """The innovations of series z are ``own ∗ (mixing[0] z) + Σ mixing[k] z(t − k) − intercept``.

    Attributes:
        mixing: (1 + lags, D, D). The first matrix whitens the series; the others are the lags between series.
        own: (D, L), a filter in time for each whitened series, which starts with 1.
        intercept: (D,).
        precision: (D, D), that of the innovations.
    """

    mixing: NDArray
    own: NDArray
    intercept: NDArray
    precision: NDArray

    @property
    def reach(self) -> int:
        """The longest lag."""
        return self.own.shape[1] - 1

    def complete(self, series: NDArray, holes: Holes, tolerance: float = 0.04, calm: NDArray | None = None) -> NDArray:
        """``series`` (D, T) with its first guesses in ``holes`` replaced by the most likely values.

        Conjugate gradients stop once the steps that remain are about ``tolerance`` standard deviations.
        ``calm`` (D, T) is a factor on the precision of each innovation.
        """
        cells, change = holes.cells, np.zeros_like(series)
        if not len(cells):
            return series
        operator, precondition = _Operator(self, series.shape[1], calm), self._preconditioner(holes, calm)
        residual = -operator.gradient(series).take(cells).astype(float)
        solution, direction = series.take(cells).astype(float), precondition(residual)
        size = _dot(residual, direction)
        dark = (~holes.seen.any(0)).any()  # the common level in a blackout converges last, and weighs little in size
        for _ in range(MOST_ITERATIONS):
            if not size > (tolerance / (4 if dark else 1)) ** 2 * len(cells):
                break
            change.reshape(-1)[cells] = direction
            product = operator.times(change).take(cells)
            length = size / _dot(direction, product)
            solution += length * direction
            residual -= length * product
            descent = precondition(residual)
            size, last = _dot(residual, descent), size
            direction = descent + size / last * direction
        return holes.filled(series, solution)

    def innovations(self, series: NDArray) -> NDArray:
        """(D, T), those of completed ``series``."""
        return _Operator(self, series.shape[1]).innovations(series)

    def recentred(self, series: NDArray, holes: Holes) -> Dynamics | None:
        """With the intercept that suits completed ``series``, if their levels are not those that it was fitted to."""
        busy = holes.seen.any(0)
        if busy.sum() < LEAST_TO_RECENTRE:
            return None
        bias = self.innovations(series)[:, busy].mean(1, dtype=float)
        if bias @ self.precision @ bias < 0.1 + 4 * len(series) / busy.sum():
            return None
        return replace(self, intercept=(self.intercept + bias).astype("f4"))

    def leave_one_out(self, series: NDArray, holes: Holes) -> tuple[NDArray, NDArray]:
        """The error (D, T) of predicting each reading from all the others, and its standard deviation.

        ``series`` comes from :meth:`complete`. Both are exact away from gaps and from the ends. Beside a gap, they
        allow for the missing cells of the same step and of the same row.
        """
        now, missing = self.same_step, ~holes.seen
        diagonal = now.diagonal()[:, None]
        lost = (now**2 / diagonal.T).astype("f4") @ missing.astype("f4")
        # Integrating out a run of n cells takes from the precision of its neighbour what a continued fraction gives.
        coupling = (self._next_step() / diagonal[:, 0]).clip(-0.4999, 0.4999)[holes.rows]
        angle, run = np.arccosh(0.5 / np.maximum(abs(coupling), 1e-6)), holes.run
        share = abs(coupling) * np.exp(-angle) * np.expm1(-2 * angle * run) / np.expm1(-2 * angle * (run + 1))
        for distance, side in ((holes.before, -1), (holes.after, 1)):
            beside = distance == 1
            lost.reshape(-1)[holes.cells[beside] + side] += (share * diagonal[holes.rows, 0])[beside]
        precision = np.maximum(diagonal - lost, 0.05 * diagonal).astype("f4")
        return _Operator(self, series.shape[1]).gradient(series) / precision, precision**-0.5

    def forecast(self, series: NDArray, horizon: int) -> NDArray:
        """(D, T): at each step, what ``series`` (NaN where missing) up to that step says of ``horizon`` steps later."""
        (count, steps), reach, lags = series.shape, self.reach, len(self.mixing) - 1
        whiten = self.mixing[0].astype(float)
        colour, precision = np.linalg.inv(whiten), whiten.T @ self.precision @ whiten
        own, between = self.own[:, :0:-1].astype(float), np.hstack(list(self.mixing[:0:-1])).astype(float)
        plain, white = np.zeros((reach + steps + horizon, count)), np.zeros((count, reach + steps + horizon))
        plain[:reach] = np.nan_to_num(series[:, 0])
        white[:, :reach] = whiten @ plain[:reach].T
        forecasts, bound = np.empty_like(series), 6.0

        def advance(step: int) -> None:
            past = np.vecdot(own, white[:, step - reach : step]) + between @ plain[step - lags : step].ravel()
            white[:, step] = self.intercept - past
            plain[step] = colour @ white[:, step]

        advance(reach)
        for step, frame in enumerate(series.T, reach):
            missing, innovation = np.isnan(frame), np.nan_to_num(frame - plain[step])
            if missing.any():
                rows = precision[missing]
                innovation[missing] = -np.linalg.solve(rows[:, missing], rows @ innovation)
            bound = max(bound, 2 * abs(np.nan_to_num(frame)).max())  # the fit is not forced to be stationary
            plain[step] = (plain[step] + innovation).clip(-bound, bound)
            white[:, step] = whiten @ plain[step]
            for ahead in range(1, horizon + 1):
                advance(step + ahead)
            forecasts[:, step - reach] = plain[step + horizon].clip(-bound, bound)
        return forecasts

    @cached_property
    def same_step(self) -> NDArray:
        """(D, D), the precision between the series at one step, given all other steps."""
        lags, whiten = len(self.mixing), self.mixing[0].astype(float)
        rest = self.own[:, lags:].astype(float)
        near = sum(self._response(lag).T @ self.precision @ self._response(lag) for lag in range(lags))
        return near + whiten.T @ (self.precision * (rest @ rest.T)) @ whiten

    @cached_property
    def slow(self) -> NDArray:
        """(D, D), the precision between the series' drifts."""
        return self._spectral_precision(SLOW)

    @cached_property
    def fast(self) -> NDArray:
        """(D, D), the precision between their quick changes."""
        return self._spectral_precision(FAST)

    def _next_step(self) -> NDArray:
        """(D,), the precision between a series and itself a step later. Lags past the first few add little."""
        pairs = range(min(len(self.mixing) + 1, self.reach))
        return np.sum([(self._response(lag) * (self.precision @ self._response(lag + 1))).sum(0) for lag in pairs], 0)

    def _response(self, lag: int) -> NDArray:
        """(D, D), how the innovations depend on the series ``lag`` steps earlier."""
        own = self.own[:, lag, None].astype(float) * self.mixing[0]
        return own + self.mixing[lag] if 0 < lag < len(self.mixing) else own

    def _spectral_precision(self, frequency: float) -> NDArray:
        phases = np.exp(-1j * frequency * np.arange(self.reach + 1))
        between = np.tensordot(phases[1 : len(self.mixing)], self.mixing[1:], 1)
        response = (self.own @ phases)[:, None] * self.mixing[0] + between
        real, imaginary = response.real.copy(), response.imag.copy()
        return real.T @ self.precision @ real + imaginary.T @ self.precision @ imaginary

    def _preconditioner(self, holes: Holes, calm: NDArray | None) -> Callable[[NDArray], NDArray]:
        """Solves each gap alone as if it were of first order, and the rows' common level where nearly all are dark."""
        alone = _chains(self.slow.diagonal(), self.fast.diagonal(), holes.rows, holes.cells, calm)
        dark = np.flatnonzero(holes.seen.mean(0) < 0.1)
        if not len(dark) or len(self.own) == 1:
            return alone
        scale = self.fast.diagonal() ** -0.5
        common = scale * np.linalg.eigh(self.slow * scale * scale[:, None])[1][:, 0]
        slow, fast = (np.array([common @ precision @ common]) for precision in (self.slow, self.fast))
        together, loadings = _chains(slow, fast, np.zeros_like(dark), dark), common[holes.rows]

        def precondition(residual: NDArray) -> NDArray:
            level = np.zeros(holes.seen.shape[1])
            level[dark] = together(np.bincount(holes.steps, residual * loadings, len(level))[dark])
            return alone(residual) + level[holes.steps] * loadings

        return precondition


def _dot(first: NDArray, second: NDArray) -> float:
    """BLAS would split the sum among its threads, so that its last digits depended on their number."""
    return np.einsum("i,i", first, second)


def _chains(
    slow: NDArray, fast: NDArray, rows: NDArray, cells: NDArray, calm: NDArray | None = None
) -> Callable[[NDArray], NDArray]:
    """The solver of the tridiagonal system over ``cells`` that has each row's ``slow`` and ``fast`` precision."""
    coupling = ((fast - slow).clip(0) / 2)[rows]
    now, later = (1, 1) if calm is None else (calm.take(cells), calm.take(cells + 1, mode="clip"))
    diagonal = slow[rows] * now + coupling * (now + later)
    if len(cells) == 1:
        return lambda residual: residual / diagonal
    joined = (np.diff(cells) == 1) & (np.diff(rows) == 0)
    factors = lapack.dpttrf(diagonal, -(coupling * now)[1:] * joined)[:2]
    return lambda residual: lapack.dpttrs(*factors, residual)[0]


class _Operator:
    """The precision of whole series (D, T), applied by matrix products and Fourier transforms."""

    def __init__(self, dynamics: Dynamics, steps: int, calm: NDArray | None = None) -> None:
        self.roots = None if calm is None else np.sqrt(calm, dtype="f4")
        self.dynamics, self.size = dynamics, fft.next_fast_len(steps + dynamics.reach, real=True)
        self.spectrum = fft.rfft(dynamics.own, self.size)
        self.conjugate = self.spectrum.conj()

    def times(self, change: NDArray) -> NDArray:
        return self._pulled(self._linear_part(change))

    def gradient(self, series: NDArray) -> NDArray:
        """That of the negative log density."""
        return self._pulled(self.innovations(series))

    def innovations(self, series: NDArray) -> NDArray:
        """Before the first step, the series stay at their first values."""
        reach = self.dynamics.reach
        padded = np.pad(series, ((0, 0), (reach, 0)), mode="edge")
        return self._linear_part(padded)[:, reach:] - self.dynamics.intercept[:, None]

    def _linear_part(self, series: NDArray) -> NDArray:
        whiten, *between = self.dynamics.mixing
        innovations = self._filtered(whiten @ series, self.spectrum)
        for lag, matrix in enumerate(between, 1):
            innovations[:, lag:] += matrix @ series[:, :-lag]
        return innovations

    def _pulled(self, innovations: NDArray) -> NDArray:
        """The transpose of :meth:`_linear_part`, applied to ``innovations`` times their precision."""
        whiten, *between = self.dynamics.mixing
        if self.roots is None:
            weighted = self.dynamics.precision @ innovations
        else:
            weighted = self.roots * (self.dynamics.precision @ (self.roots * innovations))
        pulled = whiten.T @ self._filtered(weighted, self.conjugate)
        for lag, matrix in enumerate(between, 1):
            pulled[:, :-lag] += matrix.T @ weighted[:, lag:]
        return pulled

    def _filtered(self, series: NDArray, spectrum: NDArray) -> NDArray:
        workers = torch.get_num_threads() if series.size > LEAST_TO_SHARE else 1
        transform = fft.rfft(series, self.size, workers=workers)
        transform *= spectrum
        return fft.irfft(transform, self.size, overwrite_x=True, workers=workers)[:, : series.shape[1]]
