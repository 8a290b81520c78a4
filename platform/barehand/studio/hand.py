"""One person's hand: its shape, its skeleton, its sleeve, and how its skin follows a pose."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float, Int

from barehand.studio.curves import bell, noise, smoothstep
from barehand.studio.hand_shapes import ELBOW, HandShapes
from barehand.studio.raycast import Caster, vertex_normals
from barehand.studio.rig import Pose, Rig, rest_frames
from barehand.studio.skin import CLOTH_ROWS, paint
from barehand_models.geometry.angles import unit
from barehand_models.geometry.skeleton import FINGER_JOINTS, JOINT_COUNT, MIDDLE_MCP, TIPS, WRIST, Side

MIRRORS = {"left": np.array([-1, 1, 1], np.float32), "right": np.ones(3, np.float32)}
_SLEEVE_RINGS, _SLEEVE_SIDES, _SLEEVE_END_MM = 22, 16, 620


@dataclass(frozen=True)
class Skinned:
    """Points that follow the bones. Each keeps its distance from its anchor, so a bent joint stays round."""

    points_mm: Float[np.ndarray, "points 3"]
    anchors_mm: Float[np.ndarray, "points 3"]
    weights: Float[np.ndarray, "points 22"]

    @classmethod
    def bind(cls, rig: Rig, points: np.ndarray, weights: np.ndarray) -> "Skinned":
        starts = _bone_starts(rig)
        along = np.vecdot(points[:, None] - starts, rig.frames[..., 2])
        nearest = starts + along[..., None] * rig.frames[..., 2]
        nearest[:, WRIST] = points * (1, 0, 1)  # the palm is a plate
        anchors = np.einsum("pb,pbi->pi", weights, nearest)
        return cls(points.astype(np.float32), anchors.astype(np.float32), weights.astype(np.float32))

    def posed(self, rig: Rig, pose: Pose) -> Float[np.ndarray, "*batch points 3"]:
        starts, frames = rig.forward(pose)
        turns = frames @ rig.frames.mT
        shifts = starts - np.vecdot(turns, _bone_starts(rig)[:, None])
        blend = self.weights @ turns.reshape(*starts.shape[:-1], 9).astype(np.float32)
        blend = blend.reshape(*blend.shape[:-1], 3, 3)
        offsets = self.points_mm - self.anchors_mm
        anchors = np.einsum("...ij,...j->...i", blend, self.anchors_mm) + self.weights @ shifts.astype(
            np.float32
        )
        outwards = unit(np.einsum("...ij,...j->...i", blend, offsets))
        return anchors + outwards * np.sqrt(np.vecdot(offsets, offsets))[:, None]


def _bone_starts(rig: Rig) -> np.ndarray:
    return rig.joints_mm[[*range(JOINT_COUNT), WRIST]]


@dataclass(frozen=True)
class Hand:
    side: Side
    rig: Rig
    surface: Skinned
    triangles: Int[np.ndarray, "triangles 3"]
    corner_texels: Float[np.ndarray, "triangles 3 2"]
    texture: Float[np.ndarray, "height width 4"]  # linear albedo, then gloss
    is_hand: Float[np.ndarray, " vertices"]  # 1 on the hand and 0 on the arm
    pads_mm: Float[np.ndarray, " 21"]  # the flesh between each joint and the skin below it

    def joints(self, pose: Pose) -> Float[np.ndarray, "*batch 21 3"]:
        return self.rig.forward(pose)[0][..., :JOINT_COUNT, :] * MIRRORS[self.side]

    def carry(self, points: Skinned, pose: Pose) -> Float[np.ndarray, "*batch points 3"]:
        return points.posed(self.rig, pose) * MIRRORS[self.side]

    def vertices(self, pose: Pose) -> Float[np.ndarray, "vertices 3"]:
        return self.carry(self.surface, pose)


def make_hands(
    shapes: HandShapes, rng: np.random.Generator, tone: float, jewellery: bool
) -> dict[Side, Hand]:
    """A new person's hands. `tone` runs from the lightest skin at 0 to the darkest at 1."""
    joints, vertices = np.split(_draw_shape(shapes, rng), [ELBOW + 1])
    joints, pads = _centred(joints, Caster(vertices, shapes.triangles), shapes.thumb_back)
    vertices, joints = vertices - joints[WRIST], joints - joints[WRIST]
    rig = Rig(joints, rest_frames(joints, shapes.thumb_back))
    vertices = vertices + _relief(rig, vertices, vertex_normals(vertices, shapes.triangles), rng)

    cuff_mm = rng.uniform(35, 90) if rng.random() < 0.45 else rng.uniform(130, 190)
    sleeve, sleeve_triangles, sleeve_uv = _sleeve(rig, Caster(vertices, shapes.triangles), cuff_mm, rng)
    up_the_arm = vertices @ rig.frames[ELBOW, :, 2]
    uncovered = up_the_arm[shapes.triangles].min(axis=1) < cuff_mm + 10
    weights = np.concatenate([shapes.weights, np.eye(ELBOW + 1)[[ELBOW] * len(sleeve)]])
    height, width = shapes.texel_points_mm.shape[:2]
    sleeve_texels = sleeve_uv * (width - 1, CLOTH_ROWS - 3) + (0, height + 2)
    textures = paint(shapes, rng, tone, jewellery)
    right = Hand(
        side="right",
        rig=rig,
        surface=Skinned.bind(rig, np.concatenate([vertices, sleeve]), weights),
        triangles=np.concatenate([shapes.triangles[uncovered], sleeve_triangles + len(vertices)]),
        corner_texels=np.concatenate([shapes.corner_texels[uncovered], sleeve_texels], dtype=np.float32),
        texture=textures[0],
        is_hand=np.pad(smoothstep(up_the_arm, 25, -5), (0, len(sleeve))).astype(np.float32),
        pads_mm=pads,
    )
    mirrored = {"triangles": right.triangles[:, ::-1], "corner_texels": right.corner_texels[:, ::-1]}
    return {"left": replace(right, side="left", texture=textures[1], **mirrored), "right": right}  # type: ignore[arg-type]


def _draw_shape(shapes: HandShapes, rng: np.random.Generator) -> np.ndarray:
    points = shapes.points_mm + np.tensordot(
        rng.dirichlet([0.25] * len(shapes.builds_mm)), shapes.builds_mm, 1
    )
    for less, more in shapes.traits_mm:
        amount = np.clip(rng.normal(0.05, 0.35), -0.8, 0.9)
        points += abs(amount) * (more if amount > 0 else less)
    length = np.linalg.norm(points[TIPS[2]] - points[MIDDLE_MCP]) + np.linalg.norm(points[MIDDLE_MCP])
    return points * np.clip(rng.normal(178, 10), 158, 202) / length * rng.normal(1, (0.035, 0.04, 0))


def _centred(joints: np.ndarray, skin: Caster, thumb_back: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Joints moved to the middle of the flesh around them, and the flesh that is then below each."""
    joints, frames = joints.copy(), rest_frames(joints, thumb_back)
    round_parts = np.array([WRIST, *FINGER_JOINTS[1:, 1:].ravel(), *FINGER_JOINTS[0, 2:]])
    flat_parts = np.array([*round_parts, *FINGER_JOINTS[1:, 0]])
    for chosen, axis in [(flat_parts, 1), (round_parts, 0), (flat_parts, 1)]:
        way = frames[chosen, :, axis]
        ahead, behind = (skin.distances(joints[chosen], sign * way) for sign in (1, -1))
        joints[chosen] += way * np.nan_to_num(ahead - behind)[:, None] / 2
    pads = skin.distances(joints, -frames[..., 1])[:JOINT_COUNT]
    # The thumb lies half on its side, and the ball of the thumb is not what it rests on.
    thumb = FINGER_JOINTS[0]
    pads[thumb] = skin.distances(joints[thumb], frames[thumb, :, 1])
    pads[thumb[2:]] = (pads[thumb[2:]] + skin.distances(joints[thumb[2:]], frames[thumb[2:], :, 0])) / 2
    return joints, pads


def _relief(rig: Rig, vertices: np.ndarray, normals: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Knuckles that stand out of the back of the hand, between hollows."""
    distances = np.linalg.norm((vertices[:, None] - rig.joints_mm[FINGER_JOINTS[1:, 0]])[..., ::2], axis=-1)
    height = (bell(distances, 7) - 0.35 * bell(distances, 14)).sum(axis=1) * smoothstep(normals[:, 1], 0, 0.6)
    return normals * height[:, None] * rng.uniform(0.8, 2.4)


def _sleeve(rig: Rig, skin: Caster, cuff_mm: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A creased tube from the cuff to past the elbow: vertices, triangles and their corners' (u, v)."""
    shares = np.linspace(0, 1, _SLEEVE_RINGS)
    along = cuff_mm + (_SLEEVE_END_MM - cuff_mm) * shares**2
    around = np.linspace(0, 2 * np.pi, _SLEEVE_SIDES, endpoint=False)
    x, y, z = rig.frames[ELBOW].T
    outwards = np.outer(np.cos(around), x) + np.outer(np.sin(around), y)
    centres = (along[:, None] * z)[:, None]
    arm = skin.distances(centres, outwards).reshape(_SLEEVE_RINGS, -1)
    arm = np.fmax.accumulate(np.where(np.isnan(arm), 38, np.minimum(arm, 55)))
    radii = arm + rng.uniform(3, 9) + rng.uniform(1, 4) * abs(noise(rng, arm.shape, 2.5, 0.5))
    radii[0], radii[-1] = arm[0] - 3, 1
    rising = 0.7 * np.maximum(along - 250, 0)[:, None, None] * y  # the upper arm
    ring, side = np.mgrid[: _SLEEVE_RINGS - 1, :_SLEEVE_SIDES].reshape(2, -1, 1)
    rings = np.concatenate([ring + np.array([0, 0, 1]), ring + np.array([0, 1, 1])])
    sides = np.concatenate([side + np.array([0, 1, 1]), side + np.array([0, 1, 0])])
    uv = np.stack([shares[rings] ** 2, sides / _SLEEVE_SIDES], axis=-1)
    vertices = centres + rising + radii[..., None] * outwards
    return vertices.reshape(-1, 3), rings * _SLEEVE_SIDES + sides % _SLEEVE_SIDES, uv
