"""The layers that several models share."""

from ffbench.models.layers.attention import HIDDEN_KEY, Attention, Block, attend, attend_with_bias
from ffbench.models.layers.basic import masked_mean, mlp, with_flags
from ffbench.models.layers.precision import fast_precision, full_precision
from ffbench.models.layers.products import Linear
from ffbench.models.layers.warp import Warp

__all__ = [
    "HIDDEN_KEY",
    "Attention",
    "Block",
    "Linear",
    "Warp",
    "attend",
    "attend_with_bias",
    "fast_precision",
    "full_precision",
    "masked_mean",
    "mlp",
    "with_flags",
]
