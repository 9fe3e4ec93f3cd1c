"""Each column's role, from its profile and from what it varies with."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.columns import Column, varies
from ffbench.io.reading.keys import find_keys, find_parameter
from ffbench.io.reading.layout import Layout, Survey
from ffbench.io.reading.likeness import are_stations
from ffbench.io.reading.names import identity, listing, means, pick
from ffbench.io.reading.profiles import Profile
from ffbench.io.reading.sites import coordinate_columns


def find_layout(survey: Survey) -> Layout:
    layout, options, cells = survey.layout, survey.options, survey.rows.cells
    named = () if survey.sites else options.coordinates
    pair = coordinate_columns(survey.free, named)
    # An x and a y that change with every row are readings.
    if named or (pair and (means(pair[0], "longitude") or 2 * survey.groups(pair).max() < len(survey.times))):
        layout.coordinates = pair
    by_file = options.sensor == ["file"] and "file" not in cells
    if options.sensor and options.sensor != ["none"] and not by_file:
        layout.sensor = [pick(name, cells, "--sensor") for name in options.sensor]
    find_parameter(survey)
    find_keys(survey, seek_station=not options.sensor and options.layout != "wide")
    _find_values(survey, may_be_wide=not layout.sensor and not options.sensor)
    if not layout.sensor and options.sensor != ["none"] and (by_file or len(survey.rows.sheets) > 1):
        _name_by_file(survey, by_file)
    return layout


def _find_values(survey: Survey, may_be_wide: bool) -> None:
    layout, options, free = survey.layout, survey.options, survey.free
    layout.wide = options.layout == "wide"
    if (options.value or (layout.parameter and not layout.wide)) and (value := survey.value_column()):
        layout.values = [value]
        return
    numeric = [survey.profiles[name] for name in free if survey.profiles[name].numeric]
    listed = survey.listed([each.name for each in numeric]) & (may_be_wide or layout.wide)
    series = survey.groups(layout.sensor + layout.parameter)
    order = np.lexsort((survey.times, series))
    flagged = [each for each in numeric if each.name + "_filled" in survey.rows.earlier]
    candidates = [
        each for each, known in zip(numeric, listed, strict=True) if known or not _is_label(survey, each, order)
    ]
    measured = [each for each in candidates if not _is_steady(survey, each, series)]
    if flagged:
        layout.wide, candidates, measured = survey.rows.sheets[0].wide, flagged, flagged
    elif may_be_wide and not options.layout:
        varying = [each for each in measured if len(each.levels) > 1 and not _is_copy(each, measured)]
        layout.wide = bool(listed.any()) or are_stations(varying, survey.rows.sample, bool(layout.parameter))
    if layout.wide:  # a station may be stuck, but at a value like those of the others
        top = max((each.levels[-1] for each in measured if each.share), default=np.inf)
        kept = {*measured, *(each for each, known in zip(numeric, listed, strict=True) if known)}
        measured = [each for each in candidates if each in kept or (each.levels[:1] <= top).all()]
    else:
        measured = [each for each in measured if not _is_copy(each, measured) and (each.share or not layout.parameter)]
    varying = [each for each in numeric if len(each.levels) > 1 and not means(each.name, "record", "flag")]
    choices = (choice for choice in (measured, candidates, varying) if any(each.share for each in choice))
    layout.values = [each.name for each in next(choices, measured)]
    if options.variables and not layout.wide and not layout.parameter:
        layout.values = list(dict.fromkeys(pick(name, free, "--variables") for name in options.variables))
    _check_values(survey)


def _is_label(survey: Survey, profile: Profile, order: NDArray) -> bool:
    """Whether a column of numbers holds flags, codes, parts of the time or the numbers of the records."""
    name = profile.name
    if profile.is_flag or means(name, "unit", "calendar"):
        return True
    if profile.whole and (means(name, "label") or (survey.layout.sensor and means(name, "sensor"))):
        return True
    is_named = means(name, "record") or (means(name, "time") and not means(name, "quantity"))
    if profile.share < 1 or not (is_named or (profile.whole and not profile.physical and len(order) >= 10)):
        return False
    values = profile.values(survey.rows.sample)
    if means(name, "record") and not profile.physical and profile.whole and len(pd.unique(values)) == len(values):
        return True
    steps = [np.diff(each) for each in (values, values[order])]
    if not profile.whole:
        return bool((steps[1] > 0).mean() > 0.98)
    return any((each == sign).mean() > 0.8 for each in steps for sign in (1, -1))


def _is_steady(survey: Survey, profile: Profile, series: NDArray) -> bool:
    """Whether a column describes its station, rather than what happens there."""
    count, levels = series.max() + 1, profile.levels
    if means(profile.name, "elevation") and len(levels) <= 2 * count < len(series):
        return True
    if not levels.any() or len(levels) > count or 3 * count > len(series) or profile.is_quantity:
        return False
    return not (profile.unit and len(levels) == 1) and not varies(survey.groups([profile.name]), series).any()


def _check_values(survey: Survey) -> None:
    layout = survey.layout
    require(
        any(survey.profiles[name].share for name in layout.values),
        f"No column has readings; the others are {listing(layout.values or survey.free) or 'none'}. Name them with "
        "--variables, and words that mean no reading with --missing.",
    )
    require(
        layout.wide or not layout.parameter or len(layout.values) == 1,
        f"The readings of each '{listing(layout.parameter)}' could be in {listing(layout.values)}; "
        "name one with --value.",
    )
    for base, mark, _ in (name.rpartition(" #") for name in layout.values):
        twice = mark and base in layout.values
        require(not twice, f"Two columns are named '{base}'; rename one, or choose with --variables.")


def _name_by_file(survey: Survey, by_file: bool) -> None:
    """Add a column of the files' stations, unless the files are the periods of one wide table."""
    rows, layout, clock = survey.rows, survey.layout, survey.rows.clocks[0]
    titles = rows.titles(by_file)
    listed = survey.listed(titles).any()
    spans = pd.Series(clock.instants[clock.codes]).groupby(rows.sheet).agg(["min", "max"]).sort_values("min")
    overlap = (spans["min"].to_numpy()[1:] < spans["max"].cummax().to_numpy()[:-1]).any()
    shared = set(rows.sheets[0].cells).intersection(rows.sheets[-1].cells, layout.values)
    if layout.wide and not listed and not by_file and (survey.options.layout == "wide" or not overlap or not shared):
        return
    require(
        by_file or listed or overlap or titles != rows.titles(True),
        "The files name no station and cover different periods. Pass --sensor file if each is a station, "
        "or --sensor none if they are all one.",
    )
    layout.sensor = [next(name for name in ("station", "station file") if name not in rows.cells)]
    column = Column(rows.sheet, pd.array(titles, dtype="str")).take(slice(None))
    rows.cells = {layout.sensor[0]: column} | rows.cells
    _find_values(survey, may_be_wide=False)


def _is_copy(profile: Profile, others: list[Profile]) -> bool:
    """Whether a column repeats another under a longer name, as the text of a number does."""
    return len(others) < 200 and any(
        other is not profile
        and identity(profile.name).endswith(identity(other.name))
        and len(other.levels) > 1
        and np.array_equal(profile.values(), other.values(), equal_nan=True)
        for other in others
    )
