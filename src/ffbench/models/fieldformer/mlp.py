"""FieldFormer-MLP: the ablation without attention."""

from torch import Tensor, nn

from ffbench.models.fieldformer.model import FieldFormer
from ffbench.models.layers import masked_mean, mlp


class FieldFormerMLP(FieldFormer):
    """FieldFormer with the attention taken out of each layer. Tokens, pooling, head and loss are the same."""

    name = "fieldformer_mlp"

    def build_encoder(self) -> None:
        def layer() -> nn.Module:
            feed = mlp(self.width, 2 * self.width, self.width)
            return nn.Sequential(nn.LayerNorm(self.width), feed, nn.Dropout(self.dropout))

        self.blocks = nn.ModuleList(layer() for _ in range(self.layers))

    def pool(self, tokens: Tensor, visible: Tensor | None) -> Tensor:
        for block in self.blocks:
            tokens = tokens + block(tokens)
        return masked_mean(tokens, visible)
