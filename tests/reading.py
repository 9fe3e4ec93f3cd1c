"""Reading and writing station files without a model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ffbench.core.errors import FFBenchError
from ffbench.io.reading.options import ReadOptions
from ffbench.io.reading.reader import read_stations
from ffbench.io.writing.filled_table import FilledTable

FILL = 7.5


def saved(table, name="in.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def typed(text, name="in.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return name


def read(files, sensors=None, **options):
    return read_stations(files, sensors, ReadOptions(**options))


def refused(message, files, sensors=None, **options):
    with pytest.raises(FFBenchError, match=message) as error:
        read(files, sensors, **options)
    assert "\n" not in str(error.value)


def names(stations):
    return [variable.name for variable in stations.variables]


def series(stations, name, sensor=0):
    """One station's readings of a variable that is no direction."""
    return pd.Series(stations.values[sensor, :, stations.channels.index(name)], stations.axis.times)


def estimates(stations):
    """The same estimate and interval everywhere."""
    return np.broadcast_to([FILL, FILL - 1, FILL + 1], (*stations.present.shape, 3)).copy()


def written(stations, filled=None, **options):
    """The cells of out.csv, as text."""
    table = FilledTable(stations, estimates(stations) if filled is None else filled, **options)
    table.save(Path("out.csv"), Path("out.flags.csv") if stations.layout.wide else None)
    separator = (stations.rows.sheets[0].separator or ",").replace(" ", ",")
    return pd.read_csv("out.csv", sep=separator, dtype=str, keep_default_na=False)
