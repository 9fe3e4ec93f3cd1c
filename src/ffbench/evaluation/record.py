"""The files of a run folder."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from ffbench.core.errors import FFBenchError, require
from ffbench.core.files import atomic, write_text
from ffbench.core.formulas import as_text, unguarded

FORMAT = 1
"""The version of run folders. Raise it only together with a tested migration."""
SWEEP_FILE = "sweep.json"


def require_format(found: object, path: Path) -> None:
    require(found == FORMAT, f"{path} has format {found}, and this ffbench reads format {FORMAT}; upgrade ffbench.")


def write_table(path: Path, table: pd.DataFrame, digits: int = 7) -> None:
    write_text(path, table.map(as_text).to_csv(index=False, float_format=f"%.{digits}g", lineterminator="\n"))


def read_table(path: Path) -> pd.DataFrame:
    names = dict.fromkeys(["dataset", "regime", "model", "variable", "metric"], unguarded)
    return pd.read_csv(path, converters=names)


def write_arrays(path: Path, arrays: xr.Dataset) -> None:
    with atomic(path) as scratch:
        arrays.to_netcdf(scratch, encoding={name: {"zlib": True, "complevel": 1} for name in arrays.data_vars})


def write_facts(folder: Path, facts: dict[str, Any]) -> None:
    """Write run.json. It comes last, so a folder that has it is complete."""
    write_text(folder / "run.json", json.dumps({"format": FORMAT, **facts}, indent=2, ensure_ascii=False) + "\n")


@dataclass(eq=False)
class Run:
    """A finished, scored run folder.

    Attributes:
        facts: run.json.
        scores: scores.csv.
        controls: The same for the controls that were scored beside the model.
    """

    folder: Path
    facts: dict[str, Any]
    scores: pd.DataFrame
    controls: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> Run:
        try:
            facts = json.loads((folder / "run.json").read_text(encoding="utf-8"))
            require_format(facts.get("format"), folder)
            return cls(folder, facts, read_table(folder / "scores.csv"), read_table(folder / "controls.csv"))
        except (OSError, ValueError) as error:
            raise FFBenchError(f"{folder} is not a whole run folder ({error}); restore it or move it away.") from error

    def arrays(self, name: str) -> xr.Dataset | None:
        """``predictions`` or ``field``, if the folder has it."""
        path = self.folder / f"{name}.nc"
        return xr.load_dataset(path) if path.exists() else None

    def table(self, name: str) -> pd.DataFrame | None:
        """``curve``, ``blocks`` or ``control_blocks``, if the folder has it."""
        path = self.folder / f"{name}.csv"
        return read_table(path) if path.exists() else None

    def curve(self) -> pd.DataFrame | None:
        return self.table("curve")

    @cached_property
    def sweep(self) -> dict[str, Any]:
        """For a run of a sweep, its ``budget`` and the settings that were ``varied``; otherwise empty."""
        path = self.folder / SWEEP_FILE
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
