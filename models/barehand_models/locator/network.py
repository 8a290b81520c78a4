"""For each cell of a whole image: whether a hand's centre is there, its box and its side."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from barehand_models.encoder import Encoder, Images, conv_block

STRIDE = 8
CANDIDATES = 4
TYPICAL_BOX_PX = 40.0


class Locator(nn.Module):
    def __init__(self, encoder: Encoder, width: int) -> None:
        super().__init__()
        self.encoder, self.neck, self.head = encoder, conv_block(width, width), nn.Conv2d(width, 5, 1)
        self.head.bias.data.copy_(torch.tensor([0, 0, 0, 0, -3.0]))  # type: ignore[union-attr]

    def cells(self, image: Images) -> Float[Tensor, "batch rows columns 5"]:
        """Box centre and side in pixels, then logits for a right hand and for a centre."""
        dx, dy, log_side, right, centre = self.head(self.neck(self.encoder(image))).float().unbind(1)
        x, y = cell_positions(centre)
        side = TYPICAL_BOX_PX * log_side.clamp(-4, 4).exp()
        return torch.stack([x + STRIDE * dx, y + STRIDE * dy, side, right, centre], dim=-1)

    def forward(self, image: Images) -> Float[Tensor, "batch candidates 5"]:
        """The best peaks, as box, chance of a right hand, and score."""
        cells = self.cells(image)
        scores = cells[..., 4].sigmoid()
        scores = scores * (scores == F.max_pool2d(scores[:, None], 3, 1, 1)[:, 0])
        best, where = scores.flatten(1).topk(CANDIDATES)
        chosen = cells.flatten(1, 2).gather(1, where[..., None].expand(-1, -1, 5))
        return torch.cat([chosen[..., :3], chosen[..., 3:4].sigmoid(), best[..., None]], dim=-1)


def cell_positions(like: Float[Tensor, "batch rows columns"]) -> tuple[Tensor, Tensor]:
    """Each cell's centre in pixels, for an image of any size."""
    ones = torch.ones_like(like)
    return (ones.cumsum(2) - 0.5) * STRIDE - 0.5, (ones.cumsum(1) - 0.5) * STRIDE - 0.5
