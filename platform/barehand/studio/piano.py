"""The instrument and the room around it, as boxes in the piano frame, and their picture without hands."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import cv2
import numpy as np

from barehand.studio.backgrounds import any_colour, clutter
from barehand.studio.curves import look_up
from barehand.studio.lighting import Lighting, develop
from barehand.studio.raycast import Caster
from barehand.studio.render import Backdrop
from barehand.studio.view import View, window
from barehand_models.geometry import keyboard
from barehand_models.geometry.angles import unit
from barehand_models.geometry.camera import Camera
from barehand_models.geometry.keyboard import IS_BLACK, KEY_CENTRES_MM, KEY_COUNT, KEY_TRAVEL_MM

KEY_TOPS_MM = IS_BLACK * keyboard.BLACK_HEIGHT_MM
KEY_FRONTS_MM = IS_BLACK * (keyboard.BLACK_LENGTH_MM - keyboard.WHITE_LENGTH_MM)
_PIVOT_MM = 420  # how far behind its front edge a key is hinged
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_SIDES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)  # all but the bottom
_BOX = np.concatenate([_SIDES[:, :3], _SIDES[:, [0, 2, 3]]])


def sinking(keys: np.ndarray, z_mm: np.ndarray) -> np.ndarray:
    """The share of a key's depth by which its surface sinks at this distance from the front."""
    return 1 + (z_mm - KEY_FRONTS_MM[keys]) / _PIVOT_MM


@dataclass(frozen=True)
class Piano:
    corners_mm: np.ndarray  # (boxes, 8, 3); the keys come first
    albedo: np.ndarray  # (boxes, 3)
    patterned: np.ndarray  # (boxes,): how much of `picture` shows on each
    picture: np.ndarray

    def render(
        self, camera: Camera, lighting: Lighting, depths_mm: np.ndarray, oversample: float
    ) -> Backdrop:
        corners = self.corners_mm.copy()
        keys = np.arange(KEY_COUNT)[:, None]
        corners[:KEY_COUNT, :, 1] -= depths_mm[:, None] * sinking(keys, corners[:KEY_COUNT, :, 2])
        triangles = (_BOX + 8 * np.arange(len(corners))[:, None, None]).reshape(-1, 3)
        vertices = corners.reshape(-1, 3)
        size = round(camera.size[0] * oversample), round(camera.size[1] * oversample)
        scale = np.divide(size, camera.size)
        view = View(window(camera, np.column_stack([np.diag(scale), (scale - 1) / 2]), size))
        caster, rays = Caster(vertices, triangles), view.rays.reshape(-1, 3)
        hits = caster.cast(view.origin, rays)
        distances, face = np.full(len(rays), 3000, np.float32), np.full(len(rays), len(triangles) - 1)
        distances[hits.ray], face[hits.ray] = hits.distance, hits.triangle
        shades = self._shades(vertices[triangles], view.origin, lighting, depths_mm)
        flat = shades.take(face.reshape(size[::-1]), axis=0)
        *colour, patterned = cv2.split(cv2.resize(flat, camera.size, interpolation=cv2.INTER_AREA))

        # Texture and shadow are smooth enough to need only one ray for each pixel.
        depth, rays = (
            cv2.resize(part, camera.size, interpolation=cv2.INTER_NEAREST)
            for part in (distances.reshape(size[::-1]), view.rays)
        )
        points = view.origin + rays * cv2.merge([depth - 0.05] * 3)
        shadow = caster.blocked(points, lighting.key_direction).reshape(depth.shape).astype(np.float32)
        lit = 1 - 0.5 * lighting.key_share * cv2.GaussianBlur(shadow, (7, 7), 1.3)
        texels = cv2.transform(points, np.array([[1, 1, 0], [0, 1, 1]]) / 4).reshape(-1, 2)
        details = cv2.split(look_up(self.picture, texels).reshape(points.shape))
        channels = [
            part * lit * (1 + patterned * (detail - 1)) for part, detail in zip(colour, details, strict=True)
        ]
        return Backdrop(cv2.merge(channels), depth)

    def _shades(
        self, faces: np.ndarray, eye: np.ndarray, lighting: Lighting, depths_mm: np.ndarray
    ) -> np.ndarray:
        normals = unit(np.cross(faces[:, 1] - faces[:, 0], faces[:, 2] - faces[:, 0]))
        centres = self.corners_mm.mean(axis=1).repeat(len(_BOX), axis=0)
        halfway = unit(unit(eye - centres) + lighting.key_direction)
        sheen = 0.006 + 0.05 * np.maximum(np.vecdot(normals, halfway), 0)[:, None] ** 12
        sunk = np.pad(depths_mm / KEY_TRAVEL_MM, (0, len(self.albedo) - KEY_COUNT)).repeat(len(_BOX))
        openness = (1 - 0.22 * sunk) * np.where(normals[:, 1] > 0.1, 1, 0.7)
        light = lighting.falling_on(normals) * openness[:, None]
        colours = develop(light * (self.albedo.repeat(len(_BOX), axis=0) + sheen))
        return np.column_stack([colours, self.patterned.repeat(len(_BOX))]).astype(np.float32)


class KeyboardFilm:
    """Pictures of one keyboard from one camera. Each key is rendered down once, and fades in as it sinks."""

    def __init__(self, piano: Piano, camera: Camera, lighting: Lighting) -> None:
        self._piano, self._camera, self._lighting = piano, camera, lighting
        self._still = piano.render(camera, lighting, np.zeros(KEY_COUNT), oversample=2)
        self._image = self._still.image.round().astype(np.uint8)
        self._pressed = cache(self._render_pressed)

    def at(self, depths_mm: np.ndarray) -> Backdrop:
        image = self._image.copy()
        for key in np.flatnonzero(depths_mm > 0.05):
            if pressed := self._pressed(key):
                region, ratio = pressed
                image[region] = (image[region] * (1 + ratio * float(depths_mm[key] / KEY_TRAVEL_MM))).clip(
                    0, 255
                )
        return Backdrop(image, self._still.depth_mm)

    def _render_pressed(self, key: int) -> tuple[tuple[slice, slice], np.ndarray] | None:
        outline = self._camera.project(self._piano.corners_mm[key])
        low, high = (
            np.clip(edge, 0, self._camera.size).astype(int)
            for edge in (outline.min(0) - 9, outline.max(0) + 10)
        )
        if (high - low).min() < 7:
            return None
        part = window(self._camera, np.column_stack([np.eye(2), -low]), tuple((high - low).tolist()))
        down = self._piano.render(part, self._lighting, np.eye(KEY_COUNT)[key] * KEY_TRAVEL_MM, oversample=2)
        region = np.s_[low[1] : high[1], low[0] : high[0]]
        change = (down.image + 4) / (self._still.image[region] + 4) - 1
        # At the rim, its shadows were blurred without their neighbours.
        return region, np.pad(change[3:-3, 3:-3], ((3, 3), (3, 3), (0, 0)))


def _box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> np.ndarray:
    return np.array([x, y, z], float)[np.arange(3), _CORNERS]


@cache
def _key(key: int) -> np.ndarray:
    half = keyboard.BLACK_WIDTH_MM / 2 if IS_BLACK[key] else keyboard.WHITE_WIDTH_MM / 2 - 0.55
    x, top, front = KEY_CENTRES_MM[key], KEY_TOPS_MM[key], KEY_FRONTS_MM[key]
    corners = _box((x - half, x + half), (top - 22, top), (-keyboard.WHITE_LENGTH_MM, front))
    if IS_BLACK[key]:  # narrower at the top, with a sloping front
        corners[:, 0] += (1 - 2 * _CORNERS[:, 0]) * np.where(_CORNERS[:, 1], 1.5, -1.2)
        corners[:, 2] += 8 * (1 - _CORNERS[:, 1]) * _CORNERS[:, 2]
    return corners


def build_piano(rng: np.random.Generator, digital: bool) -> Piano:
    """An acoustic piano with a fallboard, or a stage piano with a panel of controls."""
    ivory = rng.uniform(0.72, 0.92) * np.array([1, 0.98, rng.uniform(0.8, 1)])
    ebony, edge, back = np.full(3, rng.uniform(0.004, 0.02)), 613, -keyboard.WHITE_LENGTH_MM
    finish = [ebony, ebony, np.array([0.16, 0.06, 0.025]), np.square(any_colour(rng))][rng.integers(4)]
    height, depth = (rng.uniform(14, 25), rng.uniform(90, 200)) if digital else (rng.uniform(40, 75), 500)
    parts = [
        (_key(key), (ebony if IS_BLACK[key] else ivory) * rng.normal(1, 0.012), 0.03)
        for key in range(KEY_COUNT)
    ]
    parts += [
        (_box((-edge, edge), (-90, -21), (back, rng.uniform(6, 28))), finish, 0.3),
        (_box((-edge, edge), (-30, -20), (back, 1)), ebony / 4, 0),
        (_box((-edge, edge), (-20, 3), (back - 2, back + rng.uniform(1, 4))), np.array([0.3, 0.01, 0.02]), 0),
        (_box((-edge - 60, edge + 60), (-90, height), (back - depth, back)), finish, 0.4),
        *((_box((x, x + 60), (-90, 16), (back, 20)), finish, 0.3) for x in (-edge - 60, edge)),
    ]
    for _ in range(rng.integers(10, 40) if digital else rng.integers(0, 4)):  # controls, or books and sheets
        width, length = rng.uniform(6, 40, 2) if digital else rng.uniform(120, 300, 2)
        x, z = rng.uniform(-edge, edge - width), back - rng.uniform(12, 50 if digital else 160)
        top = height + rng.uniform(1, 7)
        parts.append((_box((x, x + width), (height, top), (z - length, z)), np.square(any_colour(rng)), 0.5))
    trousers, lap = np.square(any_colour(rng)) / 3, rng.uniform(-60, 60)
    parts += [(_box((x, x + 150), (-300, -150), (-40, 520)), trousers, 0.25) for x in (lap - 190, lap + 40)]
    parts.append((_box((-4000, 4000), (-730, -720), (-4000, 4000)), np.full(3, rng.uniform(0.15, 0.9)), 1))
    corners, albedo, patterned = map(np.array, zip(*parts, strict=True))
    return Piano(corners, albedo, patterned, clutter(rng, (256, 256)))
