"""The trivial baseline of the simulations. test_contract.py takes it through the leak test."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import data, fit, simulation, tiny_model

from ffbench.models import KnownForcing
from ffbench.physics.equations import HeatEquation
from ffbench.regimes import FullField
from ffbench.sources import Heat, PollutionSim


class Uniform(PollutionSim):
    def hidden_inputs(self):
        ones = torch.ones(self.grid, self.grid, dtype=torch.float64)
        return {"start": 0.3 * ones, "source_map": 2 * ones}


@pytest.mark.parametrize("name", ["heat", "pollution"])
def test_it_is_the_simulated_field_where_the_unknowns_are_uniform(name):
    np.save("level.npy", np.full((40, 40), 3.0))
    settings = {"grid": 40, "frames": 200, "duration": 0.8, "noise": 0.01}
    source = {
        "heat": Heat(**settings, start="level.npy", equation=HeatEquation(forcing_wavenumber=4)),
        "pollution": Uniform(**settings, inputs="generated", scheme="limited"),
    }[name]
    split = FullField(source, field_points=2000).current
    model = KnownForcing().fit(split.problem, split.training_record, split.validation)
    targets, everything = split.test_targets[-1], slice(None)
    truth = targets.truth(everything).values
    errors = model.predict(split.test_record, targets.queries(everything)).mean - truth
    assert errors.square().mean().sqrt() < 0.06 * truth.std()


@pytest.mark.parametrize(("regime", "is_scored"), [("FieldHoldout", True), ("SensorSpace", False)])
def test_runs_on_a_field_score_it(regime, is_scored):
    folder = fit("run", data(regime, simulation("ShallowWater")), tiny_model("mean"))
    assert ("forcing" in set(pd.read_csv(folder / "controls.csv")["model"])) == is_scored
