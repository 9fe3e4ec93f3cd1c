"""The autoregression's fills in place of the hybrid's own first guess."""

import torch
from torch import Tensor

from ffbench.models.hybrid.first_guess import FirstGuess
from ffbench.models.var.start import FILLS

FILL_ALTERNATIVES = 2
FILL_FEATURES = FILL_ALTERNATIVES + 7


def with_fills(
    first: FirstGuess, features: Tensor, fills: Tensor | None, values: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The guess (B, S, W, C), its error's size in units of ``first.scale``, and ``features`` with the fills' added.

    Args:
        first: The hybrid's own guess, which stands wherever there is no fill.
        features: (B, S, W, C, K), with the other estimates first.
        fills: (B, S, W, C, :data:`FILLS`), on the warped scale.
        values: (B, S, W, C), the readings on that scale.
    """
    if fills is None:
        fills = values.new_full((*values.shape, FILLS), torch.nan)
    fill, other, high = fills.unbind(-1)
    known, seen, std = ~fill.isnan(), ~values.isnan(), (high - fill).clamp(min=0)
    guess = torch.where(known & ~seen, (fill + other) / 2, first.guess)
    spread = (std / first.scale).nan_to_num(1.0).clamp(0.02, 4)
    steps = guess.diff(dim=2, prepend=guess[:, :, :1], append=guess[:, :, -1:])
    surprise = values - fill
    sized = [first.guess - guess, other - fill, surprise, steps[:, :, :-1], steps[:, :, 1:]]
    plain = [(surprise / (std + 0.02 * first.scale)).asinh(), spread.log(), guess, known]
    added = torch.stack([*(part / first.scale for part in sized), *plain], -1).nan_to_num().clamp(-12, 12)
    estimates, others = added.tensor_split([FILL_ALTERNATIVES], -1)
    return guess, spread, torch.cat([estimates, features, others], -1)
