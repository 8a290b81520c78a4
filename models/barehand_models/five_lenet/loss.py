"""The parts of the paper's equation 8, and one for the hand's side. Each uses the labels that a row has."""

import torch
import torch.nn.functional as F
from torch import Tensor

from barehand_models import heatmaps
from barehand_models.five_lenet.canonical import Joints, Rotation, to_canonical
from barehand_models.five_lenet.network import STRIDE, Estimate, FiveLENet, Maps, Sizes
from barehand_models.geometry.skeleton import LITTLE_MCP, MIDDLE_MCP, MIDDLE_PIP, WRIST
from barehand_models.pose import side_loss
from barehand_models.task import Batch, masked_mean

FRAME_JOINTS = [WRIST, MIDDLE_MCP, MIDDLE_PIP, LITTLE_MCP]


def loss_parts(network: FiveLENet, found: Estimate, batch: Batch) -> dict[str, Tensor]:
    sizes, groups = network.sizes, network.group_joints
    targets, has_uv = heatmaps.gaussian_map(batch["uv"], sizes.cells, sizes.sigma_cells), batch["has_uv"]
    canonical, rotation = to_canonical(batch["joints_mm"], batch["right"])
    has_mm = batch["has_mm"] & batch["has_mm"][:, FRAME_JOINTS].all(dim=1, keepdim=True)
    has_frame = has_mm[:, WRIST]

    def pose_loss(pose: tuple[Joints, Rotation], joints: list[int] | slice) -> Tensor:
        distances = (pose[0] - canonical[:, joints]).norm(dim=-1)
        turns = (pose[1] - rotation).flatten(1).norm(dim=-1)
        return masked_mean(distances, has_mm[:, joints]) + masked_mean(turns, has_frame)

    group_maps = [
        _stages_loss(stages, targets[:, joints], has_uv[:, joints], sizes)
        for stages, joints in zip(found.group_stages, groups, strict=True)
    ]
    group_poses = [pose_loss(pose, joints) for pose, joints in zip(found.group_poses, groups, strict=True)]
    return {
        "mask": _mask_loss(found.mask_logits, batch),
        "side": side_loss(found.right_logits, batch),
        "hand_2d": _stages_loss(found.hand_stages, targets, has_uv, sizes),
        "fingers_2d": torch.stack(group_maps).mean(),
        "fingers_3d": torch.stack(group_poses).mean(),
        "hand_3d": pose_loss(found.pose, slice(None)),
    }


def _mask_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Summed along a row of cells: the paper's sum over all of them grows with the crop's area."""
    hand = F.avg_pool2d(batch["mask"][:, None] / 255, STRIDE)
    entropy = F.cross_entropy(logits.float(), torch.cat([1 - hand, hand], dim=1), reduction="none")
    return masked_mean(entropy.sum(2).mean(1), batch["has_mask"])


def _stages_loss(stages: list[Maps], targets: Maps, valid: Tensor, sizes: Sizes) -> Tensor:
    raw, targets = torch.stack(stages).flatten(3).float(), targets.flatten(2)
    if sizes.heatmap_loss == "l2":
        return masked_mean((raw - targets / heatmaps.peak_of(sizes.sigma_cells)).norm(dim=-1), valid)
    return masked_mean(-(targets * raw.log_softmax(-1)).sum(-1), valid)
