"""The options of ``ffbench impute``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    impute = station_command(commands, "impute", "fill the gaps in your station files", "filled.csv")
    impute.add_argument("--minutes", type=float, help="the longest that training may take (default: 3)")
    impute.add_argument("--model", metavar="NAME", help="use only linear, smoother, mean, idw, kriging or hybrid")
    impute.add_argument("--fitted", metavar="FILE", help="apply the .ckpt of an earlier run, without training")
    impute.set_defaults(run="ffbench:impute")
