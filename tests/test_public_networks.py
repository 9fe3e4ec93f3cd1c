from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Stations, needs_download, refusal

from ffbench.core.errors import FFBenchError
from ffbench.regimes import Forecast, Holdout, Outage, SensorSpace
from ffbench.sources import PublicNetwork, Source
from ffbench.sources.base import Role
from ffbench.sources.public_networks import NETWORKS

CUTS = Path(__file__).parents[2] / "shared/networks"
SHAPES = {
    "camp_fire": (134, 360),
    "catalonia": (87, 1096),
    "cookfarm": (42, 729),
    "croatia": (157, 366),
    "danube": (31, 41_352),
    "de_rb_2005": (69, 365),
    "hope_solar": (50, 3601),
    "irish_wind": (12, 6574),
    "metr_la_week": (207, 2016),
    "swiss_groundwater": (28, 11_323),
    "trentino": (59, 18_262),
}
EACH = [pytest.param(name, marks=needs_download(name)) for name in NETWORKS]


@cache
def loaded(name):
    return PublicNetwork(name).load()


class Loaded(Source):
    def __init__(self, name):
        self.name = name

    def load(self):
        return loaded(self.name)


def roles_of(regime, fold=0):
    present = regime.dataset["readings"].notnull().any("channel").to_numpy()
    return np.where(present, regime.split(present, fold), Role.NONE)


@pytest.mark.parametrize("name", EACH)
def test_matches_the_plain_tables_of_the_same_network(name):
    dataset = loaded(name)
    assert dataset["readings"].shape[:2] == SHAPES[name]
    if not CUTS.exists():
        pytest.skip("needs the plain tables")
    folders = list(CUTS.glob(f"{name}*"))
    assert folders
    for folder in folders:
        table = pd.read_csv(folder / "readings.csv.gz", index_col=0, parse_dates=True)
        if name == "catalonia":  # the plain table dates a day by its end, which moves the one after the absent day
            table = table.rename(
                index={pd.Timestamp(f"2018-10-{a}"): pd.Timestamp(f"2018-10-{b}") for a, b in [(13, 14), (14, 13)]}
            )
        sites = pd.read_csv(folder / "stations.csv")
        apart = sum(np.abs(sites[[axis]].to_numpy() - dataset[axis].to_numpy()) for axis in ("longitude", "latitude"))
        assert apart.min(1).max() < 3e-5
        own = dataset.isel(sensor=apart.argmin(1), channel=-1 if "rain" in folder.name else 0).sel(
            time=table.index.values
        )
        np.testing.assert_allclose(own["readings"].T, table, rtol=1e-5, atol=1e-4)
        if "elevation" in sites:
            np.testing.assert_allclose(own["static"].sel(static_name="elevation"), sites["elevation"], atol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("name", EACH)
def test_splits_in_every_regime_without_a_field(name):
    source = Loaded(name)
    for regime in (SensorSpace(source), Forecast(source), Holdout(source), Holdout(source, folds=5)):
        assert {Role.TRAIN, Role.VALIDATION, Role.TEST} <= set(np.unique(roles_of(regime)))
    roles = roles_of(Outage(source))
    assert (roles == Role.TEST).sum() / (roles != Role.NONE).sum() == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(
    ("name", "folds", "sizes", "first", "readings"),
    [
        pytest.param(*case, marks=needs_download(case[0]))
        for case in [
            ("croatia", "published", [20, 17, 11, 17, 19, 14, 12, 17, 12, 18], [8, 14, 22], 55_746),
            ("catalonia", "published", [22, 17, 18, 15, 15], [12, 15, 18], 92_320),
            ("de_rb_2005", "each", [1] * 69, [0], 23_230),
        ]
    ],
)
def test_published_folds_test_each_reading_once_and_see_all_other_folds(name, folds, sizes, first, readings):
    regime = Holdout(Loaded(name), folds=folds)
    roles = np.stack([roles_of(regime, fold) for fold in range(regime.folds)])
    tested, present = roles == Role.TEST, roles[0] != Role.NONE
    assert tested.any(2).sum(1).tolist() == sizes
    assert np.flatnonzero(tested[0].any(1))[:3].tolist() == first
    assert tested.sum() == tested.any(0).sum() == readings
    for own in roles:
        assert (own == Role.VALIDATION).any(1).sum() == round(sum(sizes) / 5)
        np.testing.assert_array_equal(regime.test_context(own), present & (own != Role.TEST))


def test_leaving_one_out_skips_silent_stations():
    regime = Holdout(Stations(), folds="each")
    tested = [np.flatnonzero((roles_of(regime, fold) == Role.TEST).any(1)).item() for fold in range(regime.folds)]
    assert tested == [0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 11]


def test_published_folds_need_a_dataset_that_has_them():
    with pytest.raises(FFBenchError, match="no published folds"):
        roles_of(Holdout(Stations(), folds="published"))


def test_absent_or_altered_files_name_the_cure(data_folder, capsys):
    command = ("fit", "--data", "irish_wind_kfold", "--model", "mean")
    assert "is missing. Run `ffbench download irish_wind`" in refusal(capsys, *command)
    (data_folder / "irish_wind").mkdir(parents=True)
    (data_folder / "irish_wind/wind.rda").write_text("cut short")
    assert "not the published file" in refusal(capsys, *command)
