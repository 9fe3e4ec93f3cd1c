"""Telling from its readings what kind of quantity a variable is, and which variables are always in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.names import identity, listing
from ffbench.io.reading.variables import KINDS, Variable, channel_slices

LEAST_READINGS = 30
"""Fewer show no kind and no order."""
LEAST_ZEROS = 0.1
MOST_CODES = 100


def kinds_by_name(kinds: Mapping[str, str] | Sequence[str]) -> Mapping[str, str]:
    """From a mapping, or from words of the form NAME=KIND."""
    if isinstance(kinds, Mapping):
        return kinds
    return {each.rpartition("=")[0]: each.rpartition("=")[2] for each in ([kinds] if isinstance(kinds, str) else kinds)}


def with_kinds(variables: list[Variable], values: NDArray, chosen: Mapping[str, str]) -> list[Variable]:
    """``variables`` with the kinds that the user has ``chosen`` by name, or else that ``values`` (S, T, C) show."""
    names = [variable.name for variable in variables if not variable.turn]
    for name, kind in chosen.items():
        require(kind in KINDS, f"There is no kind '{kind}'; --kinds takes NAME=KIND, with one of {', '.join(KINDS)}.")
        require(identity(name) in map(identity, names), f"--kinds names '{name}'; choose from {listing(names)}.")
    wanted, found = {identity(name): kind for name, kind in chosen.items()}, []
    for variable, part in zip(variables, channel_slices(variables), strict=True):
        series = values[..., part.start]
        kind = variable.kind if variable.turn else wanted.get(identity(variable.name)) or kind_of(series)
        codes = np.unique(series[~np.isnan(series)]).tolist() if kind == "codes" else []
        require(
            len(codes) <= 10 * MOST_CODES, f"{variable.name} has {len(codes):,} values, too many for codes; drop that."
        )
        found.append(replace(variable, kind=kind, codes=tuple(codes)))
    return found


def kind_of(series: NDArray) -> str:
    """One of :data:`KINDS`, for readings (S, T) with NaN in the gaps."""
    series = series[:: max(series.size // 2_000_000, 1)]
    by_station = [own[~np.isnan(own)] for own in series]
    readings, changes = np.concatenate(by_station), np.concatenate([np.diff(own) for own in by_station])
    if len(readings) < LEAST_READINGS or not changes.any():
        return "continuous"
    rises, falls = (changes > 0).sum(), (changes < 0).sum()
    if rises >= LEAST_READINGS // 2 and falls <= rises // 50:  # a meter is sometimes reset
        return "cumulative"
    if _are_codes(readings):
        return "codes"
    has_zeros = (readings == 0).mean() > LEAST_ZEROS
    return "intermittent" if readings.min() == 0 and has_zeros else "continuous"


def _are_codes(readings: NDArray) -> bool:
    """Whole numbers that recur, and are either very few or leave most of the numbers between them unused."""
    values, counts = np.unique(readings, return_counts=True)
    if len(values) > MOST_CODES or (values % 1).any() or len(readings) < 10 * len(values):
        return False
    common = values[counts >= max(len(readings) // 200, 3)]
    if len(common) < 2 or counts[np.isin(values, common)].sum() < 0.95 * len(readings):
        return False
    unit = np.gcd.reduce(np.diff(values).astype(np.int64))
    return len(values) <= 4 or len(common) <= (np.ptp(common) / unit + 1) / 2


def ordered_pairs(variables: list[Variable], values: NDArray) -> list[tuple[int, int]]:
    """The variables (lower, upper) of which the first never exceeds the second, though their ranges overlap.

    They are sorted so that the pairs of a chain, such as minimum, mean and maximum, come from the lowest up.
    """
    parts = zip(variables, channel_slices(variables), strict=True)
    columns = {
        index: values[..., part.start] for index, (each, part) in enumerate(parts) if not (each.turn or each.codes)
    }
    glimpse = (
        slice(None),
        slice(None, None, max(values[..., 0].size // 2000, 1)),
    )  # which rules out most pairs cheaply
    pairs = [
        (lower, upper)
        for lower, below in columns.items()
        for upper, above in columns.items()
        if variables[lower].highest > variables[upper].lowest
        and lower != upper
        and not (below[glimpse] > above[glimpse]).any()
        and not (below > above).any()
        and (below < above).sum() >= LEAST_READINGS
    ]
    under = {index: sum(upper == index for _, upper in pairs) for index in columns}
    return sorted(pairs, key=lambda pair: under[pair[1]])


def describe(variables: list[Variable], pairs: list[tuple[int, int]]) -> dict[str, str]:
    """The lines that the summary gains."""
    kinds = "; ".join(f"{each.name}: {'direction' if each.turn else each.kind}" for each in variables)
    orders = listing([f"{variables[lower].name} ≤ {variables[upper].name}" for lower, upper in pairs], 8)
    return {"Kinds": kinds} | ({"Order": orders} if pairs else {})
