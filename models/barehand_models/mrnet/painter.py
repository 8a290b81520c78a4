"""Markers painted onto bare patches, a batch at a time: ball, dark base, tape, shadow and motion streak."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor

from barehand_models.mrnet.network import PATCH_PX, RADIUS_PX

DICE = 112  # uniform random numbers that a patch uses

Patches = Float[Tensor, "batch 3 size size"]


class Painted(NamedTuple):
    marked: Patches
    bare: Patches  # with the moles that must survive
    cover: Float[Tensor, "batch 1 size size"]
    markers: Float[Tensor, "batch 2 4"]  # x and y from the patch's centre, radius, and whether it is there


class _Dice:
    """Hands out a patch's random numbers in turn, shaped to broadcast over its pixels."""

    def __init__(self, numbers: Float[Tensor, "batch dice"]) -> None:
        self._columns: Iterator[Tensor] = iter(numbers[:, :, None, None, None].unbind(1))

    def between(self, low: float, high: float) -> Tensor:
        return low + (high - low) * next(self._columns)

    def chance(self, probability: float) -> Tensor:
        return (next(self._columns) < probability).float()

    def direction(self) -> tuple[Tensor, Tensor]:
        angle = self.between(0, 2 * math.pi)
        return angle.cos(), angle.sin()

    def tint(self, spread: float) -> Tensor:
        return torch.cat([self.between(1 - spread, 1 + spread) for _ in range(3)], dim=1)


def paint(bare: Patches, numbers: Float[Tensor, "batch dice"], on_hand: Tensor, guided: Tensor) -> Painted:
    dice, on_hand, guided = _Dice(numbers), on_hand.view(-1, 1, 1, 1), guided.view(-1, 1, 1, 1)
    axis = torch.arange(PATCH_PX, device=bare.device) - (PATCH_PX - 1) / 2
    x, y = axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)

    mole = torch.hypot(x - dice.between(-13, 13), y - dice.between(-13, 13))
    mole = (
        ((dice.between(1, 3.5) - mole) * 1.5).sigmoid() * dice.chance(0.3) * on_hand * dice.between(0.3, 0.75)
    )
    bare = bare * (1 - mole * torch.tensor([0.85, 1.0, 1.05], device=bare.device).view(1, 3, 1, 1))

    radius = RADIUS_PX * (dice.between(-1, 1) * (0.4 - 0.15 * guided)).exp()
    # Projection is usually a little off, sometimes far. Without a guide, a marker can be anywhere.
    off = RADIUS_PX * (guided * 1.3 * dice.between(0, 1) ** 2.5 + (1 - guided) * dice.between(0, 2.5))
    first = [off * part for part in dice.direction()]
    apart = radius * dice.between(1.7, 4.5)
    second = [start + apart * part for start, part in zip(first, dice.direction(), strict=True)]
    look = _Look(dice, bare)

    marked, cover, markers = bare, torch.zeros_like(bare[:, :1]), []
    for (centre_x, centre_y), there in ((second, dice.chance(0.3)), (first, dice.chance(0.88))):
        there = there * on_hand
        painted, covered = look.lay(marked, (x - centre_x) / radius, (y - centre_y) / radius, dice)
        marked, cover = torch.lerp(marked, painted, there), torch.maximum(cover, covered * there)
        markers.append(torch.cat([centre_x, centre_y, radius, there], dim=1).flatten(1))
    return Painted(marked.clamp(0, 255), bare, cover, torch.stack(markers, dim=1))


class _Look:
    """What the markers of one patch share. Lengths are in marker radii."""

    def __init__(self, dice: _Dice, bare: Patches) -> None:
        self.sharpness = 1 / (0.04 + 0.18 * dice.between(0, 1) ** 2)
        self.streak, self.travel = dice.chance(0.3) * 2.2 * dice.between(0, 1) ** 2, dice.direction()
        self.light, self.shading = dice.direction(), dice.between(0, 0.45)
        self.colour = dice.between(70, 290) * dice.tint(0.07)
        self.rim, self.shadow = dice.between(0, 0.45), dice.between(-0.3, 0.6).clamp(min=0)
        self.has_base, self.base_colour = dice.chance(0.45), dice.between(5, 55)
        self.has_tape, self.tape_opacity = dice.chance(0.45), dice.between(0.4, 1)
        skin = bare[:, :, 12:20, 12:20].mean((2, 3), keepdim=True)
        paper = (0.5 * skin.amax(1, keepdim=True) + dice.between(70, 150)) * dice.tint(0.04)
        self.tape_colour = torch.lerp(skin, paper, dice.between(0.25, 1))
        self.weave, self.weave_rate = dice.between(-0.1, 0.22).clamp(min=0), dice.between(5, 12)

    def lay(self, patch: Patches, x: Tensor, y: Tensor, dice: _Dice) -> tuple[Patches, Tensor]:
        along = x * self.travel[0] + y * self.travel[1]
        swept = along.clamp(-self.streak, self.streak)
        x, y = x - swept * self.travel[0], y - swept * self.travel[1]
        # A point of a streak is covered for only part of the exposure.
        dwell = ((1 + self.streak - along.abs()) / (2 * self.streak + 1e-3)).clamp(0.15, 1)
        dwell = torch.minimum(dwell, 1 / self.streak.clamp(min=1)).maximum(1 - 4 * self.streak)

        def disc(centre_x: Tensor | float, centre_y: Tensor | float, radius: Tensor | float) -> Tensor:
            return ((radius - torch.hypot(x - centre_x, y - centre_y)) * self.sharpness).sigmoid() * dwell

        lean = dice.between(0, 0.9)
        foot_x, foot_y = (lean * part for part in dice.direction())
        cos, sin = dice.direction()
        u, v = (x - foot_x) * cos + (y - foot_y) * sin, (y - foot_y) * cos - (x - foot_x) * sin
        inside = torch.minimum(
            dice.between(0.9, 1.7) - (u - dice.between(-0.7, 0.7)).abs(),
            dice.between(0.9, 1.7) - (v - dice.between(-0.7, 0.7)).abs(),
        )
        tape = (inside * self.sharpness).sigmoid() * self.has_tape
        threads = 1 + self.weave * ((u * self.weave_rate).sin() + (v * self.weave_rate).sin())
        patch = torch.lerp(patch, self.tape_colour * threads, tape * self.tape_opacity)

        reach = dice.between(0.3, 1.3)
        from_shadow = torch.hypot(x + reach * self.light[0], y + reach * self.light[1])
        shadow = (
            ((1 - from_shadow) * self.sharpness.minimum(dice.between(3, 12))).sigmoid() * dwell * self.shadow
        )
        base = disc(foot_x, foot_y, dice.between(0.8, 1.2)) * self.has_base
        patch = torch.lerp(patch * (1 - shadow), self.base_colour, base)

        # A ball can be partly behind its finger, which leaves a cap of it.
        behind = x * cos + y * sin - dice.between(-0.4, 0.8) - 9 * dice.chance(0.85)
        ball = disc(0.0, 0.0, 1.0) * (-behind * self.sharpness).sigmoid()
        facing = (x * self.light[0] + y * self.light[1]).clamp(-1, 1)
        shade = 1 + self.shading * facing - self.rim * (x.square() + y.square()).clamp(max=1).square()
        patch = torch.lerp(patch, self.colour * shade, ball)
        # Generous around tape: its threads are finer than a patch's pixels, and a missed edge would show.
        around_tape = ((inside + 0.2) * self.sharpness).sigmoid() * self.has_tape
        return patch, (12 * (ball + base + around_tape + shadow)).clamp(max=1)
