import json
from pathlib import Path

import pytest
from helpers import data, simulation

from ffbench.core.errors import FFBenchError
from ffbench.runner import configs


@pytest.mark.parametrize(
    "name", ["heat_kfold", "heat_kfold.yaml", "data/heat_kfold.yaml", "experiments/data/heat_kfold.yaml"]
)
def test_a_pair_is_resolved_by_name_or_path(name):
    assert configs.read_section("data", name) == data("Holdout", {"class_path": "ffbench.sources.Heat"}, folds=5)


@pytest.mark.parametrize(
    ("name", "regime", "source"),
    [
        ("own_holdout", "Holdout", "StationFiles"),
        ("pollution_sim_sensor_space", "SensorSpace", "PollutionSim"),
        ("delhi_pollution_outage", "Outage", "DelhiPollution"),
        ("aqi36_forecast", "Forecast", "AQI36"),
        ("data/swe.yaml", "FullField", "ShallowWater"),
    ],
)
def test_names_with_several_words(name, regime, source):
    assert configs.read_section("data", name) == data(regime, {"class_path": f"ffbench.sources.{source}"})


def test_a_users_dataset_pairs_too_and_a_file_of_the_whole_name_wins():
    Path("mine.yaml").write_text(json.dumps(data("Outage", simulation(), lengths=[2])))
    assert configs.read_section("data", "mine_forecast.yaml") == data("Forecast", simulation())
    Path("mine_forecast.yaml").write_text(json.dumps(data("Forecast", horizon=9)))
    assert configs.read_section("data", "mine_forecast.yaml")["init_args"]["horizon"] == 9


@pytest.mark.parametrize("name", ["heat_kfolds", "haet_kfold"])
def test_a_slip_in_either_half_gets_the_nearest_name(name):
    with pytest.raises(FFBenchError, match="such as heat_kfold"):
        configs.read_section("data", name)
