"""The control ``space_time``."""

import torch
from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.interpolation import interpolate_in_time
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.models.control import Control, or_else

NEIGHBOURS = 64
CELLS_AT_ONCE = 2**20


class SpaceTime(Control):
    """The inverse-distance mean of the other sensors, plus the sensor's own deviation from it, bridged in time.

    Where no other sensor reports, their mean is itself bridged. Any other place gets 1/distance² between the
    completed series.

    Args:
        power: The exponent of the distance. By default validation chooses 1, 2 or 3.
    """

    name = "space_time"

    def __init__(self, power: float | None = None) -> None:
        require(power is None or 0 <= power <= 5, f"power is {power}; set it between 0 and 5.")
        super().__init__((1, 2, 3) if power is None else (power,))

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        def completed(values: Tensor) -> Tensor:
            levels, series = _levels(values), torch.empty_like(values)
            everyone = torch.arange(len(values), device=values.device)
            for sensors in everyone.split(min(max(CELLS_AT_ONCE // values[0].numel(), 1), 256)):
                others = self._others(record, levels, sensors)
                series[sensors] = others + interpolate_in_time(values[sensors] - others)
            return series

        return self.from_completed(record, queries, completed)

    def _others(self, record: Observations, levels: Tensor, sensors: Tensor) -> Tensor:
        """(N, T, C): for each of ``sensors``, the mean departure of its neighbours from their ``levels``."""
        positions = record.positions
        weights = self.problem.domain.inverse_distance(positions[sensors], positions, self.setting.item())
        weights = (weights * record.reporting).scatter(1, sensors[:, None], 0)
        nearest = weights.topk(min(NEIGHBOURS, len(positions)))
        weights = torch.zeros_like(weights).scatter(1, nearest.indices, nearest.values).to(levels)
        total = support = torch.zeros_like(record.values[sensors]).flatten(1)
        for part in nearest.indices.unique().split(NEIGHBOURS):
            departures = (record.values[part] - levels[part]).flatten(1)
            total = total + weights[:, part] @ departures.nan_to_num()
            support = support + weights[:, part] @ (~departures.isnan()).to(weights)
        return interpolate_in_time((total / support).view(len(sensors), record.steps, -1)).nan_to_num()


def _levels(values: Tensor) -> Tensor:
    """(S, 1, C): each sensor's usual value. Without them, the others' mean would jump as sensors come and go."""
    parts = values.split(max(CELLS_AT_ONCE // values[0].numel(), 1))
    means = [part.nanmean(1, keepdim=True) for part in parts]
    total = sum((part - mean).nansum(0) for part, mean in zip(parts, means, strict=True))
    common = torch.as_tensor(total) / sum((~part.isnan()).sum(0) for part in parts)
    return or_else(torch.cat([(part - common).nanmean(1, keepdim=True) for part in parts]), values.new_zeros(()))
