"""Ray-cast hands over a picture of what is behind them.

Light and shadow are found at the vertices, and texture and highlights at the pixels. Only pixels near a hand
get a ray, and only those on an edge get more than one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from barehand.studio.curves import look_up
from barehand.studio.hand import Hand
from barehand.studio.lighting import KEY_SOURCES, SHADOW_TILE, Lighting, develop
from barehand.studio.raycast import Caster, vertex_normals
from barehand.studio.view import View
from barehand_models.geometry.angles import unit
from barehand_models.geometry.crops import Image

FAR_MM = 1e4
_CELL_PX = 4
_SUBPIXELS = np.array([(0.125, 0.375), (0.375, -0.125), (-0.125, -0.375), (-0.375, 0.125)], np.float32)
_SUNK_MM = 16  # a fingertip on a pressed key is this far, at most, behind the resting keyboard
_GLOW = np.array([0.2, 0.07, 0.045], np.float32)  # light that has passed through flesh is red


class Backdrop(NamedTuple):
    image: np.ndarray  # display RGB, 0 to 255
    depth_mm: np.ndarray | None = None  # None for one too far away to take shadows


class Actor(NamedTuple):
    hand: Hand
    vertices_mm: np.ndarray
    travel_mm: np.ndarray | None = None  # how far each vertex moves while the shutter is open


@dataclass(frozen=True)
class Shot:
    """The hands as a layer over one region of the shadowed backdrop."""

    backdrop: Image
    region: tuple[slice, slice]
    layer: np.ndarray  # RGBA bytes, premultiplied
    depth_mm: np.ndarray
    owner: np.ndarray  # 1 + the number of the actor whose hand, not arm, is at each pixel; else 0
    streaks_px: np.ndarray | None

    def picture(self, layer: np.ndarray | None = None) -> Image:
        """The finished frame, with this layer in place of the shot's own if one is given."""
        image, layer = self.backdrop.copy(), self.layer if layer is None else layer
        if layer.size:
            if self.streaks_px is not None:
                layer = _smear(layer, self.streaks_px)
            clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB)
            behind = cv2.multiply(image[self.region], clear, scale=1 / 255)
            image[self.region] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_RGBA2RGB))
        return image

    def mask(self, actor: int) -> np.ndarray:
        mask = np.zeros(self.backdrop.shape[:2], np.uint8)
        mask[self.region] = 255 * (self.owner == actor + 1)
        return mask


class _Cast:
    """Posed hands as one lit mesh."""

    def __init__(self, actors: Sequence[Actor], view: View, lighting: Lighting) -> None:
        self.view, self.lighting, self.hands = view, lighting, [actor.hand for actor in actors]
        starts = np.cumsum([0, *(len(actor.vertices_mm) for actor in actors)])
        self.vertices = np.concatenate([actor.vertices_mm for actor in actors])
        triangles = np.concatenate(
            [hand.triangles + start for hand, start in zip(self.hands, starts, strict=False)]
        )
        self.caster = Caster(self.vertices, triangles)
        self.actor_of = np.repeat(np.arange(len(actors)), [len(hand.triangles) for hand in self.hands])
        is_hand = np.concatenate([hand.is_hand for hand in self.hands])
        self.owner_of = ((self.actor_of + 1) * (is_hand[triangles].mean(axis=1) > 0.4)).astype(np.uint8)
        normals = vertex_normals(self.vertices, triangles)
        texels = np.concatenate([hand.corner_texels for hand in self.hands])
        self.corners = np.concatenate([texels, self._light(normals).take(triangles, axis=0)], axis=-1)

    def _light(self, normals: np.ndarray) -> np.ndarray:
        """At each vertex: diffuse light, the cosines to the highlight and the eye, and the lamp's share."""
        lighting, to_eye = self.lighting, unit(self.view.origin - self.vertices)
        cosines, facing = normals @ lighting.directions.T, np.vecdot(normals, to_eye)
        lit = np.maximum(cosines, 0)
        vertex, source = np.nonzero((cosines > 0) & (facing > -0.45)[:, None])
        origins = (self.vertices + 1.2 * normals).take(vertex, axis=0)
        blocked = self.caster.blocked(origins, lighting.directions.take(source, axis=0))
        lit[vertex[blocked], source[blocked]] = 0
        direct = lit @ lighting.colours
        wrapped = (0.5 + 0.5 * cosines) @ lighting.colours
        diffuse = 0.9 * direct + _GLOW * (wrapped - 0.5 * direct) + lighting.bounce
        highlight = np.vecdot(normals, unit(to_eye + lighting.key_direction))
        return np.column_stack([diffuse, highlight, facing, np.sqrt(lit[:, :KEY_SOURCES].mean(axis=1))])

    def shade(self, rays: np.ndarray, limits_mm: np.ndarray) -> tuple[np.ndarray, ...]:
        """The rays that meet a hand before their limit, with their colours, depths and owners."""
        hits = self.caster.cast(self.view.origin, rays)
        hits = hits.nearer_than(limits_mm)
        values, actor = hits.interpolate(self.corners), self.actor_of.take(hits.triangle)
        material = np.empty((len(values), 4), np.float32)
        for index, hand in enumerate(self.hands):
            own = np.flatnonzero(actor == index)
            _pixels(material)[own] = _pixels(look_up(hand.texture, values[:, :2].take(own, axis=0)))
        *diffuse, highlight, facing, lamp = np.ascontiguousarray(values[:, 2:].T)
        *albedo, gloss = np.ascontiguousarray(material.T)
        shine = gloss * (
            0.1 * lamp * np.exp(17 * (highlight - 1)) + 0.008 + 0.06 * np.square(np.square(1 - abs(facing)))
        )
        colours = np.full((len(values), 4), 255, np.uint8)
        for channel, tint in enumerate(self.lighting.key_colour / self.lighting.key_colour.max()):
            colours[:, channel] = develop(albedo[channel] * diffuse[channel] + shine * tint)
        return hits.ray, colours, hits.distance, self.owner_of.take(hits.triangle)


def shoot(actors: Sequence[Actor], view: View, lighting: Lighting, backdrop: Backdrop) -> Shot:
    cast = _Cast(actors, view, lighting)
    image = cv2.convertScaleAbs(backdrop.image)
    if backdrop.depth_mm is not None:
        image = cv2.multiply(image, _shadows(cast, backdrop.depth_mm), scale=1 / 255)
    vertices_px = view.sketch(cast.vertices)
    near = _near_hands(cast, vertices_px)
    left, top, width, height = cv2.boundingRect(near)
    region = np.s_[top : top + height, left : left + width]
    layer, owner = np.zeros((height, width, 4), np.uint8), np.zeros((height, width), np.uint8)
    depth = np.full((height, width), FAR_MM, np.float32)
    if not layer.size:
        return Shot(image, region, layer, depth, owner, None)

    def rays_through(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        in_frame = (pixels // width + top) * near.shape[1] + pixels % width + left
        limits = (
            np.full(len(pixels), FAR_MM) if backdrop.depth_mm is None else backdrop.depth_mm.take(in_frame)
        )
        return view.rays.reshape(-1, 3).take(in_frame, axis=0), limits + _SUNK_MM

    pixels = np.flatnonzero(near[region] > 0)
    hit, colours, distances, owners = cast.shade(*rays_through(pixels))
    for target, values in (
        (_pixels(layer), _pixels(colours)),
        (depth.ravel(), distances),
        (owner.ravel(), owners),
    ):
        target[pixels[hit]] = values

    edges = np.flatnonzero(abs(cv2.Laplacian(depth, cv2.CV_32F)) > 8)
    rays, limits = rays_through(edges)
    hit, colours, _, _ = cast.shade(
        (rays + (_SUBPIXELS @ view.pixel_steps)[:, None]).reshape(-1, 3), np.tile(limits, 4)
    )
    samples = np.zeros((len(_SUBPIXELS), len(edges), 4), np.uint8)
    _pixels(samples)[hit] = _pixels(colours)
    _pixels(layer)[edges] = _pixels(((samples.sum(axis=0, dtype=np.uint16) + 2) // 4).astype(np.uint8))

    streaks = None
    if travels := [actor.travel_mm for actor in actors if actor.travel_mm is not None]:
        moves_px = view.sketch(cast.vertices + np.concatenate(travels)) - vertices_px
        streaks = _streaks(vertices_px - (left, top), moves_px, (width, height))
    return Shot(image, region, layer, depth, owner, streaks)


def _pixels(array: np.ndarray) -> np.ndarray:
    """A flat view with one item for all of a pixel's channels, which NumPy scatters many times faster."""
    return array.view(f"V{array.itemsize * array.shape[-1]}").reshape(-1)


def _cells(pixels: np.ndarray, shape: tuple[int, ...], cell_px: int) -> tuple[np.ndarray, np.ndarray]:
    """Which points lie on a coarse grid of this shape, and the flat index of the cell of each that does."""
    column, row = np.floor(pixels.T / cell_px)
    inside = (column >= 0) & (column < shape[1]) & (row >= 0) & (row < shape[0])
    return inside, (row * shape[1] + column)[inside].astype(int)


def _near_hands(cast: _Cast, vertices_px: np.ndarray) -> np.ndarray:
    coarse = cast.view.rays[::_CELL_PX, ::_CELL_PX]
    near = cast.caster.blocked(cast.view.origin, coarse).astype(np.uint8)
    near[_cells(vertices_px, coarse.shape, _CELL_PX)[1]] = 1  # a thin finger can slip between the coarse rays
    grown = cv2.dilate(near.reshape(coarse.shape[:2]), np.ones((3, 3), np.uint8))
    height, width = cast.view.rays.shape[:2]
    return cv2.resize(grown, None, fx=_CELL_PX, fy=_CELL_PX, interpolation=cv2.INTER_NEAREST)[:height, :width]


def _shadows(cast: _Cast, depth_mm: np.ndarray) -> np.ndarray:
    """What the hands leave of the backdrop's light, out of 255.

    Each point of a coarse grid looks at just one source, in tiles; a blur over a tile then sums them all.
    """
    step = max(2, round(depth_mm.shape[1] / 300))
    grid = np.s_[step // 2 :: step, step // 2 :: step]
    points = cast.view.origin + cast.view.rays[grid] * depth_mm[grid][..., None]
    rows, columns = np.ogrid[: points.shape[0], : points.shape[1]]
    source = rows % SHADOW_TILE * SHADOW_TILE + columns % SHADOW_TILE
    blocked = cast.caster.blocked(points, cast.lighting.directions.take(source, axis=0)).reshape(source.shape)
    powers = cast.lighting.colours.sum(axis=1)
    losses = 0.9 * SHADOW_TILE**2 * powers / powers[: SHADOW_TILE**2].sum()
    lost = cv2.GaussianBlur(cv2.blur(blocked * losses.take(source), (SHADOW_TILE,) * 2), (0, 0), 0.8)
    left = cv2.convertScaleAbs(np.sqrt(np.maximum(1 - lost, 0.15)), alpha=255)
    return cv2.cvtColor(cv2.resize(left, depth_mm.shape[::-1]), cv2.COLOR_GRAY2RGB)


def _streaks(vertices_px: np.ndarray, moves_px: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
    """How far the picture moves at each pixel, spread a little beyond the outline; None if it is sharp."""
    cell_px, shape = 6, (size[1] // 6 + 1, size[0] // 6 + 1)
    inside, cells = _cells(vertices_px, shape, cell_px)
    if np.abs(moves_px[inside]).max(initial=0) < 1:
        return None
    sums = np.dstack(
        [np.bincount(cells, part, np.prod(shape)).reshape(shape) for part in (*moves_px[inside].T, None)]
    )
    sums = cv2.GaussianBlur(sums.astype(np.float32), (0, 0), 1) + 0.02 * cv2.blur(
        sums.astype(np.float32), (9, 9)
    )
    return cv2.resize(sums[..., :2] / (sums[..., 2:] + 1e-6), size)


def _smear(layer: np.ndarray, streaks_px: np.ndarray) -> np.ndarray:
    """Each pass doubles the number of moments averaged, so two passes give four."""
    for share in (1 / 4, 1 / 8):
        before, after = (
            cv2.remap(layer, streaks_px * way, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
            for way in (-share, share)
        )
        layer = cv2.addWeighted(before, 0.5, after, 0.5, 0)
    return layer
