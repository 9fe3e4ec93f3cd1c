"""Writing a table of ffbench's own layout, with the separator and decimal mark of the user's files."""

from pathlib import Path

import pandas as pd

from ffbench.core.errors import require
from ffbench.io.reading.stations import Stations
from ffbench.io.writing import table_files


def table_path(out: str | Path) -> Path:
    """Refuses a name that asks for no table."""
    is_table = Path(out).suffix.lower() in table_files.FORMATS
    require(is_table, f"-o {out} must end in .csv, .csv.gz, .tsv, .xlsx or .parquet.")
    return Path(out)


def write_like(path: Path, table: pd.DataFrame, stations: Stations) -> None:
    table_files.write_table(path, table, stations.rows.sheets[0].separator, stations.decimal)
