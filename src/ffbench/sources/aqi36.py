"""AQI-36: a year of hourly PM2.5 at 36 Beijing stations, with its standard imputation protocol."""

import numpy as np
import pandas as pd
import xarray as xr

from ffbench.sources.base import READING, Role, Source
from ffbench.sources.downloads import local_file
from ffbench.sources.stations import hourly_dataset, read_columns

TEST_MONTHS = (3, 6, 9, 12)
VALIDATION_MONTHS = (2, 5, 8, 11)


class AQI36(Source):
    """Targets are the readings that ``pm25_ground`` has and ``pm25_missing`` lacks.

    Those of the test months are tested, and nothing from those months is trained on. Those in the last tenth of the
    validation months validate. As in the literature, the test sees ``pm25_missing`` and nothing more.

    The test's gaps were copied from the months that follow the test months, so only the validation months lend theirs.
    """

    def load(self) -> xr.Dataset:
        sites = read_columns(local_file("aqi36", "pm25_latlng.txt"), ["sensor_id"], ["longitude", "latitude"])
        sites = sites.set_index("sensor_id").rename(columns=str.capitalize)
        dataset, gapped = self._read("pm25_ground.txt", sites), self._read("pm25_missing.txt", sites)

        month = pd.Series(dataset["time"].dt.month.to_numpy())
        tested = month.isin(TEST_MONTHS).to_numpy()
        late = (
            month.groupby(month).cumcount(ascending=False) < month.groupby(month).transform("size") // 10
        ).to_numpy()
        validated = month.isin(VALIDATION_MONTHS).to_numpy() & late
        target = gapped["readings"].reindex_like(dataset).isnull().to_numpy()[..., 0]
        roles = np.select(
            [target & tested, ~target & tested, target & validated],
            [Role.TEST, Role.NONE, Role.VALIDATION],
            Role.TRAIN,
        )
        return dataset.assign(
            outage_role=(READING[:2], roles.astype(np.int8)),
            outage_context=(READING[:2], ~target),
            lends_gaps=("time", month.isin(VALIDATION_MONTHS).to_numpy()),
        )

    def _read(self, name: str, sites: pd.DataFrame) -> xr.Dataset:
        wide = read_columns(local_file("aqi36", name), ["datetime"], list(sites.index))
        wide["time"] = pd.to_datetime(wide.pop("datetime"), format="%Y/%m/%d %H:%M:%S")
        return hourly_dataset("aqi36", "aqi36", wide.melt("time", var_name="sensor", value_name="PM2.5"), sites)
