"""Models and regimes in a plain Lightning script, and the saved form that every path shares."""

import numpy as np
import pytest
import torch
from helpers import Stations, data, fit, run, score, stations, tiny_model, write_config
from hypothesis import given, settings
from hypothesis import strategies as st
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from ffbench.core.errors import FFBenchError
from ffbench.evaluation.callback import Evaluation
from ffbench.models import Budget, FieldFormer, Hybrid, Kriging, Model, Siren, Smoother
from ffbench.regimes import Outage, SensorSpace

pytestmark = pytest.mark.filterwarnings("ignore::lightning.fabric.utilities.warnings.PossibleUserWarning")
BUDGET = Budget(steps=11, batch_size=8, rounds=4)
MAKERS = {
    "fieldformer": lambda: FieldFormer(radius=2, width=16, budget=BUDGET),
    "hybrid": lambda: Hybrid(8, 6, 12, 1, budget=BUDGET),
    "kriging": lambda: Kriging(5),
}


@pytest.mark.parametrize("name", MAKERS)
def test_fit_test_predict_and_load(name):
    model, regime, evaluation = MAKERS[name](), Outage(Stations(), lengths=(2, 6)), Evaluation()
    checkpoints = ModelCheckpoint(monitor="val_rmse")
    trainer = Trainer(callbacks=[evaluation, checkpoints])
    trainer.fit(model, regime)
    assert trainer.global_step == model.budget.steps

    (metrics,) = trainer.test(model, regime, ckpt_path="best")
    (prediction,) = trainer.predict(model, regime)
    targets = regime.current.test_targets[0]
    errors = prediction.mean - targets.truth(slice(None)).values
    assert metrics["test_rmse"] == pytest.approx(errors.square().nanmean().sqrt().item(), rel=1e-4)
    assert evaluation.scores().query("variable == 'all' and metric == 'rmse'")["mean"].item() == pytest.approx(
        metrics["test_rmse"]
    )

    loaded = type(model).load_from_checkpoint(checkpoints.best_model_path)
    again = loaded.predict(regime.current.test_record, targets.queries(slice(None)))
    torch.testing.assert_close(vars(again), vars(prediction))
    assert Trainer(callbacks=[Evaluation()]).test(MAKERS[name](), regime, checkpoints.best_model_path) == [metrics]

    write_config("own", data("Outage", stations(), lengths=[2, 6]), model.describe())
    run("test", "--ckpt_path", checkpoints.best_model_path, "--config", "own.yaml", "--out", "scored")
    assert score("scored") == pytest.approx(metrics["test_rmse"], rel=1e-5)


def test_a_plain_script_trains_the_weights_of_the_command():
    config = tiny_model("fieldformer", steps=6)
    folder = fit("run", data("SensorSpace", stations()), config)
    trained = FieldFormer.load_from_checkpoint(folder / "last.ckpt", trusted=["helpers.Stations"])
    model = FieldFormer(**trained.settings)
    seed_everything(123)
    Trainer().fit(model, SensorSpace(Stations()))
    torch.testing.assert_close(model.state_dict(), trained.state_dict(), rtol=0, atol=0, equal_nan=True)


def test_misuse_is_named():
    model, trainer = Smoother(), Trainer()
    trainer.fit(model, SensorSpace(Stations()))
    trainer.save_checkpoint("smoother.ckpt")
    with pytest.raises(FFBenchError, match="fitted on other data"):
        Trainer().fit(model, SensorSpace(Stations(steps=90)))
    with pytest.raises(FFBenchError, match="Smoother"):
        Siren.load_from_checkpoint("smoother.ckpt")
    with pytest.raises(FFBenchError, match="not fitted"):
        Trainer().test(Siren(), SensorSpace(Stations()))


@settings(derandomize=True, deadline=None, max_examples=8, database=None)
@given(st.sampled_from(sorted(MAKERS)), st.integers(40, 90), st.integers(0, 1000))
def test_the_saved_form_gives_the_same_answers(tmp_path_factory, name, steps, seed):
    split = SensorSpace(Stations(steps=steps, noise=0.1), seed).current
    model = MAKERS[name]().fit(split.problem, split.training_record, split.validation)
    path = tmp_path_factory.mktemp("saved") / "model.ckpt"
    torch.save({"state_dict": model.state_dict(), "ffbench": model.history().to_plain()}, path)
    queries = split.test_targets[0].queries(slice(None))
    first, second = (each.predict(split.test_record, queries) for each in (model, Model.load_from_checkpoint(path)))
    np.testing.assert_array_equal(first.quantiles, second.quantiles)
    np.testing.assert_array_equal(first.mean, second.mean)
