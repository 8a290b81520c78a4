"""A small U-Net that says what lies under the markers in a patch, and where markers are in an image."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from barehand_models.encoder import Images, conv_block

PATCH_PX = 32
RADIUS_PX = 4.0  # a patch is scaled so that its marker has this radius
STRIDE = 2  # of the marker map


class GuidedMRNet(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            nn.Conv2d(4, width, 4, STRIDE, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU(inplace=True)
        )
        self.middle = conv_block(width, 2 * width, stride=2)
        self.coarse = nn.Sequential(
            conv_block(2 * width, 3 * width, stride=2),
            conv_block(3 * width, 3 * width),
            conv_block(3 * width, 2 * width, kernel=1),
        )
        self.merge_middle = nn.Sequential(
            conv_block(2 * width, 2 * width), conv_block(2 * width, width, kernel=1)
        )
        self.merge_fine = conv_block(width, width)
        self.pixels = nn.Conv2d(2 * width, 4 * STRIDE**2, 1)
        self.markers = nn.Conv2d(width, 2, 1)
        nn.init.zeros_(self.pixels.weight)
        nn.init.constant_(self.markers.bias[:1], -4.0)  # type: ignore[index]

    def estimate(self, image: Images, guided: Float[Tensor, " batch"]) -> tuple[Tensor, Tensor, Tensor]:
        """Colours from 0 to 255, the logit of their opacity, and per cell a centre's logit and log radius."""
        colour = image.float().permute(0, 3, 1, 2)
        ones = torch.ones_like(colour[:, :1])
        x, y = (ones.cumsum(axis) - (PATCH_PX + 1) / 2 for axis in (3, 2))
        guide = guided[:, None, None, None] * (-(x.square() + y.square()) / (2 * RADIUS_PX) ** 2).exp()
        inputs = torch.cat([colour / 64 - 2, 2 * guide], dim=1).contiguous(memory_format=torch.channels_last)

        fine = self.fine(inputs)
        middle = self.middle(fine)
        middle = self.merge_middle(middle + F.interpolate(self.coarse(middle), scale_factor=2.0))
        merged = self.merge_fine(fine + F.interpolate(middle, scale_factor=2.0, mode="bilinear"))
        pixels = F.pixel_shuffle(self.pixels(torch.cat([merged, fine], dim=1)), STRIDE).float()
        # The fill starts from the surroundings, not from the marker, whose every edge it would have to undo.
        alpha_logits = 3 * pixels[:, 3:]
        with torch.autocast(image.device.type, enabled=False):
            return (
                _surroundings(colour, alpha_logits.detach()) + 32 * pixels[:, :3],
                alpha_logits,
                self.markers(merged.float()),
            )

    def forward(self, image: Images, guided: Tensor) -> tuple[Tensor, Tensor]:
        """RGBA to lay over the image, with alpha from 0 to 1; and per cell a marker's score and radius."""
        fill, alpha_logits, markers = self.estimate(image, guided)
        overlay = torch.cat([fill.clamp(0, 255), alpha_logits.sigmoid()], dim=1)
        found = torch.stack([markers[:, 0].sigmoid(), RADIUS_PX * markers[:, 1].exp()], dim=-1)
        return overlay.permute(0, 2, 3, 1), found


def _surroundings(colour: Tensor, alpha_logits: Tensor) -> Tensor:
    """Each pixel as the mean of the nearest pixels that are not marker."""
    clear = (-alpha_logits).sigmoid().square() + 1e-5
    level = torch.cat([colour * clear, clear], dim=1)
    pyramid = [level := F.avg_pool2d(level, 2) for _ in range(3)]
    blended = pyramid.pop()
    for level in reversed(pyramid):
        blended = level + 0.15 * F.interpolate(blended, scale_factor=2.0, mode="bilinear")
    return F.interpolate(blended[:, :3] / blended[:, 3:], scale_factor=2.0, mode="bilinear")
