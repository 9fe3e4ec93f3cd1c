"""The layouts in which the public networks are published. Their files are checked against checksums beforehand."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ffbench.io.reading.sites import read_degrees


class Tables(NamedTuple):
    """Each variable as times × stations, and the stations by name with their ``x``, ``y`` and other columns."""

    variables: dict[str, pd.DataFrame]
    sites: pd.DataFrame


def read_r(path: Path) -> dict[str, Any]:
    """The objects of an R data file. Data frames become dicts of arrays, and time series their seconds since 1970."""
    import rdata

    constructors: dict[Any, Any] = {
        "factor": rdata.conversion.factor_constructor,
        "xts": lambda _, attributes: attributes["index"],
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        return rdata.read_rda(path, default_encoding="latin1", constructor_dict=constructors)


def spacetime(folder: Path, file: str, names: str, folds: str | None = None) -> Tables:
    """An object of R's package spacetime: full, with stations varying fastest, or sparse, with an index."""
    (record,) = read_r(folder / file).values()
    x, y = np.asarray(record.sp.coords).T
    sites = pd.DataFrame(record.sp.data).assign(x=x, y=y).set_index(names)
    times = pd.to_datetime(record.time, unit="s")
    if hasattr(record, "index"):
        station, step = record.index.T - 1
    else:
        step, station = np.divmod(np.arange(len(times) * len(sites)), len(sites))
    variables = {}
    for name, values in record.data.items():
        grid = np.full((len(times), len(sites)), np.nan)
        grid[step, station] = values
        variables[name] = pd.DataFrame(grid, times, sites.index)
    if folds:
        for fold, members in enumerate(read_r(folder / folds)["strat"]["obs.fold.list"].values()):
            sites.loc[sites.index[members - 1], "fold"] = fold
    return Tables(variables, sites)


def air_monitor(folder: Path) -> Tables:
    record = read_r(folder / "Camp_Fire.rda")["Camp_Fire"]
    meta, readings = record["meta"], pd.DataFrame(record["data"])
    sites = {"x": meta["longitude"], "y": meta["latitude"], "elevation": meta["elevation"]}
    readings.index = pd.to_datetime(readings.pop("datetime"), unit="s")
    return Tables({"pm25": readings}, pd.DataFrame(sites, meta["deviceDeploymentID"]))


def cookfarm(folder: Path) -> Tables:
    """A station takes its terrain from the nearest cell of the farm's grid, and all share one weather station."""
    from scipy.spatial import KDTree

    record = read_r(folder / "cookfarm.rda")["cookfarm"]
    readings, profiles, grid, weather = (
        pd.DataFrame(record[name]) for name in ("readings", "profiles", "grids", "weather")
    )
    for table in (readings, weather):
        table["Date"] = pd.to_datetime(table["Date"], unit="D")
    moisture = readings.astype({"SOURCEID": str}).pivot(index="Date", columns="SOURCEID", values="Port1VW")
    places = profiles.groupby("SOURCEID")[["Easting", "Northing"]].first().loc[moisture.columns]
    nearest = KDTree(grid[["x", "y"]]).query(places)[1]
    sites = grid.iloc[nearest].set_axis(moisture.columns).assign(x=places["Easting"], y=places["Northing"])
    shared = {
        name: pd.DataFrame(dict.fromkeys(sites.index, series)) for name, series in weather.set_index("Date").items()
    }
    return Tables({"Port1VW": moisture, **shared}, sites)


def danube(folder: Path) -> Tables:
    record = read_r(folder / "danube.rda")["danube"]
    sites = pd.DataFrame(record["info"]).rename(columns={"Long": "x", "Lat": "y"})
    sites.index = [f"{number}_{river}" for number, river in enumerate(sites["RivNames"], 1)]
    flow = record["data_raw"].to_pandas()
    return Tables({"flow": pd.DataFrame(flow.to_numpy(), pd.to_datetime(flow.index), sites.index)}, sites)


def hope_solar(folder: Path) -> Tables:
    """Tables that pandas wrote to HDF5, which the NetCDF library reads as arrays of records."""
    import netCDF4

    with netCDF4.Dataset(folder / "hope_melpitz_1s.h5") as file:
        readings, places = file["data/table"][:], file["utm/table"][:]
    sites = pd.DataFrame(places["values_block_0"][:, :2], places["index"], ["x", "y"])
    times = pd.to_datetime(readings["index"], unit="ns")
    return Tables({"data": pd.DataFrame(readings["values_block_0"], times, sites.index)}, sites)


def irish_wind(folder: Path) -> Tables:
    record = read_r(folder / "wind.rda")
    wind, places = pd.DataFrame(record["wind"]), pd.DataFrame(record["wind.loc"]).astype(str).set_index("Code")
    wind["year"] += 1900
    wind = _by_date(wind)
    sites = pd.DataFrame({"x": places["Longitude"].map(read_degrees), "y": places["Latitude"].map(read_degrees)})
    return Tables({"wind": wind}, sites.loc[wind.columns])


def metr_la(folder: Path) -> Tables:
    """The file has no times. Its rows are the first week of March 2012."""
    speed = pd.read_csv(folder / "los_speed.csv")
    speed.index = pd.date_range("2012-03-01", periods=len(speed), freq="5min")
    sites = pd.read_csv(folder / "graph_sensor_locations.csv", dtype={"sensor_id": str}).set_index("sensor_id")
    return Tables({"speed": speed}, sites.assign(x=sites["longitude"], y=sites["latitude"]))


def swiss_groundwater(folder: Path) -> Tables:
    heads = pd.read_csv(folder / "heads.csv", index_col=0, parse_dates=True)
    sites = pd.read_csv(folder / "metadata_heads.csv", index_col=0)
    return Tables({"head": heads}, sites.assign(x=sites["lon"], y=sites["lat"]))


def trentino(folder: Path) -> Tables:
    record = read_r(folder / "trentino.rda")
    x, y = record["STATION_LATLON"].T[:2]  # longitude first, despite its name
    sites = pd.DataFrame({"x": x, "y": y, "elevation": record["ELEVATION"]}, record["STATION_NAMES"])
    names = ("TEMPERATURE_MAX", "TEMPERATURE_MIN", "PRECIPITATION")
    return Tables({name: _by_date(pd.DataFrame(record[name])) for name in names}, sites)


def _by_date(table: pd.DataFrame) -> pd.DataFrame:
    calendar = ["year", "month", "day"]
    return table.drop(columns=calendar).set_axis(pd.to_datetime(table[calendar]))
