"""``ffbench check``: from station files to a flag and a reason for each reading, and a page that shows them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ffbench.core.files import require_free, writing
from ffbench.io.reading.containers import Readings, input_paths
from ffbench.io.reading.files import beside
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.sites import Table
from ffbench.io.writing.own_tables import table_path, write_like
from ffbench.io.writing.table_files import require_fits
from ffbench.report.console import print_summary
from ffbench.workflows.check.tables import events_of, flags_of, totals_of
from ffbench.workflows.shared.screening import Screening, examined


@dataclass(eq=False)
class Check:
    """What :func:`check` found. ``inputs`` are the files that were read."""

    screening: Screening
    inputs: list[Path]

    @cached_property
    def flags(self) -> pd.DataFrame:
        """A row for each reading: station, variable, time, value, flag, reason and expected."""
        return flags_of(self.screening)

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row for each run of flagged readings: station, variable, flag, reason, start, end and readings."""
        return events_of(self.screening)

    def save(self, out: str | Path, overwrite: bool = False) -> list[Path]:
        """Write the flags and the page, both or neither. Returns their paths."""
        from ffbench.report.check_page import check_page

        paths, screening = _outputs(out), self.screening
        with writing(paths, self.inputs, overwrite) as (table, page):
            write_like(table, self.flags, screening.stations)
            text = check_page(paths[0].name, screening.stations, self.events, totals_of(screening), screening.expected)
            page.write_text(text, encoding="utf-8")
        return paths


def check(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> Check:
    """Find spikes, stuck sensors, jumps in level and impossible values. No reading is changed.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: Where to write the flags, with the page beside them. By default nothing is written.
        overwrite: Whether existing outputs may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.
    """
    inputs = input_paths(readings, sensors)
    if out is not None:
        require_free(_outputs(out), inputs, overwrite)
    stations = read_stations(readings, sensors, ReadOptions(**options))
    if out is not None:
        require_fits(Path(out), int(stations.present.sum()), 7)
    if not quiet:
        print_summary(stations.summary(), stations.notes)
    result = Check(examined(stations), inputs)
    if not quiet:
        print_summary(totals_of(result.screening), [])
    if out is not None:
        paths = result.save(out, overwrite)
        if not quiet:
            print(f"Wrote {', '.join(map(str, paths))}")
    return result


def _outputs(out: str | Path) -> list[Path]:
    return [table_path(out), beside(Path(out), ".html")]
