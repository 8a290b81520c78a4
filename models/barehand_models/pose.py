"""What the pose families share: their examples, their error and their exported signature."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from barehand_models.augment import random_blur, random_turn
from barehand_models.codecs import decode_mask
from barehand_models.geometry import crops
from barehand_models.geometry.rays import crop_ray
from barehand_models.geometry.skeleton import JOINT_COUNT, from_wrist
from barehand_models.sample import Sample
from barehand_models.task import Batch, Example, Rows, Task, masked_mean

MOST_SHIFT = 0.09  # of the hand's size: about a locator's error
MOST_ZOOM = 0.18


@dataclass(frozen=True)
class HandCrops:
    """A crop of each row with its labels, which follow every turn and mirroring. Absent labels are masked."""

    rows: Rows
    size: int
    turn_deg: float
    mirror: bool
    masks: bool = False

    def __call__(self, index: int, rng: np.random.Generator | None) -> list[Example]:
        sample = self.rows[index]
        assert sample.joints_px is not None
        turn = np.eye(2) if rng is None else random_turn(rng, self.turn_deg, self.mirror)
        box = crops.hand_box(sample.joints_px @ turn.T)
        if rng is not None:
            box[:2] += box[2] * rng.uniform(-MOST_SHIFT, MOST_SHIFT, 2)
            box[2] *= np.exp(rng.uniform(-MOST_ZOOM, MOST_ZOOM))
        crop = crops.crop_around(box, crops.INPUT_MARGIN, self.size)
        crop[:, :2] = crop[:, :2] @ turn

        image = sample.view_through(crop, self.size)
        example = {"image": image if rng is None else random_blur(image, rng), **self._labels(sample, crop)}
        if self.masks:
            mask = np.zeros((sample.height, sample.width), np.uint8)
            mask = mask if sample.mask is None else decode_mask(sample.mask)
            example |= {
                "mask": crops.warp(
                    mask, crops.compose(crop, crops.invert(sample.crop)), (self.size,) * 2, fill=0
                ),
                "has_mask": np.array(sample.mask is not None),
            }
        return [example]

    def _labels(self, sample: Sample, crop: crops.Affine) -> Example:
        assert sample.joints_px is not None
        turn = np.eye(3)
        turn[:2, :2] = crop[:, :2] / crops.scale_of(crop)
        uv = (crops.apply(crop, sample.joints_px) + 0.5) / self.size - 0.5
        unknown = np.full((JOINT_COUNT, 3), np.nan)
        joints_mm = unknown if sample.joints_mm is None else from_wrist(sample.joints_mm) @ turn.T
        ray = (0, 0, 0.3) if sample.intrinsics is None else crop_ray(crop, self.size, sample.intrinsics)
        mirrored = turn[0, 0] * turn[1, 1] < turn[0, 1] * turn[1, 0]
        return {
            "uv": np.nan_to_num(uv).astype(np.float32),
            "has_uv": (np.abs(uv) <= 0.5).all(axis=-1),
            "joints_mm": np.nan_to_num(joints_mm).astype(np.float32),
            "has_mm": np.isfinite(joints_mm).all(axis=-1),
            "ray": np.array(ray, np.float32),
            "right": np.array((sample.side == "right") != mirrored, np.float32),
            "has_side": np.array(sample.side is not None),
            "turn": turn.astype(np.float32),
        }


def side_loss(right_logits: Tensor, batch: Batch) -> Tensor:
    entropy = F.binary_cross_entropy_with_logits(right_logits, batch["right"], reduction="none")
    return masked_mean(entropy, batch["has_side"])


class PoseTask(Task):
    """From `image`, `ray` and `right` to joints in the crop and from the wrist, their confidence, and the
    chance that the image shows a right hand."""

    error_name = "mpjpe_mm"
    outputs = ("uv", "joints_mm", "confidence", "rightness")

    def __init__(self, input_px: int, turn_deg: float, mirror: bool) -> None:
        super().__init__()
        self.input_px, self.turn_deg, self.mirror = input_px, turn_deg, mirror

    def errors(self, batch: Batch) -> Tensor:
        _, joints_mm, *_ = self.network(batch["image"], batch["ray"], batch["right"])
        distances = (joints_mm - batch["joints_mm"]).norm(dim=-1)
        return (distances * batch["has_mm"]).sum(-1) / batch["has_mm"].sum(-1)

    def example_inputs(self) -> Batch:
        return {
            "image": torch.randint(256, (2, self.input_px, self.input_px, 3), dtype=torch.uint8),
            "ray": torch.tensor([[0.1, -0.2, 0.3], [0.0, 0.1, 0.2]]),
            "right": torch.tensor([0.0, 1.0]),
        }

    def facts(self) -> dict[str, Any]:
        return {"kind": "pose", "input_px": self.input_px}
