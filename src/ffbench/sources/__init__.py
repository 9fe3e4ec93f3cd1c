"""Simulators and file readers. Each gives one xarray Dataset; see :class:`Source`."""

from ffbench.sources.aqi36 import AQI36
from ffbench.sources.base import Source, station_dataset
from ffbench.sources.beijing import BeijingWeather
from ffbench.sources.delhi import DelhiAtmosphere, DelhiPollution
from ffbench.sources.grids import GridFile, PacificSST
from ffbench.sources.own_equation import Simulated, WithEquation
from ffbench.sources.periodic import Heat, ShallowWater
from ffbench.sources.pollution import PollutionSim
from ffbench.sources.public_networks import PublicNetwork
from ffbench.sources.station_files import StationFiles

__all__ = [
    "AQI36",
    "BeijingWeather",
    "DelhiAtmosphere",
    "DelhiPollution",
    "GridFile",
    "Heat",
    "PacificSST",
    "PollutionSim",
    "PublicNetwork",
    "ShallowWater",
    "Simulated",
    "Source",
    "StationFiles",
    "WithEquation",
    "station_dataset",
]
