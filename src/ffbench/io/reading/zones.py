"""Local times across a change of the clocks."""

from dataclasses import replace
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError, require
from ffbench.io.reading.clock import Clock
from ffbench.io.reading.columns import BLOCK, tally
from ffbench.io.reading.dates import UNIT

ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Santiago", "Australia/Sydney"),
    *("Pacific/Auckland", "Asia/Jerusalem", "America/Chicago", "America/Denver", "America/Los_Angeles"),
)
"""One zone for each widespread rule of daylight saving."""
HOUR = np.timedelta64(1, "h")


def localised(clock: Clock, series: NDArray, name: str | None) -> Clock:
    """Give the times that have no offset that of the zone ``name``. ``series`` (R,) numbers each row's series."""
    naive = np.isnat(clock.offset)
    try:
        zone = ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise FFBenchError(f"There is no zone '{name}'; --timezone takes names such as Europe/Berlin.") from error
    if not naive.any():
        return with_zone(clock, zone)
    if zone is None:
        require(
            naive.all(),
            f"Some times have an offset and some, such as {pd.Timestamp(clock.wall[naive.argmax()])}, have none; "
            "give their zone with --timezone.",
        )
        _refuse_daylight_saving(clock)
        return clock
    walls = pd.DatetimeIndex(clock.wall)
    passes = [walls.tz_localize(zone, np.full(len(walls), first), "NaT").tz_convert(None) for first in (True, False)]
    absent = passes[0].isna() & naive
    require(
        not absent.any(),
        f"{walls[absent.argmax()]} does not exist in {name}. If this clock never changes, pass --timezone UTC.",
    )
    offsets = np.concatenate([np.where(naive, clock.wall - utc.to_numpy(UNIT), clock.offset) for utc in passes])
    codes = clock.codes.astype(np.int32)
    codes[_second_pass(clock, series, naive & (passes[0] != passes[1]))] += len(walls)
    both = replace(clock, codes=codes, wall=np.tile(clock.wall, 2), offset=offsets, suffix=np.tile(clock.suffix, 2))
    return replace(both.take(slice(None)), zone=zone if naive.all() else None)


def with_zone(clock: Clock, zone: ZoneInfo | None) -> Clock:
    """With the first zone that explains the offsets, so that added rows get the right one across a change."""
    if clock.zone or not clock.aware:
        return clock
    changes = clock.offset.min() < clock.offset.max()
    for each in [zone] * bool(zone) + [ZoneInfo(name) for name in ZONES if changes]:
        if ((zoned := replace(clock, zone=each)).walls_at(clock.instants, clock.codes) == clock.wall).all():
            return zoned
    return clock


def _second_pass(clock: Clock, series: NDArray, twice: NDArray) -> NDArray:
    """The rows in the later of the two hours that share a name, by the order of their series' rows."""
    rows = np.flatnonzero(twice[clock.codes])
    walls, second = pd.Series(clock.wall[clock.codes[rows]], rows), []
    lapses = pd.Series(clock.wall[clock.codes[:BLOCK]]).groupby(series[:BLOCK]).diff()
    for _, part in walls.groupby([series[rows], walls.dt.date]):
        wall = part[::-1] if lapses.median() < pd.Timedelta(0) else part
        turned = (wall.diff() <= pd.Timedelta(0)).cummax()
        second += wall.index[wall.duplicated() if wall.is_monotonic_increasing else turned].tolist()
    return np.array(second, int)


def _refuse_daylight_saving(clock: Clock) -> None:
    """Look for an hour that is skipped or doubled just where some zone changes its clocks."""
    hours, owners = np.unique(clock.wall.astype("datetime64[h]"), return_inverse=True)
    counts = np.bincount(owners, tally(clock.codes, len(owners)))
    around = np.unique(np.concatenate([hours, hours + HOUR]))

    def count(times: NDArray) -> NDArray:
        places = np.searchsorted(hours, times).clip(max=len(hours) - 1)
        return np.where(hours[places] == times, counts[places], 0)

    beside = [count(around + shift * HOUR) for shift in (-2, -1, 1, 2)]
    fewest, most, own = np.min(beside, 0), np.max(beside, 0), count(around)
    skipped, doubled = (own == 0) & (fewest > 0), (own >= 1.8 * most) & (fewest > 0)
    odd = pd.DatetimeIndex(around[skipped | doubled].astype(UNIT))
    for zone in ZONES if len(odd) else ():
        absent = odd.tz_localize(zone, ambiguous=np.ones(len(odd), bool), nonexistent="NaT").isna()
        twice = odd.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
        signs = np.where(skipped[skipped | doubled], absent, twice)
        if signs.any():
            raise FFBenchError(
                f"The hour of {odd[signs.argmax()]} is skipped or repeated, as daylight saving does. Pass the zone, "
                f"such as --timezone {zone}, or --timezone UTC if this clock never changes."
            )
