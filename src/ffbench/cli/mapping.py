"""The options of ``ffbench map``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    field = station_command(commands, "map", "estimate the field between your stations", "field.nc")
    field.add_argument("--resolution", type=int, metavar="N", help="nodes along the longer side (default: 50)")
    field.add_argument("--bounds", type=float, nargs=4, metavar=("WEST", "SOUTH", "EAST", "NORTH"), help="the area")
    field.add_argument("--points", metavar="FILE", help="a table of places to estimate, in place of a grid")
    field.add_argument("--start", metavar="TIME", help="the first time to write, such as 2024-01-31")
    field.add_argument("--end", metavar="TIME", help="the last")
    field.add_argument("--every", metavar="LENGTH", help="map means over this length of time, such as 1D")
    field.add_argument("--model", metavar="NAME", help="use only mean, idw or kriging")
    field.set_defaults(run="ffbench:map_field")
