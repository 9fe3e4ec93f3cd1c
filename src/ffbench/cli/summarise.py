"""The options of ``ffbench summarise``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    summary = "give means, totals and counts over a limit, by station and period"
    command = station_command(commands, "summarise", summary, "monthly.csv")
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    command.add_argument("--by", metavar="PERIOD", help="day, month, year or all (default: month)")
    command.add_argument("--statistics", metavar="NAME", help="mean, total or both (default: by kind)", **several)
    command.add_argument("--over", metavar="LIMIT", help="count the steps over a limit: 50, or pm10=50", **several)
    command.add_argument("--daily", metavar="NAME", help="count days instead, by their mean, total, max or min")
    command.add_argument("--complete", type=float, metavar="SHARE", help="what must be measured (default: 0.75)")
    command.add_argument("--kinds", metavar="NAME=KIND", help="a variable's kind, as for impute", **several)
    command.add_argument("--model", metavar="NAME", help="the model that fills the gaps, as for impute")
    command.add_argument("--keep-faulty", action="store_true", help="count faulty readings as measured")
    command.set_defaults(run="ffbench:summarise")
