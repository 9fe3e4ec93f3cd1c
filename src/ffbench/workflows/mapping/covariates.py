"""The covariates that a map uses: those that are known both at its stations and at its places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pyproj import CRS

from ffbench.core.errors import require
from ffbench.io.maps.rasters import Raster
from ffbench.io.reading.names import identity, listing, means
from ffbench.io.reading.stations import Stations

type Rasters = str | Path | Sequence[str | Path] | Mapping[str, str | Path]
LEAST_KNOWN = 3


def raster_paths(rasters: Rasters | None) -> dict[str, Path]:
    """By covariate, from a mapping or from NAME=FILE. A file alone is the elevation."""
    if isinstance(rasters, Mapping):
        return {name: Path(path) for name, path in rasters.items()}
    paths: dict[str, Path] = {}
    for given in map(str, [rasters] if isinstance(rasters, str | Path) else rasters or []):
        name, _, path = ("", "", given) if Path(given).exists() or "=" not in given else given.partition("=")
        name = name or "elevation"
        require(name not in paths, f"Two rasters stand for {name}; name each, as in --raster elevation=dem.tif.")
        paths[name] = Path(path)
    return paths


def _key(name: str) -> str:
    return "elevation" if means(name, "elevation") else identity(name)


@dataclass(eq=False)
class Covariates:
    """``at_stations`` (S,) by name, and the ``rasters`` of those that have one."""

    at_stations: dict[str, NDArray]
    rasters: dict[str, Raster]

    @classmethod
    def choose(
        cls,
        stations: Stations,
        paths: dict[str, Path],
        at_points: Mapping[str, NDArray],
        wanted: Sequence[str] | None,
        crs: CRS | None,
    ) -> Covariates:
        """Adds notes on what is not used. ``wanted`` names the only covariates to use; by default all."""
        names = {_key(name): name for name in [*paths, *stations.static]}
        keys = list(names) if wanted is None else [_key(name) for name in wanted if name != "none"]
        tabled = {_key(name): values for name, values in stations.static.items()}
        files, listed = {_key(name): path for name, path in paths.items()}, {_key(name) for name in at_points}
        chosen, lacking = cls({}, {}), []
        for key in keys:
            require(
                key in names, f"There is no covariate '{key}'; the stations have {listing(names.values()) or 'none'}."
            )
            name, values = names[key], tabled.get(key)
            if key in files:
                chosen.rasters[name] = Raster(files[key], crs)
                values = _with_raster(stations, name, values, chosen.rasters[name])
            elif key not in listed:
                require(wanted is None, f"{name} is not known away from the stations; pass --raster {name}=FILE.")
                lacking.append(name)
                continue
            assert values is not None
            if np.isfinite(values[stations.located]).sum() >= LEAST_KNOWN:
                chosen.at_stations[name] = values
            else:
                stations.notes.append(f"Made without {name}, which under {LEAST_KNOWN} stations have.")
        if lacking:
            stations.notes.append(
                f"Made without {listing(lacking)}, which only the stations have; pass --raster {lacking[0]}=FILE, "
                "or add it to the table of --points."
            )
        return chosen

    def at(self, coordinates: NDArray, given: Mapping[str, NDArray]) -> NDArray:
        """(N, K) at ``coordinates`` (N, 2) in the stations' system: the ``given`` values, or else the rasters'."""
        if not self.at_stations:
            return np.empty((len(coordinates), 0))
        given = {_key(name): values for name, values in given.items()}
        columns = []
        for name in self.at_stations:
            values = np.array(given.get(_key(name), np.full(len(coordinates), np.nan)), float)
            if name in self.rasters:
                values[np.isnan(values)] = self.rasters[name].sample(coordinates[np.isnan(values)])
            columns.append(values)
        return np.stack(columns, 1)


def _with_raster(stations: Stations, name: str, tabled: NDArray | None, raster: Raster) -> NDArray:
    """(S,): the table's values where it has any, unless they are not those of the raster."""
    sampled = raster.sample(stations.coordinates)
    require(
        np.isfinite(sampled).sum() >= LEAST_KNOWN or (tabled is not None and np.isfinite(sampled).any()),
        f"{raster.path} has no data at the stations; check the area that it covers, and --stations-crs.",
    )
    if tabled is None:
        return sampled
    both = np.isfinite(tabled + sampled)
    if both.sum() >= LEAST_KNOWN and np.abs(tabled - sampled)[both].mean() > 0.5 * tabled[both].std():
        stations.notes.append(
            f"The stations' {name} is far from that of {raster.path.name}, which is used in its place."
        )
        return sampled
    return np.where(np.isnan(tabled), sampled, tabled)
