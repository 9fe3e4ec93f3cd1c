"""The control ``linear``."""

from torch import Tensor

from ffbench.core.interpolation import interpolate_in_time
from ffbench.models.control import SeriesControl


class Linear(SeriesControl):
    """Straight lines in time between a sensor's readings, and level before the first and after the last."""

    name = "linear"

    def __init__(self) -> None:
        super().__init__()

    def complete(self, values: Tensor) -> Tensor:
        return interpolate_in_time(values)
