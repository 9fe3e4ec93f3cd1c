"""Series at listed points as CSV, with a row for each point and step."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ffbench.core.formulas import as_text
from ffbench.io.maps.content import PLACES_AT_ONCE, VALUES_AT_ONCE, Content


def write_csv(path: Path, content: Content) -> None:
    places, stamps = content.places, content.stamps
    assert places.names
    size = max(min(VALUES_AT_ONCE // len(stamps), PLACES_AT_ONCE), 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        for (where,) in places.tiles(size):
            part = replace(content, places=places.part(where))
            columns = {"point": np.repeat([as_text(name) for name in places.names[where]], len(stamps))}
            columns |= dict(zip(places.labels, (axis.repeat(len(stamps)) for axis in part.places.axes), strict=True))
            columns["time"] = np.tile(stamps, len(part.places))
            for quantity in content.quantities:
                for layer, values in zip(quantity.layers, part.array(quantity), strict=True):
                    columns[as_text(quantity.name + layer.ending)] = values.T.ravel()
            pd.DataFrame(columns).to_csv(file, header=where.start == 0, index=False, lineterminator="\n")
