"""Local times across a change of the clocks."""

from dataclasses import replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.clock import Clock
from ffbench.io.reading.dates import UNIT

SUSPECTS = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Santiago"),
    *("Australia/Sydney", "Pacific/Auckland", "Asia/Jerusalem"),
)
"""One zone for each widespread rule of daylight saving."""
HOUR = np.timedelta64(1, "h")


def localised(clock: Clock, series: NDArray, name: str | None) -> Clock:
    """Give the times that have no offset that of the zone ``name``. ``series`` (R,) numbers each row's series."""
    naive = np.isnat(clock.offset)
    if name is None:
        require(
            naive.all() or not naive.any(),
            f"Some times have an offset and some, such as {pd.Timestamp(clock.wall[naive.argmax()])}, have none; "
            "give their zone with --timezone.",
        )
        if naive.all():
            _refuse_daylight_saving(clock.wall)
        return clock
    try:
        zone = ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise FFBenchError(f"There is no zone '{name}'; --timezone takes names such as Europe/Berlin.") from error
    if not naive.any():
        return clock
    walls = pd.DatetimeIndex(clock.wall)
    local = walls.tz_localize(zone, ambiguous=_first_pass(walls, series, zone), nonexistent="NaT")
    absent = local.isna() & naive
    require(
        not absent.any(),
        f"{walls[absent.argmax()]} does not exist in {name}. If this clock never changes, pass --timezone UTC.",
    )
    offsets = np.where(naive, clock.wall - local.tz_convert(None).to_numpy(UNIT), clock.offset)
    return replace(clock, offset=offsets, zone=zone if naive.all() else None)


def _first_pass(walls: pd.DatetimeIndex, series: NDArray, zone: ZoneInfo) -> NDArray:
    """Whether each time is in the earlier of the two hours that share a name, by the order of its series' rows."""
    earlier = np.ones(len(walls), bool)
    rows = pd.DataFrame({"wall": walls, "series": series})
    twice = rows[walls.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()]
    if twice.empty:
        return earlier
    rising = rows.groupby("series")["wall"].diff().median() >= pd.Timedelta(0)
    for _, part in twice.groupby(["series", twice["wall"].dt.date]):
        wall = part["wall"] if rising else part["wall"][::-1]
        repeated = wall.duplicated()
        turned = (wall.diff() <= pd.Timedelta(0)).cummax()
        earlier[wall.index] = ~(repeated if wall.is_monotonic_increasing else turned)
    return earlier


def _refuse_daylight_saving(walls: NDArray) -> None:
    """Look for an hour that is skipped or doubled just where some zone changes its clocks."""
    hours, counts = np.unique(walls.astype("datetime64[h]"), return_counts=True)
    around = np.unique(np.concatenate([hours, hours + HOUR]))

    def count(times: NDArray) -> NDArray:
        places = np.searchsorted(hours, times).clip(max=len(hours) - 1)
        return np.where(hours[places] == times, counts[places], 0)

    beside = [count(around + shift * HOUR) for shift in (-2, -1, 1, 2)]
    fewest, most, own = np.min(beside, 0), np.max(beside, 0), count(around)
    skipped, doubled = (own == 0) & (fewest > 0), (own >= 1.8 * most) & (fewest > 0)
    odd = pd.DatetimeIndex(around[skipped | doubled].astype(UNIT))
    for zone in SUSPECTS if len(odd) else ():
        absent = odd.tz_localize(zone, ambiguous=np.ones(len(odd), bool), nonexistent="NaT").isna()
        twice = odd.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
        signs = np.where(skipped[skipped | doubled], absent, twice)
        if signs.any():
            raise FFBenchError(
                f"The hour of {odd[signs.argmax()]} is skipped or repeated, as daylight saving does. Pass the zone, "
                f"such as --timezone {zone}, or --timezone UTC if this clock never changes."
            )
