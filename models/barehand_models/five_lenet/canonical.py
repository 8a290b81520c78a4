"""The canonical frame of Zimmermann and Brox: a pose apart from the view of it.

Joint 0 is the palm here, halfway from the wrist to the middle finger's MCP, and lengths are in units of
the middle finger's first bone.
"""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor

from barehand_models.geometry.skeleton import LITTLE_MCP, MIDDLE_MCP, MIDDLE_PIP

Joints = Float[Tensor, "batch joints 3"]
Rotation = Float[Tensor, "batch 3 3"]
Right = Float[Tensor, " batch"]


def to_canonical(joints_mm: Joints, right: Right) -> tuple[Joints, Rotation]:
    palm = (joints_mm[:, :1] + joints_mm[:, MIDDLE_MCP, None]) / 2
    bone_mm = (joints_mm[:, MIDDLE_PIP] - joints_mm[:, MIDDLE_MCP]).norm(dim=-1).clamp(min=1)
    relative = (torch.cat([palm, joints_mm[:, 1:]], dim=1) - palm) / bone_mm[:, None, None]
    rotation = rotation_from(torch.cat([-relative[:, MIDDLE_MCP], relative[:, LITTLE_MCP]], dim=-1))
    return _unmirror(relative @ rotation, right), rotation


def from_canonical(canonical: Joints, rotation: Rotation, right: Right) -> Joints:
    """Joints from the wrist, in bone lengths."""
    relative = _unmirror(canonical, right) @ rotation.transpose(1, 2)
    wrist = 2 * relative[:, :1] - relative[:, MIDDLE_MCP, None]
    return torch.cat([wrist, relative[:, 1:]], dim=1) - wrist


def rotation_from(axes: Float[Tensor, "batch 6"]) -> Rotation:
    """The rotation whose y axis lies along the first vector, with its x axis towards the second."""
    y = F.normalize(axes[:, :3], dim=-1)
    x = F.normalize(axes[:, 3:] - (axes[:, 3:] * y).sum(-1, keepdim=True) * y, dim=-1)
    return torch.stack([x, y, torch.cross(x, y, dim=-1)], dim=-1)


def _unmirror(joints: Joints, right: Right) -> Joints:
    return torch.cat([joints[..., :2], joints[..., 2:] * (1 - 2 * right)[:, None, None]], dim=-1)
