"""The options of ``ffbench impute``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    impute = station_command(commands, "impute", "fill the gaps in your station files", "filled.csv")
    impute.add_argument("--model", metavar="NAME", help="a shipped model such as var or linear, or your own model file")
    impute.add_argument("--minutes", type=float, help="also train a network, for about this long")
    impute.add_argument("--max-gap", metavar="LENGTH", help="leave longer gaps empty: a time such as 6h, or steps")
    impute.add_argument("--start", metavar="TIME", help="the first time to write, such as 2024-01-01")
    impute.add_argument("--end", metavar="TIME", help="the last")
    kinds = "a variable's kind: continuous, intermittent, cumulative or codes"
    impute.add_argument("--kinds", nargs="+", action="extend", metavar="NAME=KIND", help=kinds)
    impute.add_argument("--replace-faulty", action="store_true", help="put estimates in the place of faulty readings")
    impute.add_argument("--device", help="where a network trains: auto (the default), cpu, cuda or cuda:N")
    impute.add_argument("--fitted", metavar="FILE", help="apply the .ckpt of an earlier run, without training")
    impute.set_defaults(run="ffbench:impute")
