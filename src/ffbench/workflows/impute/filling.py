"""Asking a fitted model for the gaps of a record, as the user gets them."""

import numpy as np
import torch
from numpy.typing import NDArray

from ffbench.core.records import Observations, Queries
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.models import Model
from ffbench.workflows.impute import constraints
from ffbench.workflows.shared.estimates import decoded

VALUES_AT_ONCE = 2**18


def fill(
    model: Model,
    variables: list[Variable],
    pairs: list[tuple[int, int]],
    record: Observations,
    values: NDArray,
    wanted: NDArray,
) -> NDArray:
    """(S, T, V, 3): the estimate and its 90% interval at the ``wanted`` (S, T, V) cells, and otherwise NaN.

    ``values`` (S, T, C) are those of ``record`` with all their digits, since an estimate may be held to one of them.
    """
    parts, estimates = channel_slices(variables), np.full((*wanted.shape, 3), np.nan)
    readings = {index: values[..., part.start] for index, part in enumerate(parts)}
    places = [constraints.decimal_places(readings[index], each.decimals) for index, each in enumerate(variables)]
    record = record.to(model.device, model.mean.dtype)
    steps, sensors = np.nonzero(wanted.any(-1).T)  # in time order, so that a chunk needs few of a model's windows
    size = max(VALUES_AT_ONCE // parts[-1].stop, 4096)
    for first in range(0, len(steps), size):
        where = sensors[first : first + size], steps[first : first + size]
        prediction = model.predict(record, Queries.at_sensors(record.positions.cpu(), *map(torch.tensor, where)))
        for index, (variable, part) in enumerate(zip(variables, parts, strict=True)):
            answers = decoded(variable, prediction, part, places[index][where[0]])
            estimates[*where, index] = np.where(wanted[*where, index, None], answers, np.nan)

    for index, variable in enumerate(variables):
        if variable.kind == "intermittent":
            constraints.keep_dry(estimates[:, :, index], readings[index], variable.dry_below, model.problem.domain.day)
        elif variable.kind == "cumulative":
            constraints.keep_rising(estimates[:, :, index], readings[index])
    constraints.keep_order(estimates, readings, pairs)
    return estimates
