"""Where a hand has its creases, knuckles, tendons and nails: maps that `skin` colours for each subject."""

from itertools import pairwise

import numpy as np

from barehand.studio.curves import bell, smoothstep
from barehand.studio.hand_shapes import SKIN_LAYERS
from barehand_models.geometry.skeleton import FINGER_JOINTS

# The heart, head, life and fate lines, as (x, z) in the hand's frame.
_PALM_LINES_MM = (
    ((44, -66), (24, -70), (4, -78), (-12, -92)),
    ((-36, -76), (-14, -70), (8, -60), (28, -48)),
    ((-36, -74), (-16, -63), (-4, -46), (0, -28), (-2, -10)),
    ((5, -14), (6, -40), (3, -62)),
)


def draw_layers(
    points: np.ndarray,
    normals: np.ndarray,
    weights: np.ndarray,
    nails: np.ndarray,
    joints: np.ndarray,
    frames: np.ndarray,
) -> np.ndarray:
    """Maps in the order of SKIN_LAYERS, from maps of the resting surface and from its skeleton."""
    layers = {name: np.zeros(nails.shape) for name in SKIN_LAYERS}
    facing = np.vecdot(normals, weights @ frames[:, :, 1])
    back, front = smoothstep(facing, -0.1, 0.5), smoothstep(facing, 0.1, -0.45)
    plan, x, z = points[..., ::2], points[..., 0], points[..., 2]
    layers["palm"], layers["nail"] = front * smoothstep(z, 18, -8), nails

    for finger, chain in enumerate(FINGER_JOINTS):
        own = weights[..., chain].sum(axis=-1)
        for place, joint in enumerate(chain):
            aside, _, behind = np.moveaxis((points - joints[joint]) @ frames[joint], -1, 0)
            if place == 3:
                layers["fingertip"] += own * smoothstep(behind, 22, 2)
                layers["nail_edge"] += (
                    own * nails * (smoothstep(behind, -2.8, -4.4) + smoothstep(behind, 3, 7) / 2)
                )
            elif place > 0:
                reach = 6.5 if place == 1 else 4.0
                patch = own * back * bell(behind, reach) * bell(aside, 9)
                # Wrinkles bow around the joint like the lines of an eye.
                bowed = behind * (1 + (aside / 9) ** 2) + 0.35 * np.sin(aside * 0.7 + joint)
                layers["knuckle"] += patch
                layers["crease"] += patch * smoothstep(np.cos(bowed * 2.2), 0, 1) * 0.75
                layers["crease"] += (
                    own * front * (bell(behind, 0.8) + (place == 1) * bell(behind - 2.4, 0.7) / 2)
                )
            elif finger > 0:
                layers["knuckle"] += 0.8 * back * bell(behind, 8) * bell(aside, 7)
                layers["crease"] += own * front * bell(behind + 19 - (aside / 6) ** 2, 0.9)
                layers["ring"] += (
                    (finger == 3) * smoothstep(own, 0.6, 0.9) * smoothstep(abs(behind + 25), 2.8, 1.8)
                )
                course = np.array([joints[joint, ::2] * (0.3, 0.15), joints[joint, ::2] * 1.04])
                layers["tendon"] += back * bell(_distance_to(plan, course), 3) * smoothstep(z, -15, -65)

    plan = plan + 0.35 * np.sin(plan[..., ::-1] / 5)  # no line is straight
    for line, depth in zip(_PALM_LINES_MM, (0.7, 0.6, 0.7, 0.25), strict=True):
        distance = _distance_to(plan, np.array(line))
        layers["crease"] += (
            depth * smoothstep(normals[..., 1], 0, -0.4) * (bell(distance, 0.9) + bell(distance, 3) / 4)
        )
    for offset in (-4, 3):
        layers["crease"] += (0.2 + 0.4 * front) * bell(z - offset + (x / 18) ** 2, 0.8)
    return np.clip([layers[name] for name in SKIN_LAYERS], 0, 1)


def _distance_to(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    distances = []
    for start, end in pairwise(line):
        along = np.clip((points - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
        distances.append(np.linalg.norm(points - start - along[..., None] * (end - start), axis=-1))
    return np.min(distances, axis=0)
