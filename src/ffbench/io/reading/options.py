"""What a user can tell the reader. Each field is a flag of the commands, and a keyword in Python."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal

from ffbench.core.errors import require
from ffbench.io.reading.names import identity, is_called

CHOICES = {
    "layout": ("long", "wide", "times"),
    "dates": ("dayfirst", "monthfirst", "yearfirst"),
    "stamps": ("start", "end"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is left out is worked out from the files.

    Args:
        time: The column of the times, or the columns that make them up: date and time, or year, month, day and hour.
        sensor: The column or columns that name the station; ``file`` for the file's name, ``none`` for one station.
        variables: The columns to fill, or the values of the parameter column.
        parameter: The column that names each row's variable.
        value: The column that holds its reading.
        coordinates: The columns of longitude and latitude, or of planar x and y.
        layout: ``wide`` if each column is a station, ``long`` if a variable, ``times`` if an hour, day or month.
        missing: The numbers and words that mean no reading, beside the usual ones; ``NAME=99`` for one variable.
        angles: The variables that are directions; ``none`` if there are none.
        step: The time step, such as 10min, 1h, 1D or 1month.
        dates: Whether 01/02/24 has the day, the month or the year first.
        timezone: The zone of times that have no offset, such as Europe/Berlin.
        decimal: The decimal mark.
        separator: The field separator of text files.
        encoding: The encoding of text files.
        sheet: The sheet of an Excel file; by default every sheet that has dated rows.
        all_stations: Whether stations that only the table of stations lists are added, without readings.
        stamps: Whether a row's time is the start or the end of the step that it stands for.
    """

    time: Sequence[str] = ()
    sensor: Sequence[str] = ()
    variables: Sequence[str] = ()
    parameter: str | None = None
    value: str | None = None
    coordinates: Sequence[str] = ()
    layout: Literal["long", "wide", "times"] | None = None
    missing: Sequence[str | float] = ()
    angles: Sequence[str] = ()
    step: str | None = None
    dates: Literal["dayfirst", "monthfirst", "yearfirst"] | None = None
    timezone: str | None = None
    decimal: Literal[".", ","] | None = None
    separator: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    all_stations: bool = False
    stamps: Literal["start", "end"] | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.default == ():
                given = getattr(self, field.name)
                listed = [given] if isinstance(given, str | int | float) else given
                object.__setattr__(self, field.name, [str(each) for each in listed])
        for name, choices in CHOICES.items():
            require(getattr(self, name) in (None, *choices), f"--{name} must be {' or '.join(map(repr, choices))}.")
        require(len(self.coordinates) in (0, 2), "--coordinates takes two columns: longitude and latitude, or x and y.")

    def missing_in(self, *names: str) -> set[str]:
        """The codes that hold for a column or variable of one of these names."""
        pairs = (str(code).rpartition("=") for code in self.missing)
        return {identity(code) for name, _, code in pairs if not name or any(is_called(each, name) for each in names)}
