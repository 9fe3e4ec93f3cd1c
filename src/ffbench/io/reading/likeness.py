"""Whether the columns of a table that names no station are stations, or the variables of one."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ffbench.core.errors import require
from ffbench.io.reading.names import listing, means
from ffbench.io.reading.numbers import NINES
from ffbench.io.reading.profiles import Profile

MOST_VARIABLES = 200


def are_stations(columns: list[Profile], rows: NDArray, has_parameter: bool) -> bool:
    """Stations share a unit and a range of readings, and rise and fall together. Variables do not."""
    if len(columns) < 2 or len(columns) > MOST_VARIABLES:
        return len(columns) > 1
    names, units = [each.name for each in columns], {each.unit for each in columns if each.unit}
    physical = np.mean([each.is_quantity or (len(units) > 1 and each.physical) for each in columns])
    if physical >= 1 / 3:
        return False
    shapes = {re.sub(r"\d+", "0", re.sub(r"[^\W\d_]", "a", name)) for name in names}
    numbered = all("0" in shape for shape in shapes) and len(shapes) <= 1 + len(names) // 10
    numbered &= not re.fullmatch(r"(?i)(ch|chan|channel|field|var)[ _]?\d+", names[0])
    if has_parameter or numbered or all(means(name, "place") for name in names):
        return True
    table = pd.DataFrame({each.name: each.values(rows[:5000]) for each in columns})
    table = table.mask(np.isin(table, NINES[NINES >= 99])).dropna(axis=1, how="all")
    middle, sizes = table.median().median(), table.abs().quantile(0.9)
    overlapping = ((table.min() <= middle) & (middle <= table.max())).mean() >= 0.75
    like_size = sizes.quantile(0.9, "higher") <= 10 * sizes.quantile(0.1, "lower")
    correlation = table.corr(min_periods=5).where(~np.eye(table.shape[1], dtype=bool)).median().median()
    together = correlation > (0.6 if len(names) < 6 else 0.25)
    if like_size and (overlapping or together or len(table) < 12):
        return True
    if len(names) > 12 and (together or ((like_size or overlapping) and not physical)):
        return True
    require(
        physical or not (like_size or len(names) > 12 or ((together or overlapping) and len(names) > 2)),
        f"The columns {listing(names, 3)} could be stations, or one station's variables; "
        "pass --layout wide or --layout long.",
    )
    return False
