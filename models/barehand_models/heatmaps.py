"""Heat maps over a crop whose coordinates run from -0.5 to 0.5."""

import math
from typing import Literal

import torch
from jaxtyping import Float
from torch import Tensor

HeatmapLoss = Literal["l2", "cross_entropy"]


def cell_centres(cells: int, like: Tensor) -> Float[Tensor, " cells"]:
    return (torch.arange(cells, device=like.device) + 0.5) / cells - 0.5


def gaussian(
    centres: Float[Tensor, "*batch"], cells: int, sigma_cells: float
) -> Float[Tensor, "*batch cells"]:
    """A distribution along one axis."""
    offsets = (cell_centres(cells, centres) - centres[..., None]) * cells / sigma_cells
    return (-0.5 * offsets.square()).softmax(-1)


def gaussian_map(
    uv: Float[Tensor, "*batch 2"], cells: int, sigma_cells: float
) -> Float[Tensor, "*batch cells cells"]:
    along = gaussian(uv, cells, sigma_cells)
    return along[..., 1, :, None] * along[..., 0, None, :]


def peak_of(sigma_cells: float) -> float:
    """The height of a `gaussian_map`."""
    return 1 / (2 * math.pi * sigma_cells**2)


def expectation(distribution: Float[Tensor, "*batch cells"]) -> Float[Tensor, "*batch"]:
    return (distribution * cell_centres(int(distribution.shape[-1]), distribution)).sum(-1)


def integral(maps: Float[Tensor, "*batch rows columns"]) -> Float[Tensor, "*batch 2"]:
    return torch.stack([expectation(maps.sum(-2)), expectation(maps.sum(-1))], dim=-1)


def sharpness(maps: Float[Tensor, "*batch rows columns"], sigma_cells: float) -> Float[Tensor, "*batch"]:
    """A confidence: 1 for a map as narrow as the targets, falling towards 0 as it spreads."""
    return (2 * maps.square().sum((-2, -1)) / peak_of(sigma_cells)).clamp(max=1)
