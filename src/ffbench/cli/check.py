"""The options of ``ffbench check``."""

from typing import Any

from ffbench.cli.stations import station_command


def add_commands(commands: Any) -> None:
    check = station_command(commands, "check", "find faulty readings in your station files", "checked.csv")
    check.set_defaults(run="ffbench:check")
