"""Markers glued to a hand: where each sits, how it looks, and the pose that measures their height."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from barehand.studio import rig
from barehand.studio.hand import Hand, Skinned
from barehand.studio.lighting import Lighting, develop
from barehand.studio.raycast import Caster
from barehand.studio.render import Shot
from barehand.studio.view import View
from barehand_models.geometry.angles import unit
from barehand_models.geometry.skeleton import FINGER_JOINTS, FINGERS, JOINT_COUNT, WRIST


class _Site(NamedTuple):
    """The skin over a point that is the mean of some joints, moved by an offset in the hand's frame."""

    joints: tuple[int, ...]
    offset_mm: tuple[float, float, float] = (0, 0, 0)


_CHAINS = dict(zip(FINGERS, FINGER_JOINTS.tolist(), strict=True))
_WRIST_SITES = {"wrist_radial": _Site((WRIST,), (-13, 0, 0)), "wrist_ulnar": _Site((WRIST,), (13, 0, 0))}
MARKER_SETS: dict[str, dict[str, _Site]] = {
    "paper-23": {
        **{
            f"{name}_{place + 1}": _Site((chain[place],))
            for name, chain in _CHAINS.items()
            for place in range(4)
        },
        **_WRIST_SITES,
        "wrist_back": _Site((WRIST,), (0, 0, -25)),
    },
    "phalanx-19": {
        **{
            f"{name}_{part}": _Site(tuple(joints))
            for name, chain in _CHAINS.items()
            for part, joints in (("proximal", chain[:2]), ("middle", chain[1:3]), ("nail", chain[3:]))
        },
        **_WRIST_SITES,
        "hand_radial": _Site((WRIST, _CHAINS["index"][0]), (-6, 0, -6)),
        "hand_ulnar": _Site((WRIST, WRIST, _CHAINS["ring"][0], _CHAINS["little"][0]), (6, 0, -6)),
    },
}
_PLACEMENT_ERROR_MM = 0.4


@dataclass(frozen=True)
class MarkerLook:
    diameter_mm: float
    albedo: float
    glow: float  # what the reflective coat throws back from lamps beside the lens
    base_albedo: float
    base_radius_mm: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "MarkerLook":
        diameter = float(rng.choice([4, 5, 6]))
        glow, base = rng.uniform(0, 0.9) ** 2, rng.choice([0.02, 0.06, 0.5])
        return cls(diameter, rng.uniform(0.3, 0.8), glow, base, diameter * rng.uniform(0.4, 0.68))


def glue(hand: Hand, marker_set: str, diameter_mm: float, rng: np.random.Generator) -> Skinned:
    """The markers' centres, one radius above the skin."""
    sites = MARKER_SETS[marker_set].values()
    inside = np.array([hand.rig.joints_mm[list(site.joints)].mean(axis=0) + site.offset_mm for site in sites])
    inside += rng.normal(0, _PLACEMENT_ERROR_MM, inside.shape)
    backs = hand.rig.frames[[site.joints[0] for site in sites], :, 1]
    hits = Caster(hand.surface.points_mm, hand.triangles).cast(inside, backs)
    centres = inside + backs * (hits.distance + diameter_mm / 2)[:, None]
    return Skinned.bind(hand.rig, centres, hits.interpolate(hand.surface.weights[hand.triangles]))


def flat_pose(hand: Hand) -> rig.Pose:
    """The hand pressed on the table y = 0, so that the flesh below each joint touches it."""
    spread = np.array([[5, 42, 0, 0], [0, 8, 0, 0], [0, 0, 0, 0], [0, -7, 0, 0], [0, -16, 0, 0]])
    firmness = np.ones(JOINT_COUNT)
    firmness[FINGER_JOINTS[0, 0]] = 0.3  # the ball of the thumb gives way

    def gaps(pose: rig.Pose) -> np.ndarray:
        return (hand.joints(pose)[..., 1] - hand.pads_mm) * firmness

    start = rig.with_digits(np.zeros(rig.POSE_SIZE), spread)
    stiffness = np.append(np.full(8, 0.01), np.tile([0.02, 1, 0.04, 0.04], 5))
    return rig.solve(gaps, start, stiffness)


def draw_markers(
    shot: Shot, view: View, lighting: Lighting, centres_mm: Float[np.ndarray, "markers 3"], look: MarkerLook
) -> np.ndarray:
    """The shot's layer with balls on the skin, each with its base and shadow, hidden by what is nearer."""
    layer, radius = shot.layer.copy(), look.diameter_mm / 2
    if not layer.size:
        return layer
    corner, size = np.array([shot.region[1].start, shot.region[0].start]), np.array(layer.shape[1::-1])
    depths = view.camera.from_world(centres_mm)[:, 2]
    pixel_mm = (depths / view.camera.intrinsics[0]).astype(np.float32)[:, None, None]
    reach = int(np.ceil(2.4 * radius / pixel_mm.min()))
    patches = (
        view.sketch(centres_mm).round().astype(int)[:, None] - corner + np.arange(-reach, reach + 1)[:, None]
    )
    inside = (patches >= 0) & (patches < size)
    columns, rows = np.moveaxis(patches.clip(0, size - 1), -1, 0)
    where = rows[:, :, None], columns[:, None, :]
    rays, skin_depth = view.rays[shot.region][where], shot.depth_mm[where]
    to_centre = (centres_mm - view.origin).astype(np.float32)[:, None, None]

    # The skin under and beside each ball.
    from_skin = to_centre - rays * skin_depth[..., None]
    distance_squared, towards_lamp = np.vecdot(from_skin, from_skin), from_skin @ lighting.key_direction
    from_beam = np.sqrt(np.maximum(distance_squared - towards_lamp**2, 0))
    shadow = np.clip((radius - from_beam) / (pixel_mm + 0.5) + 0.5, 0, 1) * (towards_lamp > 0)
    shade = (1 - 0.3 * shadow) * (1 - 0.25 * np.minimum(radius**2 / distance_squared, 1) ** 1.5)
    from_foot = np.sqrt(np.maximum(distance_squared - radius**2, 0))
    base = np.clip((look.base_radius_mm - from_foot) / pixel_mm + 0.5, 0, 1)[..., None]
    base_colour = np.append(develop(look.base_albedo * lighting.falling_on(np.array([0, 1, 0]))), 255)

    # The ball itself.
    lengths = np.sqrt(np.vecdot(rays, rays))
    nearest = np.vecdot(rays, to_centre) / lengths**2
    aside = rays * nearest[..., None] - to_centre
    miss = np.sqrt(np.vecdot(aside, aside))
    bulge = np.sqrt(np.maximum(radius**2 - miss**2, 0.05)) / lengths
    cover = np.clip((radius - miss) / pixel_mm + 0.5, 0, 1) * (nearest - bulge < skin_depth + 0.5)
    normals = unit(aside - rays * bulge[..., None])
    light = look.albedo * lighting.falling_on(normals) + look.glow * (0.3 + bulge / radius)[..., None]
    ball = np.concatenate([develop(light), np.full_like(light[..., :1], 255)], axis=-1)

    shade = np.stack([shade, shade, shade, np.ones_like(shade)], axis=-1)
    kept = (1 - base) * shade * (1 - cover[..., None])
    added = base * base_colour * shade * (1 - cover[..., None]) + ball * cover[..., None] + 0.5
    for marker in np.argsort(-depths):
        across, down = (np.flatnonzero(line) for line in inside[marker].T)
        if len(across) and len(down):
            part = marker, slice(down[0], down[-1] + 1), slice(across[0], across[-1] + 1)
            top, left = rows[marker, down[0]], columns[marker, across[0]]
            patch = layer[top : top + len(down), left : left + len(across)]
            patch[:] = patch * kept[part] + added[part]
    return layer
