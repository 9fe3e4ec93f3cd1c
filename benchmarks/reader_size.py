"""The processor time and peak memory of reading a table and writing it filled, without a model.

Usage: python benchmarks/reader_size.py {long,wide} STATIONS STEPS
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ffbench.core.errors import FFBenchError
from ffbench.io.reading.reader import read_stations
from ffbench.io.writing.filled_table import FilledTable


def make(path: Path, layout: str, count: int, steps: int) -> None:
    """Readings with two decimals, of which a tenth are missing: as empty cells if wide, and as absent rows if long."""
    rng = np.random.default_rng(0)
    values = rng.gamma(2, 30, (count, steps)).round(2)
    gaps = rng.random(values.shape) < 0.1
    names, times = [f"S{index}" for index in range(count)], pd.date_range("2000", periods=steps, freq="h", unit="s")
    if layout == "wide":
        columns = {name: pa.array(row, mask=gap) for name, row, gap in zip(names, values, gaps, strict=True)}
        table = pa.table({"time": times} | columns)
    else:
        sensor, step = np.nonzero(~gaps)
        table = pa.table({"station": pa.array(names).take(sensor), "time": times[step], "pm25": values[~gaps]})
    pyarrow.csv.write_csv(table, path)


def peak() -> int:
    """In bytes, on Linux."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def measure(path: Path, size: int) -> None:
    start, base = time.process_time(), peak()
    try:
        stations = read_stations(path)
    except FFBenchError as error:
        print(f"refused in {time.process_time() - start:.1f} s: {error}")
        return
    shape = stations.present.shape
    print(f"read in {time.process_time() - start:.1f} s, {(peak() - base) / size:.0f} bytes a value")
    start, estimates = time.process_time(), np.broadcast_to([51.23, 40.5, 66.75], (*shape, 3))
    flags = path.with_name("flags.csv") if stations.layout.wide else None
    FilledTable(stations, estimates).save(path.with_name("out.csv"), flags)
    print(f"written in {time.process_time() - start:.1f} s, {(peak() - base) / size:.0f} bytes a value at the peak")


if __name__ == "__main__":
    layout, count, steps = sys.argv[1], *map(int, sys.argv[2:])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "in.csv"
        maker = multiprocessing.get_context("fork").Process(target=make, args=(path, layout, count, steps))
        maker.start()  # in a process of its own, so that its memory is not counted
        maker.join()
        measure(path, count * steps)
