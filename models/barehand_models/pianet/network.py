"""A crop to one 3D heat map per joint, and their integrals to millimetres."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from barehand_models import heatmaps
from barehand_models.encoder import Encoder, Images, conv_block
from barehand_models.geometry.skeleton import JOINT_COUNT

DEPTH_SPAN_MM = 440.0  # the heat maps' depth, centred on the wrist
TYPICAL_CROP_MM = 220.0


class Estimate(NamedTuple):
    log_volumes: Float[Tensor, "batch 21 depth rows columns"]
    maps: Float[Tensor, "batch 21 rows columns"]
    uv: Float[Tensor, "batch 21 2"]
    joints_mm: Float[Tensor, "batch 21 3"]
    right_logits: Float[Tensor, " batch"]


def lift(
    uv: Float[Tensor, "batch 21 2"],
    depth_mm: Float[Tensor, "batch 21"],
    crop_mm: Float[Tensor, " batch"],
    ray: Float[Tensor, "batch 3"],
) -> Float[Tensor, "batch 21 3"]:
    """Joints from the wrist, exact under perspective. `crop_mm` is the crop's side at the wrist's depth."""
    depth = (depth_mm - depth_mm[:, :1])[..., None]
    directions = ray[:, None, :2] + uv * ray[:, None, 2:]
    return torch.cat([(uv - uv[:, :1]) * crop_mm[:, None, None] + directions * depth, depth], dim=-1)


class PiaNet(nn.Module):
    def __init__(self, encoder: Encoder, width: int, depth_cells: int, sigma_cells: float) -> None:
        super().__init__()
        self.encoder, self.depth_cells, self.sigma_cells = encoder, depth_cells, sigma_cells
        self.context = nn.Sequential(nn.Linear(width + 3, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        self.head = nn.Sequential(conv_block(width, width), nn.Conv2d(width, JOINT_COUNT * depth_cells, 1))
        self.log_crop_size = nn.Linear(width, 1)
        self.side = nn.Linear(width, 1)
        nn.init.zeros_(self.log_crop_size.weight)

    def estimate(self, image: Images, ray: Float[Tensor, "batch 3"]) -> Estimate:
        features = self.encoder(image)
        context = self.context(torch.cat([features.mean((2, 3)).float(), ray], dim=1))
        logits = self.head(features + context[..., None, None]).contiguous().float()
        rows, columns = int(logits.shape[2]), int(logits.shape[3])
        log_volumes = logits.view(-1, JOINT_COUNT, self.depth_cells * rows * columns).log_softmax(-1)
        log_volumes = log_volumes.view(-1, JOINT_COUNT, self.depth_cells, rows, columns)
        volumes = log_volumes.exp()
        maps = volumes.sum(2)
        uv, depth_mm = heatmaps.integral(maps), DEPTH_SPAN_MM * heatmaps.expectation(volumes.sum((3, 4)))
        crop_mm = TYPICAL_CROP_MM * (0.2 * self.log_crop_size(context)[:, 0].float()).exp()
        return Estimate(
            log_volumes, maps, uv, lift(uv, depth_mm, crop_mm, ray), self.side(context)[:, 0].float()
        )

    def forward(self, image: Images, ray: Tensor, right: Tensor) -> tuple[Tensor, ...]:
        """The side is not used: the network tells it from the image."""
        found = self.estimate(image, ray)
        return (
            found.uv,
            found.joints_mm,
            heatmaps.sharpness(found.maps, self.sigma_cells),
            found.right_logits.sigmoid(),
        )
