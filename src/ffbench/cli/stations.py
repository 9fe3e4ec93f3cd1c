"""The options of every command that reads a user's station files."""

import argparse
from typing import Any

READING = {
    "time": ("+", "COLUMN", "the times: one column, a date and a time, or year, month, day and hour"),
    "sensor": ("+", "COLUMN", "what names the station; 'file' for the file's name, 'none' for a single station"),
    "variables": ("+", "NAME", "the columns or parameters to use; for a wide table, the name of its variable"),
    "parameter": (None, "COLUMN", "the column that names each row's variable"),
    "value": (None, "COLUMN", "the column that holds its reading"),
    "coordinates": (2, ("X", "Y"), "the columns of longitude and latitude, or of planar x and y"),
    "layout": (None, "long|wide|times", "whether each column is a variable, a station, or an hour, day or month"),
    "missing": (
        "+",
        "CODE",
        "numbers and words that mean no reading, beside -999, NA and their like; NAME=99 for one column",
    ),
    "angles": ("+", "NAME", "the variables that are directions, or 'none'"),
    "step": (None, "LENGTH", "the time step, such as 10min, 1h, 1D or 1month"),
    "dates": (None, "dayfirst|monthfirst|yearfirst", "how to read 01/02/24"),
    "stamps": (None, "start|end", "whether a row's time is the start or the end of its step"),
    "timezone": (None, "ZONE", "the zone of times without an offset, such as Europe/Berlin"),
    "decimal": (None, ".|,", "the decimal mark"),
    "separator": (None, "CHARACTER", "the field separator, or 'tab' or 'space'"),
    "encoding": (None, "NAME", "the encoding of text files (default: utf-8)"),
    "sheet": (None, "NAME", "the sheet of an Excel file (default: all that have dated rows)"),
}


def station_command(commands: Any, name: str, summary: str, example: str) -> argparse.ArgumentParser:
    """A command whose options, where given, are the keywords of its Python function."""
    parser = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    parser.add_argument(
        "readings", nargs="+", metavar="FILE", help="CSV, Excel, Parquet, NetCDF or zip files, or folders"
    )
    parser.add_argument("--sensors", metavar="FILE", help="a table of the stations' coordinates")
    parser.add_argument("-o", "--out", required=True, metavar="FILE", help=f"the output, such as {example}")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier outputs")
    parser.add_argument("--quiet", action="store_true", help="print nothing but errors")
    reading = parser.add_argument_group("reading the files", "What you leave out is worked out from the files.")
    for flag, (count, placeholder, meaning) in READING.items():
        action = "extend" if count == "+" else "store"
        reading.add_argument(f"--{flag}", action=action, nargs=count, metavar=placeholder, help=meaning)
    reading.add_argument("--all-stations", action="store_true", help="add the stations that only --sensors lists")
    return parser
