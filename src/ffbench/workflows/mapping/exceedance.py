"""The probability of exceeding a limit, from a model's calibrated quantiles."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.core.records import QUANTILES
from ffbench.io.reading.names import listing, pick
from ffbench.io.reading.variables import Variable

type Limits = float | str | Sequence[float | str] | Mapping[str, float | Sequence[float]]


def limits_of(limits: Limits | None, variables: Sequence[Variable]) -> dict[str, list[float]]:
    """By variable, from a mapping or from NAME=LIMIT. A number alone will do where there is one variable."""
    pairs: list[tuple[str, object]]
    if isinstance(limits, Mapping):
        pairs = [(name, limit) for name, own in limits.items() for limit in np.atleast_1d(own)]
    else:
        pairs = [str(each).rpartition("=")[::2] for each in ([] if limits is None else np.atleast_1d(limits))]
    names = [variable.name for variable in variables if not variable.turn]
    found: dict[str, list[float]] = {}
    for name, text in pairs:
        require(names, "A direction cannot exceed a limit; drop --exceed.")
        require(
            name or len(names) == 1, f"Say which of {listing(names)} has the limit, as in --exceed '{names[0]}={text}'."
        )
        try:
            limit = float(str(text))
        except ValueError as error:
            raise FFBenchError(f"--exceed '{text}' is no number; write it as NAME=50.") from error
        require(math.isfinite(limit), f"--exceed '{text}' is not finite; give a number.")
        own = found.setdefault(pick(name, names, "--exceed") if name else names[0], [])
        if limit not in own:
            own.append(limit)
    return found


def threshold_of(limit: float, readings: NDArray) -> float:
    """Where ``readings`` often equal the limit, as rain equals zero, exceeding it means reaching the next value."""
    above = readings[readings > limit]
    if not len(above) or (readings == limit).sum() < 0.01 * np.isfinite(readings).sum():
        return limit
    return (limit + float(above.min())) / 2


def probability_above(limit: float, quantiles: torch.Tensor, variable: Variable) -> NDArray:
    """(N,) from ``quantiles`` (N, 19): linear in the log-odds between them, which gives exponential tails beyond."""
    lowest, highest = variable.bounds
    if not lowest <= limit < highest:
        return np.full(len(quantiles), float(limit < lowest))
    odds = QUANTILES.double().logit()
    upper = (quantiles <= limit).sum(1, keepdim=True).clamp(1, len(odds) - 1)
    low, high = quantiles.gather(1, upper - 1).double(), quantiles.gather(1, upper).double()
    share = torch.where(high > low, (limit - low) / (high - low), torch.where(high > limit, -math.inf, math.inf))
    return (-odds[upper - 1] - share * (odds[upper] - odds[upper - 1])).sigmoid()[:, 0].numpy().round(3)
