"""The scale on which a channel is modelled, and the way back to its units."""

import math

import torch
from torch import Tensor

from ffbench.core.records import MEDIAN, QUANTILES
from ffbench.models.gp.kernel import TINY
from ffbench.models.gp.surface import Estimate
from ffbench.models.solved import Learned

NORMAL = torch.special.ndtri(QUANTILES.double())
LEAST_SKEWNESS = 0.5
LEAST_DRY_SHARE = 0.2
EVEN_BLEND = (0.5, 0.5, 0.0)
BLEND_PRIOR_STATIONS = 10
"""How many stations' worth of weight the even blend has against the fitted one."""


class Scale(Learned):
    """Square roots for positive, skewed readings, such as rain and concentrations; otherwise standard scores.

    The square of an estimated root is too low, and a weighted sum of the readings themselves spreads peaks too far. So
    the estimate is a blend of the two, with the weights that do best when each station is left out.
    """

    def __init__(self) -> None:
        super().__init__()
        self.values = {"rooted": False, "centre": 0.0, "unit": 1.0, "floor": -math.inf}
        self.values |= {"blend": list(EVEN_BLEND), "multipliers": NORMAL.tolist()}

    def choose(self, readings: Tensor) -> None:
        """From training ``readings`` of any shape, with NaN."""
        readings = readings[~readings.isnan()]
        mean, std = readings.mean().item(), readings.std(correction=0).item()
        is_positive = mean > 0 and (readings < 0).double().mean() < 0.01
        nears_zero = (readings < mean / 3).double().mean() > 0.001  # unlike heads or pressures, whose zero is arbitrary
        rooted = bool(is_positive and nears_zero and (readings - mean).pow(3).mean() > LEAST_SKEWNESS * std**3)
        self.values = Scale().values | {
            "rooted": rooted,
            "centre": 0.0 if rooted else mean,
            "unit": mean if rooted else std or 1.0,
            # Temperatures that happen to be positive in the record may well be negative on a mountain.
            "floor": 0.0 if rooted or readings.min() == 0 else -math.inf,
        }

    @property
    def slope(self) -> float:
        """How far a typical reading moves for one unit of the modelled value."""
        return self.values["unit"] * (2 if self.values["rooted"] else 1)

    def forward(self, readings: Tensor) -> Tensor:
        scaled = (readings - self.values["centre"]) / self.values["unit"]
        return scaled.clamp(min=0).sqrt() if self.values["rooted"] else scaled

    def calibrate(self, left_out: Estimate, readings: Tensor) -> None:
        """Set the blend and the quantiles from the estimates of ``readings`` (S, U) that did not use their station."""
        from scipy.optimize import nnls

        seen = ~readings.isnan()
        left_out, values = left_out[seen], self.forward(readings[seen])
        if self.values["rooted"]:
            terms, target = _terms(left_out), values.square()
            if (values == 0).double().mean() > LEAST_DRY_SHARE:
                blend = torch.linalg.lstsq(terms, target[:, None], driver="gelsd").solution[:, 0]
            else:
                blend = terms.new_tensor([*nnls(terms[:, :2].numpy(), target.numpy())[0], 0.0])
            trust = len(readings) / (len(readings) + BLEND_PRIOR_STATIONS)
            self.values["blend"] = terms.new_tensor(EVEN_BLEND).lerp(blend, trust).tolist()
        scores = (values - left_out.values).abs() / left_out.variance.clamp(min=TINY).sqrt()
        levels = (2 * QUANTILES.double() - 1).abs()
        multipliers = scores.quantile(levels) * NORMAL.sign()
        multipliers[MEDIAN] = 0
        if multipliers[-1] > 0:
            self.values["multipliers"] = multipliers.tolist()

    def inverse(self, estimate: Estimate) -> tuple[Tensor, Tensor]:
        """The mean (N,) and quantiles (N, 19) in the channel's units, at places without a station."""
        quantiles = self._quantiles(estimate, NORMAL.new_tensor(self.values["multipliers"]))
        if not self.values["rooted"]:
            return quantiles[:, MEDIAN].clone(), quantiles
        blended = _terms(estimate) @ NORMAL.new_tensor(self.values["blend"])
        return self.values["unit"] * blended.clamp(min=0), quantiles

    def inverse_at_stations(self, estimate: Estimate) -> tuple[Tensor, Tensor]:
        """The same in a station's own series."""
        quantiles = self._quantiles(estimate, NORMAL)
        return quantiles.mean(1) if self.values["rooted"] else quantiles[:, MEDIAN], quantiles

    def _quantiles(self, estimate: Estimate, multipliers: Tensor) -> Tensor:
        quantiles = torch.addr(estimate.values[:, None], estimate.variance.clamp(min=TINY).sqrt(), multipliers)
        if self.values["rooted"]:
            quantiles.clamp_(min=0).square_()
        return quantiles.mul_(self.values["unit"]).add_(self.values["centre"]).clamp_(min=self.values["floor"])


def _terms(estimate: Estimate) -> Tensor:
    """(N, 3): the weighted sum of the readings, the square of that of their roots, and that root itself."""
    root = estimate.values.clamp(min=0)
    return torch.stack([estimate.squares.clamp(min=0), root.square(), root], 1)
