"""Which columns name the station and the variable, and which hold readings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.cells import Distinct, text
from ffbench.io.reading.names import first_meaning, identity, listing, means, pick
from ffbench.io.reading.numbers import NumberReader
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.sites import Sites, coordinate_columns


@dataclass(eq=False)
class Layout:
    """Each cell of a ``values`` column is one reading.

    Its station is the column if the table is ``wide``, and otherwise what the row has under ``sensor``. Its variable
    is what the row has under ``parameter``; without that, the column of a long table, or the one of a wide table.
    """

    sensor: list[str]
    parameter: list[str]
    values: list[str]
    coordinates: list[str]
    wide: bool

    def __str__(self) -> str:
        return "wide" if self.wide else "parameter and value" if self.parameter else "long"


def labels_of(cells: pd.DataFrame, columns: list[str]) -> tuple[NDArray, list[str]]:
    """Each row's number among the sorted labels that ``columns`` give, and those labels. Letter case is ignored."""
    codes, labels = np.zeros(len(cells), np.int64), [""]
    for name in columns:
        distinct = Distinct.of(cells[name])
        texts = distinct.texts.tolist()
        codes, pairs = pd.factorize(codes * len(texts) + distinct.codes)
        labels = [f"{labels[pair // len(texts)]} {texts[pair % len(texts)]}".strip() for pair in pairs]
    _, first, merged = np.unique([identity(label) for label in labels], return_index=True, return_inverse=True)
    return merged[codes], [labels[index] for index in first]


def find_keys(
    cells: pd.DataFrame,
    timed: set[str],
    times: NDArray,
    numbers: NumberReader,
    sites: Sites | None,
    options: ReadOptions,
) -> Layout:
    """The layout but for its values. ``timed`` are the columns that give times."""
    free = [name for name in cells if name not in timed]
    coordinates = coordinate_columns(free, () if sites else options.coordinates)
    free = [name for name in free if name not in coordinates]

    named = [name for name in free if means(name, "parameter")]
    parameter = next((name for name in named if not numbers[name].is_numeric), next(iter(named), None))
    if options.parameter:
        parameter = pick(options.parameter, cells, "--parameter")
    elif not (options.value or first_meaning(free, "value") or (parameter and not numbers[parameter].is_numeric)):
        parameter = None
    keys = [parameter] if parameter else []
    if parameter and (unit := first_meaning(free, "unit")):
        units = cells[[parameter, unit]].drop_duplicates().map(text)
        units = units[units[unit] != ""].map(identity).drop_duplicates()
        keys += [unit] * bool(units[parameter].duplicated().any())  # one name in two units is two variables
    free = [name for name in free if name not in keys]

    if options.layout == "wide" or options.sensor == ["none"]:
        sensor = []
    elif options.sensor:
        sensor = [pick(name, cells, "--sensor") for name in options.sensor]
    else:
        sensor = _sensor(cells, free, keys, coordinates, times, numbers, sites)
    return Layout(sensor, keys, [], coordinates, options.layout == "wide")


def _sensor(
    cells: pd.DataFrame,
    free: list[str],
    keys: list[str],
    coordinates: list[str],
    times: NDArray,
    numbers: NumberReader,
    sites: Sites | None,
) -> list[str]:
    """The column that tells rows of one time apart, and that is named like stations or holds the listed ones."""
    moments = pd.factorize(times)[0] * (len(cells) + 1) + labels_of(cells, keys)[0]
    moments = pd.factorize(moments)[0]
    candidates = [[name] for name in free if means(name, "sensor") or not numbers[name].is_numeric]
    merits = []
    for columns in [*candidates, *([coordinates] if coordinates else [])]:
        codes, labels = labels_of(cells, columns)
        if len(labels) == len(cells) or not any(labels) or means(columns[0], "flag", "unit"):
            continue  # row numbers, or remarks
        apart = len(pd.unique(moments * len(labels) + codes))
        listed = bool(sites and (sites.find(labels)[0] >= 0).any())
        if listed or means(columns[0], "sensor") or (apart > 1.5 * (moments.max() + 1) and len(labels) <= apart / 2):
            merits.append(((round(apart / len(cells), 2), listed, means(columns[0], "sensor"), len(labels)), columns))
    return max(merits, key=lambda pair: pair[0])[1] if merits else []


def find_values(
    layout: Layout,
    cells: pd.DataFrame,
    timed: set[str],
    numbers: NumberReader,
    sites: Sites | None,
    options: ReadOptions,
) -> None:
    """Complete ``layout``."""
    free = [name for name in cells if name not in {*timed, *layout.sensor, *layout.parameter, *layout.coordinates}]
    if options.value or (layout.parameter and not layout.wide and first_meaning(free, "value")):
        valued = sorted(free, key=lambda name: (not numbers[name].is_numeric, identity(name) != "value"))
        layout.values = [pick(options.value, free, "--value") if options.value else str(first_meaning(valued, "value"))]
        return
    numeric = [name for name in free if numbers[name].is_numeric and not _counts_rows(name, numbers[name].values)]
    listed = (sites.find(numeric)[0] >= 0) if sites and not layout.sensor else np.zeros(len(numeric), bool)
    measured = [
        name
        for name, is_station in zip(numeric, listed, strict=True)
        if is_station or not means(name, "flag", "label", "unit", "year", "month", "day", "hour", "minute")
        if not (layout.sensor and (means(name, "sensor") or _describes_station(name, cells, layout, numbers)))
    ]
    if options.layout is None and not layout.sensor and options.sensor != ["none"]:
        layout.wide = bool(listed.any()) or _like_stations(measured, numbers, bool(layout.parameter))
    if layout.wide:  # a station's name may hold a word such as Alt or Code
        measured = [name for name in numeric if name in measured or (means(name, "label") and " " in name.strip())]
    if options.variables and not layout.wide and not layout.parameter:
        measured = list(dict.fromkeys(pick(name, free, "--variables") for name in options.variables))
    layout.values = measured
    require(
        any(np.isfinite(numbers[name].values).any() for name in measured),
        f"No column has readings; the others are {listing(measured or free) or 'none'}. Name them with --variables, "
        "and words that mean no reading with --missing.",
    )
    require(
        layout.wide or not layout.parameter or len(measured) == 1,
        f"The readings of each '{listing(layout.parameter)}' could be in {listing(measured)}; name one with --value.",
    )
    for name in measured:
        base, mark, _ = name.rpartition(" #")
        require(
            not (mark and base in cells), f"Two columns are named '{base}'; rename one, or choose with --variables."
        )


def _counts_rows(name: str, values: NDArray) -> bool:
    unnamed = identity(name) in ("no", "no.", "nr", "#", "index", "row") or name.startswith(("column ", "Unnamed: "))
    whole = bool((values == values.round()).all())
    if unnamed and whole and len(pd.unique(values)) == len(values):
        return True
    return whole and (unnamed or means(name, "time")) and (np.abs(np.diff(values)) == 1).mean() > 0.8


def _describes_station(name: str, cells: pd.DataFrame, layout: Layout, numbers: NumberReader) -> bool:
    values = pd.Series(numbers[name].values)
    if means(name, "quantity", "angle") or values.isna().any() or values.nunique() > len(values) / 3:
        return False
    spread = values.groupby(labels_of(cells, layout.sensor)[0]).nunique()
    return len(spread) > 1 and spread.max() == 1 and values.nunique() > 1


def _like_stations(names: list[str], numbers: NumberReader, has_parameter: bool) -> bool:
    """Whether the columns are several stations' readings of one thing: not named as quantities, and of like size."""
    if len(names) < 2 or sum(means(name, "quantity", "angle") for name in names) >= len(names) / 3:
        return False
    columns = [numbers[name].values for name in names]
    sizes = np.array([np.nanmedian(np.abs(each)) for each in columns if np.isfinite(each).any()] or [1])
    numbered = all(any(map(str.isdigit, name)) for name in names)
    return has_parameter or numbered or len(names) > 12 or bool(sizes.max() <= 10 * sizes.min())
