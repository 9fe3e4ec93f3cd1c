"""The options of ``ffbench map``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    field = station_command(commands, "map", "estimate the field between your stations", "field.nc or field.tif")
    many: dict[str, Any] = {"action": "extend", "nargs": "+"}
    where = field.add_argument_group("where")
    size = where.add_mutually_exclusive_group()
    size.add_argument("--resolution", type=int, metavar="N", help="nodes along the longer side (default: 50)")
    size.add_argument("--cell", type=float, metavar="SIZE", help="the side of a cell, in the output's units")
    where.add_argument("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"), help="the area")
    where.add_argument("--points", metavar="FILE", help="a table of places to estimate, in place of a grid")
    where.add_argument("--crs", help="the output's coordinate system, such as EPSG:32633 (default: the stations')")
    where.add_argument(
        "--stations-crs", metavar="CRS", help="that of the stations (default: WGS 84, or --crs for x, y)"
    )
    where.add_argument("--mask", metavar="FILE", help="polygons beyond which the grid is empty")
    where.add_argument(
        "--max-distance",
        type=float,
        metavar="LENGTH",
        help="the grid is empty this far from every station: km, the units of x and y, or inf",
    )
    when = field.add_argument_group("when")
    when.add_argument("--start", metavar="TIME", help="the first time to write, such as 2024-01-31")
    when.add_argument("--end", metavar="TIME", help="the last")
    when.add_argument("--every", metavar="LENGTH", help="map means over this length of time, such as 1D")
    how = field.add_argument_group("how")
    how.add_argument("--raster", **many, metavar="[NAME=]FILE", help="a covariate's raster; elevation if unnamed")
    how.add_argument("--covariates", **many, metavar="NAME", help="the only covariates to use, or 'none'")
    how.add_argument("--exceed", **many, metavar="[VARIABLE=]LIMIT", help="add the probability of exceeding this")
    how.add_argument("--model", metavar="NAME", help="a shipped model, or a YAML file of your own (default: gp)")
    how.add_argument("--device", help="where networks train: auto, cpu, cuda or cuda:N")
    field.set_defaults(run="ffbench:map_field")
