"""The limits that ``--over`` and ``--exceed`` name."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ffbench.core.errors import FFBenchError, require

type Limits = float | str | Sequence[float | str] | Mapping[str, float | Sequence[float]]


def named_limits(limits: Limits, flag: str) -> list[tuple[str, float]]:
    """Each distinct limit after its variable's name, from a mapping or from NAME=LIMIT. A bare number has no name."""
    if isinstance(limits, Mapping):
        limits = [f"{name}={limit}" for name, own in limits.items() for limit in np.ravel(own)]
    return list(dict.fromkeys(_parsed(str(each), flag) for each in np.ravel(limits)))


def _parsed(text: str, flag: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        limit = float(number)
    except ValueError as error:
        raise FFBenchError(f"{flag} '{text}' is no limit; write it as 50, or as pm10=50.") from error
    require(math.isfinite(limit), f"{flag} '{text}' is no limit; give a finite number.")
    return name, limit
