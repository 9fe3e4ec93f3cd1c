import numpy as np
import pytest
import torch
from scipy import stats

from ffbench.core.records import Prediction
from ffbench.evaluation.bootstrap import block_table, score_table
from ffbench.evaluation.metric import BlockErrors
from ffbench.regimes.targets import Truth


def scored(prediction, values, blocks, clean=None):
    metric = BlockErrors(100, values.shape[1])
    metric.update(prediction, Truth(values, clean, blocks))
    table = score_table(block_table(metric.compute().numpy(), list("ab"[: values.shape[1]])))
    return table.set_index(["variable", "metric"])


def test_scores_of_a_case_worked_by_hand():
    values, clean = torch.tensor([[3, torch.nan], [-4, 2]]), torch.tensor([[2.0, 0], [-2, 2]])
    table = scored(Prediction(torch.zeros(2, 2)), values, torch.tensor([0, 1]), clean)
    assert table["mean"]["a"].to_dict() == pytest.approx(
        {"rmse": 12.5**0.5, "mae": 3.5, "rmse_clean": 2, "noise_floor": 2.5**0.5}
    )
    assert table["mean"]["all", "rmse"] == pytest.approx((29 / 3) ** 0.5)
    assert table["n"].xs("mae", level="metric").tolist() == [2, 1, 3]


@pytest.mark.parametrize("seed", range(3))
def test_the_bootstrap_resamples_blocks_as_scipy_does(seed):
    rng = np.random.default_rng(seed)
    errors = rng.normal(size=(100, 50)) * rng.lognormal(0, 0.5, (100, 1))  # points within a block are dependent
    values = torch.tensor(errors.reshape(-1, 1))
    ours = scored(Prediction(torch.zeros_like(values)), values, torch.arange(5000) // 50).loc["all", "rmse"]
    theirs = stats.bootstrap([(errors**2).mean(1)], lambda x, axis: x.mean(axis) ** 0.5, method="percentile", rng=rng)
    assert ours["std"] == pytest.approx(theirs.standard_error, rel=0.08)
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(theirs.confidence_interval), rel=0.025)


def test_interval_scores_of_a_calibrated_gaussian():
    values = 2 * torch.randn(50_000, 1, generator=torch.Generator().manual_seed(0))
    prediction = Prediction.gaussian(torch.zeros_like(values), torch.full_like(values, 2))
    table = scored(prediction, values, torch.arange(50_000) % 100)["mean"]["all"]
    assert table["coverage"] == pytest.approx(0.9, abs=0.005)
    assert table["width"] == pytest.approx(2 * 2 * 1.644854)
    # At its true quantile, a Gaussian's expected quantile loss is σ times the standard density there.
    expected = 2 * 2 * stats.norm.pdf(stats.norm.ppf(np.arange(1, 20) / 20)).mean()
    assert table["crps"] == pytest.approx(expected, rel=0.01)
