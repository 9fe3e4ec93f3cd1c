"""``ffbench summarise``: means, totals and counts by station and period, with intervals for what was filled in."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require, require_share
from ffbench.core.files import require_free, writing
from ffbench.io.reading.containers import Readings, input_paths
from ffbench.io.reading.names import listing
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.reading.sites import Table
from ffbench.io.reading.stations import Stations
from ffbench.io.reading.variables import Variable, channel_slices
from ffbench.io.writing.own_tables import table_path, write_like
from ffbench.models import Model
from ffbench.report.console import print_summary
from ffbench.workflows.impute.command import impute
from ffbench.workflows.impute.kinds import describe, kinds_by_name, with_kinds
from ffbench.workflows.shared.limits import Limits
from ffbench.workflows.shared.screening import screened
from ffbench.workflows.shared.tiles import hours_of
from ffbench.workflows.summarise.calendar import Calendar
from ffbench.workflows.summarise.memory import error_shares
from ffbench.workflows.summarise.request import Request
from ffbench.workflows.summarise.series import Series
from ffbench.workflows.summarise.statistics import Statistic


def summarise(
    readings: Readings,
    sensors: Table | None = None,
    out: str | Path | None = None,
    *,
    by: str = "month",
    statistics: Sequence[str] = (),
    over: Limits = (),
    daily: str | None = None,
    complete: float = 0.75,
    kinds: Mapping[str, str] | Sequence[str] = (),
    model: str | Model | None = None,
    keep_faulty: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Summarise each station by day, month or year. Gaps are filled first, unless ``impute`` wrote the readings.

    Args:
        readings: Files, folders of them, a DataFrame or an xarray Dataset.
        sensors: A table of the stations' coordinates, if the readings do not have them.
        out: Where to write the table. By default nothing is written.
        by: day, month, year, or all for the whole record.
        statistics: mean, total or both. By default, those that suit each variable's kind.
        over: Limits to count the steps over: numbers, ``NAME=NUMBER``, or numbers by variable.
        daily: Count days instead, by their mean, total, max or min.
        complete: The share of a period's steps that must be measured for it to get a value.
        kinds: Variables' kinds by name, or as ``NAME=KIND``, where the readings are not to decide.
        model: The model that fills the gaps, as for ``impute``.
        keep_faulty: Whether faulty readings count as measured. By default they are gaps.
        overwrite: Whether an existing output may be replaced.
        quiet: Print nothing.
        options: Those of :class:`ffbench.io.reading.options.ReadOptions`.

    Returns:
        A row for each station, variable, period and statistic, with its ``value``, the ``low`` and ``high`` end of its
        90% interval, the share that was ``measured``, and whether the period is ``complete``.
    """
    require_share(complete=complete)
    request = Request.of(by, statistics, over, daily)
    inputs = input_paths(readings, sensors)
    if out is not None:
        require_free([table_path(out)], inputs, overwrite)
    stations = read_stations(readings, sensors, ReadOptions(**options))
    request.require_step(stations.axis.step)
    require(model is None or stations.intervals is None, "These files are filled already; drop --model.")
    screening = screened(stations)
    variables = with_kinds(
        stations.variables if keep_faulty else screening.variables, screening.values, kinds_by_name(kinds)
    )
    wanted = request.statistics_of(variables, stations.notes)
    sound = stations.present & ~stations.filled & ~screening.faulty
    measured = sound | screening.faulty if keep_faulty else sound
    told = len(stations.notes)
    if not quiet:
        print_summary(stations.summary() | describe(variables, []), stations.notes)

    estimates = None
    if stations.intervals is None and (~measured & measured.any(1, keepdims=True)).any():
        settings: dict[str, Any] = {"model": model, "kinds": kinds, "replace_faulty": not keep_faulty, "quiet": True}
        estimates = impute(readings, sensors, **settings, **options).estimates
    calendar = Calendar.of(stations.walls, stations.axis.step, stations.closing, by)
    parts = [
        _summaries(stations, index, variable, own, calendar, (measured, sound), estimates, complete)
        for index, (variable, own) in enumerate(zip(variables, wanted, strict=True))
        if own
    ]
    table = pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)
    _note_blanks(table, complete, stations.notes)
    if not quiet:
        print_summary({}, stations.notes[told:])
    if out is not None:
        with writing([Path(out)], inputs, overwrite) as (scratch,):
            write_like(scratch, table, stations)
        if not quiet:
            print(f"Wrote {out}")
    return table


def _summaries(
    stations: Stations,
    index: int,
    variable: Variable,
    statistics: list[Statistic],
    calendar: Calendar,
    masks: tuple[NDArray, NDArray],
    estimates: NDArray | None,
    least: float,
) -> pd.DataFrame:
    """The rows of one variable, indexed by station. ``masks`` (S, T, V) are the measured and the sound readings."""
    measured, sound = (mask[..., index] for mask in masks)
    channels = stations.values[..., channel_slices(stations.variables)[index]]
    shares = error_shares(np.where(sound, channels[..., 0], np.nan), stations.positions(), *hours_of(stations.axis))
    alone, parts = calendar.padded(measured.sum(0)) == 0, []
    for sensor, own in enumerate(channels):
        cells = np.full((len(own), 3), np.nan) if estimates is None else estimates[sensor, :, index].astype(float)
        values, filled = variable.decode(own) if variable.turn else own[:, 0], stations.filled[sensor, :, index]
        if stations.intervals is not None:
            cells[filled] = np.column_stack([values, stations.intervals[sensor, :, index]])[filled]
        cells[np.isnan(cells).any(1) | measured[sensor]] = np.nan
        read: NDArray = measured[sensor]
        cells[read, 0] = values[read]
        if np.isnan(cells).all():
            continue
        series = Series(variable, calendar, calendar.padded(cells), alone, shares[sensor])
        table, share, complete = series.summary(statistics, least)
        count = len(statistics)
        columns: dict[str, Any] = {"station": stations.sensors[sensor], "variable": variable.name}
        columns |= {"period": calendar.labels.repeat(count), "statistic": [*map(str, statistics)] * len(share)}
        columns |= dict(zip(("value", "low", "high"), table.T.reshape(3, -1), strict=True))
        columns |= {"measured": share.round(4).repeat(count), "complete": complete.repeat(count)}
        parts.append(pd.DataFrame(columns, np.full(count * len(share), sensor)))
    return pd.concat(parts) if parts else pd.DataFrame()


def _note_blanks(table: pd.DataFrame, least: float, notes: list[str]) -> None:
    short = ~table["complete"] & (table["measured"] < least)
    for among, why in (
        (short, f"under {least:.0%} of the period was measured; --complete sets that share"),
        (
            ~table["complete"] & ~short,
            "over half of the period has no value at all; --by all takes the files' own span",
        ),
    ):
        if among.any():
            periods = listing(table["period"][among].unique(), 3)
            notes.append(f"{among.sum():,} of {len(table):,} rows ({periods}) have no value, since {why}.")
