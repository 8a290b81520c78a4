"""The remover's training: paint markers on bare hands, and learn to give the bare hands back."""

import string
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from barehand_models.augment import random_colour, random_turn
from barehand_models.codecs import decode_image
from barehand_models.geometry import crops
from barehand_models.geometry.skeleton import BONES
from barehand_models.mrnet.network import PATCH_PX, RADIUS_PX, STRIDE, GuidedMRNet
from barehand_models.mrnet.painter import DICE, Painted, paint
from barehand_models.task import Batch, Example, Examples, Rows, Task

PATCHES_PER_HAND = 8
RADIUS_SHARES = 0.011, 0.04  # a marker's radius over the hand's extent: 3 to 10 mm, on open and curled hands
GUIDED_SHARE = 0.7


@dataclass(frozen=True)
class BarePatches:
    """Patches at joints and along bones, some straddling the outline, and some from anywhere."""

    rows: Rows

    def __call__(self, index: int, rng: np.random.Generator | None) -> list[Example]:
        sample, plain = self.rows[index], rng is None
        assert sample.joints_px is not None and sample.image is not None
        rng = rng or np.random.default_rng(index)
        image, joints = decode_image(sample.image), crops.apply(sample.crop, sample.joints_px)
        bones, extent = joints[BONES], crops.hand_box(joints)[2]
        bones = bones[np.isfinite(bones).all(axis=(1, 2))]
        examples = []
        for _ in range(PATCHES_PER_HAND):
            guided = plain or rng.random() < GUIDED_SHARE
            on_hand = len(bones) > 0 and (guided or rng.random() < 0.5)
            radius = extent * np.exp(rng.uniform(*np.log(RADIUS_SHARES)))
            if on_hand:
                start, end = bones[rng.integers(len(bones))]
                centre = end + (start - end) * max(0, rng.uniform(-1, 1)) + rng.normal(0, 0.02 * extent, 2)
            else:  # a search looks at every size
                centre, radius = rng.uniform(0.1, 0.9, 2) * sample.width, radius * rng.uniform(1, 3)
            linear = random_turn(rng, 180, mirror=True) * RADIUS_PX / radius
            view = np.column_stack([linear, (PATCH_PX - 1) / 2 - linear @ centre])
            patch = crops.warp(image, view, (PATCH_PX, PATCH_PX), fill=None)
            if not plain and rng.random() < (0.1 if on_hand else 0.4):
                _add_print(patch, rng)
            examples.append(
                {
                    "image": patch,
                    "dice": rng.random(DICE, np.float32),
                    "on_hand": np.array(on_hand, np.float32),
                    "guided": np.array(guided, np.float32),
                }
            )
        return examples


def _add_print(patch: np.ndarray, rng: np.random.Generator) -> None:
    """Lettering that must stay. Captions, logos and sheet music are full of small round shapes."""
    text = "".join(rng.choice(list(string.ascii_letters + string.digits), 4))
    colour = (255 * rng.random(3) ** rng.choice([0.2, 1, 4])).tolist()
    corner = int(rng.integers(-20, 20)), int(rng.integers(0, 48))
    cv2.putText(patch, text, corner, 0, rng.uniform(0.3, 1.6), colour, int(rng.integers(1, 3)), cv2.LINE_AA)


class MRNetTask(Task):
    error_name = "marker_error"
    outputs = ("overlay", "markers")
    network: GuidedMRNet

    def __init__(self, *, width: int) -> None:
        super().__init__()
        self.network = GuidedMRNet(width)

    def examples(self, rows: Rows) -> Examples:
        return BarePatches(rows)

    def usable(self, rows: Rows) -> np.ndarray:
        return np.flatnonzero(~rows.column("marked"))

    def _clean(self, batch: Batch) -> tuple[Painted, Tensor, Tensor, Tensor]:
        image = random_colour(batch["image"]) if self.training else batch["image"].float()
        painted = paint(
            image.permute(0, 3, 1, 2).contiguous(), batch["dice"], batch["on_hand"], batch["guided"]
        )
        fill, alpha_logits, markers = self.network.estimate(
            painted.marked.permute(0, 2, 3, 1), batch["guided"]
        )
        return painted, torch.lerp(painted.marked, fill, alpha_logits.sigmoid()), alpha_logits, markers

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        painted, cleaned, alpha_logits, markers = self._clean(batch)
        parts = {
            "pixels": (cleaned - painted.bare).abs().mean(),
            "cover": 2 * F.binary_cross_entropy_with_logits(alpha_logits, painted.cover),
            "finding": 0.3 * _finding_loss(markers, painted.markers),
        }
        return {"loss": torch.stack(list(parts.values())).sum(), **parts}

    def errors(self, batch: Batch) -> Tensor:
        """The mean error, in grey levels, over the pixels that a marker changed."""
        painted, cleaned, _, _ = self._clean(batch)
        covered = painted.cover > 0.5
        return ((cleaned - painted.bare).abs() * covered).mean(1).sum((1, 2)) / covered.sum((1, 2, 3))

    def example_inputs(self) -> Batch:
        image = torch.randint(256, (2, PATCH_PX, PATCH_PX, 3), dtype=torch.uint8)
        return {"image": image, "guided": torch.tensor([1.0, 0.0])}

    def facts(self) -> dict[str, Any]:
        sizes = {"patch_px": PATCH_PX, "radius_px": RADIUS_PX, "stride": STRIDE, "multiple_px": 8}
        return {"kind": "remover", "any_size": True, **sizes}


def _finding_loss(found: Tensor, markers: Tensor) -> Tensor:
    axis = (torch.arange(PATCH_PX // STRIDE, device=found.device) + 0.5) * STRIDE - PATCH_PX / 2
    x, y, radius, there = markers[..., None, None].unbind(2)
    heat = (there * (-((axis - x).square() + (axis[:, None] - y).square()) / 8).exp()).amax(1)
    entropy = F.binary_cross_entropy_with_logits(found[:, 0], heat, reduction="none")
    size = (found[:, 1] - (radius[:, 0] / RADIUS_PX).log()).abs()
    return (entropy * (found[:, 0].sigmoid() - heat).square() + 0.3 * size * heat).sum((1, 2)).mean()


TASK = MRNetTask
