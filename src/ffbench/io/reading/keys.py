"""The columns that tell rows of one time apart: those that name the station, and the variable."""

from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import FFBenchError
from ffbench.io.reading.axis import take_turns
from ffbench.io.reading.columns import joined, labels_of, varies
from ffbench.io.reading.layout import Survey
from ffbench.io.reading.names import first_meaning, listing, means, pick
from ffbench.io.reading.numbers import Kind
from ffbench.io.reading.profiles import Profile


def find_parameter(survey: Survey) -> None:
    free, profiles = survey.free, survey.profiles
    named = [name for name in free if means(name, "parameter") and any(survey.rows.cells[name].texts())]
    parameter = min(named, key=lambda name: profiles[name].numeric, default=None)
    if survey.options.parameter:
        survey.layout.parameter = [pick(survey.options.parameter, survey.rows.cells, "--parameter")]
    elif parameter and (survey.value_column() or not (profiles[parameter].numeric or _is_remark(survey, parameter))):
        survey.layout.parameter = [parameter]


def _is_remark(survey: Survey, name: str) -> bool:
    """Whether a column has one label for several columns of readings, which it then cannot name."""
    return len(survey.labels([name])) == 1 and sum(survey.profiles[each].physical for each in survey.free) > 1


def find_keys(survey: Survey, seek_station: bool) -> None:
    """Add the columns that tell rows of one time apart, each as a part of the station or of the variable."""
    layout, moments = survey.layout, np.unique(survey.times, return_inverse=True)[1]
    keys: list[list[str]] = []
    while key := _next_key(survey, survey.groups([*layout.sensor, *layout.parameter, *chain(*keys)], moments), keys):
        keys.append(key)
    sure = [key for key in keys if len(key) > 1 or any(_merit(survey, key))]
    for key in [key for key in keys if key not in sure]:  # a remark can tell some rows apart by chance
        others = [*layout.sensor, *layout.parameter, *chain(*(each for each in keys if each != key))]
        if survey.groups(others, moments).max() == survey.groups(others + key, moments).max():
            keys.remove(key)
    if seek_station and not sure and (station := _lone_station(survey, keys)):
        sure = [station]
    stations = [key for key in keys if key in sure or not _is_parameter(survey, key[0], sure, keys)]
    layout.parameter += [key[0] for key in keys if key not in stations]
    if seek_station:
        # A site's name adds nothing to the names of its sensors, unless other sites use the same ones.
        needed = [
            key for key in sure if key in keys or varies(survey.groups(key), survey.groups([*chain(*stations)])).any()
        ]
        layout.sensor = list(dict.fromkeys(chain(*(needed + stations or sure))))
    if layout.parameter and (unit := first_meaning(survey.free, "unit")):
        given = survey.rows.cells[unit].has_text()
        pair = [labels_of([survey.rows.cells[name]])[0][given] for name in (unit, layout.parameter[0])]
        layout.parameter += [unit] * bool(given.any() and varies(*pair).any())  # two units are two variables


def _merit(survey: Survey, key: list[str]) -> tuple[bool, bool, bool]:
    """The signs, beside its structure, that a column names stations."""
    return (
        bool(survey.sites and survey.listed(survey.labels(key)).any()),
        means(key[0], "sensor"),
        means(key[0], "place"),
    )


def _could_be_key(survey: Survey, profile: Profile) -> bool:
    if profile.is_flag or means(profile.name, "unit", "value") or profile.name in survey.options.variables:
        return False
    is_full = profile.counts[np.isin(profile.kinds, (Kind.BLANK, Kind.CODE))].sum() < len(survey.rows) / 100
    return not profile.numeric or means(profile.name, "sensor") or (is_full and not profile.is_quantity)


def _next_key(survey: Survey, groups: NDArray, keys: list[list[str]]) -> list[str] | None:
    """The column that best tells apart the rows within ``groups``."""
    count, crowd, merits = groups.max() + 1, np.bincount(groups).max(), []
    if crowd == 1:
        return None
    sheet = survey.rows.sheet[survey.rows.sample] if len(survey.rows.sheets) > 1 else None
    files_suffice = sheet is not None and joined(groups, sheet).max() >= 0.9 * len(groups)
    candidates = [[name] for name in survey.free if _could_be_key(survey, survey.profiles[name])]
    for key in [*candidates, *filter(None, [survey.layout.coordinates])]:
        profile, is_named = survey.profiles[key[0]], means(key[0], "sensor")
        if key in keys or (profile.numeric and len(profile.levels) > 10 * crowd and not is_named):
            continue
        labels, apart = survey.groups(key).max() + 1, survey.groups(key, groups).max() + 1
        most_labels = apart / 1.1 if is_named else min(apart / 2, 10 * crowd)
        if apart < 1.05 * count + 1 or labels > most_labels:
            continue
        merit = _merit(survey, key)
        is_label = not profile.numeric or len(key) > 1 or (profile.whole and (any(merit) or profile.share < 0.9))
        if (
            files_suffice
            and sheet is not None
            and not any(merit)
            and (not is_label or varies(survey.groups(key), sheet).any())
        ):
            continue
        # Readings tell rows apart too, but with many more values than there are rows at a time.
        if is_label or (labels <= 2 * crowd and apart - count > 0.9 * (len(groups) - count)):
            merits.append(((is_label, round(apart / len(groups), 2), merit, len(key) == 1, labels), key))
    return max(merits, key=lambda pair: pair[0])[1] if merits else None


def _lone_station(survey: Survey, keys: list[list[str]]) -> list[str] | None:
    """The column of stations that share no times: a single one, or several that report by turns."""
    merits = []
    # Among columns such as sensor_1 and sensor_2, one that is stuck does not name the station.
    is_one_of_many = sum(means(name, "place") and len(survey.profiles[name].levels) > 1 for name in survey.free) > 1
    for name in survey.free:
        profile = survey.profiles[name]
        if [name] in keys or not _could_be_key(survey, profile):
            continue
        is_hinted = means(name, "sensor") or (means(name, "place") and not is_one_of_many)
        if profile.numeric and not (profile.whole and is_hinted):
            continue
        groups, (listed, named, hinted) = survey.groups([name]), _merit(survey, [name])
        labels = groups.max() + 1
        if labels == len(groups) or not any(survey.labels([name])):
            continue  # row numbers, or remarks
        smoother, even = _take_turns(survey, groups) if 1 < labels <= len(groups) / 3 else (False, False)
        hinted &= not profile.numeric or (labels == 1 and bool(profile.levels.any()))
        if smoother or even or listed or named or hinted:
            merits.append(((smoother, listed, named, even, labels), [name]))
    return max(merits, key=lambda pair: pair[0])[1] if merits else None


def _take_turns(survey: Survey, groups: NDArray) -> tuple[bool, bool]:
    """Whether groups of rows alternate in time, each with a smoother course than all; and with an even step."""
    orders = np.argsort(survey.times), np.lexsort((survey.times, groups))
    if (np.diff(groups[orders[0]]) != 0).mean() < 0.3:
        return False, False
    columns = (survey.profiles[name] for name in survey.free[:20] if len(survey.profiles[name].levels) > 5)
    leaps = (
        [pd.Series(each.values(survey.rows.sample[order])).diff().abs().mean() for order in orders] for each in columns
    )
    return any(own < 0.7 * mixed for mixed, own in leaps), take_turns(survey.times, groups, survey.times)


def _is_parameter(survey: Survey, name: str, stations: list[list[str]], keys: list[list[str]]) -> bool:
    """Whether a key that shows no sign of naming stations names variables."""
    others = [survey.profiles[each] for each in survey.free if [each] not in keys + stations]
    measured = [each for each in others if each.numeric and len(each.levels) > 1]
    value, unit = survey.value_column(), first_meaning(survey.free, "unit")
    if survey.layout.parameter or (not value and any(each.is_quantity for each in measured)):
        return False
    labels, groups = survey.labels([name]), survey.groups([name])
    if _names_quantities(survey, name):
        return True
    if not value and len(measured) != 1:
        return False
    if means(name, "topic") or (value and (stations or survey.layout.sensor) and not survey.profiles[name].numeric):
        return True
    if unit and len(survey.labels([unit])) > 1 and not varies(survey.groups([unit]), groups).any():
        return True
    rivals = [key[0] for key in stations + keys if key != [name]]
    if any(_names_quantities(survey, rival) for rival in rivals):
        return False
    if rivals and not survey.profiles[name].numeric and not survey.options.sensor:
        raise FFBenchError(
            f"'{name}' ({listing(labels, 3)}) could name variables or stations; "
            f"pass --parameter '{name}', or --sensor '{rivals[0]}' '{name}'."
        )
    return False


def _names_quantities(survey: Survey, name: str) -> bool:
    return bool(np.mean([means(label, "quantity", "angle") for label in survey.labels([name])]) >= 0.5)
