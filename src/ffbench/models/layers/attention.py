"""Attention and the transformer layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ffbench.core.errors import require
from ffbench.models.layers.basic import masked_mean, mlp
from ffbench.models.layers.dropout import add_dropped
from ffbench.models.layers.dropout import dropout as dropped
from ffbench.models.layers.products import Linear, linear

HIDDEN_KEY = -3e4
"""The bias that hides a key. It is finite, which keeps a context with no keys free of NaN."""
LARGEST_TOTAL = 1e15
"""Of attention weights. It leaves their products with the values far within bfloat16's range."""


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, keep: Tensor | None, dropout: float = 0.0) -> Tensor:
    """Multi-head attention of (B, Q, D) on (B, K, D), ignoring the keys where ``keep`` (B, K) is false."""
    return attend_with_bias(query, key, value, heads, _hiding(keep, query.dtype), dropout)


def attend_with_bias(
    query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None, dropout: float = 0.0
) -> Tensor:
    """Multi-head attention whose scores (B, heads, Q, K) have ``bias`` added."""
    q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    return _mix(q, k, v, bias, dropout, q.shape[-1] ** -0.5).transpose(1, 2).flatten(2)


def _hiding(keep: Tensor | None, dtype: torch.dtype) -> Tensor | None:
    return None if keep is None else (~keep[:, None, None]).to(dtype) * HIDDEN_KEY


def _mix(q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None, dropout: float, scale: float) -> Tensor:
    """Attention on (B, heads, length, width), with the scores multiplied by ``scale``."""
    learned_bias = bias is not None and bias.requires_grad
    if not (q.is_cpu and (dropout or learned_bias or q.dtype == torch.bfloat16)):
        return functional.scaled_dot_product_attention(q, k, v, bias, dropout, scale=scale)
    scores = (q if scale == 1 else q * scale) @ k.mT  # here two plain products are faster
    return dropped((scores if bias is None else scores.add_(bias)).softmax(-1), dropout) @ v


def _mix_unshifted(q: Tensor, k: Tensor, v: Tensor, keep: Tensor | None) -> Tensor | None:
    """:func:`_mix` for predictions, with one pass over the scores: a softmax in bfloat16 is slower than the products.

    The exponentials are not shifted by their maximum, and the mask and the division are applied to the far smaller
    values and result. That is as exact while the totals are well within range; otherwise it returns None.
    """
    if keep is None:
        kept = torch.ones_like(v[..., :1])
    else:
        kept = (keep | ~keep.any(1, keepdim=True))[:, None, :, None].to(v.dtype)
        v = v * kept
    weights = (q @ k.mT).exp_()
    totals = weights @ kept
    least, most = totals.aminmax()
    if not 1 / LARGEST_TOTAL < least <= most < LARGEST_TOTAL:
        return None
    return weights @ v / totals


class Attention(nn.Module):
    """Attention with its four projections."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        require(heads > 0 and width % heads == 0, f"width ({width}) must be a multiple of heads ({heads}).")
        self.heads, self.dropout = heads, dropout
        self.query, self.key, self.value, self.out = (Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, keep: Tensor | None = None) -> Tensor:
        """(B, Q, D) from queries (B, Q, D) and keys and values (B, K, D). A batch size of 1 is shared."""
        batch = max(len(queries), len(keys), len(values))
        q, k, v = (part.expand(batch, -1, -1) for part in (self.query(queries), self.key(keys), self.value(values)))
        return self.out(attend(q, k, v, self.heads, keep, self.dropout if self.training else 0.0))

    def among(self, tokens: Tensor, keep: Tensor | None) -> Tensor:
        """Self-attention, with one product for queries, keys and values. The scores' scale goes into the weights."""
        scale = (tokens.shape[-1] // self.heads) ** -0.5
        weight = torch.cat([self.query.weight * scale, self.key.weight, self.value.weight])
        bias = torch.cat([self.query.bias * scale, self.key.bias, self.value.bias])
        parts = linear(tokens, weight, bias).unflatten(-1, (3, self.heads, -1)).unbind(2)
        q, k, v = (part.transpose(1, 2) for part in parts)
        dropout, mixed = self.dropout * self.training, None
        if q.is_cpu and q.dtype == torch.bfloat16 and not (self.training or q.requires_grad):
            mixed = _mix_unshifted(q, k, v, keep)
        if mixed is None:
            mixed = _mix(q, k, v, _hiding(keep, q.dtype), dropout, 1.0)
        return self.out(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    """A pre-norm transformer layer. With ``cross`` it attends to a memory rather than to its own tokens."""

    def __init__(self, width: int, heads: int, hidden: int, dropout: float = 0.0, cross: bool = False) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.memory_norm = nn.LayerNorm(width) if cross else None
        self.attention = Attention(width, heads, dropout)
        self.feed = nn.Sequential(nn.LayerNorm(width), mlp(width, hidden, width))
        self.dropout = dropout

    def forward(self, tokens: Tensor, keep: Tensor | None = None, memory: Tensor | None = None) -> Tensor:
        tokens = self._attended(tokens, keep, memory)
        return add_dropped(tokens, self.feed(tokens), self.dropout * self.training)

    def pooled(self, tokens: Tensor, keep: Tensor | None) -> Tensor:
        """The mean of the kept outputs. Without dropout the last linear layer comes after it, and so runs once."""
        if self.training and self.dropout:
            return masked_mean(self(tokens, keep), keep)
        tokens, (widen, activation, narrow) = self._attended(tokens, keep), self.feed[1].children()
        return masked_mean(tokens, keep) + narrow(masked_mean(activation(widen(self.feed[0](tokens))), keep))

    def _attended(self, tokens: Tensor, keep: Tensor | None, memory: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        if self.memory_norm is None:
            attended = self.attention.among(queries, keep)
        else:
            keys = self.memory_norm(memory)
            attended = self.attention(queries, keys, keys, keep)
        return add_dropped(tokens, attended, self.dropout * self.training)
