"""Attention and the transformer layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ffbench.core.errors import require
from ffbench.models.layers.basic import masked_mean, mlp
from ffbench.models.layers.dropout import dropout as dropped

HIDDEN_KEY = -3e4
"""The bias that hides a key. It is finite, which keeps a context with no keys free of NaN."""


def attend(query: Tensor, key: Tensor, value: Tensor, heads: int, keep: Tensor | None, dropout: float = 0.0) -> Tensor:
    """Multi-head attention of (B, Q, D) on (B, K, D), ignoring the keys where ``keep`` (B, K) is false."""
    bias = None if keep is None else (~keep[:, None, None]).to(query.dtype) * HIDDEN_KEY
    return attend_with_bias(query, key, value, heads, bias, dropout)


def attend_with_bias(
    query: Tensor, key: Tensor, value: Tensor, heads: int, bias: Tensor | None, dropout: float = 0.0
) -> Tensor:
    """Multi-head attention whose scores (B, heads, Q, K) have ``bias`` added."""
    q, k, v = (part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in (query, key, value))
    learned_bias = bias is not None and bias.requires_grad
    if q.is_cpu and (dropout or learned_bias or q.dtype == torch.bfloat16):  # here two plain products are faster
        scores = (q * q.shape[-1] ** -0.5) @ k.mT
        mixed = dropped((scores if bias is None else scores.add_(bias)).softmax(-1), dropout) @ v
    else:
        mixed = functional.scaled_dot_product_attention(q, k, v, bias, dropout)
    return mixed.transpose(1, 2).flatten(2)


class Attention(nn.Module):
    """Attention with its four projections."""

    def __init__(self, width: int, heads: int, dropout: float = 0.0) -> None:
        super().__init__()
        require(heads > 0 and width % heads == 0, f"width ({width}) must be a multiple of heads ({heads}).")
        self.heads, self.dropout = heads, dropout
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, keep: Tensor | None = None) -> Tensor:
        """(B, Q, D) from queries (B, Q, D) and keys and values (B, K, D). A batch size of 1 is shared."""
        batch = max(len(queries), len(keys), len(values))
        q, k, v = (part.expand(batch, -1, -1) for part in (self.query(queries), self.key(keys), self.value(values)))
        return self.out(attend(q, k, v, self.heads, keep, self.dropout if self.training else 0.0))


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
        return tokens + dropped(self.feed(tokens), self.dropout * self.training)

    def pooled(self, tokens: Tensor, keep: Tensor) -> Tensor:
        """The mean of the kept outputs. In prediction the last linear layer comes after it, and so runs once."""
        if self.training:
            return masked_mean(self(tokens, keep), keep)
        tokens, (widen, activation, narrow) = self._attended(tokens, keep), self.feed[1].children()
        return masked_mean(tokens, keep) + narrow(masked_mean(activation(widen(self.feed[0](tokens))), keep))

    def _attended(self, tokens: Tensor, keep: Tensor | None, memory: Tensor | None = None) -> Tensor:
        queries = self.norm(tokens)
        keys = queries if self.memory_norm is None else self.memory_norm(memory)
        return tokens + dropped(self.attention(queries, keys, keys, keep), self.dropout * self.training)
