"""The options of ``ffbench place``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    summary = "find where new sensors would help most, from your stations or from a gridded NetCDF history"
    place = station_command(commands, "place", summary, "places.csv")
    place.add_argument("-n", "--count", type=int, metavar="N", help="how many sensors to add (default: 5)")
    place.add_argument("--candidates", metavar="FILE", help="a table of the places where one could stand")
    place.add_argument("--area", metavar="FILE", help="a polygon of the area that matters (default: the stations')")
    place.add_argument("--targets", metavar="FILE", help="a table of the places that matter, in place of an area")
    place.add_argument(
        "--raster", action="extend", nargs="+", metavar="[NAME=]FILE", help="a covariate; by default elevation"
    )
    place.add_argument("--stations-crs", metavar="CRS", help="that of planar coordinates, such as EPSG:32633")
    place.set_defaults(run="ffbench:place")
