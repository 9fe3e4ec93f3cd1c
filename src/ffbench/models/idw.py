"""The control ``idw``."""

from torch import Tensor

from ffbench.core.errors import require
from ffbench.core.interpolation import interpolate_in_time
from ffbench.core.records import Observations, Prediction, Queries
from ffbench.models.control import SeriesControl, or_else, steps_of


class InverseDistance(SeriesControl):
    """The inverse-distance mean of the sensors that report at the query's step; ``linear`` when none does.

    Args:
        power: The exponent of the distance. By default validation chooses 1, 2 or 3.
    """

    name = "idw"
    sees_adjacent_times = False

    def __init__(self, power: float | None = None) -> None:
        require(power is None or 0 <= power <= 5, f"power is {power}; set it between 0 and 5.")
        super().__init__((1, 2, 3) if power is None else (power,))

    def complete(self, values: Tensor) -> Tensor:
        return interpolate_in_time(values)

    def interpolate(self, record: Observations, queries: Queries) -> Prediction:
        power, steps = self.setting.item(), steps_of(record, queries)

        def at_sensors(values: Tensor) -> Tensor:
            """Every sensor at every step, in two matrix products."""
            weights = self.problem.domain.inverse_distance(record.positions, record.positions, power).to(values)
            flat = values.flatten(1)
            return (weights @ flat.nan_to_num()).div_(weights @ (~flat.isnan()).to(values)).view_as(values)

        if (queries.sensors >= 0).all():
            estimates = self.once(record, at_sensors)[queries.sensors, steps]
        else:
            estimates = self.blend(record, queries, record.values[:, steps].transpose(0, 1), power)
        if estimates.isnan().any():
            estimates = or_else(estimates, super().interpolate(record, queries).mean)
        return Prediction(estimates)
