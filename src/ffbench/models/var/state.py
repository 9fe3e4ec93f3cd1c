"""Fitted values as NumPy arrays."""

from typing import Any

import numpy as np
import torch
from lightning_utilities import apply_to_collection

from ffbench.models.solved import Learned


class LearnedArrays(Learned):
    """Holds arrays in ``values``, and gives checkpoints tensors in their place.

    Attributes:
        kept: Whatever was last worked out from ``values``. Loading drops it.
    """

    kept: Any = None

    def get_extra_state(self) -> dict[str, Any]:
        return apply_to_collection(self.values, np.ndarray, torch.tensor)

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.values, self.kept = apply_to_collection(state, torch.Tensor, lambda tensor: tensor.cpu().numpy()), None
