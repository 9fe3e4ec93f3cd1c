"""The plain baseline: FieldFormer's published size, written as its authors' recipe has it.

That is `nn.TransformerEncoder` in float32 with TF32 allowed, the math attention kernel, a per-item DataLoader, contexts
built by sorting in every step, and the loss read back in every step. Its layers and dropout are those of ours.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.data import DataLoader, TensorDataset

from ffbench.core.records import Observations

RADIUS, TOKENS, WIDTH, LAYERS, HEADS, DROPOUT = 3, 128, 128, 3, 4, 0.1


class Plain(nn.Module):
    """For one channel on the periodic unit square, with standardised ``record.values``."""

    def __init__(self, record: Observations, spacing: float) -> None:
        super().__init__()
        self.record, self.spacing = record, spacing
        self.log_gamma = nn.Parameter(torch.zeros(3))
        self.embed = nn.Sequential(nn.Linear(7, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, DROPOUT, "gelu", batch_first=True, norm_first=True)
        layer.dropout = nn.Dropout(0.0)  # ours has none within the feed-forward step
        self.encoder = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, 1))

    def forward(self, sensors: Tensor, steps: Tensor) -> Tensor:
        positions, lags = self.record.positions, torch.arange(-RADIUS, RADIUS + 1, device=steps.device)
        space = (positions - positions[sensors, None] + 0.5) % 1 - 0.5
        times = steps[:, None] + lags
        values = self.record.values[:, times.clamp(0, self.record.steps - 1), 0].transpose(0, 1)
        distance = space.norm(dim=-1)[..., None].expand_as(values)
        unusable = (
            values.isnan() | ((distance == 0) & (lags == 0)) | ((times < 0) | (times >= self.record.steps))[:, None]
        )
        nearest = distance.masked_fill(unusable, torch.inf).flatten(1).argsort(1)[:, :TOKENS]
        place = space.take_along_dim((nearest // len(lags))[..., None], 1) / (2 * self.spacing)
        offsets = torch.cat([place, lags[nearest % len(lags), None] / RADIUS], -1) * self.log_gamma.exp()
        squares = torch.stack([offsets[..., :2].square().sum(-1), offsets[..., 2].square()], -1)
        visible = ~unusable.flatten(1).gather(1, nearest)[..., None]
        readings = values.flatten(1).gather(1, nearest)[..., None].masked_fill(~visible, 0)
        tokens = self.encoder(self.embed(torch.cat([offsets, 1 / (1 + 16 * squares), readings, visible], -1)))
        return self.head(tokens.mean(1))[:, 0]


@contextmanager
def recipe() -> Iterator[None]:
    before = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("high" if torch.cuda.is_available() else before)
    with sdpa_kernel(SDPBackend.MATH):
        yield
    torch.set_float32_matmul_precision(before)


def training(model: Plain, batch_size: int) -> Iterator[float]:
    """Takes a step each time that it is advanced."""
    record, optimiser = model.record, torch.optim.AdamW(model.parameters(), 3e-4)
    loader = DataLoader(TensorDataset(*record.visible.nonzero().cpu().T), batch_size, shuffle=True, drop_last=True)
    while True:
        for batch in loader:
            sensors, steps = (part.to(record.values.device) for part in batch)
            with recipe():
                loss = (model.train()(sensors, steps) - record.values[sensors, steps, 0]).square().mean()
                optimiser.zero_grad()
                loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            yield loss.item()


@torch.no_grad()
def predict(model: Plain, sensors: Tensor, steps: Tensor) -> Tensor:
    device = model.record.values.device
    with recipe():
        loader = DataLoader(TensorDataset(sensors.cpu(), steps.cpu()), 1024)
        return torch.cat([model.eval()(*(part.to(device) for part in batch)).cpu() for batch in loader])
