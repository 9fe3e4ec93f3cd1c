"""The contract between data sources and regimes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import IntEnum

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from ffbench.core.domain import Domain
from ffbench.core.errors import require

READING = ("sensor", "time", "channel")
FIELD = ("time", "grid_x", "grid_y", "component")


class Role(IntEnum):
    """What a split does with one sensor's reading at one step."""

    NONE = 0
    TRAIN = 1
    VALIDATION = 2
    TEST = 3


class Source(ABC):
    """Where readings come from."""

    @abstractmethod
    def load(self) -> xr.Dataset:
        """The dataset of :func:`station_dataset`, to which a source may add:

        - ``clean`` (sensor, time, channel): the readings without noise;
        - ``field`` (time, grid_x, grid_y, component): the dense field, with the read channels first;
        - the coordinate ``component_unit`` (component): the units of the field, where the channels' do not say them;
        - ``outage_role`` and ``outage_context`` (sensor, time): under the dataset's own outage protocol, the
          :class:`Role` of each reading and whether the test sees it;
        - ``lends_gaps`` (time): the steps whose gaps training may copy, where the test's gaps were made from others;
        - the attribute ``equation``: a description of the equation that the field obeys;
        - the attribute ``directions``: the channels that are the sine of a direction, each followed by its cosine;
        - the attribute ``outage_lengths``: the lengths of outage, in steps, that suit the record;
        - the coordinate ``fold`` (sensor): each sensor's fold in a published cross-validation;
        - the attribute ``holdout``: the names of the dataset's usual validation and test sensors, as two lists;
        - the attribute ``unplaced``: the names of the sensors whose positions are made up, which rules out holdout.
        """


class InMemory(Source):
    """A dataset that is already loaded."""

    def __init__(self, dataset: xr.Dataset) -> None:
        self.dataset = dataset

    def load(self) -> xr.Dataset:
        return self.dataset


def station_dataset(
    name: str,
    readings: ArrayLike,
    positions: ArrayLike,
    times: ArrayLike,
    channels: Sequence[str],
    sensors: Sequence[str] | None = None,
    origin: str = "",
    domain: Domain | None = None,
    static: Mapping[str, ArrayLike] | None = None,
    covariates: Mapping[str, ArrayLike] | None = None,
    units: Sequence[str] | None = None,
) -> xr.Dataset:
    """Check and assemble a dataset.

    Args:
        name: The dataset's name in scores and tables.
        readings: (S, T, C), NaN where missing.
        positions: (S, 2) in planar units; :func:`ffbench.core.domain.metres_from_degrees` converts degrees.
        times: (T,) evenly spaced numbers or dates.
        channels: The C channel names.
        sensors: The S sensor names; by default their numbers.
        origin: One line on where the data came from, which every run records.
        domain: By default the open square around the sensors.
        static: Static covariates (S,) by name, such as elevation; NaN where unknown.
        covariates: Changing covariates (S, T) by name. Models see them at every step, so none may be a reading.
        units: The C channels' units.
    """
    values, places, axis = np.asarray(readings), np.asarray(positions, float), np.asarray(times)
    expected = (len(places), len(axis), len(channels))
    require(
        values.shape == expected, f"{name}: readings are {values.shape}, not (sensors, times, channels) {expected}."
    )
    require(places.shape[1:] == (2,) and np.isfinite(places).all(), f"{name}: give every sensor a finite x and y.")
    values = values.astype(np.float64 if _needs_float64(values) else np.float32, copy=False)
    require(not np.isinf(values).any(), f"{name}: a reading is infinite; mark missing readings with NaN.")
    require("all" not in channels, f"{name}: 'all' names the pooled score; give that channel another name.")
    dated = np.issubdtype(axis.dtype, np.datetime64)
    gaps = np.diff(axis) / pd.Timedelta(hours=1) if dated else np.diff(axis)
    require(
        len(gaps) and gaps[0] > 0 and np.allclose(gaps, gaps[0], rtol=1e-3, atol=0),
        f"{name}: times must rise in two or more even steps; add the absent steps with NaN readings.",
    )
    step = float(gaps[0])
    names = [str(sensor) for sensor in (range(len(places)) if sensors is None else sensors)]
    start = hours_since_1970(axis[0]) if dated else None
    dataset = xr.Dataset(
        {"readings": (READING, values)},
        {
            "sensor": names,
            "time": axis,
            "channel": list(channels),
            "unit": ("channel", list(units or [""] * len(channels))),
            "x": ("sensor", places[:, 0]),
            "y": ("sensor", places[:, 1]),
        },
        {
            "name": name,
            "origin": origin,
            "domain": domain or Domain.around(places, len(axis), step, day=24 / step if dated else 0.0, start=start),
        },
    )
    for kind, named, dimensions in (("static", static, READING[:1]), ("covariates", covariates, READING[:2])):
        if named:
            arrays = [np.asarray(array, np.float32) for array in named.values()]
            shape = expected[: len(dimensions)]
            require(all(each.shape == shape for each in arrays), f"{name}: give each of {kind} the shape {shape}.")
            dataset[kind] = (*dimensions, f"{kind}_name"), np.stack(arrays, -1)
            dataset.coords[f"{kind}_name"] = list(named)
    return dataset


def hours_since_1970(time: np.datetime64) -> float:
    return float((time - np.datetime64("1970-01-01")) / np.timedelta64(1, "h"))


def _needs_float64(values: NDArray) -> bool:
    """Whether float32 would round any series of (S, T, C) by over a thousandth of its usual change in a step."""
    if values.dtype == np.float32:
        return False
    for series in (series for sensor in values for series in sensor.T):
        readings = series[np.isfinite(series)]
        changes = np.abs(np.diff(readings[:5000]))
        if changes.any() and 2.0**-24 * np.median(np.abs(readings[:5000])) > 1e-3 * np.median(changes[changes > 0]):
            return True
    return False
