"""The probability of exceeding a limit, from a model's calibrated quantiles."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.core.records import QUANTILES
from ffbench.io.reading.names import listing, pick
from ffbench.io.reading.variables import Variable
from ffbench.workflows.shared.limits import Limits, named_limits


def limits_of(limits: Limits | None, variables: Sequence[Variable]) -> dict[str, list[float]]:
    """By variable, from a mapping or from NAME=LIMIT. A number alone will do where there is one variable."""
    names = [variable.name for variable in variables if not variable.turn]
    found: dict[str, list[float]] = {}
    for name, limit in named_limits(() if limits is None else limits, "--exceed"):
        require(names, "A direction cannot exceed a limit; drop --exceed.")
        require(
            name or len(names) == 1,
            f"Say which of {listing(names)} has the limit, as in --exceed '{names[0]}={limit:g}'.",
        )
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
