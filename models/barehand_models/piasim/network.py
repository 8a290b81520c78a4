"""An LSTM from poses in the piano frame to twelve key depths."""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn

from barehand_models.geometry.keyboard import WHITE_WIDTH_MM
from barehand_models.geometry.skeleton import JOINT_COUNT

OCTAVE_MM = 7 * WHITE_WIDTH_MM
FEATURES = 32

Window = Float[Tensor, "batch frames 21 3"]


class PiaSim(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.joint = nn.Sequential(nn.Linear(6, FEATURES), nn.ReLU(), nn.Linear(FEATURES, FEATURES))
        self.mix = nn.Linear(JOINT_COUNT, 2)
        self.lstm = nn.LSTM(3 * FEATURES, width, batch_first=True)
        self.keys = nn.Linear(width, 12)

    def logits(self, window_mm: Window) -> Float[Tensor, "batch 12"]:
        x, y, z = window_mm.unbind(-1)
        # The output repeats every octave, so x goes in as a phase.
        phase = x * (2 * math.pi / OCTAVE_MM)
        waves = [wave(phase * harmonic) for harmonic in (1, 3) for wave in (torch.sin, torch.cos)]
        joints = self.joint(torch.stack([*waves, (y / 15).tanh() * 3, z / 50], dim=-1)).transpose(-1, -2)
        hand = torch.cat([joints.amax(-1), self.mix(joints).flatten(-2)], dim=-1)
        return self.keys(self.lstm(hand)[0][:, -1])

    def forward(self, window_mm: Window) -> Float[Tensor, "batch 12"]:
        return self.logits(window_mm).sigmoid()


def keystroke_loss(
    depths: Float[Tensor, "batch 12"], true: Float[Tensor, "batch 12"]
) -> Float[Tensor, " batch"]:
    """The paper's equation 2, dividing by one where no key is down."""
    return (depths - true).abs().sum(-1) / (true > 0).sum(-1).clamp(min=1)
