"""FieldFormer-Gamma Field: the scales γ vary with the query's place and time."""

import math

from torch import Tensor, nn
from torch.nn import functional

from ffbench.models.fieldformer.model import FieldFormer
from ffbench.models.layers import mlp

FLOOR = 1e-3


class FieldFormerGamma(FieldFormer):
    """FieldFormer with γ(x, y, t) = softplus(MLP(x, y, t)) + ε, which starts at one everywhere."""

    name = "fieldformer_gamma"

    def build_gamma(self) -> None:
        last = nn.Linear(32, 3)
        nn.init.zeros_(last.weight)
        nn.init.constant_(last.bias, math.log(math.expm1(1 - FLOOR)))
        self.gamma_field = nn.Sequential(mlp(3, 32, 32), nn.GELU(), last)

    def gamma(self, coordinates: Tensor) -> Tensor:
        unit = self.problem.domain.to_unit(coordinates).clamp(0, 1)
        return functional.softplus(self.gamma_field(2 * unit - 1)) + FLOOR
